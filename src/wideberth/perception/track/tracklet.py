"""What the tracker believes of one person, apart from where they are."""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from wideberth.core.track import LYING_ASPECT, MIN_CONFIDENCE, UPRIGHT_ASPECT
from wideberth.core.verdict import Verdict
from wideberth.perception.track.realness import Evidence, Fitted
from wideberth.perception.track.settings import TrackerSettings

LABEL_MEMORY_S, APPEARANCE_MEMORY_S, EVIDENCE_MEMORY = 1.0, 1.5, 4
STEADY_LABEL_SHARE = 0.8
CLEAR_VIEW_COVER = 0.2
STEADY_SIGHTINGS = 6
COVERED_SIGHTINGS = 4
"""A second box on one person seldom lasts this long."""
MOVED = 0.3
"""Body heights from where it began."""
UNCHANGED_SHARE = 0.12
"""A box with less foreground than this shows what was always there."""
PLAIN_CONFIDENCE, DOUBTED_CONFIDENCE, DENIED_CONFIDENCE = 0.65, 0.49, 0.1
MAX_LOG_ODDS, MAX_SCORE_LOG_ODDS = 6.0, 4.0
ABSURD_LOG_ODDS, DENYING_LOG_ODDS = 2.0, -3.0
RESTING_LOG_ODDS, RESTED_S, SETTLED_SHARE = 1.5, 1.5, 0.1
"""The second look rates real people who lie too low. Animals and glare are wide too, but seldom keep to one place."""
HIDDEN_FEET_S = 3.0
SUNK_SHARE, SHAPE_LOG_ODDS = 0.55, 3.0
"""Being wide, and having sunk under this share of one's height, both add to the second look's word for lying."""


class Sighting(NamedTuple):
    time_s: float
    xyxy: list[float]
    score: float
    log_odds: float
    """The score, calibrated."""
    class_id: int
    appearance: np.ndarray
    covered: float
    """The share of the box that another box covers."""
    part: float
    small: float
    foreground: float
    """NaN where the background is unknown."""
    absurd: bool
    feet_cut_off: bool

    @property
    def size_px(self) -> float:
        return max(self.xyxy[2] - self.xyxy[0], self.xyxy[3] - self.xyxy[1], 1.0)


