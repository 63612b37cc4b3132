"""Paths over the ground, fitted to noisy places with hindsight."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from wideberth.geometry.pinhole import Pinhole

STEP_S = 0.05
KNOT_S, ERROR_MEMORY_S = 0.2, 0.6
"""Looks that follow each other within the second repeat their errors."""
FIRST_TURN_M_S, STEADY_M_S, TURN_GAIN, ROUNDS = 0.3, 0.03, 1.5, 6
STOP_S = 0.5
"""How long a person takes to stop or to turn."""
EDGE_ERROR, EDGE_ERROR_PX, SWAY_M = 0.015, 0.3, 0.03


@dataclass(frozen=True)
class Path:
    """At every multiple of `STEP_S`. Gaps are bridged."""

    times_s: np.ndarray
    places_m: np.ndarray
    velocities_m_s: np.ndarray

    @classmethod
    def through(cls, times_s: np.ndarray, places_m: np.ndarray, smoothing_s: float) -> Path:
        """By a straight line fitted to the places around each moment."""
        grid_s = _grid_s(times_s)
        moves_m = np.column_stack([np.interp(grid_s, times_s, column) for column in (places_m - places_m[0]).T])
        lags_s = STEP_S * np.arange(-round(3 * smoothing_s / STEP_S), round(3 * smoothing_s / STEP_S) + 1)
        weights = np.exp(-0.5 * (lags_s / smoothing_s) ** 2)

        def sums(values: np.ndarray, power: int) -> np.ndarray:
            around = sliding_window_view(np.pad(values, [(len(lags_s) // 2,) * 2, (0, 0)]), len(lags_s), axis=0)
            return np.asarray(around @ (weights * lags_s**power))

        total, first, second = (sums(np.ones((len(grid_s), 1)), power) for power in range(3))
        level, slope = sums(moves_m, 0), sums(moves_m, 1)
        velocities = (total * slope - first * level) / (total * second - first**2)
        return cls(grid_s, places_m[0] + (level - first * velocities) / total, velocities)

    @classmethod
    def walked(cls, times_s: np.ndarray, xyxy: np.ndarray, camera: Pinhole) -> Path:
        """A person's, in as few straight legs at a steady pace as their boxes allow.

        Smoothing that is strong enough to keep a box's jitter from seeming a step into the road would also blur a
        sudden stop. So this is trend filtering, by reweighted least squares: large changes of velocity come cheap.
        """
        places_m = camera.stand(xyxy)[0]
        sigmas_m, axes = _errors_m(xyxy[len(xyxy) // 2], camera)
        count = max(round((times_s[-1] - times_s[0]) / KNOT_S), 2) + 1
        knots_s, step_s = np.linspace(float(times_s[0]), float(times_s[-1]), count, retstep=True)
        basis = np.maximum(1 - np.abs(times_s[:, None] - knots_s) / step_s, 0)
        weighted = basis.T * np.minimum(np.gradient(times_s), KNOT_S) / ERROR_MEMORY_S
        fits = weighted @ basis / sigmas_m[:, None, None] ** 2
        targets = (weighted @ (places_m - places_m[0]) @ axes.T / sigmas_m**2).T[..., None]
        turns = np.diff(np.eye(len(knots_s)), 2, axis=0) / step_s
        variances = np.full(len(turns), FIRST_TURN_M_S**2)
        for _ in range(ROUNDS):
            knots_m = np.linalg.solve(fits + turns.T / variances @ turns, targets)[..., 0].T @ axes
            variances = TURN_GAIN * ((turns @ knots_m) ** 2).sum(1) + STEADY_M_S**2
        grid_s = _grid_s(times_s)
        steps = (grid_s + np.linspace(-STOP_S / 2, STOP_S / 2, 7)[:, None] - knots_s[0]) / step_s
        legs = steps.astype(int).clip(0, len(knots_s) - 2)
        around_m = knots_m[legs] + np.diff(knots_m, axis=0)[legs] * (steps - legs)[..., None]
        return cls(grid_s, places_m[0] + around_m.mean(0), (around_m[-1] - around_m[0]) / STOP_S)


def _grid_s(times_s: np.ndarray) -> np.ndarray:
    return STEP_S * np.arange(np.ceil(times_s[0] / STEP_S), np.floor(times_s[-1] / STEP_S) + 1)


def _errors_m(xyxy: np.ndarray, camera: Pinhole) -> tuple[np.ndarray, np.ndarray]:
    """How far off the place of this box is along two axes, and those axes. It is worse away from the camera."""
    error_px = EDGE_ERROR * (xyxy[3] - xyxy[1]) + EDGE_ERROR_PX
    places_m = camera.stand(xyxy + error_px * np.array([[0, 0, 0, 0], [1, 0, 1, 0], [0, 1, 0, 1]]))[0]
    _, sigmas_m, axes = np.linalg.svd(np.nan_to_num(places_m[1:] - places_m[0]))
    return np.hypot(sigmas_m, SWAY_M), axes
