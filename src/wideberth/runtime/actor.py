"""A worker as a Ray actor. Ray is handed only bytes, so that it has nothing to quote in a log or an error."""

import pickle
from queue import Queue

from wideberth.runtime.host import Host

MAX_WAITING_REPORTS = 64


class CameraWorker:
    def __init__(self) -> None:
        self._reports: Queue[bytes] = Queue(MAX_WAITING_REPORTS)
        self._host = Host(lambda report: self._reports.put(pickle.dumps(report)), owns_process=True, is_remote=True)

    def post(self, order: bytes) -> None:
        self._host.send(pickle.loads(order))

    def collect(self) -> list[bytes]:
        """It waits for the first, which is a beat at the latest."""
        first = self._reports.get()
        return [first, *(self._reports.get() for _ in range(self._reports.qsize()))]
