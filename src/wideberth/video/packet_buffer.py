"""The last seconds of a stream, still compressed, from which clips are cut."""

import io
import math
import threading
import weakref
from collections import deque
from dataclasses import dataclass
from typing import cast

import av

from wideberth.video.convert import Layout, pixel_aspect
from wideberth.video.hardware import accelerator

MAX_BYTES = 64_000_000
INTRA_INTERVAL_S = 0.095
"""Of a stream in which every picture stands alone, as a webcam's do, ten a second are enough."""


class Encoding:
    """What it takes to decode or remux one connection's packets, kept for after that connection has closed."""

    def __init__(self, stream: av.VideoStream, layout: Layout | None = None) -> None:
        holder = av.open(io.BytesIO(), "w", format="null")
        self.template = _copy(stream, holder)
        # An open container and its streams hold each other, and the collector may not come by for hours.
        weakref.finalize(self, holder.close)
        codec = stream.codec_context.codec
        self.codec: str = codec.canonical_name
        self.intra_only: bool = codec.intra_only
        self.size_px = stream.codec_context.width, stream.codec_context.height
        self.parameters = self.codec, self.size_px, stream.codec_context.extradata
        self.layout = layout or Layout()
        self.pixel_aspect = pixel_aspect(stream)

    def new_decoder(self, threads: int = 1, device: str | None = None) -> av.VideoCodecContext:
        with av.open(io.BytesIO(), "w", format="null") as holder:
            decoder = _copy(self.template, holder).codec_context
        if device and not self.intra_only:  # raw pictures need more of the template than a new decoder can be given
            extradata = decoder.extradata
            decoder = cast(av.VideoCodecContext, av.CodecContext.create(decoder.codec, "r", accelerator(device)))
            decoder.extradata = extradata
        decoder.thread_count, decoder.thread_type = threads, "SLICE"  # frame threads would each add a frame of delay
        return decoder


def _copy(stream: av.VideoStream, holder: av.container.OutputContainer) -> av.VideoStream:
    return holder.add_stream_from_template(stream, opaque=True)


@dataclass(frozen=True, slots=True)
class Chunk:
    """One compressed picture."""

    encoding: Encoding
    data: bytes
    is_key: bool
    stamp_s: float | None
    arrived_s: float
    """On the monotonic clock."""


class PacketBuffer:
    def __init__(self, keep_s: float) -> None:
        self.keep_s = keep_s
        self.hold_from_s = math.inf
        """Nothing after this moment is dropped, within the limit on bytes."""
        self.played_s = math.inf
        """How far a recording has been watched. Its decoder reads further, and `keep_s` counts back from here."""
        self._groups: deque[list[Chunk]] = deque()
        """Each begins with a keyframe."""
        self._bytes, self._lock = 0, threading.Lock()

    def add(self, chunk: Chunk) -> None:
        with self._lock:
            groups = self._groups
            if chunk.encoding.intra_only and groups and chunk.arrived_s - groups[-1][0].arrived_s < INTRA_INTERVAL_S:
                return
            if chunk.is_key:
                groups.append([])
            elif not groups or groups[-1][0].encoding is not chunk.encoding:  # a connection begins between keyframes
                return
            groups[-1].append(chunk)
            self._bytes += len(chunk.data)
            from_s = min(min(chunk.arrived_s, self.played_s) - self.keep_s, self.hold_from_s)
            while self._bytes > MAX_BYTES or (len(groups) > 1 and groups[1][0].arrived_s <= from_s):
                self._bytes -= sum(len(old.data) for old in groups.popleft())

    def continued(self, encoding: Encoding) -> Encoding:
        """The one already on the tape, if it is just the same: a clip can then run across the join of two files."""
        with self._lock:
            last = self._groups[-1][0].encoding if self._groups else encoding
        return last if last.parameters == encoding.parameters else encoding

    def cut(self, start_s: float, at_s: float, end_s: float) -> list[Chunk]:
        """From the last keyframe by `start_s` until `end_s`, within the connection that was open at `at_s`."""
        with self._lock:
            groups = [list(group) for group in self._groups]
        if not groups:
            return []
        encoding = next((group for group in reversed(groups) if group[0].arrived_s <= at_s), groups[0])[0].encoding
        groups = [group for group in groups if group[0].encoding is encoding]
        first = max((index for index, group in enumerate(groups) if group[0].arrived_s <= start_s), default=0)
        return [chunk for group in groups[first:] for chunk in group if chunk.arrived_s <= end_s]
