"""One camera of `watch`, as the driver keeps it: its files, its summary, and how far it has got."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

from wideberth.core.event import Event
from wideberth.pipeline.continuity import Continuity
from wideberth.pipeline.outputs import RunFolder
from wideberth.pipeline.watch_job import Progress, VideoPiece, WatchOrder


@dataclass
class Summary:
    """One camera's progress, kept up to date while it is watched."""

    duration_s: float | None
    watched_s: float = 0.0
    frames: int = 0
    looks: int = 0
    skipped: int = 0
    """Live frames that a newer one replaced before they could be judged."""
    overloaded_s: float = 0.0
    restarts: int = 0
    """How often its worker was lost."""
    events: Counter[str] = field(default_factory=Counter)
    fault: str | None = None


class WatchTask:
    def __init__(
        self,
        order: WatchOrder,
        summary: Summary,
        folder: RunFolder | None,
        pass_on: Callable[[Event | Exception | None], None],
    ) -> None:
        """`pass_on` is given each event, and last the error or None with which the camera ended."""
        self._order, self._summary, self._folder, self._pass_on = order, summary, folder, pass_on
        self._camera, self._continuity = order.plan.name, Continuity(order.plan.name)
        self.name, self.is_endless = f"camera '{self._camera}'", not isinstance(order.plan.source.origin, Path)

    def job(self) -> WatchOrder:
        return replace(self._order, frames_told=self._summary.frames, takeover=self._continuity.takeover())

    def hear(self, news: Progress | VideoPiece) -> None:
        if isinstance(news, Progress):
            self._add(news)
        elif self._folder:
            self._folder.write_video(self._camera, news.offset, news.data)

    def lose(self) -> None:
        self._summary.restarts += 1
        if self.is_endless:
            self._raise(self._continuity.lose())

    def end(self, error: Exception | None) -> None:
        self._pass_on(error)

    def _add(self, progress: Progress) -> None:
        summary = self._summary
        summary.frames += progress.frames
        summary.looks += progress.looks
        summary.skipped += progress.skipped
        summary.overloaded_s += progress.overloaded_s
        summary.watched_s = max(summary.watched_s, progress.last_time_s)
        summary.fault = progress.fault or summary.fault
        self._continuity.note(progress.now_s, progress.last_number, progress.events)
        if self._folder and self._order.tracks and progress.frames:
            self._folder.write_tracks(self._camera, progress.track_rows)
        self._raise(progress.events)

    def _raise(self, events: list[Event]) -> None:
        for event in events:
            if self._folder:
                self._folder.write_event(event)
            self._summary.events[event.kind] += 1
            self._pass_on(event)
