"""The snapshots and clips of one camera's incidents: when to take them, and making them away from the watching."""

import logging
import math
import tempfile
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise
from pathlib import Path

import av
import cv2
import numpy as np
import shapely

from wideberth.core.event import Event
from wideberth.core.frame import Frame
from wideberth.core.lesson import CloseUp
from wideberth.core.pictures import encode_picture
from wideberth.pipeline.live import LiveFrame
from wideberth.pipeline.privacy import Privacy
from wideberth.runtime.messages import Clip, Snapshot
from wideberth.runtime.spec import CameraSpec
from wideberth.site.camera import Camera
from wideberth.site.schema import Storage
from wideberth.video import clips
from wideberth.video.packet_buffer import Chunk, PacketBuffer

MAX_WAITING = {"evidence": 64, "encode": 8, "draft": 64}
JPEG_QUALITY = 82
MAX_CLIP_S = 30.0
"""From its first event to its last. A longer incident has several clips, so the first can be played early."""
MAX_SHORTFALL_S = 1.0
"""By which a clip from `clip_source` may start later, or end sooner, than the watched stream's."""
DRAFT_EVERY_S, MIN_DRAFT_S = 2.0, 0.5
ARRIVAL_JITTER_S = 0.015
DRAFT_REDRAW_S = 0.45
"""A draft that must be encoded anew shows a new picture only this often: blurring one takes the detector."""

Deliver = Callable[[bytes | None], None]
"""It is given the file's contents, or None if they could not be made."""

log = logging.getLogger(__name__)


def as_jpeg(rgb: np.ndarray) -> bytes:
    return encode_picture(rgb, ".jpg", cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY)


def may_keep(camera: Camera, close_up: CloseUp) -> bool:
    """By the privacy settings as they are now, which may be newer than the picture."""
    masks = [shapely.Polygon(np.divide(mask, camera.frame_size or 1)) for mask in camera.privacy_masks.values()]
    return not (camera.blur_people or any(mask.intersects(shapely.box(*close_up.window)) for mask in masks))


class MediaEncoder:
    """A worker's cameras share one."""

    def __init__(self) -> None:
        # Encoding video takes seconds, and must hold up neither snapshots nor drafts.
        self._queues = {
            name: (ThreadPoolExecutor(1, name), threading.Semaphore(room)) for name, room in MAX_WAITING.items()
        }

    def submit(self, make: Callable[[], bytes], deliver: Deliver, queue: str) -> Future | None:
        pool, room = self._queues[queue]

        def encode() -> None:
            data = None
            try:
                data = make()
            except OSError as error:
                log.warning("a snapshot or clip could not be made: %s", error.strerror)
            except Exception:
                log.exception("a snapshot or clip could not be made")
            room.release()
            deliver(data)

        if room.acquire(blocking=False):
            return pool.submit(encode)
        log.warning("a snapshot or clip was given up: they are being asked for faster than they can be made")
        deliver(None)
        return None


@dataclass
class _OpenClip:
    first_event: str
    first_s: float
    last_s: float
    draft_from_s: float
    to_unix_s: float
    draft_at_s: float = 0.0
    draft: Future | None = None
    draft_buffer: PacketBuffer | None = None
    shared_with: set[str] = field(default_factory=set)


