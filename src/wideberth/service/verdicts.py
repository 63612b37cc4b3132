"""Giving a verdict, with the mask, the lesson and the training picture that may go with it, and taking it all back."""

import sqlite3
import threading
import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from itertools import count
from uuid import uuid4

from wideberth.core.errors import InputError
from wideberth.core.event import Event
from wideberth.core.lesson import Lesson
from wideberth.core.track import VEHICLE
from wideberth.runtime.evidence import may_keep
from wideberth.service.operator import NotFoundError, Operator
from wideberth.service.teaching import why_untaught
from wideberth.store import alerts, lessons
from wideberth.store.alerts import Alert, Judgement
from wideberth.store.database import StoreError
from wideberth.store.incident import Incident, Verdict, urgency
from wideberth.store.timeline import Filter

STORE_WAIT_S = 30.0
SPOT_HEIGHT_SHARE = 0.12
"""Half the side of the mask around a fixture's feet, in its own heights."""

_judging = threading.Lock()
"""From reading an incident's verdicts to storing the next, so that two operators cannot both be first."""


class JudgedAlreadyError(InputError):
    pass


@dataclass(frozen=True)
class Verdicts:
    operator: Operator

    def give(
        self,
        incident_id: str,
        verdict: Verdict,
        event_ids: Collection[str] | None = None,
        replaces: Collection[str] = (),
        *,
        ignore_spot: bool = False,
    ) -> Judgement:
        """On these events, whose verdicts so far must all be among `replaces`.

        With none named it is on those without a verdict, or if there are no such, in place of all that there are.
        """
        with _judging:
            incident, store = self.operator.incident(incident_id), self.operator.service.store
            covered = _choose(store.alerts.of(incident_id), event_ids, replaces)
            subject = _subject(covered)
            if verdict != "seen" and (subject.box is None or subject.boxes):
                raise InputError("this incident is not about one person, so it can only be marked as seen")
            if ignore_spot and verdict != "not_a_person":
                raise InputError("only what is not a person can be ignored")
            self._check_store()
            judgement = Judgement(uuid4().hex, incident_id, verdict, self.operator.address, time.time())
            if ignore_spot:
                judgement = replace(judgement, mask=self._add_mask(subject, incident.size_px))
            for earlier in {alert.judgement for alert in covered}:
                if earlier and earlier.verdict == "not_a_person":  # its mask must not outlive it
                    self._undo(earlier, incident)
            if verdict == "not_a_person" and self._keep_picture(subject, incident):
                judgement = replace(judgement, feedback=subject.id)
            ids = [alert.event.id for alert in covered]
            self._write(partial(alerts.judge, judgement=judgement, event_ids=ids), incident.lead.camera)
            self._teach(incident, ids)
        self._log("acknowledged", incident, reason=verdict)
        return judgement

    def undo(self, judgement_id: str) -> None:
        with _judging:
            if not (judgement := self.operator.service.store.alerts.judgement(judgement_id)):
                raise NotFoundError("no such verdict; someone may have undone it already")
            self._check_store()
            self._undo(judgement, incident := self.operator.incident(judgement.incident))
        self._log("reopened", incident)

    def acknowledge_all(self, wanted: Filter) -> None:
        with _judging:
            self._check_store()
            stem, by = uuid4().hex[:8], self.operator.address
            self._write(partial(alerts.acknowledge_all, wanted=wanted, stem=stem, by=by, unix_s=time.time()))
        is_all = replace(wanted, until_unix_s=None) == Filter()
        reason = "seen, every open incident" + ("" if is_all else " that a filter matched")
        self.operator.log("acknowledged", wanted.camera or "", reason=reason)

    def forget(self, camera: str, lesson_id: str | None = None) -> None:
        """One lesson, or all that verdicts have taught a camera. The verdicts themselves stay."""
        with _judging:
            operator, store = self.operator, self.operator.service.store
            found = (
                [operator.lesson(camera, lesson_id)] if lesson_id else store.lessons.of(operator.camera(camera).name)
            )
            ids = [lesson.id for lesson in found if lesson.teaches != "plainly_seen"]
            self._check_store()
            for event_id in ids:
                store.feedback.remove(event_id)
            self._write(partial(lessons.remove, ids=ids), camera)
        if ids:
            operator.log("edited", camera, reason=f"{'a lesson was' if lesson_id else 'its lessons were'} forgotten")

    def _teach(self, incident: Incident, event_ids: Collection[str]) -> None:
        """A lesson for each verdict that these events have now, where its snapshot allows one."""
        store, camera = self.operator.service.store, self.operator.service.cameras.get(incident.lead.camera)
        if camera is None or why_untaught(camera.spec):
            return
        judged = [alert for alert in store.alerts.of(incident.id) if alert.event.id in event_ids]
        for judgement in {alert.judgement for alert in judged}:
            event = _subject([alert for alert in judged if alert.judgement == judgement])
            if judgement and judgement.verdict != "seen" and event.box and event.label != VEHICLE:
                snapshot = store.media.snapshot(incident.id, event.id)
                close_up = lessons.from_snapshot(snapshot, event.box, incident.size_px)
                if close_up and may_keep(camera.spec.camera, close_up):
                    lesson = Lesson(event.id, judgement.verdict, event.unix_s, close_up)
                    self._write(partial(lessons.add, camera=camera.name, lessons=[lesson]), camera.name)

    def _undo(self, judgement: Judgement, incident: Incident) -> None:
        service, name = self.operator.service, incident.lead.camera
        if judgement.mask and name in service.site.cameras and judgement.mask in service.site.cameras[name].masks:
            service.edit({"cameras": {name: {"masks": {judgement.mask: None}}}})
            self.operator.log("edited", name, reason=f"the mask '{judgement.mask}' was removed")
        if judgement.feedback:
            service.store.feedback.remove(judgement.feedback)
        ids = [alert.event.id for alert in service.store.alerts.of(incident.id) if alert.judgement == judgement]
        self._write(partial(alerts.undo, judgement=judgement), name)
        self._teach(incident, ids)  # by the verdicts that they had before

    def _add_mask(self, event: Event, size_px: tuple[int, int]) -> str:
        """In the site file, where it can be seen and removed. Gives its name."""
        camera = self.operator.camera(event.camera).spec.camera
        drawn_px = camera.frame_size or size_px
        left, top, right, bottom = (value * drawn_px[0] / size_px[0] for value in event.box or ())
        x, reach = (left + right) / 2, max(SPOT_HEIGHT_SHARE * (bottom - top), 3)
        corners = [
            [round(x + dx * reach), round(bottom + dy * reach)] for dx, dy in ((-1, -1), (1, -1), (1, 1), (-1, 1))
        ]
        stem = f"not a person {datetime.fromtimestamp(event.unix_s):%Y-%m-%d %H.%M.%S}"
        name = next(name for n in count(1) if (name := stem if n == 1 else f"{stem} ({n})") not in camera.masks)
        self.operator.service.edit(
            {"cameras": {event.camera: {"frame_size": list(drawn_px), "masks": {name: corners}}}}
        )
        self.operator.log("edited", event.camera, reason=f"the mask '{name}' was added")
        return name

    def _keep_picture(self, event: Event, incident: Incident) -> bool:
        service = self.operator.service
        snapshot = service.store.media.snapshot(incident.id, event.id)
        if is_kept := snapshot.exists() and service.shows_people_plainly(event.camera):  # a blur teaches nothing true
            service.store.feedback.add(event, incident.size_px, snapshot)
        return is_kept

    def _check_store(self) -> None:
        if fault := self.operator.service.store.writer.fault:
            raise StoreError(f"the verdict cannot be stored: {fault}")

    def _write(self, change: Callable[[sqlite3.Connection], None], camera: str | None = None) -> None:
        """`camera` is the one whose lessons it may change."""
        service = self.operator.service
        is_stored = service.store.writer.write(change, STORE_WAIT_S)
        service.teaching.mark_stale(handle for handle in service.cameras.values() if handle.name == camera)
        if not is_stored:
            raise StoreError("the disk has not taken the verdict yet; it will be stored as soon as it does")

    def _log(self, kind: str, incident: Incident, **details: object) -> None:
        self.operator.log(kind, incident.lead.camera, zone=incident.lead.zone, incident=incident.id, **details)


def _subject(covered: Sequence[Alert]) -> Event:
    return max((alert.event for alert in covered), key=lambda event: urgency(event.kind))


def _choose(found: Sequence[Alert], event_ids: Collection[str] | None, replaces: Collection[str]) -> Sequence[Alert]:
    if event_ids is None:
        chosen = [alert for alert in found if not alert.judgement] or found
    else:
        wanted = set(event_ids)
        chosen = [alert for alert in found if alert.event.id in wanted]
        for unknown in wanted - {alert.event.id for alert in chosen}:
            raise NotFoundError(f"the incident has no event '{unknown}' that takes a verdict")
        for earlier in (alert.judgement for alert in chosen):
            if earlier and earlier.id not in replaces:
                by, verdict = f" by {earlier.by}" if earlier.by else "", earlier.verdict.replace("_", " ")
                raise JudgedAlreadyError(f"this was marked as {verdict}{by} meanwhile, so nothing was changed")
    if not chosen:
        raise NotFoundError("the incident's events have passed the age that is kept")
    return chosen
