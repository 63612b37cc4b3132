"""The process that the durability test kills."""

import threading

from service.stage import RedDetectors

from wideberth.runtime.backends import LocalBackend
from wideberth.service.service import Service


def run_until_killed(site, data, started):
    started.touch()
    with Service(site, data, RedDetectors(), LocalBackend()):
        threading.Event().wait()
