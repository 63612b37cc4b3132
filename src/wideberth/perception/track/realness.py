"""Whether a track is a person of its own: one logistic model over all that is known of it."""

import json
import math
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from wideberth.perception.detect.detector import BUNDLED
from wideberth.perception.track.settings import Noise

FITTED_FILE = BUNDLED / "fitted.json"


class Evidence(NamedTuple):
    one: float
    score: float
    """The running mean of the detector's log-odds."""
    waited: float
    """The logarithm of the sightings in which it failed to convince. Each is another chance for a look-alike."""
    foreground: float
    """How much of the box differs from the background."""
    walked: float
    """Body heights, up to one."""
    fixture: float
    """1 if it has never moved, and matches the background."""
    small: float
    """How many times under 48 pixels, as a logarithm."""
    covered: float
    """The share of the box that lies within a confirmed person's."""
    person: float
    """The second look's log-odds."""
    part: float
    """Its doubt that the box is a whole person, as a negative log-likelihood."""
    dissent: float
    """By how much the large network's log-odds exceed the small one's; 0 if it was not asked."""


@dataclass(frozen=True)
class Fitted:
    noise: Noise
    first_look: Evidence
    second_look: Evidence
    """The model's weights, without and with a verdict."""

    def chance(self, evidence: Evidence, *, has_verdict: bool) -> float:
        weights = self.second_look if has_verdict else self.first_look
        return 1 / (1 + math.exp(-sum(weight * value for weight, value in zip(weights, evidence, strict=True))))


@cache
def bundled_fit() -> Fitted:
    fitted = json.loads(FITTED_FILE.read_text())
    return Fitted(Noise(**fitted["noise"]), Evidence(**fitted["first_look"]), Evidence(**fitted["second_look"]))
