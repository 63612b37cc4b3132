"""What the tracker believes of one person, apart from where they are."""

import math
from typing import NamedTuple

import numpy as np

from wideberth.perception.track.settings import TrackerSettings

LABEL_MEMORY_S = 1.0
STEADY_LABEL_SHARE = 0.8
CLEAR_VIEW_COVER = 0.2
MAX_EVIDENCE = 6.0
WALK = 0.7
"""Body heights."""


class Sighting(NamedTuple):
    time_s: float
    score: float
    belief: float
    """The score less any doubts."""
    class_id: int
    appearance: np.ndarray
    covered: float
    """The share of the box that someone else covers."""
    foot_xy: list[float]
    height_px: float
    feet_cut_off: bool


class Tracklet:
    def __init__(self, settings: TrackerSettings, classes: int, first: Sighting) -> None:
        self._settings = settings
        self.id = 0
        """0 while on trial."""
        self.seen_s = self.label_since_s = self._born_s = self._whole_s = first.time_s
        self.merged_s = -math.inf
        """When they were last within someone else's box."""
        self.hidden = self.has_walked = False
        self._first_xy, self.feet_cut_off = first.foot_xy, first.feet_cut_off
        self.score, self.class_id, self.appearance = first.score, first.class_id, first.appearance
        self._votes = np.eye(classes)[first.class_id]
        self._evidence, self._best_belief = self._worth(first), first.belief

    @property
    def has_proved_real(self) -> bool:
        convincing = (
            self._evidence >= self._settings.confirm_evidence and self._best_belief >= self._settings.sure_score
        )
        return convincing and self.seen_s > self._born_s

    @property
    def has_proved_false(self) -> bool:
        """Someone who walked in is followed on the weakest of boxes. What never moved must keep convincing."""
        return self._evidence <= 0 and not self.has_walked

    def is_shown(self, time_s: float) -> bool:
        settings = self._settings
        limit_s = settings.hidden_shown_s if self.hidden else settings.shown_s
        if time_s - self.merged_s <= settings.shown_s:
            limit_s = settings.merged_shown_s
        # A prediction is not trusted for longer than the person was watched.
        return self.id > 0 and time_s - self.seen_s <= min(limit_s, settings.shown_s + self.seen_s - self._born_s)

    def is_sought(self, time_s: float) -> bool:
        return time_s - max(self.seen_s, self.merged_s) <= (
            self._settings.sought_s if self.id else self._settings.trial_s
        )

    def doubts_feet(self, time_s: float, look_hidden: bool) -> bool:
        """Whether to keep the known height against a box that ends short of the feet."""
        if not look_hidden:
            self._whole_s = time_s
        # A height that was known only briefly may itself be the mistake.
        return look_hidden and time_s - self._whole_s < min(self._settings.hidden_feet_s, self._whole_s - self._born_s)

    def sight(self, sighting: Sighting) -> None:
        time_s, self.score, belief, class_id, appearance, covered, foot_xy, height_px, self.feet_cut_off = sighting
        self.has_walked = self.has_walked or math.dist(foot_xy, self._first_xy) > WALK * height_px
        step_s, self.seen_s = time_s - self.seen_s, time_s
        self._evidence, self._best_belief = (
            min(max(self._evidence + self._worth(sighting), 0.0), MAX_EVIDENCE),
            max(self._best_belief, belief),
        )
        if covered < CLEAR_VIEW_COVER:
            share = min(step_s / self._settings.appearance_s, 0.3) if self.id else 0.5
            self.appearance = self.appearance + share * (appearance - self.appearance)
        if len(self._votes) > 1:
            share = min(step_s / LABEL_MEMORY_S, 0.15)
            self._votes *= 1 - share
            self._votes[class_id] += share
            self.class_id = int(self._votes.argmax())
            if self._votes.max() < STEADY_LABEL_SHARE:
                self.label_since_s = time_s

    def forget_class(self, classes: int) -> None:
        self.class_id, self.label_since_s, self._votes = 0, self.seen_s, np.zeros(classes)

    def _worth(self, sighting: Sighting) -> float:
        settings = self._settings
        return (sighting.belief - settings.neutral_score) * (1 - settings.covered_discount * sighting.covered)
