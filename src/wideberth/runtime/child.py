"""A child process that trades pickles with its parent, and ends when its parent does, however that happens.

`multiprocessing` would run the user's main script again in each child, or fork a process that has threads.
"""

import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from queue import SimpleQueue
from typing import IO, Any, NoReturn

# Out of the reach of Ctrl-C, so that the parent can stop it in good order.
if sys.platform == "win32":
    APART: dict[str, Any] = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}
else:
    APART: dict[str, Any] = {"process_group": 0}


class Child:
    """The parent's end. `hear` and `on_exit` are called from a thread of its own, and `send` never waits."""

    def __init__(
        self, module: str, hear: Callable[[Any], None], on_exit: Callable[[str], None], variables: Mapping[str, str]
    ) -> None:
        environment = {**os.environ, **variables, "PYTHONPATH": os.pathsep.join(map(str, sys.path))}
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", module],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=environment,
            **APART,
        )
        self._outgoing: SimpleQueue[bytes | None] = SimpleQueue()
        for work, arguments in (
            (self._read, (self._process.stdout, hear, on_exit)),
            (self._write, (self._process.stdin,)),
        ):
            threading.Thread(target=work, args=arguments, name=module, daemon=True).start()

    def send(self, message: object) -> None:
        self._outgoing.put(pickle.dumps(message))

    def close(self, patience_s: float = 0.0) -> None:
        self._outgoing.put(None)
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(patience_s)
        self._process.kill()
        self._process.wait()

    def _write(self, pipe: IO[bytes]) -> None:
        with suppress(OSError), pipe:  # the reader reports its death
            while data := self._outgoing.get():
                pipe.write(data)
                pipe.flush()

    def _read(self, pipe: IO[bytes], hear: Callable[[Any], None], on_exit: Callable[[str], None]) -> None:
        with pipe:
            for message in _messages(pipe):
                hear(message)
        self.close(patience_s=1.0)
        code = self._process.returncode
        on_exit(f"it was ended by signal {-code}" if code < 0 else f"it exited with status {code}")


class Parent:
    """The child's end. Make it first: it takes the standard streams, on which nothing else may then write."""

    def __init__(self) -> None:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)  # systemd sends it to every process of a service at once
        self._incoming, self._outgoing = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
        nowhere = os.open(os.devnull, os.O_RDWR)
        os.dup2(nowhere, 0)
        os.dup2(nowhere, 1)
        self._lock = threading.Lock()

    def send(self, message: object) -> None:
        data = pickle.dumps(message)
        try:
            with self._lock:
                self._outgoing.write(data)
                self._outgoing.flush()
        except OSError:
            os._exit(0)

    def listen(self, hear: Callable[[Any], None]) -> NoReturn:
        """Until the parent's end closes. The process then ends, without waiting for threads that FFmpeg holds."""
        for message in _messages(self._incoming):
            hear(message)
        os._exit(0)


def _messages(pipe: IO[bytes]) -> Iterator[Any]:
    with suppress(EOFError, pickle.UnpicklingError):  # the other end died, perhaps in the middle of a message
        while True:
            yield pickle.load(pipe)
