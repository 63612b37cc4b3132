"""A past for the tests that need one: incidents put straight into a service, a track log, and a finished run."""

import threading
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime

from service.parts import PATIENCE_S
from service.running import PASSWORD, Api
from service.stage import SIZE_PX, ZONE, RedDetectors, film, picture, walk

import wideberth
from wideberth.console.access import Access
from wideberth.console.server import ConsoleServer, listen
from wideberth.core.event import Event
from wideberth.core.observation import Observation
from wideberth.core.track import Track
from wideberth.service.review import Review
from wideberth.store.incident import Incident
from wideberth.store.track_log import LOG_SUFFIX, TrackLogWriter, log_folder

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


@contextmanager
def reviewing(run):
    """The console of `wideberth review`. Gives its API, logged in, and the link that it would print."""
    with listen("127.0.0.1", 0) as listener, Review(run) as review:
        access = Access(review.store.folder, PASSWORD, open_link=True)
        server = ConsoleServer(review, access, listener)
        (thread := threading.Thread(target=server.run, daemon=True)).start()
        try:
            with Api(server.url) as api:
                yield api, server.url + access.link
        finally:
            server.stop()
            thread.join(PATIENCE_S)


def watch_three_visits(folder, **keys):
    """Leaves a run in `folder / "out"`, of a recording in which someone enters at about 2, 18 and 34 s."""
    recording = folder / "night.mp4"
    if not recording.exists():
        film(recording, (walk(empty_s=1) + [picture()] * 124) * 2 + walk(empty_s=1))
    site = {"cameras": {"gate": {"source": str(recording), "zones": {"pit": {"polygon": ZONE}}, **keys}}}
    list(wideberth.watch(site, out=folder / "out", overwrite=True, model=RedDetectors().detector))
    return folder / "out"


def log_walks(data, camera, starts_unix_s, y=180):
    """A file of the track log for each start, in which someone crosses the yard from left to right in 6 s."""
    for start_s in starts_unix_s:
        writer = TrackLogWriter(log_folder(data, camera) / f"{round(1000 * start_s):013}{LOG_SUFFIX}")
        for step in range(30):
            time_s, x = step / 5, 20 + 9 * step
            walker = Track(id=1, xyxy=(x - 10, y - 56, x + 10, y), velocity_px_s=(45.0, 0.0))
            time = datetime.fromtimestamp(start_s + time_s).astimezone()
            writer.write(Observation(time_s, [walker], True, time), SIZE_PX)
        writer.close()
