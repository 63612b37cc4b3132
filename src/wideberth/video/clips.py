"""A stretch of tape as an MP4 file."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np

from wideberth.core.frame import Frame
from wideberth.site.scene import is_same_shape
from wideberth.video.convert import Converter
from wideberth.video.packet_buffer import Chunk
from wideberth.video.writer import TIME_BASE, VideoWriter

MIN_REDRAWN_INTERVAL_S = 0.095
COMPARED_SIDE_PX = 128
SAME_VIEW_LIKENESS = 0.5


def can_remux(chunks: Sequence[Chunk]) -> bool:
    """H.264 is the one codec that cameras send and every browser plays."""
    return chunks[0].encoding.codec == "h264"


def picture_size_px(chunks: Sequence[Chunk]) -> tuple[int, int]:
    """A stream that is only taped has no size if no keyframe had come as it was opened. One is then decoded."""
    encoding = chunks[0].encoding
    if not all(encoding.size_px):
        _first_picture(chunks)
    return encoding.size_px


def show_the_same_view(first: Sequence[Chunk], second: Sequence[Chunk]) -> bool:
    """Whether a mask that is drawn on one stream covers the same place in the other.

    A picture of another shape may be the same view squeezed, or another crop of the sensor. Only looking tells which.
    """
    if is_same_shape(picture_size_px(first), picture_size_px(second)):
        return True
    edges = []
    for chunks in (first, second):
        if (picture := _first_picture(chunks)) is None:
            return False
        frame = Converter(chunks[0].encoding.layout).frame(picture, 1.0, 1, 0.0)
        grey = cv2.resize(frame.grey(frame.size_px), (COMPARED_SIDE_PX,) * 2, interpolation=cv2.INTER_AREA)
        levels = grey.astype(np.float32)
        edges.append(cv2.GaussianBlur(levels, (0, 0), 0.8) - cv2.GaussianBlur(levels, (0, 0), 2.0))
    side = COMPARED_SIDE_PX // 4  # two crops agree in the middle
    borders = np.s_[:side], np.s_[-side:], np.s_[:, :side], np.s_[:, -side:]
    pairs = ((edges[0][border], edges[1][border]) for border in borders)
    return all((a * b).sum() > SAME_VIEW_LIKENESS * np.linalg.norm(a) * np.linalg.norm(b) + 1e-3 for a, b in pairs)


def _first_picture(chunks: Sequence[Chunk]) -> av.VideoFrame | None:
    encoding = chunks[0].encoding
    decoder = encoding.new_decoder()
    with suppress(av.FFmpegError):
        for picture in (*decoder.decode(next(_packets(chunks))), *decoder.decode(None)):
            encoding.size_px = picture.width, picture.height
            return picture
    return None


def remux(chunks: Sequence[Chunk], path: Path) -> None:
    encoding = chunks[0].encoding
    with av.open(f"file:{path}", "w", format="mp4", options={"movflags": "+faststart"}) as container:
        stream = container.add_stream_from_template(encoding.template, opaque=True)
        stream.time_base = TIME_BASE
        width, height = stream.codec_context.width, stream.codec_context.height = picture_size_px(chunks)
        turns = 0
        if encoding.layout.rotate:  # players turn it, on top of any flag of the camera's own
            first = _first_picture(chunks)
            turns = encoding.layout.turns(first.rotation if first else 0)
            stream.set_display_rotation(90 * turns)
        shown_width, _ = encoding.layout.unsqueezed_px((width, height), turns, encoding.pixel_aspect)
        stream.codec_context.sample_aspect_ratio = Fraction(shown_width, width or 1)
        for packet in _packets(chunks):
            packet.stream = stream
            container.mux(packet)


def reencode(chunks: Sequence[Chunk], path: Path, draw: Callable[[Frame], np.ndarray]) -> None:
    """At most ten frames a second, each as `draw` gives it."""
    encoding = chunks[0].encoding
    decoder, converter, last_s = encoding.new_decoder(), Converter(encoding.layout), -np.inf
    with closing(VideoWriter(path)) as writer:
        for packet in (*_packets(chunks), None):
            pictures = []
            with suppress(av.InvalidDataError):
                pictures = decoder.decode(packet)
            for picture in pictures:
                time_s = float((picture.pts or 0) * TIME_BASE)
                if time_s - last_s >= MIN_REDRAWN_INTERVAL_S:
                    writer.write(draw(converter.frame(picture, encoding.pixel_aspect, 1, time_s)), time_s)
                    last_s = time_s


def _packets(chunks: Sequence[Chunk]) -> Iterator[av.Packet]:
    """With stamps that MP4 accepts. RTP carries no decoding times, and some packets come with no stamp at all."""
    rows = np.arange(len(chunks))
    stamped = {row: chunk.stamp_s for row, chunk in enumerate(chunks) if chunk.stamp_s is not None}
    span_s = chunks[-1].arrived_s - chunks[0].arrived_s
    if not stamped or (span_s > 1 and abs(np.ptp(list(stamped.values())) - span_s) > 1 + 0.1 * span_s):
        stamped = {row: chunk.arrived_s for row, chunk in enumerate(chunks)}  # the camera's clock is wrong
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
