"""What is believed of one thing that may be a vehicle."""

import math
from collections.abc import Sequence

import numpy as np

from wideberth.core.track import MIN_CONFIDENCE, Box

MAX_GROWTH = 0.35
"""Of a box, in one step."""
MOVING_SIZES_S, FAST_SIZES_S = 0.12, 0.8
VELOCITY_GAIN, GROWTH_GAIN, SCORE_GAIN = 0.7, 0.35, 0.35
PRIOR_LOG_ODDS, SCORE_LOG_ODDS, TRAVEL_LOG_ODDS, ATTACHED_LOG_ODDS = -4.0, 9.0, 3.2, 0.8
"""The detector scores a blurred or misty vehicle low, but seldom takes anything else that travels for one."""
MAX_OUTLINE_WEIGHT = 2.0
PARKED_S = 0.8


class Vehicle:
    """It holds plain numbers and no arrays, which would cost several times as much in a jam."""

    def __init__(self, xyxy: Sequence[float], time_s: float) -> None:
        self.id = 0
        """0 until it is reported."""
        self.place(xyxy)
        self.velocity_px_s, self.growth_s = 0j, 0.0
        """Of the box's middle, as x + iy; and of its size, as a share."""
        self.steps = self.boxings = self.misses = self._asks = 0
        """How often the flow has followed it, the detector has boxed it, and has since failed to."""
        self.born_s = self.seen_s = time_s
        self.asked_s = self.boxed_s = -math.inf
        self.score = self._best_standing = 0.0
        """The detector's, as a running mean in which a miss is 0."""
        self.outline_weight = 0.05
        """What its box is worth, as a sum of the detector's scores. It fades as other sides come into view."""
        self.travelled, self._shift, self._log_growth = 0.0, 0j, 0.0
        """The farthest that it has been from its start, in its own sizes. What sways or flickers gets nowhere."""
        self.blob_xyxy: Sequence[float] | None = None
        """All of the foreground that it is a part of."""
        self.was_probable = False
        self.is_attached = False
        """It touches a likelier vehicle and moves with it, as a shadow, a trailer or a part of it would."""
        self.rested_s = 0.0
        self.is_covered = False
        """It is parked, and something passes it. Then neither the flow nor the detector is believed about it."""
        self.has_changed = True
        """Whether its pixels have, since the detector last boxed it."""

    @property
    def is_moving(self) -> bool:
        return abs(self.velocity_px_s) > MOVING_SIZES_S * self.size_px

    @property
    def is_fast(self) -> bool:
        return abs(self.velocity_px_s) > FAST_SIZES_S * self.size_px

    @property
    def is_parked(self) -> bool:
        return self.was_probable and self.rested_s >= PARKED_S

    @property
    def standing(self) -> float:
        """Its score, which counts for half until the detector has boxed it twice."""
        return self.score * min(self.boxings / 2, 1)

    @property
    def confidence(self) -> float:
        if self.is_attached:
            log_odds = SCORE_LOG_ODDS * self.standing + ATTACHED_LOG_ODDS
        else:
            log_odds = SCORE_LOG_ODDS * self._best_standing + TRAVEL_LOG_ODDS * min(self.travelled, 1)
        return 1 / (1 + math.exp(-PRIOR_LOG_ODDS - log_odds)) if self.boxings else 0.0

    @property
    def is_probable(self) -> bool:
        return self.confidence >= MIN_CONFIDENCE["normal"]

    def place(self, xyxy: Sequence[float]) -> None:
        """The box may reach beyond the picture."""
        x1, y1, x2, y2 = xyxy
        self.xyxy: Box = x1, y1, x2, y2
        self.size_px = max(x2 - x1, y2 - y1)

    def ahead(self, step_s: float) -> Box:
        """Its box after this long at a steady speed on the ground, where the inverse of its size changes steadily."""
        (x1, y1, x2, y2), factor = self.xyxy, self._factor(step_s)
        move = self.velocity_px_s * step_s * factor
        wider, taller = (x2 - x1) * (factor - 1) / 2, (y2 - y1) * (factor - 1) / 2
        return x1 + move.real - wider, y1 + move.imag - taller, x2 + move.real + wider, y2 + move.imag + taller

    def coast(self, step_s: float) -> None:
        self.place(self.ahead(step_s))
        factor = self._factor(step_s)
        self.velocity_px_s, self.growth_s = self.velocity_px_s * factor**2, self.growth_s * factor

    def move_to(self, xyxy: Sequence[float], step_s: float) -> None:
        """The flow has followed it here."""
        (x1, y1, x2, y2), (left, top, right, bottom) = xyxy, self.xyxy
        move, factor = complex(x1 + x2 - left - right, y1 + y2 - top - bottom) / 2, (x2 - x1) / (right - left)
        self.coast(step_s)
        self.place(xyxy)
        self.steps += 1
        self.velocity_px_s += max(1 / self.steps, VELOCITY_GAIN) * (move * factor / step_s - self.velocity_px_s)
        self.growth_s += max(1 / (self.steps + 1), GROWTH_GAIN) * ((factor - 1) / step_s - self.growth_s)
        self.rested_s = 0.0 if self.is_moving else self.rested_s
        self.outline_weight *= math.exp(-0.3 * abs(move) / self.size_px - 2 * abs(factor - 1) - step_s)
        self._shift, self._log_growth = self._shift + move / self.size_px, self._log_growth + math.log(factor)
        self.travelled = max(self.travelled, math.hypot(abs(self._shift), self._log_growth))

    def rest(self, step_s: float) -> None:
        self.velocity_px_s, self.growth_s, self.rested_s = 0j, 0.0, self.rested_s + step_s

    def note_score(self, score: float, time_s: float) -> None:
        """What the detector made of it. 0 is a miss."""
        self.asked_s, self._asks, self.misses = time_s, self._asks + 1, 0 if score else self.misses + 1
        self.score += max(1 / self._asks, SCORE_GAIN) * (score - self.score)
        if score:
            self.boxed_s, self.seen_s, self.boxings, self.has_changed = time_s, time_s, self.boxings + 1, False
            self.outline_weight = min(self.outline_weight + score, MAX_OUTLINE_WEIGHT)
        self._best_standing = max(self._best_standing * (1 if score else 0.85), self.standing)

    def attach(self) -> None:
        self.is_attached, self._best_standing = True, self.standing

    def inherit(self, double: Vehicle) -> None:
        """Of two tracks on one vehicle, keep the id that rules may have counted, or else have known for longer."""
        if double.id and (not self.id or (double.is_probable, -double.born_s) > (self.was_probable, -self.born_s)):
            self.id, self.born_s, self.was_probable = double.id, double.born_s, double.was_probable
            self.travelled = max(self.travelled, double.travelled)

    def _factor(self, step_s: float) -> float:
        return 1 / (1 - min(max(self.growth_s * step_s, -MAX_GROWTH), MAX_GROWTH))


def around(a_xyxy: Sequence[float], b_xyxy: Sequence[float]) -> Box:
    (x1, y1, x2, y2), (left, top, right, bottom) = a_xyxy, b_xyxy
    return min(x1, left), min(y1, top), max(x2, right), max(y2, bottom)


def with_margin(xyxy: np.ndarray) -> np.ndarray:
    """Boxes with as much around them as they may be off by."""
    margins = 0.1 * (xyxy[:, 2:] - xyxy[:, :2])
    return np.hstack([xyxy[:, :2] - margins, xyxy[:, 2:] + margins])
