"""One connection to a live source: its packets, in real time, as pictures."""

import math
import threading
import time
from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import count, islice

import av

from wideberth.core.errors import InputError
from wideberth.video.address import Address
from wideberth.video.clock import FIRST_INTERVAL_S
from wideberth.video.convert import check_size, pixel_aspect
from wideberth.video.flaws import Damage
from wideberth.video.packet_buffer import Chunk, Encoding, PacketBuffer
from wideberth.video.recording import RAW_FORMATS

MAX_LAG_S = 2.0
MAX_LATE_S = 0.5
OVERLOADED_SHARE = 0.7
MAX_WAIT_FOR_PICTURE_S = 30.0
STAMPS_A_SECOND = 90_000


class Connection:
    def __init__(
        self,
        container: av.container.InputContainer,
        address: Address,
        timeout_s: float,
        threads: int,
        tape: PacketBuffer | None,
        closing: threading.Event,
        delay_s: float = 0.0,
    ) -> None:
        if not container.streams.video or container.streams.video[0].codec_context is None:
            raise InputError("it sends no video")
        self._container, self._stream = container, container.streams.video[0]
        self._timeout_s, self._threads, self._tape, self._closing = timeout_s, threads, tape, closing
        check_size(self._stream.codec_context.width, self._stream.codec_context.height)
        is_recording, self._fps = address.is_recording, address.fps
        self.delay_s = delay_s
        """How old a picture already is as it is handed on. It is not known of any source but HLS."""
        self.is_finite = is_recording or bool(container.duration)
        self._may_be_still = not is_recording and container.format.name.endswith(("image2", "_pipe"))
        self.is_paced = self.is_finite or container.format.name in ("hls", "dash")
        self._stamped = self.is_finite or container.format.name not in RAW_FORMATS
        self.encoding, self._least_delay_s = Encoding(self._stream, address.layout), math.inf
        self.awaits_keyframe = False
        """Video is coming in, but none of it can be decoded yet."""
        self.undecoded, self.damage = 0, Damage()

    def taped(self) -> Iterator[tuple[av.Packet, float | None, bool]]:
        """Each packet, once it is on the tape, with its stamp in seconds and whether decoding can start at it."""
        for packet, stamp_s in self._packets():
            is_key = packet.is_keyframe or self.encoding.intra_only
            if self._tape and packet.size:
                self._tape.add(Chunk(self.encoding, bytes(packet), is_key, stamp_s, time.monotonic()))
            yield packet, stamp_s, is_key

    def pictures(self, device: str | None = None) -> Iterator[tuple[av.VideoFrame, float | None, datetime]]:
        """Each with its stamp in seconds, and the time of day at which it was taken, as near as is known."""
        encoding = self.encoding
        decoder = encoding.new_decoder(self._threads, device)
        skipping, busy_share, numbers = True, 0.0, count()
        idle_since_s = pictured_s = time.monotonic()
        for packet, stamp_s, is_key in self.taped():
            arrived, arrived_s = datetime.now().astimezone() - timedelta(seconds=self.delay_s), time.monotonic()
            if arrived_s - pictured_s > max(MAX_WAIT_FOR_PICTURE_S, self._timeout_s):
                raise InputError("its video cannot be decoded")
            lagging = stamp_s is not None and self._lag_s(stamp_s, arrived_s) > MAX_LAG_S
            if lagging and busy_share < OVERLOADED_SHARE:
                self._least_delay_s, lagging = math.inf, False  # decoding keeps up, so it is their clock that is slow
            # Behind time, only keyframes are decoded, until the backlog has gone.
            if skipping := (skipping or lagging) and not is_key:
                self.awaits_keyframe = True
                self.undecoded += lagging
                continue
            packet.pts = None if stamp_s is None else round(stamp_s * STAMPS_A_SECOND)
            try:
                decoded = decoder.decode(packet)
            except av.FFmpegError:
                self.damage.note(arrived_s, is_key=is_key, has_error=True)
                continue  # decoding picks up again at the next keyframe
            has_error = packet.is_corrupt or any(picture.is_corrupt for picture in decoded)
            self.damage.note(arrived_s, is_key=any(picture.key_frame for picture in decoded), has_error=has_error)
            for picture in decoded:
                check_size(picture.width, picture.height)
                encoding.size_px, pictured_s = (picture.width, picture.height), arrived_s
                if encoding.pixel_aspect == 1:  # a stream that was opened between keyframes had not yet told it
                    encoding.pixel_aspect = pixel_aspect(decoder)
                shown_s = None if picture.pts is None else picture.pts / STAMPS_A_SECOND
                # Numbering packets would misplace B-frames.
                yield picture, next(numbers) / self._fps if self._fps else shown_s, arrived
                self.awaits_keyframe = False
            done_s = time.monotonic()
            busy_share += 0.1 * ((done_s - arrived_s) / max(done_s - idle_since_s, 1e-6) - busy_share)
            idle_since_s = done_s

    def _packets(self) -> Iterator[tuple[av.Packet, float | None]]:
        video_s, origin_s, due_s = time.monotonic(), None, 0.0
        most_delay_s = 2 * self.delay_s + MAX_LAG_S
        # All streams are read, because sound alone would keep resetting FFmpeg's time-out out of our sight.
        packets = self._container.demux()
        if self._may_be_still:
            # Nobody can be followed through single pictures, so a camera's snapshot URL would always look clear.
            second = next(islice(packets, 1, None), None)
            if second is None or not second.size:
                raise InputError("it gives one picture, not video; use the camera's RTSP or MJPEG address")
        for packet in packets:
            if self._closing.is_set():
                return
            now_s = time.monotonic()
            # On its own time-out FFmpeg first hands over the old picture that it was holding, which is no sign of life.
            if now_s - video_s > self._timeout_s:
                raise TimeoutError
            if packet.stream_index != self._stream.index:
                continue
            if self.is_paced:
                due = packet.dts if packet.dts is not None else packet.pts
                if self._fps or due is None:
                    due_s += 1 / self._fps if self._fps else FIRST_INTERVAL_S
                else:
                    due_s = float(due * packet.time_base)
                # A recording may have a real gap. In a live stream, it is the stamps that have jumped.
                longest_s = self._timeout_s + MAX_LAG_S
                if origin_s is None or not -longest_s < origin_s + due_s - now_s < (
                    longest_s if self.is_finite else 1.5
                ):
                    origin_s = now_s - due_s
                if self.delay_s and (late_s := now_s - origin_s - due_s) > MAX_LATE_S:
                    # A segment came late. Hurrying through it would lose frames, and the next would be as late.
                    origin_s, self.delay_s = origin_s + late_s, self.delay_s + late_s
                    if self.delay_s > most_delay_s:
                        raise InputError("it has fallen behind")  # the next connection starts at the live edge
                self._closing.wait(origin_s + due_s - now_s)
            if self._fps:
                yield packet, due_s
            elif self._stamped:
                yield packet, None if packet.pts is None else float(packet.pts * packet.time_base)
            else:
                yield packet, time.monotonic()
            video_s = time.monotonic()

    def _lag_s(self, stamp_s: float, arrived_s: float) -> float:
        self._least_delay_s = min(self._least_delay_s, arrived_s - stamp_s)
        return arrived_s - stamp_s - self._least_delay_s
