"""When one camera's incidents get their snapshots, and which stretches of tape become their clips."""

import math
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from dataclasses import dataclass

from wideberth.pipeline.live import LiveCamera
from wideberth.service.darkroom import Darkroom
from wideberth.service.news import Clip, Snapshot
from wideberth.site.scene import MAX_ASPECT_CHANGE
from wideberth.site.schema import Storage
from wideberth.store.incident import Incident
from wideberth.video.clips import picture_size_px
from wideberth.video.packet_buffer import Chunk, PacketBuffer

MAX_CLIP_S = 30.0
"""From its first event to its last. A longer incident has several clips, so the first can be played early."""
MAX_SHORTFALL_S = 1.0
"""By which a clip from `clip_source` may start later, or end sooner, than the watched stream's."""


@dataclass
class _Take:
    first_s: float
    last_s: float


class Recorder:
    """Times are on the monotonic clock."""

    def __init__(
        self, camera: LiveCamera, darkroom: Darkroom, limits: Storage, deliver: Callable[[Snapshot | Clip], None]
    ) -> None:
        self._camera, self._darkroom, self.limits, self._deliver = camera, darkroom, limits, deliver
        self._tape = camera.source.tape = PacketBuffer(limits.pre_roll_seconds)
        self.clip_tape = PacketBuffer(limits.pre_roll_seconds)
        """For the camera's `clip_source`. It stays empty without one."""
        self._takes: dict[str, _Take] = {}
        self._unmade: list[Future] = []

    def note(self, incident: Incident, now_s: float, *, new_lead: bool) -> None:
        """Something notable has just happened in it."""
        camera, sight = self._camera, self._camera.sight
        if sight is None:
            return
        if new_lead:
            ids = incident.id, incident.lead.id
            self._expect(
                self._darkroom.snapshot(sight, camera.privacy, lambda data: self._deliver(Snapshot(*ids, data)))
            )
        at_s = sight.taken_s if incident.lead.kind == "offline" else now_s
        take = self._takes.setdefault(incident.id, _Take(at_s, at_s))
        if at_s - take.first_s > MAX_CLIP_S:
            self._cut(incident.id)
            take = self._takes[incident.id] = _Take(at_s, at_s)
        take.last_s = at_s

    def tick(self, now_s: float) -> None:
        """Cut the clips whose time is up."""
        for incident_id, take in list(self._takes.items()):
            if now_s - take.last_s >= self.limits.post_roll_seconds:
                self._cut(incident_id)
        first_s = min((take.first_s for take in self._takes.values()), default=math.inf)
        for tape in (self._tape, self.clip_tape):
            tape.keep_s = self.limits.pre_roll_seconds + 1  # an event comes a little after its frame
            tape.hold_from_s = first_s - self.limits.pre_roll_seconds

    def wait_until_made(self) -> None:
        wait(self._unmade)

    def _expect(self, picture: Future | None) -> None:
        self._unmade = [future for future in (*self._unmade, picture) if future and not future.done()]

    def _cut(self, incident_id: str) -> None:
        take, limits = self._takes.pop(incident_id), self.limits
        start_s, end_s = take.first_s - limits.pre_roll_seconds, take.last_s + limits.post_roll_seconds
        watched, finer = (tape.cut(start_s, take.first_s, end_s) for tape in (self._tape, self.clip_tape))
        if chunks := finer if self._can_stand_in(finer, watched, start_s) else watched:
            key = incident_id, time.time() - (time.monotonic() - chunks[0].arrived_s)
            self._expect(
                self._darkroom.clip(chunks, self._camera.privacy, lambda data: self._deliver(Clip(*key, data)))
            )

    def _can_stand_in(self, finer: list[Chunk], watched: list[Chunk], start_s: float) -> bool:
        if not (finer and watched):
            return False
        late_s = finer[0].arrived_s - max(watched[0].arrived_s, start_s)
        if max(late_s, watched[-1].arrived_s - finer[-1].arrived_s) > MAX_SHORTFALL_S:
            return False
        if not self._camera.settings.privacy_masks:
            return True
        # A picture of another shape shows another field of view, in which the masks would cover the wrong place.
        (width, height), (drawn_width, drawn_height) = picture_size_px(finer), picture_size_px(watched)
        return abs(width * drawn_height - drawn_width * height) < MAX_ASPECT_CHANGE * drawn_width * height
