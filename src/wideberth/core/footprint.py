"""A vehicle on the ground."""

import math
from dataclasses import dataclass

import numpy as np

from wideberth.core.track import Point

KM_H_PER_M_S = 3.6


@dataclass(frozen=True, slots=True)
class Footprint:
    """The rectangle of ground under a vehicle, in metres."""

    time_s: float
    centre_m: Point
    velocity_m_s: Point
    """Nought until the vehicle has clearly moved."""
    heading: float
    """In radians from the ground's x axis towards its y axis: the way it moves, or last moved."""
    length_m: float
    width_m: float

    @property
    def speed_km_h(self) -> float:
        return KM_H_PER_M_S * math.hypot(*self.velocity_m_s)

    def corners_m(self, time_s: float) -> np.ndarray:
        """Where it is at that time if it keeps going, front corners first."""
        cos, sin = math.cos(self.heading), math.sin(self.heading)
        corners = np.array([[1, -1], [1, 1], [-1, 1], [-1, -1]]) * [self.length_m / 2, self.width_m / 2]
        moved = np.multiply(self.velocity_m_s, time_s - self.time_s)
        return np.asarray(corners @ [[cos, sin], [-sin, cos]] + self.centre_m + moved)
