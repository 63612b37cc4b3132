"""Keeping each camera's worker, and the store, in step with what that camera has been taught."""

import time
from collections import Counter, deque
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from functools import partial
from uuid import uuid4
from weakref import WeakKeyDictionary

from wideberth.core.lesson import CloseUp, Lesson
from wideberth.runtime.evidence import may_keep
from wideberth.runtime.handle import CameraHandle
from wideberth.runtime.messages import Output, Progress
from wideberth.runtime.spec import CameraSpec
from wideberth.site.schema import Storage
from wideberth.store import lessons
from wideberth.store.database import StoreError
from wideberth.store.store import Store


def why_untaught(spec: CameraSpec) -> str | None:
    """Why this camera can learn nothing from verdicts, if it cannot."""
    if spec.camera.blur_people:
        return "it blurs people, and a blur teaches nothing"
    return None if spec.detector.card.second_look else "its model takes no second look"


@dataclass
class Pupil:
    """What is known of one camera only while the service runs."""

    unsaved: list[Lesson] = field(default_factory=list)
    """People whom it has plainly seen. Passers-by are written to the disk only once there is a lesson to guard."""
    held: Counter[str] = field(default_factory=Counter)
    """By lesson, how many tracks it has doubted."""
    is_stale: bool = True


class Teaching:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._pupils: WeakKeyDictionary[CameraHandle, Pupil] = WeakKeyDictionary()
        self._heard: deque[tuple[CameraHandle, list[CloseUp], list[str]]] = deque(maxlen=10_000)

    def pupil(self, camera: CameraHandle) -> Pupil:
        return self._pupils.setdefault(camera, Pupil())

    def hear(self, camera: CameraHandle, output: Output) -> None:
        """A camera's sink."""
        if isinstance(output, Progress) and (output.seen or output.held):
            self._heard.append((camera, output.seen, output.held))

    def mark_stale(self, cameras: Iterable[CameraHandle]) -> None:
        """Their stored lessons, or their settings, have changed."""
        for camera in cameras:
            self.pupil(camera).is_stale = True

    def keep_up(self, cameras: Collection[CameraHandle], wait_s: float = 0.0) -> None:
        """Call it often, and never while a camera is being renamed. What the disk holds up is done at a later call."""
        for camera, seen, held in (self._heard.popleft() for _ in range(len(self._heard))):
            pupil = self.pupil(camera)
            pupil.held.update(held)
            new = [Lesson(uuid4().hex, "plainly_seen", time.time(), close_up) for close_up in seen]
            pupil.unsaved = lessons.spread([*pupil.unsaved, *new])
            pupil.is_stale |= bool(new and camera.lessons)
        stale = [camera for camera in cameras if self.pupil(camera).is_stale]
        for camera in stale:  # first, so that a change that is stored meanwhile marks it again
            self.pupil(camera).is_stale = False
        try:
            while stale and self._store.writer.catch_up(wait_s):
                self._teach(stale[-1])
                stale.pop()
        except StoreError:  # the service announces it
            pass
        self.mark_stale(stale)

    def _teach(self, camera: CameraHandle) -> None:
        pupil, spec, stored = self.pupil(camera), camera.spec, self._store.lessons.of(camera.name)
        oldest_s = time.time() - 86_400 * (spec.storage or Storage()).keep_days
        known = [*stored, *(lesson for lesson in pupil.unsaved if lesson.unix_s >= oldest_s)]
        known = [lesson for lesson in known if may_keep(spec.camera, lesson.close_up)]
        judged = [lesson for lesson in known if lesson.teaches != "plainly_seen"]
        seen = lessons.spread(lesson for lesson in known if lesson.teaches == "plainly_seen")
        is_taught = any(lesson.teaches == "not_a_person" for lesson in judged)
        kept, pupil.unsaved = (judged + seen, []) if is_taught else (judged, seen)
        pupil.held = Counter({lesson.id: pupil.held[lesson.id] for lesson in judged})
        if gone := [lesson.id for lesson in set(stored) - set(kept)]:
            self._store.writer.write(partial(lessons.remove, ids=gone))
        if new := set(kept) - set(stored):
            self._store.writer.write(partial(lessons.add, camera=camera.name, lessons=new))
        camera.teach(tuple(kept) if is_taught and not why_untaught(spec) else ())
