"""Counts over time, and where people have stood."""

import math
import sqlite3
import zlib
from dataclasses import dataclass

import numpy as np

from wideberth.store.database import Database
from wideberth.store.records import COUNT_STEP_S
from wideberth.store.timeline import Filter

HEAT_SHAPE = (36, 48)
"""Rows and columns, over the whole picture."""


@dataclass(frozen=True)
class Count:
    unix_s: int
    camera: str
    kind: str
    place: str
    direction: str
    vehicles: bool
    count: int


def counts(database: Database, wanted: Filter, step_s: int) -> list[Count]:
    """In steps from the filter's start. Steps in which nothing happened are left out."""
    (topics, values), (since_s, until_s) = wanted.topics(), wanted.span_s
    start_s = int(since_s // COUNT_STEP_S * COUNT_STEP_S)
    rows = database.rows(
        "SELECT unix_s - (unix_s - ?) % ? AS step, camera, kind, place, direction, vehicles, sum(count)"
        f" FROM counts JOIN topics USING (topic) WHERE {topics} AND unix_s >= ? AND unix_s < ?"
        " GROUP BY step, topic, direction, vehicles ORDER BY step",
        *(start_s, step_s, *values, start_s, until_s),
    )
    return [Count(s, camera, kind, place, way, bool(vehicles), n) for s, camera, kind, place, way, vehicles, n in rows]


def add_heat(connection: sqlite3.Connection, camera: str, unix_s: float, seconds: np.ndarray) -> None:
    packed = zlib.compress(seconds.astype("<f4").tobytes())
    connection.execute("INSERT INTO heat VALUES (?, ?, ?)", (camera, unix_s, packed))


def heat_s(database: Database, camera: str, since_unix_s: float, until_unix_s: float = math.inf) -> np.ndarray:
    """For each cell, the seconds for which someone's feet were in it."""
    total = np.zeros(HEAT_SHAPE)
    with database.reading() as connection:
        query = "SELECT seconds FROM heat WHERE camera = ? AND unix_s >= ? AND unix_s < ?"
        for (packed,) in connection.execute(query, (camera, since_unix_s, until_unix_s)):
            total += np.frombuffer(zlib.decompress(packed), "<f4").reshape(HEAT_SHAPE)
    return total
