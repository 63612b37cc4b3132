"""The steps of people who walk upright and in full view, gathered from tracks."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from wideberth.core.observation import Observation
from wideberth.geometry.boxes import feet_xy
from wideberth.geometry.pinhole import shows_stature
from wideberth.geometry.polygons import Polygons

STEP_S = 3
"""A step runs between two boxes that are each a second's mean, so that jitter and the swing of the legs cancel.

Jitter up and down the picture is worth several times more ground than jitter across it, and would pass for pace.
"""
MIN_PACE = 0.04
"""In body heights a second, in the picture. Someone who walks straight at a low camera hardly moves in it."""
MAX_HEIGHT_JUMP = 0.1
"""A box this much off its neighbours' height has lost its feet behind something, or has taken in someone else."""
MAX_SECONDS_EACH = 60
MAX_STEPS = 6000
"""By then the fit is limited by what it assumes, and no longer by what it has seen."""


@dataclass(frozen=True)
class Walks:
    """One row for each step. A walker is a track, so one person may be several."""

    size_px: tuple[int, int]
    walkers: np.ndarray
    starts_xyxy: np.ndarray
    ends_xyxy: np.ndarray
    durations_s: np.ndarray

    @classmethod
    def gather(
        cls, observations: Iterable[Observation], size_px: tuple[int, int], area_xy: np.ndarray | None = None
    ) -> Walks:
        """Reads no further than it needs. With an area, only steps that lie in it count."""
        area = None if area_xy is None else Polygons([area_xy], size_px)
        sightings: dict[int, list[tuple[float, ...]]] = defaultdict(list)
        walks: list[np.ndarray] = []
        count = 0

        def finish(ids: Iterable[int]) -> None:
            nonlocal count
            for steps in (_steps(np.array(sightings.pop(track_id)), area) for track_id in ids):
                if len(steps):
                    walks.append(np.column_stack([np.full(len(steps), len(walks)), steps]))
                    count += len(steps)

        for seen in observations:
            finish(sightings.keys() - {track.id for track in seen.tracks if not seen.after_break})
            for track in seen.people if seen.looked else ():
                if not (track.unseen_s or track.riding) and shows_stature(track.xyxy, size_px):
                    earlier = sightings[track.id]
                    if not earlier or 0 < seen.time_s - earlier[0][0] < MAX_SECONDS_EACH:
                        earlier.append((seen.time_s, *track.xyxy))
            if count >= MAX_STEPS:
                break
        finish(list(sightings))
        rows = np.concatenate([np.zeros((0, 10)), *walks])
        return cls(size_px, rows[:, 0].astype(int), rows[:, 1:5], rows[:, 5:9], rows[:, 9])

    def resized(self, size_px: tuple[int, int]) -> Walks:
        factors = np.tile(np.divide(size_px, self.size_px), 2)
        return replace(
            self, size_px=size_px, starts_xyxy=self.starts_xyxy * factors, ends_xyxy=self.ends_xyxy * factors
        )

    @property
    def people(self) -> int:
        return len(np.unique(self.walkers))


def _steps(sightings: np.ndarray, area: Polygons | None) -> np.ndarray:
    """From rows of a time and a box, to rows of two boxes and the time between them."""
    seconds = (sightings[:, 0] - sightings[0, 0] + 1e-3).astype(int)
    heights_px = sightings[:, 4] - sightings[:, 2]
    usual_px = np.median(sliding_window_view(np.pad(heights_px, 12, "reflect", reflect_type="odd"), 25), axis=1)
    steady = np.abs(heights_px - usual_px) <= MAX_HEIGHT_JUMP * usual_px
    sightings, seconds = sightings[steady], seconds[steady]
    counts = np.bincount(seconds)
    if len(counts) < STEP_S:
        return np.zeros((0, 9))
    sums = np.column_stack([np.bincount(seconds, column) for column in sightings.T])
    means = sums / np.where(2 * counts > counts.max(), counts, np.nan)[:, None]
    lag = min(STEP_S, len(means) - 1)
    starts, ends = means[:-lag], means[lag:]
    steps = np.column_stack([starts[:, 1:], ends[:, 1:], ends[:, 0] - starts[:, 0]])
    moves_px = np.hypot(*(feet_xy(steps[:, 4:8]) - feet_xy(steps[:, :4])).T)
    steps = steps[moves_px >= MIN_PACE * (steps[:, 7] - steps[:, 5]) * steps[:, 8]]
    if area is None or not len(steps):
        return steps
    return np.asarray(steps[area.contain(feet_xy(steps[:, :4])) & area.contain(feet_xy(steps[:, 4:8]))])
