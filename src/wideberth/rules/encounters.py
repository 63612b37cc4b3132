"""How near a person and a vehicle came, measured afterwards, when both paths are known on either side of each moment.

Time to collision and post-encroachment time are those of FHWA's Surrogate Safety Assessment Model (SSAM).
"""

from dataclasses import dataclass

import numpy as np

from wideberth.core.footprint import KM_H_PER_M_S
from wideberth.core.track import Point
from wideberth.geometry.courses import TURN_SPAN_S, WAKE_S, Course
from wideberth.rules.paths import STEP_S, Path

VEHICLE_SMOOTHING_S, VEHICLE_LAG_STEPS, BEND_LAG_STEPS = 0.3, 2, 8
"""Velocities and bends are taken from earlier, since smoothing lets a stop or a swerve show before it began."""
STANDING_M_S = 0.4
"""Someone who seems slower than this is standing, and their box is jittering."""
MARGIN_M = 0.15
"""For swinging arms and wing mirrors, and so that the error of a place seldom hides a conflict."""
MAX_DETOUR_M, TURNED = 1.0, 0.2
"""A vehicle that never came this near the spot at which it pointed was following a bend, and was not bound for it.
Half as near is enough if it had just turned by the second, in radians."""


@dataclass(frozen=True)
class Encounter:
    time_s: float
    """When they were nearest."""
    place_m: Point
    """Where the person then was."""
    distance_m: float
    speed_km_h: float
    """The vehicle's highest, in the three seconds up to then."""
    ttcs_s: tuple[float, ...]
    """The least time to collision, and that with margins, of those that exist."""
    pet_s: float | None
    """The least time between one leaving a spot and the other reaching it; None if their paths never crossed."""
    lead_s: float | None
    """The same, of only those spots where the person was first and the vehicle came on at speed."""
    may_cross: bool
    """Whether, as last seen, the vehicle has yet to pass the person, or the person is walking towards its path."""

    def ttc_s(self, limit_s: float) -> float | None:
        """Margins keep a conflict from being missed, but make it seem graver, so they count only where they must."""
        return next((ttc_s for ttc_s in self.ttcs_s if ttc_s <= limit_s), next(iter(self.ttcs_s), None))


def measure(
    person: Path, vehicle: Path, headings: np.ndarray, size_m: np.ndarray, since_s: float, min_speed_m_s: float
) -> Encounter | None:
    """`headings` are the vehicle's at each of its times. None if it was not moving while both were in view."""
    _, ours, theirs = np.intersect1d(
        *(np.rint(path.times_s / STEP_S) for path in (person, vehicle)), return_indices=True
    )
    speeds = np.hypot(*vehicle.velocities_m_s.T)
    ours, theirs = (rows[person.times_s[ours] >= since_s] for rows in (ours, theirs))
    if not (speeds[theirs] >= min_speed_m_s).any():
        return None
    places, velocities = person.places_m[ours], person.velocities_m_s[ours]
    velocities = velocities * (np.hypot(*velocities.T) >= STANDING_M_S)[:, None]
    motions = vehicle.velocities_m_s[np.maximum(theirs - VEHICLE_LAG_STEPS, 0)]
    course = Course.between(places - vehicle.places_m[theirs], velocities - motions, headings[theirs], size_m)
    gaps_m = course.gaps_m()
    # One that is on a bend keeps to it.
    span = round(TURN_SPAN_S / STEP_S)
    later = np.minimum(np.maximum(theirs - BEND_LAG_STEPS, span), len(headings) - 1)
    earlier = np.maximum(later - span, 0)
    driven_m = np.hypot(*(vehicle.places_m[later] - vehicle.places_m[earlier]).T)
    course = course.on_bend(headings[later] - headings[earlier], driven_m, speeds[theirs])
    ttcs_s = np.where(speeds[theirs] >= min_speed_m_s, course.times_to_collision_s(MARGIN_M, WAKE_S), np.inf)

    def past_vehicle(spots_m: np.ndarray) -> Course:
        offsets_m = spots_m[:, None] - vehicle.places_m
        return Course.between(offsets_m, -vehicle.velocities_m_s, headings, size_m)

    if len(bound := np.flatnonzero(np.isfinite(ttcs_s))):
        spots = past_vehicle(places[bound] + ttcs_s[bound, None] * velocities[bound])
        stopped_short = (spots.offsets_m[:, -1, 0] > 0) & (
            np.abs(spots.offsets_m[:, -1, 1]) < size_m[1] / 2 + MAX_DETOUR_M
        )
        turned = np.abs(np.sin(headings[theirs[bound]] - headings[np.maximum(theirs[bound] - span, 0)])) > TURNED
        misled = spots.gaps_m().min(1) > np.where(turned, MAX_DETOUR_M / 2, MAX_DETOUR_M)
        ttcs_s[bound[misled & ~stopped_short]] = np.inf
    exact_s = course.times_to_collision_s()[np.isfinite(ttcs_s)]
    recent = person.times_s >= since_s
    apart_m = past_vehicle(person.places_m[recent]).gaps_m()
    shared = apart_m <= (MARGIN_M if apart_m.min() else 0)
    delays_s = vehicle.times_s - person.times_s[recent, None]
    last = Course.between(person.places_m[-1] - vehicle.places_m[-1], person.velocities_m_s[-1], headings[-1], size_m)
    (ahead_m, aside_m), sideways_m_s = last.offsets_m, last.velocities_m_s[1]
    nearest = int(gaps_m.argmin())
    time_s = float(person.times_s[ours[nearest]])
    return Encounter(
        time_s=time_s,
        place_m=tuple(places[nearest].tolist()),
        distance_m=float(gaps_m[nearest]),
        speed_km_h=KM_H_PER_M_S
        * float(speeds[(vehicle.times_s > time_s - 3) & (vehicle.times_s <= time_s + STEP_S)].max()),
        ttcs_s=tuple(float(each.min()) for each in (exact_s, ttcs_s) if np.isfinite(each).any()),
        pet_s=_least(np.abs(delays_s[shared])),
        lead_s=_least(delays_s[shared & (delays_s >= 0) & (speeds >= min_speed_m_s)]),
        may_cross=bool(ahead_m > 0 or -np.sign(aside_m) * sideways_m_s > STANDING_M_S),
    )


def _least(values: np.ndarray) -> float | None:
    return float(values.min()) if len(values) else None
