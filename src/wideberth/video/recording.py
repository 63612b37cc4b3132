"""Sources that have an end: video files and folders of frames."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta, tzinfo
from pathlib import Path

import av

from wideberth.core.errors import InputError
from wideberth.core.frame import Frame
from wideberth.core.pictures import PICTURE_SUFFIXES, list_pictures, read_picture
from wideberth.video.address import Address, playlist_address
from wideberth.video.clock import FIRST_INTERVAL_S, StreamClock
from wideberth.video.convert import Converter, Layout, check_size, pixel_aspect
from wideberth.video.hardware import accelerator
from wideberth.video.packet_buffer import Chunk, Encoding, PacketBuffer

TEXT_CODECS = ("ansi", "bintext", "xbin", "idf")
"""FFmpeg will happily play a text file as a film of itself."""
RAW_FORMATS = ("h264", "hevc", "mjpeg", "jpeg_pipe", "mpjpeg")
"""These carry no times, and FFmpeg would invent 25 frames a second."""
MAX_STATED_FPS = 240
MAX_MISSING_S = 0.5
FIRST_CREDIBLE_YEAR = 2005
"""A recorder whose clock was never set starts in 1970 or 2000."""
THREADS_PER_CORE, MAX_THREADS = 3, 8
"""Each of FFmpeg's threads decodes one frame ahead, and enough of them keep a core busy while the detector looks."""


@dataclass(frozen=True)
class Reading:
    """How a recording is to be read."""

    fps: float | None = None
    """For one that holds no times."""
    start_time: datetime | None = None
    time_zone: tzinfo | None = None
    """Of the times in files' names."""
    layout: Layout = field(default_factory=Layout)
    threads: int = 1
    device: str | None = None


class NoRateError(InputError):
    """The file is sound, and the user must say how fast it plays."""


class Recording(ABC):
    """Opening one proves that its first frame can be read."""

    size_px: tuple[int, int]
    duration_s: float | None = None
    fault: str | None = None
    """Once all frames have been read: what was wrong with it, such as an early end."""
    tape: PacketBuffer | None = None
    """If set, `frames` feeds it, with the recording's own seconds as arrival times. A folder of frames does not."""
    cores = 1
    """With more than one, `frames` decodes ahead on the others. The pictures are the same."""
    gaps_s = 0.0
    """The time between its files, as far as it has been read."""

    def __init__(self, path: Path, reading: Reading | None) -> None:
        self.path, self._reading = path, reading or Reading()
        self.start_time = self._reading.start_time

    @abstractmethod
    def frames(self) -> Iterator[Frame]: ...

    @abstractmethod
    def address(self) -> Address:
        """At which it plays in real time."""

    def frame_times_s(self) -> list[float]:
        return [frame.time_s for frame in self.frames()]

    def _time(self, time_s: float) -> datetime | None:
        if self.start_time is None:
            return None
        # Python adds to a time in a named zone by the wall clock, which is wrong across a change to summer time.
        return (self.start_time.astimezone(UTC) + timedelta(seconds=time_s)).astimezone(self.start_time.tzinfo)


