"""A source with no end. A thread of its own reads it, and reconnects; the taker always gets the newest frame."""

import atexit
import logging
import threading
import time
import weakref

import av

from wideberth.core.errors import InputError
from wideberth.core.frame import Frame
from wideberth.video.address import Address
from wideberth.video.clock import LiveClock
from wideberth.video.connection import Connection
from wideberth.video.convert import Converter
from wideberth.video.flaws import Flaws
from wideberth.video.packet_buffer import PacketBuffer

FIRST_RETRY_S, LAST_RETRY_S = 0.25, 5.0
STEADY_S = 10.0
"""A connection that lasted this long is retried at once."""
PACED_SLACK_S = 5.0
"""We set the pace of a recording ourselves, so if it is late, it is we who are."""
NO_VIDEO = "no video is arriving"

log = logging.getLogger(__name__)


class LiveSource:
    def __init__(self, address: Address, timeout_s: float = 5.0, threads: int = 1, device: str | None = None) -> None:
        self.address, self.timeout_s, self._threads, self._device = address, timeout_s, threads, device
        self.tape: PacketBuffer | None = None
        self.repeat = False
        """Whether to start a source that does have an end, such as a file, over again."""
        self.ended = False
        self.fault: str | None = None
        """Why the last connection failed. It never holds the URL."""
        self.frames = self.skipped = self.connections = 0
        self._newest: tuple[Frame, int] | None = None
        self._connection: Connection | None = None
        self._first_s: float | None = None
        self._time_s, self._flaws = 0.0, Flaws()
        self._changed, self._closing = threading.Condition(), threading.Event()
        self._thread = threading.Thread(target=self._keep_reading, name="read", daemon=True)

    def resume(self, time_s: float, frames: int) -> None:
        """Before it is started: count on from where an earlier reader of the same camera has got to."""
        if frames:
            self._first_s, self._time_s, self.frames = time.monotonic() - time_s, time_s, frames

    def start(self) -> None:
        self._thread.start()
        _started.add(self)

    def close(self, patience_s: float = 0.5) -> None:
        """FFmpeg cannot be interrupted, so a reader that is stuck is left to time out by itself."""
        self._closing.set()
        if self._thread.is_alive():
            self._thread.join(patience_s)

    def wait(self, timeout_s: float) -> bool:
        """Until there is a frame to take."""
        with self._changed:
            return self._changed.wait_for(lambda: self._newest is not None, timeout_s)

    def take(self, timeout_s: float) -> tuple[Frame, int] | None:
        """The newest frame that has not been taken, and the number of the connection that brought it."""
        with self._changed:
            self.wait(timeout_s)
            newest, self._newest = self._newest, None
        return newest

    def first_frame(self) -> Frame:
        """Connect once, only to see that it works."""
        self.start()
        try:
            while not (newest := self.take(0.1)):
                if self.fault or self.ended:
                    raise InputError(f"{self.address.shown}: {self.fault or NO_VIDEO}")
            return newest[0]
        finally:
            self.close()

    @property
    def awaits_keyframe(self) -> bool:
        connection = self._connection
        return connection is not None and connection.awaits_keyframe

    @property
    def delay_s(self) -> float:
        """How old a frame already is when it can be taken."""
        connection = self._connection
        return connection.delay_s if connection else 0.0

    def now_s(self) -> float:
        """Seconds since the first frame. No later frame has an earlier time."""
        with self._changed:
            if self._first_s is not None and self._newest is None:
                self._time_s = max(self._time_s, time.monotonic() - self._first_s)
            return self._newest[0].time_s if self._newest else self._time_s

    def peek_s(self) -> float:
        """About the same as `now_s`, but it promises nothing, and so moves no later frame's time."""
        return 0.0 if self._first_s is None else max(self._time_s, time.monotonic() - self._first_s)

    def _keep_reading(self) -> None:
        retry_s = FIRST_RETRY_S
        while not self._closing.is_set():
            started_s, frames = time.monotonic(), self.frames
            fault = self._read()
            if fault is None and self.frames > frames + 1:
                self.ended = not self.repeat
                if self.ended:
                    return
                continue
            self.fault = fault or NO_VIDEO
            if self.frames > frames and time.monotonic() - started_s > STEADY_S:
                retry_s = FIRST_RETRY_S
            self._closing.wait(retry_s)
            retry_s = min(2 * retry_s, LAST_RETRY_S)

    def _read(self) -> str | None:
        """Until the connection ends. Gives the fault, or None at a recording's proper end."""
        try:
            with self.address.open(self.timeout_s) as (container, delay_s):
                self._connection = Connection(
                    container, self.address, self.timeout_s, self._threads, self.tape, self._closing, delay_s
                )
                self._publish(self._connection)
                return None if self._connection.is_finite else "the stream ended"
        except av.ExitError, TimeoutError:
            return NO_VIDEO
        except (av.FFmpegError, OSError) as error:
            return str(error.strerror)  # the whole text would quote the URL
        except InputError as error:
            return str(error)
        except Exception as error:  # whatever a camera sends, the next connection must still be tried
            log.error("%s: reading failed with %s", self.address.shown, type(error).__name__)
            return "its video cannot be read"
        finally:
            self._connection = None

    def _publish(self, connection: Connection) -> None:
        clock = LiveClock(PACED_SLACK_S) if connection.is_paced else LiveClock()
        converter, undecoded, is_first = Converter(self.address.layout), 0, True
        if connection.is_finite:  # that it plays over and over is our own doing
            self._flaws = Flaws()
        for picture, stamp_s, arrived in connection.pictures(self._device):
            flaw = self._flaws.update(picture, time.monotonic(), connection.encoding.codec, connection.damage)
            with self._changed:
                if self._first_s is None:
                    self._first_s = time.monotonic()
                time_s = clock.tick(stamp_s, time.monotonic() - self._first_s)
                self.connections, is_first = self.connections + is_first, False
                self._time_s = max(time_s, self._time_s + 1e-3) if self.frames else 0.0
                self.frames, self.fault = self.frames + 1, None
                self.skipped += (self._newest is not None) + connection.undecoded - undecoded
                undecoded = connection.undecoded
                aspect = connection.encoding.pixel_aspect
                self._newest = (
                    converter.frame(picture, aspect, self.frames, self._time_s, arrived, flaw),
                    self.connections,
                )
                self._changed.notify()


_started: weakref.WeakSet[LiveSource] = weakref.WeakSet()


@atexit.register
def _await_readers() -> None:
    """While FFmpeg waits it calls into Python for the time, which crashes once the interpreter is gone."""
    sources = list(_started)
    for source in sources:
        source.close(0)
    for source in sources:
        source.close(2 * source.timeout_s)  # connecting, and then the first read
