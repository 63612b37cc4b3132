"""The camera that best explains a set of walks, and how far to trust it.

Two things are assumed. A person keeps their height as they walk, which places the horizon, and people's mean height
gives the scale. A person keeps their pace as they turn, which says how much the picture squeezes depth, even when it
has been cropped. The fit is the mode of a posterior, and the uncertainty comes from the curvature there.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from wideberth.calibration.walks import Walks
from wideberth.core.track import Point
from wideberth.geometry.pinhole import BODY_DEPTH_M, FOCAL_SPREAD, STATURE_M, Pinhole

PACE_M_S = 1.25
PRIORS = {
    "log_focal": (0.0, FOCAL_SPREAD),
    "tilt": (0.4, 0.6),
    "roll": (0.0, 0.1),
    "log_height": (np.log(5.0), 1.5),
    "centre_x": (0.5, 0.12),
    "centre_y": (0.5, 0.12),
    # The rest are ways in which the assumptions fail for everyone at once, which no number of people averages out.
    "log_tallness": (0.0, 0.035),
    "body_depth_m": (BODY_DEPTH_M, 0.08),
    "box_margin_px": (0.0, 0.7),
    "lens_bulge": (0.0, 0.04),
    "log_pace": (np.log(PACE_M_S), 0.25),
    "pace_along": (0.0, 0.025),
    "pace_aslant": (0.0, 0.025),
    "pace_afar": (0.0, 0.06),
}
"""The mean and standard deviation of each unknown. Lengths in the picture are shares of its sides."""
MEANS, SPREADS = np.array(list(PRIORS.values())).T
HEIGHT_SPREADS, PACE_SPREADS = (0.06, 0.035), (0.18, 0.2)
"""Standard deviations of the logarithms: between people, and between one person's steps."""
OUTLIER_SIGMAS = 2.0
MODEL_ERROR = 0.02
"""What no flat ground behind a perfect lens can follow, as a share of a distance."""
NINE_IN_TEN_SIGMAS = 1.645
TAPE_ERROR, CLICK_ERROR_PX = 0.005, 1.5
MAX_ROUNDS, SETTLED = 60, 0.002


@dataclass(frozen=True)
class KnownLength:
    """Between two points on the ground or, if upright, from the foot of something to its top."""

    start_xy: Point
    end_xy: Point
    metres: float
    upright: bool = False

    def as_seen_m(self, camera: Pinhole) -> float:
        places = camera.ground.unproject(np.array([self.start_xy, self.end_xy]))
        if self.upright:
            return abs(float(camera.heights_m(places[:1], np.array([self.end_xy[1]]))[0]))
        return float(np.hypot(*(places[1] - places[0])))

    @property
    def error(self) -> float:
        return TAPE_ERROR + CLICK_ERROR_PX / float(np.hypot(*np.subtract(self.end_xy, self.start_xy)))


@dataclass(frozen=True)
class KnownCameraHeight:
    metres: float
    error = 0.015

    def as_seen_m(self, camera: Pinhole) -> float:
        return camera.height_m


Known = KnownLength | KnownCameraHeight


@dataclass(frozen=True)
class Fit:
    camera: Pinhole
    uncertainty: float
    """Nine in ten short distances, where people walked, are right to within this share."""
    height_misses: np.ndarray
    """For each step, the logarithm of its box's height over that of an average person's there."""


def fit_camera(walks: Walks, known: Sequence[Known] = (), stature_m: float = STATURE_M) -> Fit:
    model = _Model(walks, known, stature_m)
    values = model.solve(model.rough_guess())
    # Jitter of the feet passes for walking towards the camera, so the fit squeezes depth. Doubling the jitter
    # shows by how much, and the same amount is then taken back: simulation and extrapolation (SIMEX).
    shaken = [_Model(more, known, stature_m).solve(values) for more in model.with_more_jitter(values)]
    correction = values - np.mean(shaken, axis=0)
    uncertainty = model.uncertainty(values, correction)
    return Fit(model.camera(values + correction), uncertainty, model.misses(values)[0])


