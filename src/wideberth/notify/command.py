"""A program on this machine, for a siren or a beacon. No shell reads its arguments."""

import logging
import os
import shutil
import subprocess
import threading
from pathlib import Path

from wideberth.core.errors import InputError
from wideberth.notify.base import Notice, Sender
from wideberth.notify.faults import DeliveryError, RefusedError

FAILS_WITHIN_S = 0.3
"""A program that runs for longer has started. It is not waited for, or a long siren would hold up the next."""
MAX_RUN_S = 120.0
MAX_RUNNING = 8

log = logging.getLogger(__name__)


class CommandSender(Sender):
    def __init__(self, arguments: list[str], folder: Path) -> None:
        has_folder = os.sep in arguments[0] or "/" in arguments[0]
        program = shutil.which(str(folder.absolute() / Path(arguments[0]).expanduser()) if has_folder else arguments[0])
        if program is None:
            raise InputError("the command's first item is not a program that can be run; list each argument by itself")
        self._arguments, self._folder, self.shown = [program, *arguments[1:]], folder, Path(program).name
        self._running: list[subprocess.Popen] = []

    def send(self, notice: Notice) -> None:
        self._running = [process for process in self._running if process.poll() is None]
        if len(self._running) >= MAX_RUNNING:
            raise DeliveryError(f"{MAX_RUNNING} earlier runs have not ended")
        event = notice.event
        details = {"ID": event.id, "KIND": event.kind, "CAMERA": event.camera, "ZONE": event.zone or event.line or ""}
        details |= {"TEXT": notice.text, "EVENT": notice.to_json()}
        environment = os.environ | {f"WIDEBERTH_{name}": value.replace("\0", "") for name, value in details.items()}
        try:
            process = subprocess.Popen(self._arguments, stdin=subprocess.DEVNULL, cwd=self._folder, env=environment)
        except OSError as error:
            raise DeliveryError(f"it cannot be run: {error.strerror}") from None
        try:
            if code := process.wait(FAILS_WITHIN_S):
                raise RefusedError(f"it exited with status {code}")
        except subprocess.TimeoutExpired:
            self._running.append(process)
            threading.Thread(target=self._see_out, args=(process,), name="command", daemon=True).start()

    def _see_out(self, process: subprocess.Popen) -> None:
        try:
            if code := process.wait(MAX_RUN_S):
                log.warning("%s exited with status %d", self.shown, code)
        except subprocess.TimeoutExpired:
            log.warning("%s was ended after %.0f s", self.shown, MAX_RUN_S)
            process.kill()
            process.wait()
