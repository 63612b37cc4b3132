"""Sources that have an end: video files and folders of frames."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path

import av

from wideberth.core.errors import InputError
from wideberth.core.frame import Frame
from wideberth.core.pictures import PICTURE_SUFFIXES, list_pictures, read_picture
from wideberth.video.clock import FIRST_INTERVAL_S, StreamClock
from wideberth.video.convert import Converter, check_size
from wideberth.video.hardware import accelerator

TEXT_CODECS = ("ansi", "bintext", "xbin", "idf")
"""FFmpeg will happily play a text file as a film of itself."""
MAX_MISSING_S = 0.5


class Recording(ABC):
    """Opening one proves that its first frame can be read."""

    size_px: tuple[int, int]
    duration_s: float | None = None
    fault: str | None = None
    """Once all frames have been read: what was wrong with it, such as an early end."""

    def __init__(self, path: Path, start_time: datetime | None) -> None:
        self.path, self._start_time = path, start_time

    @abstractmethod
    def frames(self) -> Iterator[Frame]: ...

    def frame_times_s(self) -> list[float]:
        return [frame.time_s for frame in self.frames()]

    def _time(self, time_s: float) -> datetime | None:
        return self._start_time and self._start_time + timedelta(seconds=time_s)


class VideoFile(Recording):
    def __init__(
        self, path: Path, start_time: datetime | None = None, threads: int = 1, device: str | None = None
    ) -> None:
        super().__init__(path, start_time)
        self._threads, self._device = threads, device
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
        self.fault = None
        try:
            container = av.open(f"file:{self.path}", metadata_errors="replace", hwaccel=accelerator(self._device))
        except OSError as error:
            raise InputError(f"{self.path}: {error.strerror}") from None
        except av.FFmpegError:
            raise InputError(f"{self.path}: not a video, or one whose index was never written") from None
        with container:
            stream = self._video_stream(container)
            clock = StreamClock(float(1 / stream.average_rate) if stream.average_rate else FIRST_INTERVAL_S)
            converter = Converter()
            for number, picture in enumerate(self._decode(container, stream), 1):
                time_s = clock.tick(picture.time)
                yield converter.frame(picture, number, time_s, self._time(time_s))
            end_s = (clock.time_s or 0.0) + clock.interval_s
            if self.duration_s and self.duration_s - end_s > MAX_MISSING_S:
                self.fault = f"ended early, at {end_s:.1f} s of {self.duration_s:.1f} s"

    def frame_times_s(self) -> list[float]:
        """From the packets, where each is plainly one frame: decoding them takes a hundred times as long."""
        stamps_s: list[float] = []
        with av.open(f"file:{self.path}", metadata_errors="replace") as container, suppress(av.FFmpegError):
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
        check_size(stream.width, stream.height)
        stream.thread_count, stream.thread_type = self._threads, "AUTO"
        if container.format.name == "avi" and stream.frames and stream.average_rate:
            self.duration_s = float(stream.frames / stream.average_rate)  # FFmpeg shortens a cut AVI's duration
        elif stream.duration and stream.time_base:
            self.duration_s = float(stream.duration * stream.time_base)
        elif container.duration:
            self.duration_s = (container.duration - max(container.start_time or 0, 0)) / av.time_base
        return stream

    def _decode(self, container: av.container.InputContainer, stream: av.VideoStream) -> Iterator[av.VideoFrame]:
        damaged = 0
        try:
            for packet in container.demux(stream):
                try:
                    yield from stream.decode(packet)
                    damaged += packet.is_corrupt
                except av.FFmpegError:
                    damaged += 1  # decoding picks up again at the next keyframe
        except av.FFmpegError:
            self.fault = "ended early: the rest cannot be read"
        if damaged and not self.fault:
            self.fault = f"is damaged or ended early: {damaged} of its frames could not be decoded"


class FrameFolder(Recording):
    def __init__(self, path: Path, fps: float | None, start_time: datetime | None = None) -> None:
        super().__init__(path, start_time)
        self._paths = list_pictures(path)
        if not self._paths:
            raise InputError(f"{path}: the folder holds no pictures")
        if fps is None:
            raise InputError(f"{path}: a folder of frames needs its rate; name it in a site file, with `fps`")
        self._fps, self.duration_s = fps, len(self._paths) / fps
        height, width = read_picture(self._paths[0]).shape[:2]
        check_size(width, height)
        self.size_px = width, height

    def frame_times_s(self) -> list[float]:
        return [index / self._fps for index in range(len(self._paths))]

    def frames(self) -> Iterator[Frame]:
        for index, path in enumerate(self._paths):
            try:
                pixels = read_picture(path)
            except InputError as error:
                self.fault = f"is damaged: {error}"
                continue
            yield Frame.from_pixels(index + 1, index / self._fps, pixels, self._time(index / self._fps))
