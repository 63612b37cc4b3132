"""How people's height in the picture grows as their feet move down it, learnt from those who pass."""

import numpy as np

MEMORY = 3000
"""Sightings. Old ones fade, so a camera that was moved is learnt anew."""
FIRST_GUESS = 0.3


class Perspective:
    def __init__(self, picture_height_px: int) -> None:
        self._moments = np.zeros((3, 3))
        self._guess_weight = 20 * (0.05 * picture_height_px) ** 2

    def learn(self, xyxy: np.ndarray) -> None:
        rows = np.column_stack([np.ones(len(xyxy)), xyxy[:, 3], xyxy[:, 3] - xyxy[:, 1]])
        self._moments = self._moments * np.exp(-len(xyxy) / MEMORY) + rows.T @ rows

    @property
    def growth(self) -> float:
        """Pixels of height for each pixel down: about 1 at eye level, and 0 from straight above."""
        (count, foot, height), (_, foot_squared, product) = self._moments[:2].tolist()
        if count < 1:
            return FIRST_GUESS
        spread, together = foot_squared - foot**2 / count, product - foot * height / count
        return float(min(max((together + FIRST_GUESS * self._guess_weight) / (spread + self._guess_weight), 0.0), 1.5))
