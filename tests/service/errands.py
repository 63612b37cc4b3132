"""Jobs that a worker can import."""

import os
from dataclasses import dataclass
from functools import partial

from wideberth.runtime.job import Context, NotHereError


@dataclass
class Whereabouts:
    context: Context
    only_in: int | None = None

    def run(self):
        if self.only_in not in (None, os.getpid()):
            raise NotHereError("it is far from home")
        self.context.tell(os.getpid())


class Crashing(Whereabouts):
    def run(self):
        os._exit(3)


def homesick(pid):
    return partial(Whereabouts, only_in=pid)