class Tracklet:
    def __init__(self, settings: TrackerSettings, classes: int, first: Sighting) -> None:
        self._settings = settings
        self.id = 0
        """0 while it is tentative."""
        self.first = self.last = self._settled = first
        self.seen_s = self.looked_s = self.label_since_s = self._whole_s = first.time_s
        self.merged_s = -math.inf
        """When they were last within someone else's box."""
        self.cover = 0.0
        """The share of the box that lies within a confirmed person's."""
        self.lies_still = False
        """Their body is in its place, by the background, so no weak box can be theirs."""
        self.hidden = self.is_plain = False
        """The second says that they were plainly there, which no later doubt undoes."""
        self.confidence, self.sightings, self.walked = 0.0, 1, 0.0
        self.class_id, self.appearance = first.class_id, first.appearance
        self.foreground = 0.0 if math.isnan(first.foreground) else first.foreground
        self.upright_px = first.xyxy[3] - first.xyxy[1]
        self.xyxy = first.xyxy
        """The latest sighting's box, or where they are held since."""
        self.verdict_count, self._unconvincing, self._has_convinced = 0, 1, False
        self.judged_s = self.undenied_s = self.supported_s = -math.inf
        """When the second look last spoke, last did not plainly deny them, and last saw a person."""
        self.opinions: deque[Verdict] = deque(maxlen=3)
        """The large network's latest."""
        self.verdicts: deque[Verdict] = deque(maxlen=4)
        self.doubt = 0.0
        """The log-odds that the camera's lessons take off the second look's answer."""
        self._votes, self._log_odds = np.eye(classes)[first.class_id], min(first.log_odds, MAX_SCORE_LOG_ODDS)

    @property
    def has_moved(self) -> bool:
        return self.walked > MOVED

    @property
    def is_seen(self) -> bool:
        """Found or held, when they were last looked for."""
        return self.seen_s >= self.looked_s

    @property
    def is_steady(self) -> bool:
        """Upright, in plain view, and known for long enough that a prediction can stand in for one look."""
        is_known = self.is_plain and self.sightings >= STEADY_SIGHTINGS and self.last.time_s >= self.looked_s
        return is_known and not self.hidden and not self.is_wide

    @property
    def is_wide(self) -> bool:
        x1, y1, x2, y2 = self.xyxy
        return x2 - x1 > y2 - y1

    @property
    def is_held(self) -> bool:
        return self.seen_s > self.last.time_s

    @property
    def is_probable(self) -> bool:
        return self.confidence >= MIN_CONFIDENCE["normal"]

    @property
    def has_just_convinced(self) -> bool:
        return self.is_probable and not self._has_convinced

    @property
    def is_present(self) -> bool:
        """Believed enough that they must not simply vanish. A fall itself makes the detector doubt them."""
        was_believed = self.is_probable or (self._has_convinced and self.id > 0)
        return self.is_plain or (was_believed and not self.is_fixture)

    @property
    def stands_out(self) -> bool:
        """From the background, and so cannot be anything that was always there."""
        return self.is_held or (self.has_moved and self.foreground > 2 * UNCHANGED_SHARE)

    @property
    def is_fixture(self) -> bool:
        return not self.has_moved and self.foreground < UNCHANGED_SHARE

    @property
    def is_lying(self) -> bool:
        x1, y1, x2, y2 = self.xyxy
        is_denied = bool(self.opinions) and max(self.opinions[-1].person, self.verdicts[-1].person) < DENYING_LOG_ODDS
        if self.is_held and (is_denied or self.confidence < PLAIN_CONFIDENCE):  # a parked car is wide too
            return False
        if not self.verdicts:  # a head and shoulders above the picture's border are wide too
            return x2 - x1 > LYING_ASPECT * (y2 - y1) and not self.last.feet_cut_off
        aspect, has_sunk = (x2 - x1) / max(y2 - y1, 1.0), y2 - y1 < SUNK_SHARE * self.upright_px
        # Both learnt it mostly from staged pictures, and miss real people far more often than they imagine any.
        lying = max(self.verdict.lying, self.opinions[-1].lying if self.opinions else -math.inf)
        log_odds = lying + SHAPE_LOG_ODDS * (math.log(max(aspect, 0.1)) + has_sunk)
        return log_odds > 0 and aspect > UPRIGHT_ASPECT

    @property
    def verdict(self) -> Verdict:
        """The mean of the latest few."""
        return Verdict(*(sum(answers) / len(answers) for answers in zip(*self.verdicts, strict=True)))

    @property
    def evidence(self) -> Evidence:
        person = part = dissent = 0.0
        if self.verdicts:
            verdict = self.verdict
            # A driver is no pedestrian, and a size that is absurd on the ground speaks of an insect on the lens.
            person = min(verdict.person, MAX_LOG_ODDS) - 2 * _softplus(verdict.driver - 1)
            person = max(person - ABSURD_LOG_ODDS * self.last.absurd - self.doubt, -MAX_LOG_ODDS)
            has_rested = self.last.time_s - self._settled.time_s >= RESTED_S and not self.is_fixture
            person += RESTING_LOG_ODDS * (self.is_wide and has_rested)
            if self.opinions:
                dissent = _bounded(sum(it.person for it in self.opinions) / len(self.opinions)) - _bounded(
                    verdict.person
                )
            part = min(_softplus(-verdict.whole), MAX_LOG_ODDS)
        waited, small = math.log(min(self._unconvincing, 32)), self.last.small
        place = self.foreground, self.walked, self.is_fixture, small, self.cover
        return Evidence(1, self._log_odds, waited, *place, person, part, dissent)

    def hear(self, verdict: Verdict, time_s: float) -> None:
        self.verdicts.append(verdict)
        self.verdict_count, self.judged_s = self.verdict_count + 1, time_s
        self._note_support(verdict, time_s)

    def hear_opinion(self, opinion: Verdict, time_s: float) -> None:
        self.opinions.append(opinion)
        self._note_support(opinion, time_s)

    def _note_support(self, verdict: Verdict, time_s: float) -> None:
        if verdict.person > DENYING_LOG_ODDS:
            self.undenied_s = time_s
        if verdict.person > 0:
            self.supported_s = time_s

    def weigh(self, fitted: Fitted, *, awaits_verdict: bool) -> None:
        self.is_plain |= self.is_held
        if self.is_plain and self.confidence > 0.995:
            return
        chance = fitted.chance(self.evidence, has_verdict=bool(self.verdicts))
        needed = COVERED_SIGHTINGS if self.cover > 0.5 and not self._has_convinced else 2
        if self.sightings < needed or (not self.verdicts and (awaits_verdict or (self.last.absurd and not self.id))):
            chance = 0.0
        if self.verdict_count == 1 and chance < PLAIN_CONFIDENCE:  # one verdict may be a fluke
            chance = min(chance, DOUBTED_CONFIDENCE)
        walked_in = self.has_moved and chance >= MIN_CONFIDENCE["normal"]
        self.is_plain |= walked_in or (chance >= PLAIN_CONFIDENCE and not self.is_fixture)
        self.confidence = max(chance, self.confidence) if self.is_plain else chance

    @property
    def is_denied(self) -> bool:
        return self.id > 0 and self.confidence < DENIED_CONFIDENCE

    @property
    def is_shown(self) -> bool:
        settings, time_s = self._settings, self.looked_s
        limit_s = settings.hidden_shown_s if self.hidden else settings.shown_s
        if time_s - self.merged_s <= settings.shown_s:
            limit_s = settings.memory_s
        # A prediction is not trusted for longer than the person was watched.
        watched_s = self.seen_s - self.first.time_s
        return self.id > 0 and time_s - self.seen_s <= min(limit_s, settings.shown_s + watched_s)

    def doubts_feet(self, time_s: float, look_hidden: bool) -> bool:
        """Whether to keep the known height against a box that ends short of the feet."""
        if not look_hidden:
            self._whole_s = time_s
        # A height that was known only briefly may itself be the mistake.
        return look_hidden and time_s - self._whole_s < min(HIDDEN_FEET_S, self._whole_s - self.first.time_s)

    def sight(self, sighting: Sighting) -> None:
        step_s, self.seen_s, self.last = sighting.time_s - self.seen_s, sighting.time_s, sighting
        self.looked_s = sighting.time_s
        self._has_convinced |= self.is_probable
        self._unconvincing += not self._has_convinced
        self.sightings, self.xyxy = self.sightings + 1, sighting.xyxy
        if (height_px := sighting.xyxy[3] - sighting.xyxy[1]) * UPRIGHT_ASPECT > sighting.xyxy[2] - sighting.xyxy[0]:
            self.upright_px = max(height_px, self.upright_px * math.exp(-step_s / 3))
        if math.dist(sighting.xyxy, self._settled.xyxy) > SETTLED_SHARE * sighting.size_px:
            self._settled = sighting
        if self.walked < 1:
            # By the sides that moved least, since a box that only grows or shrinks has gone nowhere.
            x1, y1, x2, y2 = (abs(now - then) for now, then in zip(sighting.xyxy, self.first.xyxy, strict=True))
            self.walked = min(max(self.walked, math.hypot(min(x1, x2), min(y1, y2)) / sighting.size_px), 1.0)
        share = 1 / min(self.sightings, EVIDENCE_MEMORY)
        self._log_odds += share * (min(sighting.log_odds, MAX_SCORE_LOG_ODDS) - self._log_odds)
        if not math.isnan(sighting.foreground):
            self.foreground += share * (sighting.foreground - self.foreground)
        if sighting.covered < CLEAR_VIEW_COVER:
            share = min(step_s / APPEARANCE_MEMORY_S, 0.3) if self.id else 0.5
            self.appearance = self.appearance + share * (sighting.appearance - self.appearance)
        if len(self._votes) > 1:
            share = min(step_s / LABEL_MEMORY_S, 0.15)
            self._votes *= 1 - share
            self._votes[sighting.class_id] += share
            self.class_id = int(self._votes.argmax())
            if self._votes.max() < STEADY_LABEL_SHARE:
                self.label_since_s = sighting.time_s

    def forget_class(self, classes: int, class_id: int) -> None:
        self.class_id, self.label_since_s, self._votes = class_id, self.seen_s, np.eye(classes)[class_id]


def _bounded(log_odds: float) -> float:
    return min(max(log_odds, -MAX_LOG_ODDS), MAX_LOG_ODDS)


def _softplus(value: float) -> float:
    return math.log1p(math.exp(value))
