"""What really happened, from a MOTChallenge file or a list of entry times."""

import math
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from unicodedata import normalize

import numpy as np

from wideberth.core.errors import InputError, suggest
from wideberth.scoring.table import Row, read_rows

MOT_COLUMNS = 6
TIME = re.compile(r"(\d+:){0,2}\d+([.,]\d+)?([eE][+-]?\d\d?)?")
TIME_HEADING = re.compile(r"(entry[ _])?time\W?.{0,12}|seconds")
OTHER_UNIT = re.compile(r"(?<![a-z:])(ms|msec|min|mins|minutes|h|hours|frames?)(?![a-z:])")
MOT_HEADING = re.compile(r"(?!.*cent)\W*frame[^,]*,[^,]*,[^,]*,[^,]*,\W*(bb\w*)?w[^,]*,\W*(bb\w*)?h.*")


@dataclass(frozen=True)
class Walk:
    """One labelled person, frame by frame."""

    times_s: np.ndarray
    feet_xy: np.ndarray
    heights_px: np.ndarray
    counted: np.ndarray
    """False for rows that the labellers flagged to be ignored."""

    def is_at(self, box: list[float], time_s: float) -> bool:
        """Whether an event's box stands where this person stood."""
        row = min(int(self.times_s.searchsorted(time_s)), len(self.times_s) - 1)
        if row and time_s - self.times_s[row - 1] <= self.times_s[row] - time_s:
            row -= 1
        return bool(math.dist(self.feet_xy[row], ((box[0] + box[2]) / 2, box[3])) < 0.6 * self.heights_px[row])


@dataclass(frozen=True)
class Entry:
    time_s: float
    zone: str | None


@dataclass(frozen=True)
class Truth:
    """One of the two is given."""

    walks: list[Walk] | None = None
    entries: list[Entry] | None = None


def read_truth(path: Path, zones: Collection[str], frame_times_s: np.ndarray) -> Truth:
    """Titles may stand above the table, which starts at its headings or at its first full row of numbers."""
    rows = read_rows(path)
    above: list[Row] = []
    for row in rows:
        number, cells = row
        headings = [cell.lower() for cell in cells]
        if MOT_HEADING.fullmatch(",".join(headings)):
            return Truth(walks=_walks(path, rows, frame_times_s))
        if any(map(TIME_HEADING.fullmatch, headings)) and not any(map(TIME.fullmatch, cells)):
            return Truth(entries=list(_entries(path, rows, zones, *_entry_columns(path, number, headings))))
        if len(cells) >= MOT_COLUMNS and headings[0].startswith("frame"):
            raise InputError(f"{path}, line {number}: the columns must be frame, id, left, top, width, height")
        if len(cells) >= MOT_COLUMNS and all(map(TIME.fullmatch, (cells[0], cells[1].removeprefix("-")))):
            doubtful = [old for old in above if len(old[1]) >= MOT_COLUMNS or TIME.fullmatch(old[1][0])]
            return Truth(walks=_walks(path, chain(doubtful, [row], rows), frame_times_s))
        above.append(row)
    return Truth(entries=list(_entries(path, above, zones, 0, 1, math.inf)))


def _walks(path: Path, rows: Iterable[Row], frame_times_s: np.ndarray) -> list[Walk]:
    table = np.fromiter((_box(path, *row) for row in rows), (float, 8))
    table = table[np.lexsort((table[:, 1], table[:, 2]))]
    for line, frame, person in table[1:, :3][(table[1:, 1:3] == table[:-1, 1:3]).all(1)]:
        raise InputError(f"{path}, line {line:.0f}: id {person:g} is in frame {frame:.0f} twice; each person needs one")
    _, frames, people, lefts, tops, widths, heights, flags = table[table[:, 1] <= len(frame_times_s)].T
    times_s, feet_xy = frame_times_s[frames.astype(int) - 1], np.column_stack([lefts + widths / 2, tops + heights])
    parts = np.split(np.arange(len(people)), np.flatnonzero(np.diff(people)) + 1) if len(people) else []
    return [Walk(times_s[part], feet_xy[part], heights[part], flags[part] > 0) for part in parts]


def _box(path: Path, number: int, cells: list[str]) -> tuple[float, ...]:
    """The line, then frame, id, left, top, width, height and a flag that is 0 for "ignore"."""
    try:
        values = [float(cell.replace(",", ".")) for cell in cells[:MOT_COLUMNS]]
        frame, _, _, _, _, height = values
        flag = float((cells[MOT_COLUMNS:] or [""])[0].replace(",", ".") or 1)
        if not (frame >= 1 and frame.is_integer() and height > 0 and math.isfinite(sum(values) + flag)):
            raise ValueError
    except ValueError:
        raise InputError(f"{path}, line {number}: expected frame (from 1), id, left, top, width, height") from None
    return number, *values, flag


def _entry_columns(path: Path, number: int, headings: list[str]) -> tuple[int, int, int]:
    """That of the time, that of the zone or -1, and how many there are."""
    time_column = next(column for column, name in enumerate(headings) if TIME_HEADING.fullmatch(name))
    if OTHER_UNIT.search(headings[time_column]):
        raise InputError(f"{path}, line {number}: '{headings[time_column]}': times must be in seconds, or m:s")
    zone_column = next((column for column, name in enumerate(headings) if name.startswith("zone")), -1)
    return time_column, zone_column, len(headings)


def _entries(
    path: Path, rows: Iterable[Row], zones: Collection[str], time_column: int, zone_column: int, columns: float
) -> Iterator[Entry]:
    known = {normalize("NFC", zone): zone for zone in zones}
    for number, cells in rows:
        text, zone = (cells[column] if 0 <= column < len(cells) else "" for column in (time_column, zone_column))
        zone, after = normalize("NFC", zone), "".join(cells[time_column + 1 : time_column + 2])
        if not TIME.fullmatch(text):
            raise InputError(f"{path}, line {number}: '{text}' is not a time; write seconds (83.5) or m:s (1:23.5)")
        is_parted = after.isdecimal() and not set(text) & set(".,")
        if is_parted and (len(cells) > columns or (after == zone and zone not in known)):
            raise InputError(f"{path}, line {number}: if {text},{after} is one time, write it as {text}.{after}")
        if zone and zone not in known:
            raise InputError(f"{path}, line {number}: unknown zone '{zone}'; {suggest(zone, zones)}")
        parts = reversed(text.replace(",", ".").split(":"))
        yield Entry(sum(float(part) * 60**power for power, part in enumerate(parts)), known.get(zone))
