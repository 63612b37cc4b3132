"""Each camera's lessons: close-ups of what is not a person, and of people whom it has confirmed."""

import json
import sqlite3
from collections.abc import Collection, Iterable
from pathlib import Path

from wideberth.core.errors import InputError
from wideberth.core.frame import Frame
from wideberth.core.lesson import CloseUp, Lesson, Teaches, in_shares
from wideberth.core.pictures import read_picture
from wideberth.core.track import Box
from wideberth.store.database import Database
from wideberth.store.feedback import Feedback

MAX_KEPT: dict[Teaches, int] = {"not_a_person": 32, "allowed_person": 32, "plainly_seen": 32}
"""For each camera."""


class Lessons:
    def __init__(self, database: Database) -> None:
        self._database = database

    def of(self, camera: str) -> list[Lesson]:
        """Newest first."""
        query = "SELECT id, teaches, unix_s, jpeg, window, box FROM lessons WHERE camera = ? ORDER BY unix_s DESC, id"
        return [
            Lesson(id_, teaches, unix_s, CloseUp(jpeg, tuple(json.loads(window)), tuple(json.loads(box))))
            for id_, teaches, unix_s, jpeg, window, box in self._database.rows(query, camera)
        ]

    def has_any(self, ids: Collection[str]) -> bool:
        query = "SELECT 1 FROM lessons WHERE id IN (SELECT value FROM json_each(?))"
        return bool(self._database.rows(query, json.dumps([*ids])))


def from_snapshot(snapshot: Path, xyxy: Box, size_px: tuple[int, int]) -> CloseUp | None:
    """`xyxy` lies in a frame of `size_px`. None if the snapshot is gone or damaged, or shows too little."""
    try:
        frame = Frame.from_pixels(1, 0.0, read_picture(snapshot))
    except InputError:
        return None
    return CloseUp.cut(frame, in_shares(xyxy, size_px)) if min(size_px) > 0 else None


def from_feedback(feedback: Feedback, unix_s: float) -> dict[str, list[Lesson]]:
    """By camera, oldest first: as many of the newest pictures as are kept."""
    by_camera: dict[str, list[Lesson]] = {}
    for event_id, note in feedback.notes():
        found, picture = by_camera.setdefault(note.camera, []), feedback.folder / Path(note.picture).name
        if len(found) < MAX_KEPT["not_a_person"] and (close_up := from_snapshot(picture, note.box, note.frame_size)):
            found.insert(0, Lesson(event_id, "not_a_person", unix_s, close_up))
    return by_camera


def spread(seen: Iterable[Lesson]) -> list[Lesson]:
    """As many as are kept, far apart in time, so that a busy noon does not push out the night."""
    kept = sorted(seen, key=lambda lesson: lesson.unix_s)
    while len(kept) > MAX_KEPT["plainly_seen"]:
        del kept[min(range(len(kept) - 1), key=lambda index: kept[index + 1].unix_s - kept[index].unix_s)]
    return kept


def add(connection: sqlite3.Connection, camera: str, lessons: Iterable[Lesson]) -> None:
    """Where there are too many, the earliest verdict makes way."""
    for lesson in lessons:
        close_up = lesson.close_up
        boxes = json.dumps(close_up.window), json.dumps(close_up.box)
        row = lesson.id, camera, lesson.teaches, lesson.unix_s, *boxes, close_up.jpeg
        connection.execute("REPLACE INTO lessons VALUES (?, ?, ?, ?, ?, ?, ?)", row)
    _trim(connection, camera)


def remove(connection: sqlite3.Connection, ids: Collection[str]) -> None:
    connection.executemany("DELETE FROM lessons WHERE id = ?", [(id_,) for id_ in ids])


def rename_camera(connection: sqlite3.Connection, old: str, new: str) -> None:
    connection.execute("UPDATE lessons SET camera = ? WHERE camera = ?", (new, old))
    _trim(connection, new)


def _trim(connection: sqlite3.Connection, camera: str) -> None:
    surplus = "SELECT rowid FROM lessons WHERE camera = ? AND teaches = ? ORDER BY rowid DESC LIMIT -1 OFFSET ?"
    connection.executemany(
        f"DELETE FROM lessons WHERE rowid IN ({surplus})", [(camera, *it) for it in MAX_KEPT.items()]
    )
