"""Vehicles' footprints and speeds, from their boxes.

A box's lower edge is only a vehicle's nearest corner, and which corner that is changes as it passes. So an extended
Kalman filter moves a solid body over the ground until the camera would see it fill the box.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wideberth.core.footprint import Footprint
from wideberth.core.track import Track
from wideberth.geometry.courses import turned
from wideberth.geometry.pinhole import Pinhole

PLACE, VELOCITY, LOG_SIZE = slice(0, 2), slice(2, 4), slice(4, 7)
USUAL_SIZE_M = np.array([4.5, 1.8, 1.6])
SIZE_SPREADS = np.array([0.3, 0.13, 0.25])
SIZE_COVARIANCE = np.outer(SIZE_SPREADS, SIZE_SPREADS) * [[1, 0.8, 0.5], [0.8, 1, 0.3], [0.5, 0.3, 1]]
"""Of the logarithms of length, width and height, which tend to grow together from a motorcycle to a bus."""
SIZE_DRIFT = 0.02
CORNERS = np.array([[along / 2, across / 2, 1] for along in (-1, 1) for across in (-1, 1)])
CAR, BOX = (
    (np.array(levels)[:, None] * CORNERS).reshape(-1, 3)
    for levels in (
        [(0.72, 1.0, 0.0), (1.0, 0.95, 0.22), (1.0, 0.95, 0.5), (0.5, 0.85, 1.0)],
        [(0.72, 1.0, 0.0), (1.0, 1.0, 0.15), (1.0, 1.0, 0.5), (0.95, 1.0, 1.0)],
    )
)
"""Corners at the wheels, the bumpers, the waist and the roof, as shares of the size."""
BOXY_M = (4.8, 7.0)
"""Between these lengths, a car's shape gives way to a lorry's."""
ACCELERATIONS_M_S2 = np.array([4.5, 1.2])
"""Along the heading and across it, over a second."""
EDGE_ERROR, EDGE_ERROR_PX = 0.025, 0.7
BORDER_PX, CUT_ERRORS = 3, 6
"""Where the border cuts a vehicle, the other edges are those of the part that shows, and this many times worse."""
MOVING_M_S, MOVING_SIGMAS = 0.7, 1.5
MAX_SUDDEN_TURN = math.radians(35)
REFIT_REACH_M = 1.5
LOOK_WEIGHT = 0.1
"""One look repeats most of the errors of the last."""
SETTLING_LOOKS = 2
PARKED_SHIFT = 0.02
"""A standing vehicle whose box has moved by less than this share of its size is not measured again."""


@dataclass(slots=True)
class _Body:
    mean: np.ndarray
    covariance: np.ndarray
    heading: float
    time_s: float
    xyxy: np.ndarray
    looks: int = 0
    moving: bool = False


class FootprintFilter:
    def __init__(self, camera: Pinhole, size_px: tuple[int, int]) -> None:
        self._camera, self._size_px = camera, size_px
        self._bodies: dict[int, _Body] = {}

    def update(self, vehicles: Sequence[Track], time_s: float) -> dict[int, Footprint]:
        """By track. There is none for a vehicle that is too near the horizon."""
        self._bodies = {track.id: self._bodies[track.id] for track in vehicles if track.id in self._bodies}
        due = []
        for track in (track for track in vehicles if not track.unseen_s):
            body, xyxy = self._bodies.get(track.id), np.array(track.xyxy)
            if body is None:
                if body := self._start(track, time_s):
                    self._bodies[track.id] = body
            elif body.moving or body.looks < 10 or np.abs(xyxy - body.xyxy).max() > PARKED_SHIFT * track.height_px:
                _predict(body, time_s - body.time_s)
                body.time_s, body.xyxy = time_s, xyxy
                due.append(body)
            else:
                body.time_s, body.mean[VELOCITY] = time_s, 0
        if due:
            self._correct(due, rounds=2)
        for body in due:
            _steer(body)
        self._bodies = {number: body for number, body in self._bodies.items() if _is_sane(body)}
        return {number: _footprint(body, time_s) for number, body in self._bodies.items()}

    def refit(self, xyxy: np.ndarray, centres_m: np.ndarray, headings: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A vehicle's centres, length and width with hindsight, which knows its headings and lags behind no turn."""

        def fitted(log_size: np.ndarray, size_covariance: np.ndarray) -> list[_Body]:
            covariance = np.diag([REFIT_REACH_M**2] * 2 + [0.0] * 5)
            covariance[LOG_SIZE, LOG_SIZE] = size_covariance
            bodies = [
                _Body(np.concatenate([centre, [0, 0], log_size]), covariance, heading, 0.0, box)
                for box, centre, heading in zip(xyxy, centres_m, headings, strict=True)
            ]
            self._correct(bodies, rounds=2)
            return bodies

        # Each look's opinion of the size, less the prior that they all share, adds up to one size.
        usual, prior = np.log(USUAL_SIZE_M), np.linalg.inv(SIZE_COVARIANCE)
        bodies = fitted(usual, SIZE_COVARIANCE)
        precisions = np.linalg.inv([body.covariance[LOG_SIZE, LOG_SIZE] for body in bodies])
        evidence = np.einsum("nij,nj->i", precisions, [body.mean[LOG_SIZE] - usual for body in bodies])
        log_size = usual + np.linalg.solve(prior / LOOK_WEIGHT + (precisions - prior).sum(0), evidence)
        return np.array([body.mean[PLACE] for body in fitted(log_size, np.zeros((3, 3)))]), np.exp(log_size[:2])

    def _start(self, track: Track, time_s: float) -> _Body | None:
        here, soon = self._camera.ground.to_metres(track.foot_xy + np.outer([0, 0.02], track.velocity_px_s))
        if np.isnan([here, soon]).any():
            return None
        velocity = (soon - here) / 0.02
        covariance = np.diag([4.0**2] * 2 + [12.0**2] * 2 + [0.0] * 3)
        covariance[LOG_SIZE, LOG_SIZE] = SIZE_COVARIANCE
        mean = np.concatenate([here, velocity, np.log(USUAL_SIZE_M)])
        # One that stands still shows its heading only by the shape of its box.
        moves = math.hypot(*velocity) > 2 * MOVING_M_S
        headings = [math.atan2(velocity[1], velocity[0])] if moves else np.arange(8) * math.pi / 8
        bodies = [_Body(mean, covariance, heading, time_s, np.array(track.xyxy)) for heading in headings]
        self._correct(bodies, rounds=5)
        oddities = np.array([body.mean[LOG_SIZE] for body in bodies]) - np.log(USUAL_SIZE_M)
        return bodies[np.argmin((oddities @ np.linalg.inv(SIZE_COVARIANCE) * oddities).sum(1))]

    def _correct(self, bodies: list[_Body], rounds: int) -> None:
        priors, covariances = np.array([b.mean for b in bodies]), np.array([b.covariance for b in bodies])
        headings, xyxy = np.array([b.heading for b in bodies]), np.array([b.xyxy for b in bodies])
        cut = np.hstack([xyxy[:, :2] < BORDER_PX, xyxy[:, 2:] > np.subtract(self._size_px, BORDER_PX)])
        errors_px = EDGE_ERROR * np.tile(xyxy[:, 2:] - xyxy[:, :2], 2) + EDGE_ERROR_PX
        errors_px[cut.any(1)] *= CUT_ERRORS
        means, nudges = priors, 1e-3 * np.vstack([np.zeros(7), np.eye(7)])
        for _ in range(rounds):
            boxes = self._boxes(means[:, None] + nudges, headings)
            slopes = np.nan_to_num((boxes[:, 1:] - boxes[:, :1]) / 1e-3).transpose(0, 2, 1)
            misses = np.nan_to_num(xyxy - boxes[:, 0])
            # An edge on the picture's border says only that the vehicle reaches at least that far.
            slopes[cut & (misses * [1, 1, -1, -1] > 0)] = 0
            shared = covariances @ slopes.transpose(0, 2, 1)
            gains = shared @ np.linalg.inv(slopes @ shared + errors_px[:, :, None] ** 2 * np.eye(4))
            means = priors + (gains @ (misses[:, :, None] + slopes @ (means - priors)[:, :, None]))[:, :, 0]
            means[:, LOG_SIZE] = means[:, LOG_SIZE].clip(-1.0, 3.2)
        for body, mean, covariance in zip(bodies, means, covariances - gains @ slopes @ covariances, strict=True):
            body.mean, body.covariance, body.looks = mean, (covariance + covariance.T) / 2, body.looks + 1

    def _boxes(self, states: np.ndarray, headings: np.ndarray) -> np.ndarray:
        sizes_m = np.exp(states[..., None, LOG_SIZE])
        corners = sizes_m * (CAR + np.interp(sizes_m[..., :1], BOXY_M, (0, 1)) * (BOX - CAR))
        places = states[..., None, PLACE] + turned(corners, headings[:, None, None])
        pixels = self._camera.project(places, corners[..., 2])
        return np.concatenate([pixels.min(-2), pixels.max(-2)], axis=-1)


