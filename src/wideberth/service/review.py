"""A run of `watch`, opened for the console: its events are put in a store of their own, which keeps the verdicts."""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

from wideberth.core.errors import InputError
from wideberth.core.event import Event
from wideberth.core.files import OWNER_ONLY_FOLDER, write_atomically
from wideberth.core.kinds import EVENT_KINDS, kinds_of
from wideberth.runtime.backends import LocalBackend
from wideberth.runtime.incidents import Incidents, gravity
from wideberth.runtime.run_folder import EVENTS_FILE, read_summaries
from wideberth.runtime.run_incidents import Note, RunIncidents
from wideberth.runtime.spec import Detectors
from wideberth.service.service import Service
from wideberth.store import records
from wideberth.store.database import StoreError
from wideberth.store.incident import Incident
from wideberth.store.timeline import Filter

REVIEW_FOLDER = "review"
IMPORT_WAIT_S = 600.0


class Review(Service):
    """A site with no cameras, in which nothing expires and nothing can be edited."""

    def __init__(self, run: Path) -> None:
        events, kept = read_events(run), RunIncidents(run)
        (folder := run / REVIEW_FOLDER).mkdir(OWNER_ONLY_FOLDER, exist_ok=True)
        write_atomically(site := folder / "site.yaml", b"cameras: {}\n")
        super().__init__(site, folder, Detectors(), LocalBackend())
        self.store.media, notes = kept.media, kept.notes()
        self._blurred = {note.camera for note in notes.values() if note.blurred}
        summaries = read_summaries(run)
        self.outline: dict[str, Any] = {
            "name": run.resolve().name,
            "cameras": {
                name: {
                    "watched_s": max([summaries.get(name, {}).get("watched_s", 0), *(e.time_s for e in events[name])]),
                    "is_unfinished": summaries.get(name, {}).get("finished") is False,
                }
                for name in dict.fromkeys([*summaries, *events])
            },
        }
        for camera in {*self.store.timeline.places(), *events}:
            self._import(camera, events[camera], notes)
        if not self.store.writer.catch_up(IMPORT_WAIT_S):
            raise StoreError(f"{folder}: the events cannot be stored: {self.store.fault}")

    def publish(self, events: Sequence[Event], incidents: Sequence[Incident] = ()) -> None:
        super().publish([event for event in events if event.kind in kinds_of("operator")], incidents)

    def edit(self, *_: object, **__: object) -> None:
        raise InputError("this console shows a finished run, so there is no site to edit")

    def shows_people_plainly(self, camera: str) -> bool:
        return camera not in self._blurred

    def _tidy(self) -> None:
        """The footage may be years old."""

    def _import(self, camera: str, events: list[Event], notes: Mapping[str, Note]) -> None:
        """Only what is new, so that verdicts stay. If the camera has been watched afresh, its old events go."""
        watched = Filter(camera, kinds_of("alarm", "traffic", "health"))
        known = {json.loads(text)["id"] for text in self.store.timeline.all_as_json(watched)}
        if not known <= {event.id for event in events}:
            self.store.writer.write(partial(_forget, camera=camera))
            known = set()
        events = list(_with_incidents(events))
        new = [event for event in events if event.id not in known]
        stirred = {event.incident for event in new if EVENT_KINDS[event.kind].opens_incident}
        incidents = [incident for incident in _incidents(events, notes) if incident.id in stirred]
        self.store.writer.write(partial(records.add_events, events=new, incidents=incidents))


def read_events(run: Path) -> defaultdict[str, list[Event]]:
    """By camera. Those of a recording with no date are given Unix time's start."""
    if not (path := run / EVENTS_FILE).is_file():
        raise InputError(f"{run} holds no {EVENTS_FILE}; name the folder that `wideberth watch` was given as --out")
    events: defaultdict[str, list[Event]] = defaultdict(list)
    with path.open(encoding="utf-8-sig", errors="replace") as lines:
        for number, line in enumerate(lines, 1):
            try:
                event = Event.from_json(line)
                event = replace(event, time=event.time or datetime.fromtimestamp(event.time_s, UTC))
            except ValueError, TypeError, AttributeError, OverflowError:
                if line.strip() and line.endswith("\n"):  # the last line of a run that was killed may be cut short
                    raise InputError(f"{path}, line {number}: not an event") from None
                continue
            if event.kind in EVENT_KINDS:
                events[event.camera].append(event)
    return events


def _with_incidents(events: list[Event]) -> Iterator[Event]:
    """A run that kept no pictures has named none, so its events are grouped by their times alone."""
    grouping = None if any(event.incident for event in events) else Incidents()
    for event in events:
        yield grouping.update([event], (), (0, 0), event.time_s)[0][0] if grouping else event


def _incidents(events: list[Event], notes: Mapping[str, Note]) -> Iterator[Incident]:
    def incident_id(event: Event) -> str:
        return event.incident or ""

    alerts = [event for event in events if event.incident and EVENT_KINDS[event.kind].opens_incident]
    for id_, group in groupby(sorted(alerts, key=incident_id), incident_id):
        own, note = list(group), notes.get(id_) or Note(camera="", frame_size=(0, 0))
        entries, lead = sum(event.kind == "intrusion" for event in own), max(own, key=gravity)
        yield Incident(id_, own[0].unix_s, own[-1].unix_s, entries, note.frame_size, lead, outline=note.outline)


def _forget(connection: sqlite3.Connection, camera: str) -> None:
    for table in ("events", "incidents", "counts"):
        connection.execute(f"DELETE FROM {table} WHERE topic IN (SELECT topic FROM topics WHERE camera = ?)", (camera,))
