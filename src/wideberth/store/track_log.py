"""The track log: what the rules were given at each look, so that other rules can judge it later without the video.

A file is a row of blocks, each of which stands alone, so a kill or a damaged disk costs only the block that it hits.
docs/replay.md describes the format.
"""

import json
import logging
import math
import mmap
import struct
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import fields, replace
from datetime import datetime, timedelta
from itertools import islice, repeat
from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np

from wideberth.core.errors import InputError
from wideberth.core.files import list_files
from wideberth.core.observation import Observation
from wideberth.core.track import Track

LOG_FOLDER, LOG_SUFFIX = "track-log", ".tracks"
MAGIC, VERSION = b"WBTRACKS", 1
HEAD = struct.Struct("<8sHIdd")
"""The magic, the version, the body's bytes, and the Unix times of the first and last look (NaN if unknown)."""
BLOCK_S, BLOCK_LOOKS = 5.0, 200
MAX_BLOCK_BYTES = 64_000_000
STEPS_PER_UNIT = {"xyxy": 20, "velocity_px_s": 20, "speed_error_px_s": 10, "label_held_s": 100}
"""Numbers are kept as whole steps: thousandths, unless listed here."""
DEFAULTS = {field.name: field.default for field in fields(Track)}
"""A new field of Track is logged without more ado, and takes its default in older logs."""
_fields_of = attrgetter(*DEFAULTS)
DERIVED = ("metres",)
"""Left out, since a replay may have another calibration."""

Look = tuple[Observation, tuple[int, int]]
"""With the width and height of the picture in which its boxes lie."""

log = logging.getLogger(__name__)


def log_folder(root: Path, camera: str) -> Path:
    """Within the results of `watch` or the data folder of `serve`."""
    return root / LOG_FOLDER / camera


def log_files(folder: Path) -> list[Path]:
    """Oldest first."""
    return sorted(path for path in list_files(folder) if path.suffix == LOG_SUFFIX)


class TrackLogWriter:
    """Appends to a file, which it makes when there is something to write. A block that meets an OSError is dropped."""

    def __init__(self, path: Path) -> None:
        self.path, self._size_px, self._after_break = path, (0, 0), False
        self._looks: list[Observation] = []

    def write(self, seen: Observation, size_px: tuple[int, int]) -> None:
        if not seen.looked:
            return
        if self._after_break:
            seen, self._after_break = replace(seen, after_break=True), False
        if self._looks and not (size_px == self._size_px and _continues(self._looks[0], seen)):
            self.flush()
        self._looks.append(seen)
        self._size_px = size_px
        if seen.time_s - self._looks[0].time_s >= BLOCK_S or len(self._looks) >= BLOCK_LOOKS:
            self.flush()

    def note_break(self) -> None:
        """The next look does not follow on from the last, though it may not say so itself."""
        self._after_break = True
        self.flush()

    def flush(self) -> None:
        looks, self._looks = self._looks, []
        if not looks:
            return
        body = zlib.compress(json.dumps(_encode(looks, self._size_px), separators=(",", ":")).encode())
        span_unix_s = (seen.time.timestamp() if seen.time else math.nan for seen in (looks[0], looks[-1]))
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self.path.open("ab") as file:
            file.write(HEAD.pack(MAGIC, VERSION, len(body), *span_unix_s) + body)

    def close(self) -> None:
        self.flush()


def read_logs(
    paths: Iterable[Path], *, since_unix_s: float = -math.inf, until_unix_s: float = math.inf
) -> Iterator[Look]:
    """The looks of one camera, whose tracks have no metres. Looks with no time of day are within any span."""
    for path in paths:
        is_broken = False
        for first_unix_s, last_unix_s, body in _blocks(path):
            if last_unix_s < since_unix_s or first_unix_s > until_unix_s:
                continue
            try:
                looks, size_px = _decode(json.loads(zlib.decompressobj().decompress(body, MAX_BLOCK_BYTES)))
            except zlib.error, ValueError, KeyError, TypeError, OverflowError, RecursionError:
                log.warning("%s: a few seconds are damaged or cut short, and were passed over", path)
                is_broken = True
                continue
            if is_broken:
                looks[0], is_broken = replace(looks[0], after_break=True), False
            if first_unix_s < since_unix_s or last_unix_s > until_unix_s:
                looks = [seen for seen in looks if seen.time and since_unix_s <= seen.time.timestamp() <= until_unix_s]
            yield from zip(looks, repeat(size_px))


