"""Alarms and warnings against visits, one to one."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from wideberth.geometry.matching import match
from wideberth.scoring.visits import Visit

EARLY_S = 0.5
LEAD_S, HORIZON_S = 1.0, 3.0
"""A warning is in time if it leads the entry by the first, and right if it comes true within the second."""
SLACK_S = 0.01
Json = dict[str, Any]
Link = tuple[int, int, int]
"""An event's number, that of a visit which it may be about, and what the pair is worth."""


def ratio(part: float, whole: float) -> float | None:
    return round(float(part / whole), 3) if whole else None


def score_alarms(alarms: Sequence[Json], visits: Sequence[Visit], late_s: float, watched_s: float) -> Json:
    """A repeat is a false alarm. One that comes over `late_s` late is a false alarm and a miss."""
    pairs = _pair(
        alarms,
        visits,
        lambda visit: (visit.near_s - EARLY_S - SLACK_S, visit.latest_s + late_s + SLACK_S),
        lambda time_s, visit: 1 + visit.required,
    )
    delays_s = [time_s - visit.entered_s for time_s, visit, _ in pairs if visit.required]
    hits, false, due = len(delays_s), len(alarms) - len(pairs), sum(visit.required for visit in visits)
    return {
        "intrusions": due,
        "missed": due - hits,
        "false_alarms": false,
        "f1": ratio(2 * hits, hits + false + due),
        "false_alarms_per_hour": ratio(3600 * false, watched_s),
        "median_delay_s": _median(delays_s),
        "median_offset_s": _median([abs(delay_s) for delay_s in delays_s]),
    }


def score_warnings(warnings: Sequence[Json], visits: Sequence[Visit]) -> Json:
    """A warning about someone who then only grazes the edge is not judged."""

    def is_foreseeable(visit: Visit) -> bool:
        return visit.required and visit.in_view_s >= 2 * LEAD_S - 1e-6

    grazed, entered, in_time = 1, 2, 3
    pairs = _pair(
        warnings,
        visits,
        lambda visit: (visit.near_s - HORIZON_S - SLACK_S, visit.entered_s - SLACK_S),
        lambda time_s, visit: (
            1 + visit.enters + (is_foreseeable(visit) and visit.entered_s - time_s >= LEAD_S - SLACK_S)
        ),
    )
    grades = [grade for _, _, grade in pairs]
    return {
        "warnings": len(warnings),
        "precision": ratio(len(grades) - grades.count(grazed), len(warnings) - grades.count(grazed)),
        "warned_in_time": ratio(grades.count(in_time), sum(map(is_foreseeable, visits))),
        "median_lead_s": _median([visit.entered_s - time_s for time_s, visit, grade in pairs if grade >= entered]),
    }


def _pair(
    events: Sequence[Json],
    visits: Sequence[Visit],
    window_s: Callable[[Visit], tuple[float, float]],
    worth: Callable[[float, Visit], int],
) -> list[tuple[float, Visit, int]]:
    """The pairing of most worth, as the event's time, the visit and the pair's worth."""
    events = sorted(events, key=lambda event: event["time_s"])
    times_s = [event["time_s"] for event in events]
    links = []
    for number, visit in enumerate(visits):
        start_s, end_s = window_s(visit)
        rows = range(bisect_left(times_s, start_s), bisect_right(times_s, end_s))
        links += [(row, number, worth(times_s[row], visit)) for row in rows if visit.is_subject_of(events[row])]
    pairs = []
    for group in _rival_groups(links):
        # Between equals, the event nearest the entry.
        gains = {link: link[2] - 1e-6 * abs(times_s[link[0]] - visits[link[1]].entered_s) for link in group}
        pairs += [(times_s[row], visits[number], int(gain)) for row, number, gain in _best_links(gains)]
    return pairs


def _best_links(gains: dict[Link, float]) -> list[Link]:
    rows, columns = ({key: at for at, key in enumerate({link[side] for link in gains})} for side in (0, 1))
    if min(len(rows), len(columns)) == 1:
        return [max(gains, key=gains.__getitem__)]
    cells, costs = {(rows[link[0]], columns[link[1]]): link for link in gains}, np.zeros((len(rows), len(columns)))
    for cell, link in cells.items():
        costs[cell] = -gains[link]
    return [cells[cell] for cell in zip(*match(costs, -0.5), strict=True)]


def _rival_groups(links: Sequence[Link]) -> Iterable[list[Link]]:
    """Visits that compete for no event are solved apart: one matrix for an hour of a busy scene takes gigabytes."""
    leaders = {number: number for _, number, _ in links}

    def leader(number: int) -> int:
        while leaders[number] != number:
            leaders[number] = leaders[leaders[number]]
            number = leaders[number]
        return number

    first_claims: dict[int, int] = {}
    for row, number, _ in links:
        leaders[leader(number)] = leader(first_claims.setdefault(row, number))
    groups = defaultdict(list)
    for link in links:
        groups[leader(link[1])].append(link)
    return groups.values()


def _median(values: Sequence[float]) -> float | None:
    return round(float(np.median(values)), 3) if values else None
