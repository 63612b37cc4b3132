"""For how long each camera could not see, or was not allowed to alarm."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from wideberth.report.history import History, Span, Topic
from wideberth.report.period import Period

MAX_DISARMINGS = 5000
"""For each zone."""


@dataclass(frozen=True)
class Coverage:
    offline_s: float
    spoilt_s: float
    """Covered, turned, dark or frozen."""
    blind_s: float
    """Either of those, or nothing running."""
    disarmed_s: float
    """With one zone or more off by an operator's hand."""


def stopped_spans(history: History) -> list[Span]:
    return _spans(_times_s(history, "", "stopped"), _times_s(history, "", "started"))


def crashes(history: History, period: Period) -> int:
    """Starts that follow no stop. For how long nothing ran before them is not known."""
    starts_s, stops_s = _times_s(history, "", "started"), _times_s(history, "", "stopped")
    return len(period.cut(starts_s[1:][np.diff(np.searchsorted(stops_s, starts_s, "right")) == 0]))


def coverage(history: History, camera: str, period: Period) -> Coverage:
    # A fault that outlasts a restart is announced again.
    restarts_s = np.concatenate([_times_s(history, "", "started"), _times_s(history, "", "stopped")])
    offline, spoilt = (
        _spans(
            _times_s(history, camera, kind), np.sort(np.concatenate([_times_s(history, camera, ending), restarts_s]))
        )
        for kind, ending in (("offline", "online"), ("tamper", "tamper_cleared"))
    )
    disarmed = []
    for topic in (topic for topic in history.times_s if topic[:2] == (camera, "disarmed")):
        armings_s = history.times_s.get(Topic(camera, "armed", topic.place), np.zeros(0))
        ends_s = np.sort(np.concatenate([armings_s, history.times_s[topic], [np.inf]]))
        for event in history.sample(topic, (0.0, period.until_s), MAX_DISARMINGS):
            ended_s = ends_s[np.searchsorted(ends_s, event.unix_s + 0.002)]
            disarmed.append((event.unix_s, min(ended_s, event.unix_s + (event.duration_s or np.inf))))
    return Coverage(
        *(length_s(spans, period) for spans in (offline, spoilt, offline + spoilt + stopped_spans(history), disarmed))
    )


def length_s(spans: Iterable[Span], period: Period) -> float:
    """Of the part of the period that any of them covers."""
    total_s, reached_s = 0.0, period.since_s
    for start_s, end_s in sorted(spans):
        start_s, end_s = max(start_s, reached_s), min(end_s, period.until_s)
        if end_s > start_s:
            total_s, reached_s = total_s + end_s - start_s, end_s
    return float(total_s)


def _spans(starts_s: np.ndarray, ends_s: np.ndarray) -> list[Span]:
    """From each start to the next end."""
    following_s = np.append(ends_s, np.inf)[np.searchsorted(ends_s, starts_s)]
    return list(zip(starts_s.tolist(), following_s.tolist(), strict=True))


def _times_s(history: History, camera: str, kind: str) -> np.ndarray:
    found = [times_s for topic, times_s in history.times_s.items() if topic[:2] == (camera, kind)]
    return np.sort(np.concatenate([[], *found]))