class Recorder:
    """Times are on the monotonic clock, or for a recording on its own."""

    def __init__(self, spec: CameraSpec, encoder: MediaEncoder, deliver: Callable[[Snapshot | Clip], None]) -> None:
        self._encoder, self._deliver = encoder, deliver
        self.configure(spec)
        self.buffer, self.clip_buffer = (PacketBuffer(self._limits.pre_roll_seconds) for _ in range(2))
        """For the camera's `source` and its `clip_source`."""
        self._open: dict[str, _OpenClip] = {}
        self._unmade: list[Future] = []

    def configure(self, spec: CameraSpec) -> None:
        self._spec, self._privacy, self._limits = spec, Privacy(spec.camera, spec.detector), spec.storage or Storage()

    def record(self, events: Sequence[Event], newest: LiveFrame) -> None:
        """These events call for attention to their incidents. Nothing is drawn on a snapshot, so that it can teach."""
        picture = partial(self._privacy.picture, newest.frame, newest.tracks)
        # In `watch`, whose cost is that of the whole run, a later warning makes do with its clip.
        is_thrifty = not self._spec.is_endless
        if pictured := tuple(e for e in events if not (is_thrifty and e.kind == "approach" and e.id != e.incident)):
            self._make(lambda: as_jpeg(picture()), partial(Snapshot, pictured), "evidence")
        at_s, frame = newest.taken_s, newest.frame
        if self._spec.is_live:
            to_unix_s = time.time() - time.monotonic()
        else:
            to_unix_s = frame.time.timestamp() - frame.time_s if frame.time else 0.0
        for event in events:
            own = event.incident or event.id
            incident = next(iter(self._open), own) if is_thrifty else own  # there, zones that alarm together share one
            if incident in self._open and at_s - self._open[incident].first_s > MAX_CLIP_S:
                self._cut(incident)
                incident = own
            opened = _OpenClip(event.id, at_s, at_s, at_s - self._limits.pre_roll_seconds, to_unix_s)
            self._open.setdefault(incident, opened).last_s = at_s
            self._open[incident].shared_with |= {own} - {incident}

    def tick(self, now_s: float) -> None:
        """Cut the clips whose time is up."""
        for incident, clip in list(self._open.items()):
            if now_s - clip.last_s >= self._limits.post_roll_seconds:
                self._cut(incident)
            elif self._spec.is_endless and now_s >= clip.draft_at_s and (clip.draft is None or clip.draft.done()):
                clip.draft_at_s = now_s + DRAFT_EVERY_S
                self._draft(incident, clip)
        first_s = min((clip.first_s for clip in self._open.values()), default=math.inf)
        for buffer in (self.buffer, self.clip_buffer):
            buffer.keep_s = self._limits.pre_roll_seconds + 1  # an event comes a little after its frame
            buffer.hold_from_s = first_s - self._limits.pre_roll_seconds

    def wait_until_made(self) -> None:
        wait(self._unmade)

    def _cut(self, incident: str) -> None:
        clip, limits = self._open.pop(incident), self._limits
        start_s, end_s = clip.first_s - limits.pre_roll_seconds, clip.last_s + limits.post_roll_seconds
        watched, finer = (buffer.cut(start_s, clip.first_s, end_s) for buffer in (self.buffer, self.clip_buffer))
        if chunks := finer if self._can_stand_in(finer, watched, start_s) else watched:
            self._make_clip(incident, clip, chunks, is_draft=False)

    def _draft(self, incident: str, clip: _OpenClip) -> None:
        """What is new, from the last keyframe that the draft before it held."""
        clip.draft_buffer = clip.draft_buffer or self._cheapest_buffer()
        if not (chunks := clip.draft_buffer.cut(clip.draft_from_s, clip.first_s, math.inf)):
            return
        if chunks[-1].arrived_s - chunks[0].arrived_s >= MIN_DRAFT_S:
            clip.draft_from_s = next(chunk.arrived_s for chunk in reversed(chunks) if chunk.is_key)
            clip.draft = self._make_clip(incident, clip, chunks, is_draft=True)

    def _cheapest_buffer(self) -> PacketBuffer:
        for buffer in () if self._privacy.hides_anything else (self.buffer, self.clip_buffer):
            if (newest := buffer.cut(math.inf, math.inf, math.inf)) and clips.can_remux(newest):
                return buffer
        return self.buffer

    def _make_clip(self, incident: str, clip: _OpenClip, chunks: list[Chunk], *, is_draft: bool) -> Future | None:
        start_unix_s, others = chunks[0].arrived_s + clip.to_unix_s, tuple(clip.shared_with)
        message = partial(Clip, incident, clip.first_event, start_unix_s, is_draft=is_draft, shared_with=others)
        if clips.can_remux(chunks) and not self._privacy.hides_anything:
            return self._make(partial(_filled, partial(clips.remux, chunks)), message, "evidence")
        draw = _seldom(self._privacy.picture) if is_draft else self._privacy.picture
        return self._make(
            partial(_filled, partial(clips.reencode, chunks, draw=draw)), message, "draft" if is_draft else "encode"
        )

    def _make(
        self, make: Callable[[], bytes], message: Callable[[bytes | None], Snapshot | Clip], queue: str
    ) -> Future | None:
        if not self._spec.is_live:  # a recording can wait, so none of its pictures is ever given up
            self.wait_until_made()
        made = self._encoder.submit(make, lambda data: self._deliver(message(data)), queue)
        self._unmade = [future for future in (*self._unmade, made) if future and not future.done()]
        return made

    def _can_stand_in(self, finer: list[Chunk], watched: list[Chunk], start_s: float) -> bool:
        if not (finer and watched):
            return False
        late_s = finer[0].arrived_s - max(watched[0].arrived_s, start_s)
        if max(late_s, watched[-1].arrived_s - finer[-1].arrived_s) > MAX_SHORTFALL_S:
            return False
        return not self._spec.camera.privacy_masks or clips.show_the_same_view(finer, watched)


def join_clips(pieces: Mapping[float, Path], path: Path) -> None:
    """One MP4 from a clip's drafts, which are keyed by their start in seconds. Each is cut where the next starts."""
    with av.open(f"file:{path}", "w", format="mp4", options={"movflags": "+faststart"}) as joined:
        stream, last_pts, last_dts = None, -1, -math.inf
        for start_s, next_s in pairwise([*sorted(pieces), math.inf]):
            with suppress(av.InvalidDataError), av.open(f"file:{pieces[start_s]}") as container:
                source = container.streams.video[0]
                stream = stream or joined.add_stream_from_template(source, opaque=True)
                offset = max(round((start_s - min(pieces)) / float(source.time_base or 1)), last_pts + 1)
                for packet in container.demux(source):
                    if packet.pts is not None and packet.dts is not None:
                        if start_s + packet.pts * packet.time_base >= next_s - ARRIVAL_JITTER_S:
                            break
                        packet.dts = last_dts = int(max(packet.dts + offset, last_dts + 1))
                        packet.pts = max(packet.pts + offset, packet.dts)
                        last_pts, packet.stream = max(last_pts, packet.pts), stream
                        joined.mux(packet)


def _seldom(draw: Callable[[Frame], np.ndarray]) -> Callable[[Frame], np.ndarray]:
    drawn_s, pixels = -math.inf, np.empty(0)

    def draw_or_repeat(frame: Frame) -> np.ndarray:
        nonlocal drawn_s, pixels
        if frame.time_s - drawn_s >= DRAFT_REDRAW_S:
            drawn_s, pixels = frame.time_s, draw(frame)
        return pixels

    return draw_or_repeat


def _filled(fill: Callable[[Path], None]) -> bytes:
    """FFmpeg needs a real file to move an MP4's index to its front."""
    with tempfile.TemporaryDirectory(prefix="wideberth-") as folder:
        fill(path := Path(folder, "clip.mp4"))
        return path.read_bytes()
