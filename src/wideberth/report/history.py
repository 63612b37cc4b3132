"""What a data folder or a run's results hold, read in bulk. A million events are never made into objects."""

import json
import math
from array import array
from codecs import BOM_UTF8
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import accumulate, count
from pathlib import Path
from typing import NamedTuple, NotRequired, Protocol, TypedDict

import numpy as np
from pydantic import TypeAdapter, ValidationError

from wideberth.core.errors import InputError
from wideberth.core.event import ALARM_KINDS, Event
from wideberth.store.database import DATABASE_FILE, Database
from wideberth.store.media import Media
from wideberth.store.timeline import NAMED_JSON
from wideberth.store.track_log import LOG_FOLDER, log_files, log_folder, read_logs

EVENTS_FILE = "events.jsonl"
BACKDROPS_TRIED = 50
CHUNK_BYTES = 200_000

Span = tuple[float, float]
"""From one Unix time until just before another."""


class Topic(NamedTuple):
    camera: str
    kind: str
    place: str


@dataclass(frozen=True)
class Shown:
    """An event that is worth a picture."""

    event: Event
    size_px: tuple[int, int] | None
    verdict: str | None = None


@dataclass(frozen=True)
class Answers:
    """One row for each incident."""

    verdicts: list[str | None]
    delays_s: np.ndarray
    """Until the first verdict; NaN if there was none, or its time is unknown."""


class History(Protocol):
    times_s: dict[Topic, np.ndarray]
    """Every event's Unix time, in order. Those of a recording with no time of day are its own seconds."""
    media: Media

    def sample(self, topic: Topic, span: Span, limit: int) -> list[Event]:
        """At most so many, spread evenly."""

    def gravest(self, topics: Sequence[Topic], span: Span, limit: int) -> list[Shown]:
        """Of topics that share a kind: the nearest misses, or else the largest and newest incidents."""

    def backdrop(self, camera: str) -> list[Shown]:
        """Events whose pictures show the camera's view, the newest first."""

    def size_px(self, camera: str) -> tuple[int, int] | None: ...

    def answers(self, topics: Sequence[Topic], span: Span) -> Answers | None:
        """None where nobody can give verdicts."""


def open_history(folder: Path) -> History:
    if (folder / DATABASE_FILE).is_file():
        return StoredHistory(Database.existing(folder))
    if (folder / EVENTS_FILE).is_file():
        return RunHistory(folder)
    raise InputError(f"{folder} holds no events; name the --data of `serve`, or the --out of `watch` or `replay`")


def logged_cameras(folder: Path) -> set[str]:
    """A camera that raised nothing has still logged its looks."""
    return {path.name for path in (folder / LOG_FOLDER).glob("*") if path.is_dir()}


class StoredHistory:
    def __init__(self, database: Database) -> None:
        self._database, self.media = database, Media(database.path.with_name("media"))
        self._numbers = {Topic(*key): number for number, *key in database.rows("SELECT * FROM topics")}
        # As one text for each topic: a row for each event would cost several times as much.
        query = "SELECT topic, group_concat(CAST(unix_s * 1000 AS INTEGER)) FROM events GROUP BY topic"
        texts = dict(database.rows(query))
        self.times_s = {
            topic: np.sort(np.fromstring(texts[number], np.int64, sep=",")) / 1000
            for topic, number in self._numbers.items()
            if number in texts
        }

    def sample(self, topic: Topic, span: Span, limit: int) -> list[Event]:
        within = "SELECT row FROM events WHERE topic = ? AND unix_s >= ? AND unix_s < ? ORDER BY unix_s"
        rows = [row for (row,) in self._database.rows(within, self._numbers[topic], *span)]
        query = f"SELECT {NAMED_JSON} FROM events WHERE row IN (SELECT value FROM json_each(?))"
        return [Event.from_json(text) for (text,) in self._database.rows(query, json.dumps(_spread(rows, limit)))]

    def gravest(self, topics: Sequence[Topic], span: Span, limit: int) -> list[Shown]:
        if topics[0].kind == "near_miss":  # one incident may hold several
            order = "json_extract(json, '$.distance_m'), json_extract(json, '$.speed_km_h') DESC"
            query = f"SELECT {NAMED_JSON} FROM events WHERE {_WITHIN} ORDER BY {order} LIMIT ?"
            events = [
                Event.from_json(text) for (text,) in self._database.rows(query, *self._values(topics, span), limit)
            ]
            return [Shown(event, self.size_px(event.camera)) for event in events]
        return self._incidents(
            f"{_WITHIN} AND verdict IS NOT 'not_a_person'",
            "entries DESC, unix_s DESC",
            *self._values(topics, span),
            limit,
        )

    def backdrop(self, camera: str) -> list[Shown]:
        numbers = json.dumps([number for topic, number in self._numbers.items() if topic.camera == camera])
        own = "topic IN (SELECT value FROM json_each(?))"
        newest = f"row IN (SELECT row FROM incidents WHERE {own} ORDER BY unix_s DESC LIMIT {BACKDROPS_TRIED})"
        return self._incidents(f"{newest} AND width_px > 0", "unix_s DESC", numbers, BACKDROPS_TRIED)

    def size_px(self, camera: str) -> tuple[int, int] | None:
        return next((shown.size_px for shown in self.backdrop(camera)), None)

    def answers(self, topics: Sequence[Topic], span: Span) -> Answers | None:
        if not any(topic.kind in ("started", "acknowledged") for topic in self.times_s):
            return None
        answered_s = dict(
            self._database.rows(
                "SELECT json_extract(json, '$.incident'), min(unix_s) FROM events"
                " WHERE topic IN (SELECT topic FROM topics WHERE kind = 'acknowledged') AND unix_s >= ? GROUP BY 1",
                span[0],
            )
        )
        if self._database.rows(
            "SELECT 1 FROM sqlite_master WHERE name = 'judgements'"
        ):  # one that is not migrated lacks it
            query = "SELECT incident, min(unix_s) FROM judgements WHERE unix_s >= ? GROUP BY incident"
            answered_s |= dict(self._database.rows(query, span[0]))
        rows = self._database.rows(
            f"SELECT id, unix_s, verdict FROM incidents WHERE {_WITHIN}", *self._values(topics, span)
        )
        delays_s = [answered_s.get(id_, math.nan) - unix_s if verdict else math.nan for id_, unix_s, verdict in rows]
        return Answers([verdict for _, _, verdict in rows], np.array(delays_s))

    def _incidents(self, condition: str, order: str, *values: object) -> list[Shown]:
        chosen = f"SELECT row FROM incidents WHERE {condition} ORDER BY {order} LIMIT ?"
        query = (
            f"SELECT {NAMED_JSON}, width_px, height_px, verdict FROM incidents WHERE row IN ({chosen}) ORDER BY {order}"
        )
        return [
            Shown(Event.from_json(text), (width, height) if width else None, verdict)
            for text, width, height, verdict in self._database.rows(query, *values)
        ]

    def _values(self, topics: Sequence[Topic], span: Span) -> tuple[str, float, float]:
        return json.dumps([self._numbers[topic] for topic in topics]), *span