class VideoFile(Recording):
    raw_fps: float | None = None
    """The rate of a file that holds no times."""
    created: datetime | None = None
    """By its metadata."""
    end_s = 0.0
    """Once all frames have been read: when the one after the last would come."""

    def __init__(self, path: Path, reading: Reading | None = None) -> None:
        super().__init__(path, reading)
        if not path.exists():
            raise InputError(f"{path}: no such file")
        if path.is_file() and not path.stat().st_size:
            raise InputError(f"{path}: the file is empty")
        if path.suffix.lower() in PICTURE_SUFFIXES:
            raise InputError(f"{path}: a picture, not a video; use `wideberth detect` for pictures")
        first = next(self.frames(), None)
        if first is None:
            raise InputError(f"{path}: holds no video frame that can be decoded")
        self.size_px = first.size_px

    def frames(self) -> Iterator[Frame]:
        return self.frames_from(0.0, self.tape, self.cores)

    def frames_from(self, offset_s: float, tape: PacketBuffer | None, cores: int) -> Iterator[Frame]:
        """`offset_s` is added to the times on the tape."""
        self.fault = None
        try:
            container = av.open(f"file:{self.path}", hwaccel=accelerator(self._reading.device))
        except OSError as error:
            raise InputError(f"{self.path}: {error.strerror}") from None
        except av.FFmpegError:
            raise InputError(f"{self.path}: not a video, or one whose index was never written") from None
        with container:
            stream = self._video_stream(container)
            if cores > self._reading.threads and not self._reading.device:
                stream.codec_context.thread_count = min(THREADS_PER_CORE * cores, MAX_THREADS)
            clock = StreamClock(float(1 / stream.average_rate) if stream.average_rate else FIRST_INTERVAL_S)
            converter, aspect = Converter(self._reading.layout), pixel_aspect(stream)
            packets: Iterator[av.Packet] = container.demux(stream)
            if tape:
                tape.played_s = offset_s
                packets = self._taped(packets, Encoding(stream, self._reading.layout), tape, clock, offset_s)
            for number, picture in enumerate(self._decode(stream, packets, container.size or 0), 1):
                time_s = clock.tick(number / self.raw_fps if self.raw_fps else picture.time)
                if tape:
                    tape.played_s = offset_s + time_s
                yield converter.frame(picture, aspect, number, time_s, self._time(time_s))
            self.end_s = (clock.time_s or 0.0) + clock.interval_s
            if self.duration_s and self.duration_s - self.end_s > MAX_MISSING_S:
                self.fault = f"ended early, at {self.end_s:.1f} s of {self.duration_s:.1f} s"

    def address(self) -> Address:
        return Address(self.path.name, f"file:{self.path}", is_recording=True, fps=self.raw_fps)

    def frame_times_s(self) -> list[float]:
        """From the packets, where each is plainly one frame: decoding them takes a hundred times as long."""
        stamps_s: list[float] = []
        with av.open(f"file:{self.path}") as container, suppress(av.FFmpegError):
            stream = self._video_stream(container)
            if container.format.name.startswith(("mov", "matroska")):  # others may guess stamps, or store fields apart
                for packet in filter(lambda packet: packet.size, container.demux(stream)):
                    if packet.pts is None or packet.is_corrupt or not (stamps_s or packet.is_keyframe):
                        break
                    stamps_s.append(math.nan if packet.is_discard else float(packet.pts * packet.time_base))
                else:
                    shown_s, clock = sorted(filter(math.isfinite, stamps_s)), StreamClock()
                    return [clock.tick(stamp_s) for stamp_s in shown_s]
        return super().frame_times_s()

    def _video_stream(self, container: av.container.InputContainer) -> av.VideoStream:
        streams = [s for s in container.streams.video if not s.disposition & av.stream.Disposition.attached_pic]
        if not streams or streams[0].codec_context is None or streams[0].codec_context.name in TEXT_CODECS:
            raise InputError(f"{self.path}: not a video: it has no video stream")
        stream = streams[0]
        decoder = stream.codec_context
        check_size(decoder.width, decoder.height)
        decoder.thread_count, decoder.thread_type = self._reading.threads, "AUTO"
        with suppress(ValueError):
            created = datetime.fromisoformat(container.metadata.get("creation_time", ""))
            self.created = created.astimezone(UTC) if created.tzinfo and created.year >= FIRST_CREDIBLE_YEAR else None
        if container.format.name in RAW_FORMATS:
            self.raw_fps = self._reading.fps or float(decoder.framerate or 0)
            if not (self._reading.fps or 0 < self.raw_fps <= MAX_STATED_FPS):
                raise NoRateError(f"{self.path}: it holds neither times nor a rate; name it in a site file, with `fps`")
        elif container.format.name == "avi" and stream.frames and stream.average_rate:
            self.duration_s = float(stream.frames / stream.average_rate)  # FFmpeg shortens a cut AVI's duration
        elif stream.duration and stream.time_base:
            self.duration_s = float(stream.duration * stream.time_base)
        elif container.duration:
            self.duration_s = (container.duration - max(container.start_time or 0, 0)) / av.time_base
        return stream

    def _taped(
        self, packets: Iterator[av.Packet], encoding: Encoding, tape: PacketBuffer, clock: StreamClock, offset_s: float
    ) -> Iterator[av.Packet]:
        encoding, first_s = tape.continued(encoding), None
        for index, packet in enumerate(packets):
            if self.raw_fps or packet.pts is None:
                time_s = index * (1 / self.raw_fps if self.raw_fps else clock.interval_s)
            else:
                stamp_s = float(packet.pts * packet.time_base)
                first_s = stamp_s if first_s is None else first_s
                time_s = stamp_s - (first_s if clock.origin_s is None else clock.origin_s)
            if packet.size:
                is_key = packet.is_keyframe or encoding.intra_only
                tape.add(Chunk(encoding, bytes(packet), is_key, offset_s + time_s, offset_s + time_s))
            yield packet

    def _decode(self, stream: av.VideoStream, packets: Iterator[av.Packet], file_bytes: int) -> Iterator[av.VideoFrame]:
        damaged = 0
        try:
            for packet in packets:
                try:
                    # A last packet that is cut short would fail, and take the frames that are decoded ahead with it.
                    if not (packet.is_corrupt and (packet.pos or 0) + packet.size >= file_bytes > 0):
                        yield from stream.decode(packet)
                    damaged += packet.is_corrupt
                except av.FFmpegError:
                    damaged += 1  # decoding picks up again at the next keyframe
        except av.FFmpegError:
            self.fault = "ended early: the rest cannot be read"
        if damaged and not self.fault:
            self.fault = f"is damaged or ended early: {damaged} of its frames could not be decoded"


class FrameFolder(Recording):
    def __init__(self, path: Path, reading: Reading) -> None:
        super().__init__(path, reading)
        self._paths, fps = list_pictures(path), reading.fps
        if not self._paths:
            raise InputError(f"{path}: the folder holds no videos or pictures")
        if fps is None:
            raise InputError(f"{path}: a folder of frames needs its rate; name it in a site file, with `fps`")
        self._fps, self.duration_s = fps, len(self._paths) / fps
        height, width = read_picture(self._paths[0]).shape[:2]
        check_size(width, height)
        self.size_px = next(self.frames()).size_px

    def address(self) -> Address:
        directives = f"option framerate {self._fps}\nduration {1 / self._fps}\n"
        return playlist_address(self.path.name, self._paths, None, directives)

    def frame_times_s(self) -> list[float]:
        return [index / self._fps for index in range(len(self._paths))]

    def frames(self) -> Iterator[Frame]:
        for index, path in enumerate(self._paths):
            try:
                pixels = read_picture(path)
            except InputError as error:
                self.fault = f"is damaged: {error}"
                continue
            yield self._reading.layout.frame(index + 1, index / self._fps, pixels, self._time(index / self._fps))
