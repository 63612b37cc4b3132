"""`too_close` events against the times when labelled people really were."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from wideberth.geometry.polygons import Polygons
from wideberth.scoring.alarms import Json, ratio
from wideberth.scoring.truth import Walk
from wideberth.scoring.visits import runs
from wideberth.site.scene import Scene

MIN_EPISODE_S = 2.0
MAX_GAP_S = 1.0
"""Two people who part for no longer than this are still in the same episode."""
TOLERANCE_S = 0.5


@dataclass(frozen=True)
class Episode:
    people: tuple[Walk, Walk]
    start_s: float
    end_s: float

    def is_subject_of(self, event: Json) -> bool:
        """Whether the event came during it, with a box of its own on each of the two."""
        time_s = event["time_s"]
        if not self.start_s - TOLERANCE_S <= time_s <= self.end_s + TOLERANCE_S:
            return False
        first, second = ({i for i, box in enumerate(event["boxes"]) if walk.is_at(box, time_s)} for walk in self.people)
        return bool(first and second and len(first | second) > 1)


def find_episodes(walks: Sequence[Walk], scene: Scene) -> Iterator[Episode]:
    assert scene.ground and scene.distancing
    walks = sorted(walks, key=lambda walk: walk.times_s[0])
    places = [scene.ground.to_metres(walk.feet_xy) for walk in walks]
    if scene.distancing_area_xy is not None:
        area = Polygons([scene.distancing_area_xy], scene.size_px)
        for walk, place in zip(walks, places, strict=True):
            place[~area.contain(walk.feet_xy)] = np.nan
    for i, a in enumerate(walks):
        for j in range(i + 1, len(walks)):
            if walks[j].times_s[0] > a.times_s[-1]:
                break
            times_s, rows_a, rows_b = np.intersect1d(a.times_s, walks[j].times_s, return_indices=True)
            close = np.hypot(*(places[i][rows_a] - places[j][rows_b]).T) < scene.distancing.min_metres
            spans: list[list[float]] = []
            for rows in runs(close & a.counted[rows_a] & walks[j].counted[rows_b]):
                if spans and times_s[rows[0]] - spans[-1][1] <= MAX_GAP_S:
                    spans[-1][1] = times_s[rows[-1]]
                else:
                    spans.append([times_s[rows[0]], times_s[rows[-1]]])
            yield from (Episode((a, walks[j]), *span) for span in spans)


def score_closeness(events: Sequence[Json], episodes: Sequence[Episode]) -> Json:
    """An event is true if it is the first to name some pair during an episode of theirs; a repeat is false."""
    events = sorted(events, key=lambda event: event["time_s"])
    times_s = np.array([event["time_s"] for event in events])
    firsts = []
    for episode in episodes:
        rows = range(*np.searchsorted(times_s, [episode.start_s - 2 * TOLERANCE_S, episode.end_s + 2 * TOLERANCE_S]))
        firsts.append(next((row for row in rows if episode.is_subject_of(events[row])), None))
    long = [first for first, e in zip(firsts, episodes, strict=True) if e.end_s - e.start_s >= MIN_EPISODE_S - 1e-6]
    return {
        "episodes": len(long),
        "events": len(events),
        "recall": ratio(len(long) - long.count(None), len(long)),
        "precision": ratio(len(set(firsts) - {None}), len(events)),
    }
