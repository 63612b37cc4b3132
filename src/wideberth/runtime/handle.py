"""One camera as the driver knows it, and the one owner of its status.

A worker only reports facts. That the camera is watching is something that it must keep proving, so whatever stops the
proof, be it the network, the detector or the worker itself, makes the zones unknown and then raises `offline`.
"""

import logging
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from itertools import count

from wideberth.core.event import Event, ZoneState
from wideberth.core.lesson import Lesson
from wideberth.core.status import CameraState, CameraStatus
from wideberth.pipeline.live import keeps_view
from wideberth.rules.rule import Renames
from wideberth.runtime import messages as m
from wideberth.runtime.incidents import Incidents
from wideberth.runtime.spec import CameraSpec
from wideberth.site.camera import Camera
from wideberth.site.scene import WHOLE_PICTURE
from wideberth.video.live import NO_VIDEO

STALE_S = 3.0
"""What an older picture showed says nothing about now."""
SILENT_S = 1.0
KEYFRAME_GRACE_S, WORKER_GRACE_S = 20.0, 30.0
FLAPS, FLAP_WINDOW_S = 3, 600.0
FLAPPING_STEADY_S = 60.0
"""A camera that keeps dropping out is called online only after this long, so that it sends no storm of messages."""
RENAMES_KEPT = 100
UNWATCHED = "was not watched to its end"

Sink = Callable[["CameraHandle", m.Output], None]
"""It is given all of a camera's output, in order. One thread serves every camera, so it must be quick."""

log = logging.getLogger(__name__)


def zone_names(camera: Camera) -> list[str]:
    return (
        list(camera.zones) if camera.zones or camera.lines or camera.distancing or camera.near_miss else [WHOLE_PICTURE]
    )


@dataclass
class Summary:
    """Totals over all of a camera's workers."""

    duration_s: float | None
    finished: bool | None
    """Whether a recording was watched to its end. None for a live camera."""
    fault: str | None
    watched_s: float = 0.0
    gaps_s: float = 0.0
    """Of `watched_s`, between a recording's files."""
    frames: int = 0
    looks: int = 0
    skipped: int = 0
    """Live frames that a newer one replaced before they could be judged."""
    connections: int = 0
    overloaded_s: float = 0.0
    restarts: int = 0
    """How often its worker was lost."""
    events: Counter[str] = field(default_factory=Counter)

    @property
    def footage_s(self) -> float:
        return self.watched_s - self.gaps_s


class Outages:
    """When a live camera counts as offline, and as online again. Times are on the monotonic clock."""

    def __init__(self, now_s: float) -> None:
        self.judged_s = self._steady_since_s = now_s
        self.since_s: float | None = None
        """When the present outage began."""
        self._outages_s: deque[float] = deque(maxlen=FLAPS)

    def judged(self, now_s: float, limit_s: float) -> float | None:
        """The length of the outage, if this frame ends one."""
        if now_s - self.judged_s > limit_s:
            self._steady_since_s = now_s
        self.judged_s = now_s
        if self.since_s is None:
            return None
        flapping = len(self._outages_s) == FLAPS and self._outages_s[-1] - self._outages_s[0] < FLAP_WINDOW_S
        if flapping and now_s - self._steady_since_s < FLAPPING_STEADY_S:
            return None
        outage_s, self.since_s = (self._steady_since_s if flapping else now_s) - self.since_s, None
        return max(outage_s, 0.0)

    def begins(self, now_s: float, limit_s: float) -> bool:
        """True once for each outage."""
        if self.since_s is not None or now_s - self.judged_s < limit_s:
            return False
        self.since_s = self.judged_s
        self._outages_s.append(now_s)
        return True