class _Model:
    def __init__(self, walks: Walks, known: Sequence[Known], stature_m: float) -> None:
        self._walks, self._known, self._stature_m = walks, known, stature_m
        self._size = np.array(walks.size_px, float)
        middles = (walks.ends_xyxy[:, :2] + walks.ends_xyxy[:, 2:]) / 2
        self._off_centre = ((2 * middles - self._size) ** 2).sum(1) / (self._size**2).sum()
        log_heights = np.log(walks.ends_xyxy[:, 3] - walks.ends_xyxy[:, 1])
        self._farness = log_heights.mean() - log_heights
        self._heights, self._paces = _Grouped(walks.walkers, *HEIGHT_SPREADS), _Grouped(walks.walkers, *PACE_SPREADS)

    def camera(self, values: np.ndarray) -> Pinhole:
        log_focal, tilt, roll, log_height = values[:4]
        focal_px = self._size.max() * np.exp(log_focal)
        return Pinhole.from_pose(focal_px, self._size * values[4:6], tilt, roll, np.exp(log_height))

    def misses(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The logarithms of each step's height and pace over those expected. Above the horizon both are large."""
        log_tallness, depth_m, margin_px, bulge, log_pace, along, aslant, afar = values[6:]
        walks, camera = self._walks, self.camera(values)
        (starts, _), (ends, backs) = camera.stand(walks.starts_xyxy, depth_m), camera.stand(walks.ends_xyxy, depth_m)
        _, tops, _, bottoms = walks.ends_xyxy.T
        expected_px = bottoms - camera.project(backs, self._stature_m * np.exp(log_tallness))[:, 1] + margin_px
        steps = ends - starts
        turns = 2 * np.arctan2(steps[:, 1], steps[:, 0])
        with np.errstate(invalid="ignore", divide="ignore"):
            heights = np.log((bottoms - tops) / expected_px) + bulge * self._off_centre
            paces = np.log(np.hypot(*steps.T) / walks.durations_s) - log_pace
        paces -= along * np.cos(turns) + aslant * np.sin(turns) + afar * self._farness
        return np.nan_to_num(heights, nan=3.0).clip(-3, 3), np.nan_to_num(paces, nan=3.0).clip(-3, 3)

    def rough_guess(self) -> np.ndarray:
        guesses = []
        for log_focal, tilt, height_m in product((-0.6, 0, 0.7), (0, 0.12, 0.25, 0.4, 0.6, 0.85), (1.6, 3, 6, 12, 25)):
            guesses.append(np.array([log_focal, tilt, 0, np.log(height_m), *MEANS[4:]]))

        def badness(values: np.ndarray) -> float:
            heights, paces = self.misses(values)
            return float(np.abs(heights - np.median(heights) / 2).mean() + 0.3 * np.abs(paces).mean())

        return min(guesses, key=badness)

    def solve(self, values: np.ndarray) -> np.ndarray:
        """Gauss-Newton, with the weights renewed at every round."""
        for _ in range(MAX_ROUNDS):
            for group, misses in zip((self._heights, self._paces), self.misses(values), strict=True):
                group.reweigh(misses)
            residuals = self.residuals(values)
            step = np.linalg.lstsq(_slopes(self.residuals, values), -residuals)[0]
            while (
                np.abs(step).max() > SETTLED
                and (self.residuals(values + step * SPREADS) ** 2).sum() > residuals @ residuals
            ):
                step /= 2
            if np.abs(step).max() <= SETTLED:
                break
            values = values + step * SPREADS
        return values

    def with_more_jitter(self, values: np.ndarray) -> Iterator[Walks]:
        """Copies in which the feet shake as much again as the boxes' heights show that they do, in opposite pairs."""
        walks, rng = self._walks, np.random.default_rng(0)
        jitters = self._heights.offsets(self.misses(values)[0]).clip(-0.2, 0.2)
        for _ in range(2):
            shifts = [
                np.outer(rng.permutation(jitters) * (b[:, 3] - b[:, 1]), [0, 0, 0, 1])
                for b in (walks.starts_xyxy, walks.ends_xyxy)
            ]
            for sign in (1, -1):
                yield replace(
                    walks,
                    starts_xyxy=walks.starts_xyxy + sign * shifts[0],
                    ends_xyxy=walks.ends_xyxy + sign * shifts[1],
                )

    def residuals(self, values: np.ndarray) -> np.ndarray:
        """In standard deviations, and independent of each other."""
        (heights, paces), camera = self.misses(values), self.camera(values)
        known = np.nan_to_num([np.log(k.as_seen_m(camera) / k.metres) / k.error for k in self._known], nan=1e3)
        return np.concatenate(
            [self._heights.whiten(heights), self._paces.whiten(paces), known, (values - MEANS) / SPREADS]
        )

    def uncertainty(self, values: np.ndarray, correction: np.ndarray) -> float:
        camera = self.camera(values)
        places = camera.stand(self._walks.ends_xyxy)[0]
        turns = np.arange(len(places)) * 2.4  # the golden angle, which covers all directions evenly
        reaches = np.column_stack([np.cos(turns), np.sin(turns)])
        starts, ends = camera.project(places - reaches), camera.project(places + reaches)

        def log_lengths(others: np.ndarray) -> np.ndarray:
            ground = self.camera(others).ground
            return np.asarray(np.log(np.hypot(*(ground.unproject(ends) - ground.unproject(starts)).T)))

        slopes, effects = _slopes(self.residuals, values), _slopes(log_lengths, values)
        variances = (effects @ np.linalg.inv(slopes.T @ slopes) * effects).sum(1)
        variances += (effects @ (correction / SPREADS)) ** 2
        return float(NINE_IN_TEN_SIGMAS * np.sqrt(np.nan_to_num(variances, nan=1.0).mean() + MODEL_ERROR**2))


class _Grouped:
    """Misses that one person's steps have in common count once, however long that person walks.

    Children, runners and bad boxes are weighed down as under Student's t, at both levels.
    """

    def __init__(self, walkers: np.ndarray, between: float, within: float) -> None:
        self._walkers, self._least_between, self._least_within = walkers, between, within
        self._step_weights, self._walker_weights = np.ones(len(walkers)), np.ones(walkers.max() + 1)

    def reweigh(self, misses: np.ndarray) -> None:
        means, offsets = self._means(misses), self.offsets(misses)
        within, between = max(_spread(offsets), self._least_within), max(_spread(means), self._least_between)
        self._step_weights = _student_weights(offsets / within) / within**2
        variances = between**2 + 1 / np.bincount(self._walkers, self._step_weights)
        self._walker_weights = _student_weights(means / np.sqrt(variances)) / variances

    def whiten(self, misses: np.ndarray) -> np.ndarray:
        means, offsets = self._means(misses), self.offsets(misses)
        return np.concatenate([offsets * np.sqrt(self._step_weights), means * np.sqrt(self._walker_weights)])

    def offsets(self, misses: np.ndarray) -> np.ndarray:
        return np.asarray(misses - self._means(misses)[self._walkers])

    def _means(self, misses: np.ndarray) -> np.ndarray:
        return np.bincount(self._walkers, misses * self._step_weights) / np.bincount(self._walkers, self._step_weights)


def _spread(misses: np.ndarray) -> float:
    """A standard deviation about zero that outliers do not move."""
    return 1.4826 * float(np.median(np.abs(misses)))


def _student_weights(sigmas: np.ndarray) -> np.ndarray:
    return np.asarray(1 / (1 + (sigmas / OUTLIER_SIGMAS) ** 2))


def _slopes(function: Callable[[np.ndarray], np.ndarray], values: np.ndarray) -> np.ndarray:
    """The Jacobian, for each standard deviation of the priors."""
    here = function(values)
    return np.column_stack([(function(values + nudge) - here) / 1e-5 for nudge in np.diag(1e-5 * SPREADS)])
