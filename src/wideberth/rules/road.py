"""Where vehicles drive, learnt from their footprints."""

import math
from collections.abc import Mapping

import numpy as np

from wideberth.core.footprint import Footprint
from wideberth.core.track import Point

ROAD_CELL_M, VEHICLES_TO_KNOW_ROAD, MAX_ROAD_CELLS = 1.0, 10, 100_000


class Road:
    """On a bend every vehicle points at the pavement for a moment, and should warn nobody there."""

    def __init__(self) -> None:
        self._cells: set[tuple[int, int]] = set()
        self._last: dict[int, Point] = {}
        self._passed = 0

    def learn(self, moving: Mapping[int, Footprint]) -> None:
        for number, footprint in moving.items():
            (x0, y0), (x1, y1) = self._last.get(number, footprint.centre_m), footprint.centre_m
            count = min(math.ceil(math.hypot(x1 - x0, y1 - y0) / ROAD_CELL_M), 50)
            if len(self._cells) < MAX_ROAD_CELLS:
                self._cells.update(_cell(x0 + (x1 - x0) * i / count, y0 + (y1 - y0) * i / count) for i in range(count))
        self._passed += len(self._last.keys() - moving.keys())
        self._last = {number: footprint.centre_m for number, footprint in moving.items()}

    def leaves_out(self, spot_m: np.ndarray, vehicle_m: np.ndarray) -> bool:
        """Whether the vehicle is on the road and the spot is not. One that has left the road may go anywhere."""
        return self._passed >= VEHICLES_TO_KNOW_ROAD and self._holds(vehicle_m) and not self._holds(spot_m)

    def _holds(self, place_m: np.ndarray) -> bool:
        x, y = _cell(*place_m)
        return any((x + dx, y + dy) in self._cells for dx in (-1, 0, 1) for dy in (-1, 0, 1))


def _cell(x: float, y: float) -> tuple[int, int]:
    return math.floor(x / ROAD_CELL_M), math.floor(y / ROAD_CELL_M)