class CameraHandle:
    """The supervisor's thread calls the methods from `attach` on. The rest may be called from any."""

    def __init__(self, spec: CameraSpec, sinks: Sequence[Sink] = (), view: bytes | None = None) -> None:
        self.spec, self.sinks, self.view = spec, list(sinks), view
        """`view` is what the camera is meant to show, against which tampering is judged."""
        self.lessons: tuple[Lesson, ...] = ()
        self.summary = Summary(None, None, None) if spec.is_live else Summary(spec.duration_s, False, UNWATCHED)
        self.slot: str | None = None
        """Where its worker is."""
        self.has_stopped = threading.Event()
        """Only pictures may still follow."""
        self._lock = threading.RLock()
        self._send: Callable[[m.Command], None] | None = None
        self._revision = 0
        self._renames: deque[tuple[int, Renames]] = deque(maxlen=RENAMES_KEPT)
        self._disarmed_until_s: dict[str, float] = {}
        self._previews: dict[int, Future[m.Preview | None]] = {}
        self._requests = count()
        self._latest, self._heard_s = m.Progress(), time.monotonic()
        self._has_reported, self._next_id, self._raised_at_s = False, 1, 0.0
        self._outages, self._incidents = Outages(time.monotonic()), Incidents()
        self._tamper: str | None = None
        self._loss: str | None = None

    @property
    def name(self) -> str:
        return self.spec.name

    @property
    def reading(self) -> m.Reading:
        return self._latest.reading

    @property
    def picture_age_s(self) -> float | None:
        with self._lock:
            age_s = self.reading.picture_age_s
            return None if age_s is None else age_s + time.monotonic() - self._heard_s

    def now_s(self) -> float:
        """Seconds since a live camera's first frame."""
        with self._lock:
            return self.reading.time_s + time.monotonic() - self._heard_s if self.reading.frame_number else 0.0

    def status(self) -> CameraStatus:
        """Worked out from the picture's age at each call, so that it holds whatever has become of the worker."""
        with self._lock:
            reading, age_s, camera = self.renamed(self._latest).reading, self.picture_age_s, self.spec.camera
            state: CameraState
            known: dict[str, ZoneState] = {}
            if reading.zones is None or age_s is None or age_s > min(STALE_S, camera.offline_seconds):
                is_connecting = age_s is None and self._outages.since_s is None and not reading.fault
                state, reason = ("connecting", None) if is_connecting else ("offline", self._why_offline())
            else:
                reason, is_checked = self._tamper, reading.is_view_checked
                state = "tampered" if reason else "watching" if is_checked else "connecting"
                # Someone who is seen is there, however bad the picture. Only `clear` needs a good one.
                known = {
                    zone.name: zone
                    for zone in reading.zones
                    if zone.status != "clear" or (is_checked and zone.name not in reading.blind_zones)
                }
            zones = tuple(known.get(name) or ZoneState(name, "unknown", 0) for name in zone_names(camera))
            return CameraStatus(self.name, state, reason, zones)

    def configure(self, spec: CameraSpec, renames: Renames, disarmed_for_s: Mapping[str, float]) -> None:
        with self._lock:
            self.view = self.view if keeps_view(self.spec.camera, spec.camera) else None
            self.spec, self._revision = spec, self._revision + 1
            self._renames.append((self._revision, renames))
            self._note_disarmed(disarmed_for_s)
            self.send(self._settings(renames))

    def disarm(self, for_s: Mapping[str, float]) -> None:
        """These zones, and no others."""
        with self._lock:
            self._note_disarmed(for_s)
            self.send(m.Disarm(for_s))

    def teach(self, lessons: tuple[Lesson, ...]) -> None:
        """These, and no others."""
        with self._lock:
            if set(lessons) != set(self.lessons):
                self.lessons = lessons
                self.send(m.Teach(lessons))

    def accept_view(self) -> None:
        """An operator says that the camera points where it should."""
        with self._lock:
            self.view = None
            self.send(m.AcceptView())

    def preview(self, side_px: int, after: int | None = None, *, with_map: bool = False) -> Future[m.Preview | None]:
        """The newest picture, or None if there is none but the one numbered `after`."""
        answer: Future[m.Preview | None] = Future()
        answer.set_running_or_notify_cancel()
        with self._lock:
            if self._send and self._has_reported and time.monotonic() - self._heard_s < STALE_S:
                self._previews[request := next(self._requests)] = answer
                unknown = frozenset(zone.name for zone in self.status().zones if zone.status == "unknown")
                self.send(m.RenderPreview(request, side_px, after, with_map, unknown))
            else:
                answer.set_result(None)
        return answer

    def send(self, command: m.Command) -> None:
        """With no worker it is dropped: the next one is told all that still matters as it starts."""
        with self._lock:
            if self._send:
                self._send(command)

    def renamed(self, progress: m.Progress) -> m.Progress:
        """With the names that the camera, its zones and its lines have now. An edit may overtake a message."""
        with self._lock:
            named = [*progress.events, *(incident.lead for incident in progress.incidents)]
            if progress.revision == self._revision and all(event.camera == self.name for event in named):
                return progress
            steps = [renames for revision, renames in self._renames if revision > progress.revision]
            camera, revision = self.name, self._revision

        def now_called(key: str, name: str) -> str:
            for renames in steps:
                name = renames.get(key, {}).get(name, name)
            return name

        def event(old: Event) -> Event:
            zone, line = old.zone and now_called("zones", old.zone), old.line and now_called("lines", old.line)
            return replace(old, camera=camera, zone=zone, line=line)

        zones = progress.reading.zones
        zones = zones and tuple(replace(zone, name=now_called("zones", zone.name)) for zone in zones)
        blind = frozenset(now_called("zones", name) for name in progress.reading.blind_zones)
        return replace(
            progress,
            revision=revision,
            reading=replace(progress.reading, zones=zones, blind_zones=blind),
            events=list(map(event, progress.events)),
            incidents=[replace(incident, lead=event(incident.lead)) for incident in progress.incidents],
        )

    def attach(self, slot: str, send: Callable[[m.Command], None]) -> None:
        with self._lock:
            self.slot, self._send = slot, send
            send(
                m.Start(
                    self._settings({}),
                    self.now_s(),
                    self.reading.frame_number,
                    self.summary.frames,
                    self._next_id,
                    self.view,
                    self.lessons,
                )
            )

    def detach(self) -> None:
        with self._lock:
            self.slot = self._send = None
            while self._previews:
                self._previews.popitem()[1].set_result(None)

    def receive(self, message: m.Output | m.PreviewRendered) -> None:
        with self._lock:
            if isinstance(message, m.PreviewRendered):
                self._previews.pop(message.request).set_result(message.preview)
            elif isinstance(message, m.Progress):
                self._take(message)
            else:
                self._pass_on(message)

    def tick(self) -> None:
        with self._lock:
            limit_s = self.spec.camera.offline_seconds
            if not self._has_reported:
                limit_s += WORKER_GRACE_S
            elif self.reading.awaits_keyframe and time.monotonic() - self._heard_s < SILENT_S:
                limit_s = max(limit_s, KEYFRAME_GRACE_S)
            self._go_offline(limit_s)

    def lose(self, reason: str) -> None:
        """Its worker has died, or could not watch it."""
        with self._lock:
            self.summary.restarts += 1
            if self.spec.is_live:
                self._latest, self._loss = replace(self._latest, reading=replace(self.reading, zones=None)), reason
                self._go_offline(0.0)

    def end(self, error: Exception | None) -> None:
        if self._latest.is_last and not (error or self.spec.is_live):
            self.summary.finished, self.summary.fault = True, self.reading.fault
        self.has_stopped.set()
        for sink in self.sinks:  # each must hear of the end, and the later ones of an earlier one's failure
            try:
                sink(self, m.Ended(error))
            except OSError as failure:
                error = error or failure

    def _settings(self, renames: Renames) -> m.Configure:
        left_s = {zone: until_s - time.monotonic() for zone, until_s in self._disarmed_until_s.items()}
        return m.Configure(m.Payload.of(self.spec), self._revision, renames, left_s)

    def _note_disarmed(self, for_s: Mapping[str, float]) -> None:
        self._disarmed_until_s = {zone: time.monotonic() + left_s for zone, left_s in for_s.items()}

    def _why_offline(self) -> str:
        is_silent = time.monotonic() - self._heard_s > min(SILENT_S, self.spec.camera.offline_seconds / 2)
        return self._loss or ("its worker does not answer" if is_silent else self.reading.fault or NO_VIDEO)

    def _go_offline(self, limit_s: float) -> None:
        if not self.has_stopped.is_set() and self._outages.begins(time.monotonic(), limit_s):
            progress = m.Progress(self._revision, self.reading)
            self._raise(progress, "offline", self.now_s(), reason=self._why_offline())
            self._pass_on(progress)

    def _take(self, progress: m.Progress) -> None:
        before, summary, now_s = self.reading, self.summary, time.monotonic()
        if progress.reading.picture_age_s is None:  # a new worker has none, but the age of the last one's still counts
            progress.reading = replace(progress.reading, picture_age_s=self.picture_age_s, size_px=before.size_px)
        reading = progress.reading
        summary.frames, summary.looks = summary.frames + progress.frames, summary.looks + progress.looks
        self.view = progress.view or self.view
        summary.skipped += progress.skipped
        summary.connections += progress.connections
        if progress.frames:
            summary.watched_s, summary.gaps_s = max(summary.watched_s, reading.time_s), reading.gaps_s
            summary.overloaded_s += now_s - self._heard_s if reading.overloaded else 0.0
        ids = (track.id + 1 for _, seen in progress.observations for track in seen.tracks)
        self._next_id = max([self._next_id, *ids])
        if not self._has_reported:
            self._outages.judged_s = now_s  # the wait for video starts only now
        if reading.clip_fault and not before.clip_fault:
            log.warning(
                "camera '%s': clip_source: %s; clips come from the watched stream", self.name, reading.clip_fault
            )
        self._latest, self._heard_s, self._has_reported, self._loss = progress, now_s, True, None
        if self.spec.is_live and progress.frames:
            self._follow_sight(progress, now_s - (reading.picture_age_s or 0.0))
        self._pass_on(progress)
        if progress.is_last:
            self.has_stopped.set()

    def _follow_sight(self, progress: m.Progress, judged_s: float) -> None:
        reading, raised, progress.events = progress.reading, progress.events, []
        time_s = min([reading.time_s, *(event.time_s for event in raised)])
        if (outage_s := self._outages.judged(judged_s, self.spec.camera.offline_seconds)) is not None:
            self._raise(progress, "online", time_s, duration_s=outage_s)
        if reading.is_view_checked and reading.tamper != self._tamper:
            self._tamper = reading.tamper
            self._raise(progress, "tamper" if reading.tamper else "tamper_cleared", time_s, reason=reading.tamper)
        # A stream that stalled may go on by its own clock, from before the outage was announced.
        progress.events += [replace(event, time_s=max(event.time_s, self._raised_at_s)) for event in raised]

    def _raise(self, progress: m.Progress, kind: str, time_s: float, **details: object) -> None:
        self._raised_at_s = max(time_s, self._raised_at_s)
        events = [Event.now(kind, self._raised_at_s, camera=self.name, **details)]
        if self.spec.storage:
            events, incidents = self._incidents.update(events, (), self.reading.size_px or (0, 0), time.monotonic())
            progress.incidents += incidents
            if incidents:
                self.send(m.Record(events[0]))
        progress.events += events

    def _pass_on(self, output: m.Output) -> None:
        if isinstance(output, m.Progress):
            self.summary.events.update(event.kind for event in output.events)
        for sink in self.sinks:
            sink(self, output)
