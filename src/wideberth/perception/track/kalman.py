"""A Kalman filter for all tracks at once.

The state is the foot's x and y, the box's height and width, and the foot's velocity. A box is measured as its
middle, top, bottom and width, so that when the bottom is hidden the top and the known height still place the feet.
"""

import numpy as np

from wideberth.perception.track.settings import Noise

X, Y, HEIGHT, WIDTH, VX, VY = range(6)
MIDDLE, TOP, BOTTOM = range(3)
_OBSERVE = np.array([[1, 0, 0, 0, 0, 0], [0, 1, -1, 0, 0, 0], [0, 1, 0, 0, 0, 0], [0, 0, 0, 1, 0, 0]], float)
_FROM_XYXY = np.array([[0.5, 0, 0, -1], [0, 1, 0, 0], [0.5, 0, 0, 1], [0, 0, 1, 0]])
_TO_XYXY = np.array([[1, 0, 1, 0], [0, 1, 0, 1], [0, -1, 0, 0], [-0.5, 0, 0.5, 0], [0, 0, 0, 0], [0, 0, 0, 0]])
OUTLIER_SIGMAS = 1.8
JUMP_POWER, MOVE_POWER = 4.0, 0.7
"""How steeply an outlying side is distrusted: the first time, and when it is repeated."""
BORDER_DRIFT = 0.4
COAST_S = 3.3
"""The time in which an unseen person's speed falls to about a third."""


class KalmanFilter:
    def __init__(self, noise: Noise) -> None:
        self._noise = noise
        self.means, self.covariances = np.zeros((0, 6)), np.zeros((0, 6, 6))
        self._last_sigmas = np.zeros((0, 4))
        self._errors = np.array([noise.side, noise.end, noise.end, noise.width])

    @property
    def sizes_px(self) -> np.ndarray:
        return np.maximum(np.maximum(self.means[:, HEIGHT], self.means[:, WIDTH]), 4.0)

    def boxes(self, ahead_s: float = 0.0) -> np.ndarray:
        xyxy = self.means @ _TO_XYXY
        return xyxy + ahead_s * self.means[:, [VX, VY, VX, VY]] if ahead_s else xyxy

    def errors_px(self, ahead_s: float) -> np.ndarray:
        variances = self.covariances.diagonal(axis1=1, axis2=2)
        return np.asarray(np.sqrt(variances[:, :HEIGHT]) + ahead_s * np.sqrt(variances[:, VX:]))

    def add(self, xyxy: np.ndarray) -> None:
        self.means, self.covariances, self._last_sigmas = (
            np.concatenate([old, np.zeros((len(xyxy), *old.shape[1:]))])
            for old in (self.means, self.covariances, self._last_sigmas)
        )
        self.reset(np.arange(len(self.means) - len(xyxy), len(self.means)), xyxy)

    def reset(self, rows: np.ndarray, xyxy: np.ndarray) -> None:
        middle, top, bottom, width = (xyxy @ _FROM_XYXY).T
        still = np.zeros(len(xyxy))
        errors = [0.06, 0.08, 0.1, 0.1, self._noise.first_speed, self._noise.first_depth_speed]
        variances = (np.maximum(bottom - top, width)[:, None] * errors) ** 2
        self.means[rows] = np.column_stack([middle, bottom, bottom - top, width, still, still])
        self.covariances[rows], self._last_sigmas[rows] = variances[:, :, None] * np.eye(6), 0

    def keep(self, rows: np.ndarray) -> None:
        self.means, self.covariances = self.means[rows], self.covariances[rows]
        self._last_sigmas = self._last_sigmas[rows]

    def predict(self, step_s: float, growth: float, coasting: np.ndarray) -> None:
        """`growth` is how many pixels taller a person gets for each pixel that their feet move down."""
        settings = self._noise
        move = np.eye(6)
        move[X, VX] = move[Y, VY] = step_s
        move[HEIGHT, VY] = growth * step_s
        # Random acceleration through the step. In depth it moves the feet and the height together.
        noise = np.diag([0, 0, settings.height_drift**2 * step_s, settings.width_drift**2 * step_s, 0, 0])
        for speed, acceleration in ((VX, settings.side_acceleration), (VY, settings.depth_acceleration)):
            shift = move[:, speed] - np.eye(6)[speed]
            mean_effect = shift / 2 + np.eye(6)[speed]
            noise += acceleration**2 * step_s * (mean_effect[:, None] * mean_effect + shift[:, None] * shift / 12)
        self.means[coasting, VX:] *= np.exp(-step_s / COAST_S)
        self.means = self.means @ move.T
        self.means[:, HEIGHT] = np.maximum(self.means[:, HEIGHT], 2.0)
        self.covariances = move @ self.covariances @ move.T + self.sizes_px[:, None, None] ** 2 * noise

    def loosen_shape(self, rows: np.ndarray, step_s: float) -> None:
        """Let these boxes change size freely, as they do while someone comes into the picture."""
        for side in (HEIGHT, WIDTH):
            self.covariances[rows, side, side] += (BORDER_DRIFT * self.sizes_px[rows]) ** 2 * step_s

    def negative_log_likelihoods(self, xyxy: np.ndarray, noisiness: np.ndarray) -> np.ndarray:
        """Of each box under each track, less that of a perfect match. Each track may also have boxes of its own."""
        misses = xyxy @ _FROM_XYXY - (self.means @ _OBSERVE.T)[:, None]
        least = (self.sizes_px[:, None, None] * self._errors) ** 2
        variances = (_OBSERVE @ self.covariances * _OBSERVE).sum(2)[:, None] + least * noisiness[..., None] ** 2
        # Heavy tails: one side of a box is often far off, when part of the person is hidden.
        tail = OUTLIER_SIGMAS**2
        return np.asarray(((tail + 1) * np.log1p(misses**2 / variances / tail) + np.log(variances / least)).sum(2) / 2)

    def correct(self, rows: np.ndarray, xyxy: np.ndarray, noisiness: np.ndarray) -> None:
        """`noisiness` multiplies the usual error of each box's middle, top, bottom and width."""
        means, covariances = self.means[rows], self.covariances[rows]
        misses = xyxy @ _FROM_XYXY - means @ _OBSERVE.T
        observed = _OBSERVE @ covariances
        spread = observed @ _OBSERVE.T
        noise = (self.sizes_px[rows, None] * self._errors * noisiness) ** 2
        sigmas = misses / np.sqrt(spread.diagonal(axis1=1, axis2=2) + noise)
        # A side that jumps for one look is a bad box. One that stays where it jumped to is a real move.
        repeated = sigmas * self._last_sigmas[rows] > OUTLIER_SIGMAS**2
        outlying = np.maximum(1, np.abs(sigmas) / OUTLIER_SIGMAS)
        noise *= outlying ** np.where(repeated, MOVE_POWER, JUMP_POWER)
        self._last_sigmas[rows] = sigmas
        gains = np.linalg.solve(spread + noise[:, :, None] * np.eye(4), observed).transpose(0, 2, 1)
        self.means[rows] = means + (gains @ misses[:, :, None])[:, :, 0]
        self.covariances[rows] = covariances - gains @ observed
