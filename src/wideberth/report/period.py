"""The period of a report, and its times in the reader's own zone."""

from dataclasses import dataclass
from datetime import datetime, timedelta, tzinfo

import numpy as np

from wideberth.report.history import Span
from wideberth.store.incident import UNDATED_BEFORE_UNIX_S

HOUR_S, DAY_S = 3600, 86_400
MAX_BARS = 62
STEPS_S = (1, 5, 10, 30, 60, 300, 900, HOUR_S, 3 * HOUR_S, 6 * HOUR_S, DAY_S, 7 * DAY_S, 28 * DAY_S, 364 * DAY_S)


@dataclass(frozen=True)
class Period:
    since_s: float
    until_s: float
    zone: tzinfo | None
    """None for the machine's own."""

    @property
    def span(self) -> Span:
        return self.since_s, self.until_s

    @property
    def length_s(self) -> float:
        return self.until_s - self.since_s

    @property
    def is_dated(self) -> bool:
        return self.until_s >= UNDATED_BEFORE_UNIX_S

    @property
    def before(self) -> Period:
        return Period(self.since_s - self.length_s, self.since_s, self.zone)

    def cut(self, times_s: np.ndarray) -> np.ndarray:
        """Those of these ordered times that lie in it."""
        return times_s[slice(*np.searchsorted(times_s, self.span))]

    def text(self, unix_s: float, form: str = "%a %d %b %Y, %H:%M") -> str:
        if unix_s < UNDATED_BEFORE_UNIX_S:
            return f"{int(unix_s // HOUR_S)}:{int(unix_s // 60 % 60):02}:{int(unix_s % 60):02}"
        return datetime.fromtimestamp(unix_s, self.zone).strftime(form)

    def bars(self) -> tuple[np.ndarray, int]:
        """The edges of a chart's bars, and their length. Days begin at midnight, also when the clocks change."""
        step_s = next((step for step in STEPS_S if self.length_s / step <= MAX_BARS), round(self.length_s / MAX_BARS))
        step_s = max(step_s, DAY_S) if self.length_s > 4 * DAY_S else step_s
        if step_s < HOUR_S or not self.is_dated:
            edges = np.arange(self.since_s // step_s * step_s, self.until_s, step_s)
        else:
            midnight = datetime.fromtimestamp(self.since_s, self.zone).replace(
                hour=0, minute=0, second=0, microsecond=0
            )
            count = int((self.length_s + DAY_S) / step_s) + 2
            edges = np.unique([(midnight + timedelta(seconds=step_s * index)).timestamp() for index in range(count)])
        return np.array([self.since_s, *edges[(edges > self.since_s) & (edges < self.until_s)], self.until_s]), step_s

    def by_weekday_and_hour(self, times_s: np.ndarray) -> np.ndarray:
        table = np.zeros((7, 24), int)
        # Every zone's hours begin on a quarter of an hour.
        for quarter, count in zip(*np.unique(times_s // 900, return_counts=True), strict=True):
            local = datetime.fromtimestamp(quarter * 900, self.zone)
            table[local.weekday(), local.hour] += count
        return table
