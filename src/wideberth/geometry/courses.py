"""A person and a vehicle that each keep their speed and direction. Shapes broadcast, with x and y last."""

from dataclasses import dataclass, replace

import numpy as np

PERSON_RADIUS_M = 0.25
WAKE_S = 0.2
"""A car at motorway pace is past in less than this, so a hit and a miss just behind it cannot be told apart."""
TURN_SPAN_S, MIN_TURN = 1.2, np.radians(7)
"""A heading that has changed by less, over this time, has only wavered."""


@dataclass(frozen=True)
class Course:
    """The person as the driver sees them: ahead, and to one side."""

    offsets_m: np.ndarray
    velocities_m_s: np.ndarray
    reaches_m: np.ndarray
    """Half the vehicle's length and half its width."""

    @classmethod
    def between(
        cls, offsets_m: np.ndarray, velocities_m_s: np.ndarray, headings: np.ndarray, sizes_m: np.ndarray
    ) -> Course:
        """From the person's place and velocity less the vehicle's, and the vehicle's heading, length and width."""
        return cls(turned(offsets_m, -headings), turned(velocities_m_s, -headings), sizes_m / 2)

    def on_bend(self, turns: np.ndarray, driven_m: np.ndarray, speeds_m_s: np.ndarray) -> Course:
        """As if the vehicle's way were straight, when it goes on turning as it did over the way just driven."""
        turns = (turns + np.pi) % (2 * np.pi) - np.pi
        curvatures = np.where(np.abs(turns) < MIN_TURN, 0, turns / np.maximum(driven_m, 2))
        return self.swung(curvatures * self.ways_m(speeds_m_s) ** 2 / 2)

    def swung(self, swings_m: np.ndarray) -> Course:
        """As if the vehicle's way were straight, when it will be so far aside of its heading as they meet."""
        return replace(self, offsets_m=self.offsets_m - swings_m[..., None] * [0, 1])

    def ways_m(self, speeds_m_s: np.ndarray) -> np.ndarray:
        """How far the vehicle drives until they are level. The person moves on meanwhile."""
        closing_m_s = np.maximum(-self.velocities_m_s[..., 0], 0.5 * speeds_m_s + 1e-9)
        return np.asarray(self.offsets_m[..., 0] * speeds_m_s / closing_m_s)

    def gaps_m(self) -> np.ndarray:
        """From the person's body to the vehicle's side; 0 if they touch."""
        outside = np.maximum(np.abs(self.offsets_m) - self.reaches_m, 0)
        return np.maximum(np.hypot(outside[..., 0], outside[..., 1]) - PERSON_RADIUS_M, 0)

    def windows_s(self, margin_m: float | np.ndarray = 0.0) -> tuple[np.ndarray, np.ndarray]:
        """From when until when the person is level with the vehicle (first), and in its path (second)."""
        reaches_m = self.reaches_m + PERSON_RADIUS_M + margin_m
        velocities = np.where(np.abs(self.velocities_m_s) < 1e-9, 1e-9, self.velocities_m_s)
        middles_s, halves_s = -self.offsets_m / velocities, reaches_m / np.abs(velocities)
        return middles_s - halves_s, middles_s + halves_s

    def times_to_collision_s(self, margin_m: float = 0.0, wake_s: float = 0.0) -> np.ndarray:
        """0 if they touch already, and infinite if they never will. The vehicle lingers for `wake_s` as it passes."""
        starts_s, ends_s = self.windows_s(margin_m)
        first_s = np.maximum(starts_s.max(-1), 0)
        return np.where(first_s <= np.add(ends_s, [wake_s, 0]).min(-1), first_s, np.inf)


def turned(vectors_xy: np.ndarray, angles: np.ndarray) -> np.ndarray:
    x, y, cos, sin = vectors_xy[..., 0], vectors_xy[..., 1], np.cos(angles), np.sin(angles)
    return np.stack([x * cos - y * sin, x * sin + y * cos], axis=-1)
