"""How near a person and a vehicle came, measured afterwards, when both paths are known on either side of each moment.

Time to collision and post-encroachment time are those of FHWA's Surrogate Safety Assessment Model (SSAM).
"""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from wideberth.core.footprint import KM_H_PER_M_S
from wideberth.core.track import Point
from wideberth.geometry.courses import TURN_SPAN_S, WAKE_S, Course, bend_m

STEP_S = 0.05
PERSON_LAG_STEPS, VEHICLE_LAG_STEPS = 4, 2
"""Velocities are taken from a little earlier, since smoothing lets a stop or a swerve show before it began."""
PERSON_SMOOTHING_S, VEHICLE_SMOOTHING_S = 0.35, 0.3
STANDING_M_S = 0.4
"""Someone who seems slower than this is standing, and their box is jittering."""
MARGIN_M = 0.15
"""For swinging arms and wing mirrors, and so that the error of a place seldom hides a conflict."""
MAX_DETOUR_M = 1.0
"""A vehicle that never came this near the spot at which it pointed was following a bend, and was not bound for it."""


@dataclass(frozen=True)
class Path:
    times_s: np.ndarray
    places_m: np.ndarray
    velocities_m_s: np.ndarray

    @classmethod
    def through(cls, times_s: np.ndarray, places_m: np.ndarray, smoothing_s: float) -> "Path":
        """At every multiple of `STEP_S`, by a straight line fitted to the places around it. Gaps are bridged."""
        grid_s = STEP_S * np.arange(np.ceil(times_s[0] / STEP_S), np.floor(times_s[-1] / STEP_S) + 1)
        moves_m = np.column_stack([np.interp(grid_s, times_s, column) for column in (places_m - places_m[0]).T])
        lags_s = STEP_S * np.arange(-round(3 * smoothing_s / STEP_S), round(3 * smoothing_s / STEP_S) + 1)
        weights = np.exp(-0.5 * (lags_s / smoothing_s) ** 2)

        def sums(values: np.ndarray, power: int) -> np.ndarray:
            around = sliding_window_view(np.pad(values, [(len(lags_s) // 2,) * 2, (0, 0)]), len(lags_s), axis=0)
            return np.asarray(around @ (weights * lags_s**power))

        total, first, second = (sums(np.ones((len(grid_s), 1)), power) for power in range(3))
        level, slope = sums(moves_m, 0), sums(moves_m, 1)
        velocities = (total * slope - first * level) / (total * second - first**2)
        return cls(grid_s, places_m[0] + (level - first * velocities) / total, velocities)


@dataclass(frozen=True)
class Encounter:
    time_s: float
    """When they were nearest."""
    place_m: Point
    """Where the person then was."""
    distance_m: float
    speed_km_h: float
    """The vehicle's highest, in the three seconds up to then."""
    ttc_s: float | None
    """The least time to collision; None if they were never on a collision course."""
    pet_s: float | None
    """The least time between one leaving a spot and the other reaching it; None if their paths never crossed."""
    lead_s: float | None
    """The same, of only those spots where the person was first and the vehicle came on at speed."""
    may_cross: bool
    """Whether, as last seen, the vehicle has yet to pass the person, or the person is walking towards its path."""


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
    places, velocities = person.places_m[ours], person.velocities_m_s[np.maximum(ours - PERSON_LAG_STEPS, 0)]
    velocities = velocities * (np.hypot(*velocities.T) >= STANDING_M_S)[:, None]
    course = Course.between(
        places - vehicle.places_m[theirs],
        velocities - vehicle.velocities_m_s[np.maximum(theirs - VEHICLE_LAG_STEPS, 0)],
        headings[theirs],
        size_m,
    )
    gaps_m, ttcs_s = (
        course.gaps_m(),
        np.where(speeds[theirs] >= min_speed_m_s, course.times_to_collision_s(MARGIN_M, WAKE_S), np.inf),
    )

    def past_vehicle(spots_m: np.ndarray) -> Course:
        offsets_m = spots_m[:, None] - vehicle.places_m
        return Course.between(offsets_m, -vehicle.velocities_m_s, headings, size_m)

    if len(bound := np.flatnonzero(np.isfinite(ttcs_s))):
        spots = past_vehicle(places[bound] + ttcs_s[bound, None] * velocities[bound])
        stopped_short = (spots.offsets_m[:, -1, 0] > 0) & (
            np.abs(spots.offsets_m[:, -1, 1]) < size_m[1] / 2 + MAX_DETOUR_M
        )
        earlier = np.maximum(theirs[bound] - round(TURN_SPAN_S / STEP_S), 0)
        driven_m = np.hypot(*(vehicle.places_m[theirs[bound]] - vehicle.places_m[earlier]).T)
        asides_m = bend_m(headings[theirs[bound]] - headings[earlier], driven_m, course.offsets_m[bound, 0])
        detours_m = spots.gaps_m().min(1)
        misled = (detours_m > MAX_DETOUR_M) | ((detours_m > MAX_DETOUR_M / 2) & (np.abs(asides_m) > MAX_DETOUR_M))
        ttcs_s[bound[misled & ~stopped_short]] = np.inf
    recent = person.times_s >= since_s
    shared = past_vehicle(person.places_m[recent]).gaps_m() <= MARGIN_M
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
        ttc_s=_least(ttcs_s[np.isfinite(ttcs_s)]),
        pet_s=_least(np.abs(delays_s[shared])),
        lead_s=_least(delays_s[shared & (delays_s >= 0) & (speeds >= min_speed_m_s)]),
        may_cross=bool(ahead_m > 0 or -np.sign(aside_m) * sideways_m_s > STANDING_M_S),
    )


def _least(values: np.ndarray) -> float | None:
    return float(values.min()) if len(values) else None