_WITHIN = "topic IN (SELECT value FROM json_each(?)) AND unix_s >= ? AND unix_s < ?"


class _Line(TypedDict):
    camera: str
    kind: str
    time_s: float
    time: NotRequired[datetime]
    zone: NotRequired[str]
    line: NotRequired[str]
    distance_m: NotRequired[float]


_LINES = TypeAdapter(list[_Line])


class RunHistory:
    def __init__(self, folder: Path) -> None:
        self._folder, self._path, self.media = folder, folder / EVENTS_FILE, Media(folder / "incidents")
        columns: dict[tuple[str, str, str], array[float]] = defaultdict(lambda: array("d"))
        for line, offset in self._lines():
            time = line.get("time")
            key = line["camera"], line["kind"], line.get("zone") or line.get("line", "")
            columns[key].extend((time.timestamp() if time else line["time_s"], offset, line.get("distance_m", 0.0)))
        tables = {Topic(*key): np.reshape(values, (-1, 3)) for key, values in columns.items()}
        self._tables = {topic: table[np.argsort(table[:, 0], kind="stable")] for topic, table in tables.items()}
        """Rows of a time, a place in the file and a distance."""
        self.times_s = {topic: table[:, 0] for topic, table in self._tables.items()}

    def sample(self, topic: Topic, span: Span, limit: int) -> list[Event]:
        return self._events(_spread(self._within(topic, span)[:, 1].tolist(), limit))

    def gravest(self, topics: Sequence[Topic], span: Span, limit: int) -> list[Shown]:
        rows = np.concatenate([self._within(topic, span) for topic in topics])
        events = self._events(rows[np.lexsort((-rows[:, 0], rows[:, 2]))[: 20 * limit], 1].tolist())
        apart = {e.id if e.kind == "near_miss" else e.incident or e.id: e for e in events}  # each incident's first
        return [Shown(event, self.size_px(event.camera)) for event in list(apart.values())[:limit]]

    def backdrop(self, camera: str) -> list[Shown]:
        topics = (topic for topic in self._tables if topic.camera == camera and topic.kind in ALARM_KINDS)
        offsets = sorted((at for topic in topics for at in self._tables[topic][-BACKDROPS_TRIED:, 1]), reverse=True)
        return [Shown(event, None) for event in self._events(offsets[:BACKDROPS_TRIED])]

    def size_px(self, camera: str) -> tuple[int, int] | None:
        folder = log_folder(self._folder, camera)
        return next((size_px for _, size_px in read_logs(log_files(folder))), None) if folder.is_dir() else None

    def answers(self, topics: Sequence[Topic], span: Span) -> Answers | None:
        return None

    def _lines(self) -> Iterator[tuple[_Line, int]]:
        offset, number = 0, 0
        with self._path.open("rb") as file:
            while chunk := file.readlines(CHUNK_BYTES):
                offsets = list(accumulate(map(len, chunk), initial=offset))
                try:
                    yield from zip(_LINES.validate_json(b"[" + b",".join(chunk) + b"]"), offsets, strict=False)
                except ValidationError:
                    yield from self._one_by_one(chunk, offsets, number)
                offset, number = offsets[-1], number + len(chunk)

    def _one_by_one(self, chunk: list[bytes], offsets: list[int], before: int) -> Iterator[tuple[_Line, int]]:
        for number, text, offset in zip(count(before + 1), chunk, offsets, strict=False):
            try:
                yield from zip(_LINES.validate_json(b"[" + text.removeprefix(BOM_UTF8) + b"]"), [offset], strict=False)
            except ValidationError:
                if text.endswith(b"\n"):  # the last line of a run that is still going, or was killed, is cut short
                    raise InputError(f"{self._path}, line {number}: not an event") from None

    def _within(self, topic: Topic, span: Span) -> np.ndarray:
        return self._tables[topic][slice(*np.searchsorted(self.times_s[topic], span))]

    def _events(self, offsets: list[float]) -> list[Event]:
        with self._path.open("rb") as file:
            return [Event.from_json(file.readline().decode("utf-8-sig")) for at in offsets if file.seek(int(at)) >= 0]


def _spread[T](values: list[T], limit: int) -> list[T]:
    return values if len(values) <= limit else [values[index * len(values) // limit] for index in range(limit)]
