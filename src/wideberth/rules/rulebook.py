"""All the rules of one camera."""

from collections.abc import Callable
from dataclasses import fields
from datetime import datetime
from operator import attrgetter
from typing import Any

from wideberth.core.observation import Observation
from wideberth.core.result import Judgement
from wideberth.rules.conflicts import ConflictRule
from wideberth.rules.distancing import DistanceRule
from wideberth.rules.lines import LineRule
from wideberth.rules.oncoming import with_traffic
from wideberth.rules.rule import Renames, Rule
from wideberth.rules.statures import StatureRule
from wideberth.rules.zones import ZoneRule
from wideberth.site.scene import Scene

RULES: tuple[Callable[[], Rule], ...] = (ZoneRule, LineRule, DistanceRule, ConflictRule, StatureRule)
PARTS = tuple(part.name for part in fields(Judgement))
_parts_of = attrgetter(*PARTS)


class Rulebook:
    """A rule made of all the others, which also names the camera and the time of day in their events."""

    def __init__(self, scene: Scene, camera: str = "") -> None:
        self.camera, self._rules = camera, [make() for make in RULES]
        self._time: datetime | None = None
        self.configure(scene, {})

    def configure(self, scene: Scene, renames: Renames) -> Judgement:
        return self._gather([rule.configure(scene, renames) for rule in self._rules])

    def update(self, seen: Observation) -> Judgement:
        """Predictions are not judged: between looks, things stand as they did."""
        if not seen.looked:
            return self.standing
        self._time = seen.time
        return self._gather([rule.update(seen) for rule in self._rules])

    def _gather(self, judgements: list[Judgement]) -> Judgement:
        parts: dict[str, Any] = {}
        for judgement in judgements:
            for name, part in zip(PARTS, _parts_of(judgement), strict=True):
                if part:
                    parts[name] = part if name not in parts else _join(parts[name], part)
        events = parts.pop("events", ())
        if footprints := parts.get("footprints"):
            events = [with_traffic(event, footprints) for event in events]
        for event in events:
            event.stamp(self.camera, self._time)
        self.standing = Judgement(**parts)
        """The latest judgement, without its events."""
        return Judgement(events=events, **parts) if events else self.standing


def _join(a: Any, b: Any) -> Any:
    return a + b if isinstance(a, list) else a | b
