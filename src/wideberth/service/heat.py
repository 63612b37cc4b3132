"""Adding up where people stand in one camera's picture."""

import numpy as np

from wideberth.core.result import FrameResult
from wideberth.store.statistics import HEAT_SHAPE

MAX_STEP_S = 1.0


class Heat:
    def __init__(self) -> None:
        self.seconds = np.zeros(HEAT_SHAPE)
        self._time_s = 0.0

    def add(self, view: FrameResult) -> None:
        step_s, self._time_s = min(view.frame.time_s - self._time_s, MAX_STEP_S), view.frame.time_s
        (rows, columns), (width, height) = HEAT_SHAPE, view.frame.size_px
        for track in view.tracks:
            x, y = track.foot_xy
            row, column = int(y * rows / height), int(x * columns / width)
            self.seconds[min(max(row, 0), rows - 1), min(max(column, 0), columns - 1)] += step_s

    def take(self) -> np.ndarray:
        seconds, self.seconds = self.seconds, np.zeros(HEAT_SHAPE)
        return seconds
