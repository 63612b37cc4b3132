"""Incidents that are put straight into a running service, for tests that need a past."""

from dataclasses import replace
from datetime import datetime

from service.parts import PATIENCE_S
from service.stage import SIZE_PX, ZONE

from wideberth.core.event import Event
from wideberth.store.incident import Incident

BOX = (190.0, 124.0, 210.0, 180.0)


def happening(when, kind="intrusion", camera="dock", track=1, **details):
    """`when` is ISO 8601, or Unix seconds."""
    time = datetime.fromisoformat(when) if isinstance(when, str) else datetime.fromtimestamp(when).astimezone()
    person = {} if kind in ("offline", "online") else {"zone": "pit", "tracks": (track,), "label": "person", "box": BOX}
    return Event(kind=kind, camera=camera, time_s=0.0, time=time, **person | details)


def add_incident(service, *events, to=None):
    """The first leads it. With `to`, they join that incident."""
    events = [replace(event, incident=to.id if to else events[0].id) for event in events]
    first = to or Incident(events[0].id, events[0].unix_s, 0.0, 0, SIZE_PX, events[0], outline=tuple(map(tuple, ZONE)))
    alerts = [event for event in events if event.kind != "online"]
    entries = first.entries + sum(event.kind == "intrusion" for event in events)
    incident = replace(first, last_unix_s=alerts[-1].unix_s, entries=entries)
    service.publish(events, [incident])
    assert service.store.writer.catch_up(PATIENCE_S)
    return incident