def span_unix_s(path: Path) -> tuple[float, float] | None:
    """When the file begins and ends, if it knows the time of day. Nothing is unpacked."""
    times = [time for *span, _ in _blocks(path) for time in span if not math.isnan(time)]
    return (min(times), max(times)) if times else None


def _blocks(path: Path) -> Iterator[tuple[float, float, bytes]]:
    if path.stat().st_size < HEAD.size:
        return
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        if (start := data.find(MAGIC)) < 0:
            log.warning("%s: holds no tracks, and was passed over", path)
        # The next block is searched for, not jumped to: one that a kill cut short is shorter than its head says.
        while 0 <= start <= len(data) - HEAD.size:
            following = data.find(MAGIC, start + len(MAGIC))
            end = len(data) if following < 0 else following
            if end - start >= HEAD.size:
                _, version, length, first_unix_s, last_unix_s = HEAD.unpack_from(data, start)
                if version > VERSION and start == 0:
                    raise InputError(f"{path}: this track log is from a newer Wideberth")
                body_start = start + HEAD.size
                yield first_unix_s, last_unix_s, data[body_start : min(body_start + length, end)]
            start = following


def _continues(first: Observation, seen: Observation) -> bool:
    """Whether the two can share a block, which has one break, at its start, and one clock."""
    return not seen.after_break and seen.time_s >= first.time_s and (seen.time is None) == (first.time is None)


def _encode(looks: list[Observation], size_px: tuple[int, int]) -> dict[str, Any]:
    """By column, since like values side by side pack well."""
    tracks, first = [track for seen in looks for track in seen.tracks], looks[0]
    columns: dict[str, Any] = {}
    for (name, default), values in zip(DEFAULTS.items(), zip(*map(_fields_of, tracks), strict=True), strict=False):
        if name in DERIVED or values.count(default) == len(values):
            continue
        if name == "xyxy" or isinstance(default, float | tuple):
            steps = STEPS_PER_UNIT.get(name, 1000)
            columns[name] = {"per_unit": steps, "steps": np.rint(np.array(values).T * steps).astype(int).tolist()}
        else:
            columns[name] = np.array(values).tolist()  # NumPy's own scalars are not JSON
    start = first.time
    return {
        "size_px": size_px,
        "after_break": first.after_break,
        "time_s": [round(seen.time_s, 6) for seen in looks],
        "time": start and start.isoformat(),
        "time_ms": start and [round(1000 * (seen.time.timestamp() - start.timestamp())) for seen in looks if seen.time],
        "counts": [len(seen.tracks) for seen in looks],
        "tracks": columns,
    }


def _decode(block: dict[str, Any]) -> tuple[list[Observation], tuple[int, int]]:
    rows, columns = sum(block["counts"]), []
    for name, default in DEFAULTS.items():
        column = block["tracks"].get(name)
        if isinstance(column, dict):
            numbers = np.array(column["steps"]) / column["per_unit"]
            column = zip(*numbers.tolist(), strict=True) if numbers.ndim == 2 else numbers.tolist()
        columns.append(repeat(default, rows) if column is None else column)
    tracks = map(Track, *columns, strict=False)
    times: list[datetime | None] = [None] * len(block["counts"])
    if block["time"]:
        start = datetime.fromisoformat(block["time"])
        times = [start + timedelta(milliseconds=offset_ms) for offset_ms in block["time_ms"]]
    looks = [
        Observation(time_s, list(islice(tracks, count)), True, time)
        for time_s, count, time in zip(block["time_s"], block["counts"], times, strict=True)
    ]
    if block["after_break"]:
        looks[0] = replace(looks[0], after_break=True)
    width, height = block["size_px"]
    return looks, (width, height)
