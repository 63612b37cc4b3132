"""Grouping one camera's events into incidents. It does no I/O."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from wideberth.core.event import ALARM_KINDS, Event, ZoneState
from wideberth.core.kinds import EVENT_KINDS
from wideberth.site.scene import Scene
from wideberth.store.incident import MAX_LENGTH_S, Incident

QUIET_S = 10.0
"""A place that has been clear for this long starts a new incident."""
ENDINGS = {kind.ended_by: name for name, kind in EVENT_KINDS.items() if kind.ended_by}
OPENERS = ENDINGS | {"near_miss": "collision_warning"}
"""An event with no zone shares an incident with those of its own kind, or else with those of the kind given here."""

Place = tuple[str, str]


@dataclass
class _Open:
    incident: Incident
    opened_s: float
    active_s: float


class Incidents:
    def __init__(self) -> None:
        self._open: dict[Place, _Open] = {}

    def rename_zones(self, names: Mapping[str, str]) -> None:
        for (noun, name), entry in [(place, self._open.pop(place)) for place in list(self._open)]:
            if noun == "zone" and name in names:
                name = names[name]
                entry.incident = replace(entry.incident, lead=replace(entry.incident.lead, zone=name))
            self._open[noun, name] = entry

    def update(
        self,
        events: Sequence[Event],
        zones: Sequence[ZoneState],
        size_px: tuple[int, int],
        now_s: float,
        scene: Scene | None = None,
    ) -> tuple[list[Event], list[Incident]]:
        """The events with their incidents named, and the incidents to which something notable has happened."""
        for place, entry in list(self._open.items()):
            if place[0] not in ENDINGS.values() and now_s - entry.active_s > QUIET_S:
                del self._open[place]
        named, changed = [], {}
        for event in events:
            opener = OPENERS.get(event.kind, event.kind)
            place = (
                ("zone", event.zone) if event.zone and opener not in ENDINGS.values() else (opener, event.line or "")
            )
            if EVENT_KINDS[event.kind].opens_incident:
                incident = self._add(place, event, size_px, now_s)
                shapes_xy = (scene.outlines_xy if event.zone else scene.lines_xy) if scene else {}
                if (shape_xy := shapes_xy.get(event.zone or event.line or "")) is not None:
                    incident = replace(incident, outline=tuple(map(tuple, shape_xy.round(1).tolist())))
                changed[place] = incident
                event = replace(event, incident=incident.id)
            elif place in self._open:
                event = replace(event, incident=self._open[place].incident.id)
                if event.kind in ENDINGS:
                    del self._open[place]
            named.append(event)
        for zone in zones if self._open else ():
            if zone.status in ("warning", "alarm") and ("zone", zone.name) in self._open:
                self._open["zone", zone.name].active_s = now_s
        return named, list(changed.values())

    def _add(self, place: Place, event: Event, size_px: tuple[int, int], now_s: float) -> Incident:
        entry = self._open.get(place)
        if entry is None or now_s - entry.opened_s > MAX_LENGTH_S or event.kind in ENDINGS.values():
            first = Incident(event.id, event.unix_s, event.unix_s, 0, size_px, replace(event, incident=event.id))
            entry = self._open[place] = _Open(first, now_s, now_s)
        incident = entry.incident
        if gravity(event) > gravity(incident.lead):
            incident = replace(incident, lead=replace(event, incident=incident.id), size_px=size_px)
        entries = incident.entries + (event.kind == "intrusion")
        entry.incident, entry.active_s = replace(incident, last_unix_s=event.unix_s, entries=entries), now_s
        return entry.incident


def gravity(event: Event) -> int:
    return ALARM_KINDS.index(event.kind) if event.kind in ALARM_KINDS else 0
