"""How vehicles drive here, learnt from the trails of the last to pass.

At motorway pace, a heading that is off by two degrees misses by a lane's half within two seconds. Earlier vehicles took
the same bends, and their boxes erred in the same places, so their trails are a better guide.
"""

import cmath
import math
from collections.abc import Mapping

import numpy as np

from wideberth.core.footprint import Footprint

TRAILS, POINTS, STEP_M, MAX_STEPS = 64, 64, 1.5, 400
"""Few enough trails that a closed lane is soon learnt."""
LEAST_STEPS = 6
BESIDE_M, ALIKE = 4.0, math.radians(15)
"""A trail is of use to a vehicle that is this near to it, and this near its heading."""
WAVERING = math.radians(2)
"""A heading that is further from the usual one is a vehicle leaving its lane."""
ODD_SHARE = 0.15
"""Of the trails, on either side, that are not expected of the next vehicle."""
LEAST_REACH = 0.7
"""Of the way that is asked about. The rest is extrapolated."""


class Road:
    """Places are complex numbers, and headings are those of length one."""

    def __init__(self) -> None:
        self._places, self._headings = np.full((2, TRAILS, POINTS), np.nan, complex)
        self._growing: dict[int, list[tuple[complex, complex]]] = {}
        self._count = 0

    def learn(self, moving: Mapping[int, Footprint]) -> None:
        for number, footprint in moving.items():
            steps, place = self._growing.setdefault(number, []), complex(*footprint.centre_m)
            if not steps or (abs(place - steps[-1][0]) >= STEP_M and len(steps) < MAX_STEPS):
                steps.append((place, cmath.rect(1, footprint.heading)))
        for number in sorted(self._growing.keys() - moving.keys()):
            if len(steps := self._growing.pop(number)) >= LEAST_STEPS:
                row, self._count = self._count % TRAILS, self._count + 1
                shares = np.linspace(0, len(steps) - 1, POINTS), np.arange(len(steps))
                self._places[row], self._headings[row] = (np.interp(*shares, part) for part in np.transpose(steps))

    def swings_m(self, vehicle: Footprint, ways_m: np.ndarray, asides_m: np.ndarray) -> np.ndarray:
        """How far aside of its heading it will be after each of these ways; NaN where no trail tells.

        Where trails differ, as at a junction, it is the likely one that comes nearest to `asides_m`.
        """
        heading = cmath.rect(1, vehicle.heading)
        seen = (self._places[: self._count] - complex(*vehicle.centre_m)) / heading
        rows, nearest = np.arange(len(seen)), np.abs(seen).argmin(1)
        starts, astray = seen[rows, nearest], np.angle(heading / self._headings[rows, nearest])
        fits = (np.abs(starts) < BESIDE_M) & (np.abs(astray) < ALIKE)
        ahead, astray = (seen - starts[:, None])[fits], astray[fits]
        leaving, swings_m = astray - astray.clip(-WAVERING, WAVERING), np.full(len(ways_m), np.nan)
        for index, (way_m, aside_m) in enumerate(zip(ways_m.tolist(), asides_m.tolist(), strict=True)):
            ends = ahead[np.arange(len(ahead)), np.abs(ahead.real - way_m).argmin(1)]
            tells = (ends.real >= LEAST_REACH * way_m) | (np.abs(ends.imag) > BESIDE_M)  # or it turned off before
            if len(slopes := np.sort((ends.imag / np.maximum(ends.real, STEP_M) + leaving)[tells])):
                odd = int(ODD_SHARE * len(slopes))
                swings_m[index] = min(max(aside_m, slopes[odd] * way_m), slopes[-1 - odd] * way_m)
        return swings_m