def _predict(body: _Body, step_s: float) -> None:
    move, noise = np.eye(7), np.zeros((7, 7))
    move[0, 2] = move[1, 3] = step_s
    axes = turned(np.diag(ACCELERATIONS_M_S2), np.array(body.heading)) if body.moving else 1.5 * np.eye(2)
    powers = np.array([[step_s**3 / 3, step_s**2 / 2], [step_s**2 / 2, step_s]])
    noise[:4, :4] = (powers[:, None, :, None] * (axes.T @ axes)[:, None]).reshape(4, 4)
    noise[LOG_SIZE, LOG_SIZE] = SIZE_DRIFT**2 * step_s * np.eye(3)
    body.mean, body.covariance = move @ body.mean, move @ body.covariance @ move.T + noise


def _steer(body: _Body) -> None:
    velocity = body.mean[VELOCITY]
    speed = math.hypot(*velocity)
    error = math.sqrt(max(velocity @ body.covariance[VELOCITY, VELOCITY] @ velocity, 0)) / max(speed, 1e-9)
    body.moving = speed > (MOVING_M_S if body.moving else max(MOVING_M_S, MOVING_SIGMAS * error))
    if body.moving:
        heading = math.atan2(velocity[1], velocity[0])
        if abs(math.sin(heading - body.heading)) > math.sin(MAX_SUDDEN_TURN):  # its size was judged from the wrong side
            body.covariance[LOG_SIZE], body.covariance[:, LOG_SIZE] = 0, 0
            body.mean[LOG_SIZE], body.covariance[LOG_SIZE, LOG_SIZE] = np.log(USUAL_SIZE_M), SIZE_COVARIANCE
            body.covariance[PLACE, PLACE] += np.eye(2)
        body.heading = heading


def _is_sane(body: _Body) -> bool:
    return bool(np.isfinite(body.covariance).all() and math.hypot(*body.mean[VELOCITY]) < 100)


def _footprint(body: _Body, time_s: float) -> Footprint:
    x, y, vx, vy = body.mean[:4].tolist()
    vx, vy = (vx, vy) if body.moving and body.looks >= SETTLING_LOOKS else (0.0, 0.0)
    length_m, width_m, _ = np.exp(body.mean[LOG_SIZE]).tolist()
    unseen_s = time_s - body.time_s
    return Footprint(time_s, (x + vx * unseen_s, y + vy * unseen_s), (vx, vy), body.heading, length_m, width_m)


def as_arrays(footprints: list[Footprint]) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Centres, velocities, headings, and lengths with widths."""
    rows = np.array([(*f.centre_m, *f.velocity_m_s, f.heading, f.length_m, f.width_m) for f in footprints])
    return rows[:, :2], rows[:, 2:4], rows[:, 4], rows[:, 5:]
