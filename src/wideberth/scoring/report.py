"""All the figures for one camera of a run."""

import json
from pathlib import Path

import numpy as np

from wideberth.core.errors import InputError
from wideberth.scoring.alarms import Json, score_alarms, score_warnings
from wideberth.scoring.closeness import find_episodes, score_closeness
from wideberth.scoring.truth import read_truth
from wideberth.scoring.visits import visits_of_entries, visits_of_walks
from wideberth.site.scene import Scene

TOLERANCES_S = (1, 2, 10)
MIN_GAP_S = 1.5
"""A longer pause between frames is footage that is missing, unless frames are always that rare."""
SCORED_FIELDS = {"intrusion": ("zone", "box"), "approach": ("zone", "box"), "too_close": ("boxes",)}


def read_events(path: Path) -> list[Json]:
    try:
        lines = path.read_bytes().splitlines()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; name the --out folder of `wideberth watch`") from None
    events = []
    for number, line in enumerate(lines, 1):
        try:
            if line.strip():
                event = json.loads(line)
                needed = {name: event[name] for name in ("kind", *SCORED_FIELDS.get(event["kind"], ()))}
                events.append(needed | {"time_s": float(event["time_s"]), "camera": event.get("camera")})
        except ValueError, KeyError, TypeError:
            raise InputError(f"{path}, line {number}: not an event") from None
    return events


def score_run(events: list[Json], truth: Path, scene: Scene, frame_times_s: np.ndarray) -> Json:
    """`frame_times_s` has the time of each frame that was watched."""
    steps_s = np.diff(frame_times_s)
    interval_s = float(np.median(steps_s)) if len(steps_s) else 0.0
    watched_s = float(np.where(steps_s > max(MIN_GAP_S, 2 * interval_s), interval_s, steps_s).sum()) + interval_s
    end_s, known = float(frame_times_s[-1]) + interval_s, read_truth(truth, scene.zones, frame_times_s)
    if (walks := known.walks) is None:
        entries = known.entries or []
        if late := [entry.time_s for entry in entries if entry.time_s > end_s + 1]:
            raise InputError(f"{truth}: has an entry at {late[0]:g} s, but the footage ends at {end_s:.1f} s")
        visits = list(visits_of_entries(entries))
    else:
        visits = list(visits_of_walks(walks, scene.outlines_xy, interval_s))

    def of_kind(kind: str) -> list[Json]:
        return [event for event in events if event["kind"] == kind]

    report = {
        "hours_seen": round(watched_s / 3600, 4),
        "alarms": {
            f"{late_s}s": score_alarms(of_kind("intrusion"), visits, late_s, watched_s) for late_s in TOLERANCES_S
        },
        "warnings": score_warnings(of_kind("approach"), visits),
    }
    if walks is not None and scene.distancing:
        report["too_close"] = score_closeness(of_kind("too_close"), list(find_episodes(walks, scene)))
    return report
