"""A stretch of tape as an MP4 file."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from pathlib import Path

import av
import numpy as np

from wideberth.core.frame import Frame
from wideberth.video.convert import Converter
from wideberth.video.packet_buffer import Chunk
from wideberth.video.writer import TIME_BASE, VideoWriter

MIN_REDRAWN_INTERVAL_S = 0.095


def can_remux(chunks: Sequence[Chunk]) -> bool:
    """H.264 is the one codec that cameras send and every browser plays."""
    return chunks[0].encoding.codec == "h264"


def picture_size_px(chunks: Sequence[Chunk]) -> tuple[int, int]:
    """A stream that is only taped has no size if no keyframe had come as it was opened. One is then decoded."""
    encoding = chunks[0].encoding
    if not all(encoding.size_px):
        decoder = encoding.new_decoder()
        with suppress(av.FFmpegError):
            for picture in (*decoder.decode(next(_packets(chunks))), *decoder.decode(None)):
                encoding.size_px = picture.width, picture.height
    return encoding.size_px


def remux(chunks: Sequence[Chunk], path: Path) -> None:
    encoding = chunks[0].encoding
    with av.open(f"file:{path}", "w", format="mp4", options={"movflags": "+faststart"}) as container:
        stream = container.add_stream_from_template(encoding.template, opaque=True)
        stream.time_base = TIME_BASE
        stream.width, stream.height = picture_size_px(chunks)
        for packet in _packets(chunks):
            packet.stream = stream
            container.mux(packet)


def reencode(chunks: Sequence[Chunk], path: Path, draw: Callable[[Frame], np.ndarray]) -> None:
    """At most ten frames a second, each as `draw` gives it."""
    decoder, converter, last_s = chunks[0].encoding.new_decoder(), Converter(), -np.inf
    with closing(VideoWriter(path)) as writer:
        for packet in (*_packets(chunks), None):
            pictures = []
            with suppress(av.InvalidDataError):
                pictures = decoder.decode(packet)
            for picture in pictures:
                time_s = float((picture.pts or 0) * TIME_BASE)
                if time_s - last_s >= MIN_REDRAWN_INTERVAL_S:
                    writer.write(draw(converter.frame(picture, 1, time_s)), time_s)
                    last_s = time_s


def _packets(chunks: Sequence[Chunk]) -> Iterator[av.Packet]:
    """With stamps that MP4 accepts. RTP carries no decoding times, and some packets come with no stamp at all."""
    rows = np.arange(len(chunks))
    stamped = {row: chunk.stamp_s for row, chunk in enumerate(chunks) if chunk.stamp_s is not None}
    stamped = stamped or {row: chunk.arrived_s for row, chunk in enumerate(chunks)}
    stamps_s = np.interp(rows, list(stamped), list(stamped.values()))
    shown = np.rint((stamps_s - stamps_s.min()) / float(TIME_BASE)).astype(np.int64)
    order = shown.argsort(kind="stable")
    rising = np.maximum.accumulate(shown[order] - rows) + rows
    shown[order] = rising
    decoded = rising - (rising - shown).max()
    for chunk, pts, dts in zip(chunks, shown.tolist(), decoded.tolist(), strict=True):
        packet: av.Packet = av.Packet(len(chunk.data))  # FFmpeg's own buffer has the padding that decoders read into
        packet.update(chunk.data)
        packet.pts, packet.dts, packet.time_base, packet.is_keyframe = pts, dts, TIME_BASE, chunk.is_key
        yield packet
