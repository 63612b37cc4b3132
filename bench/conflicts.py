"""Near misses on simulated tracks: how many are found, how many are false, and how right their figures are.

    python bench/conflicts.py [SCENES_OF_EACH_KIND]

Each scene has one person and one vehicle before a random camera. Whether it holds a conflict is worked out from its
exact paths, by the manual's definition, with code that the product does not share.
"""

import sys
from collections import Counter
from dataclasses import dataclass

import numpy as np
from simulated import SimulatedCamera, drifting, people_clouds

from wideberth.core.observation import Observation
from wideberth.core.track import Track
from wideberth.rules.rulebook import Rulebook
from wideberth.site.camera import Camera
from wideberth.site.scene import Scene

TICK_S, LOOK_TICKS, MEET_S = 0.05, 4, 7.0
TIMES_S = np.arange(0, 16, TICK_S)
LIMIT_S, BODY_M, MOVING_M_S = 1.5, 0.25, 5 / 3.6
KINDS = ("brakes", "stops short", "crosses ahead", "swerves", "crosses behind", "pavement", "kerb", "bend", "parked")
VEHICLES = {  # length, width and height in metres; the roof's share of the length; how common
    "car": (4.4, 1.8, 1.5, 0.5, 0.65),
    "van": (5.5, 2.0, 2.3, 0.8, 0.15),
    "lorry": (9.0, 2.5, 3.2, 1.0, 0.1),
    "forklift": (2.8, 1.2, 2.1, 0.5, 0.1),
}


@dataclass
class Script:
    """Exact paths, one row for each of `TIMES_S`."""

    person_m: np.ndarray
    vehicle_m: np.ndarray
    headings: np.ndarray
    size_m: np.ndarray
    roof: float

    def gaps_m(self, spots_m, ticks, moves_m=0.0):
        offsets = spots_m - self.vehicle_m[ticks] - moves_m
        turned = (offsets[..., 0] + 1j * offsets[..., 1]) * np.exp(-1j * self.headings[ticks])
        outside = np.maximum(np.abs([turned.real, turned.imag]).T - self.size_m[:2] / 2, 0).T
        return np.hypot(*outside) - BODY_M

    def truth(self, ticks):
        """The least time to collision, lead and distance over these ticks, and when they were nearest."""
        walk, drive = (np.gradient(path, TICK_S, axis=0)[ticks] for path in (self.person_m, self.vehicle_m))
        moving, ahead_s = np.hypot(*drive.T) >= MOVING_M_S, np.arange(0, 4, 0.02)[:, None, None]
        hits = (self.gaps_m(self.person_m[ticks] + ahead_s * walk, ticks, ahead_s * drive) <= 0) & moving
        shared = (self.gaps_m(self.person_m[ticks, None], ticks) <= 0) & moving
        delays_s, gaps_m = TIMES_S[ticks] - TIMES_S[ticks, None], self.gaps_m(self.person_m[ticks], ticks)
        return {
            "ttc_s": ahead_s.ravel()[hits.any(1)].min(initial=np.inf),
            "lead_s": delays_s[shared & (delays_s >= 0)].min(initial=np.inf),
            "pet_s": np.abs(delays_s[shared]).min(initial=np.inf),
            "distance_m": max(gaps_m.min(), 0),
            "time_s": TIMES_S[ticks][gaps_m.argmin()],
            "speed_km_h": 3.6 * np.hypot(*drive[max(gaps_m.argmin() - 60, 0) : gaps_m.argmin() + 1].T).max(),
        }


def ramp(start_s, duration_s):
    return np.clip((TIMES_S - start_s) / duration_s, 0, 1)


def travelled(speeds):
    return np.cumsum(speeds) * TICK_S


def write_script(kind, rng):
    """On a road along x. Undisturbed, the vehicle's front reaches x = 0 at `MEET_S`."""
    name = rng.choice(list(VEHICLES), p=[row[-1] for row in VEHICLES.values()])
    size_m = np.array(VEHICLES[name][:3]) * rng.normal(1, 0.05, 3)
    speed, pace = rng.uniform(2.5, 4.5) if name == "forklift" else rng.uniform(4, 14), rng.uniform(1.0, 1.7)
    side_m, still = size_m[1] / 2 + BODY_M, np.zeros(len(TIMES_S))
    x, y, headings = speed * (TIMES_S - MEET_S) - size_m[0] / 2, still, still
    person = still, pace * (TIMES_S - MEET_S)
    if kind == "brakes":  # anything from gently and early to hard and late, and drives on when the way is clear
        slowing = rng.uniform(2.0, 7.0)
        start_s = MEET_S - (speed**2 / 2 / slowing + rng.uniform(0.8, 5)) / speed
        speeds = speed * (1 - ramp(start_s, speed / slowing)) + 2 * np.maximum(TIMES_S - MEET_S - 3.5, 0)
        x = x[0] + travelled(speeds)
        person = still, pace * (TIMES_S - MEET_S) + rng.uniform(-0.6, 0.3)
    elif kind in ("stops short", "kerb"):  # the one at the last moment, and the other well before the vehicle comes
        short_m, start_s = (rng.uniform(0.2, 0.8), 0) if kind == "stops short" else (rng.uniform(0.7, 2), 3)
        start_s = MEET_S + rng.uniform(0.2, 0.8) * size_m[0] / speed - short_m / pace - 0.25 - start_s
        walked = travelled(pace * (1 - ramp(start_s, 0.5)))
        person = still, walked - walked[-1] - side_m - short_m
    elif kind == "crosses ahead":
        person = still, pace * (TIMES_S - MEET_S + rng.uniform(0.2, 3.5)) + side_m
    elif kind == "crosses behind":
        person = still, pace * (TIMES_S - MEET_S - size_m[0] / speed - rng.uniform(0.5, 3)) - side_m
    elif kind == "swerves":  # around someone who stands in the road
        aside_m = rng.uniform(0.2, 0.6)
        y = (side_m - aside_m + rng.uniform(0.3, 0.8)) * (1 - np.cos(np.pi * ramp(MEET_S - 1.3, 1.5))) / 2
        person, headings = (still, still - aside_m), np.arctan2(np.gradient(y), np.gradient(x))
    else:
        person = rng.choice([-1, 0, 1]) * pace * (TIMES_S - MEET_S), still - side_m - rng.uniform(0.7, 2.5)
        if kind == "parked":
            x, person = still, (pace * (TIMES_S - MEET_S), still - side_m - rng.uniform(0.1, 1))
        elif kind == "bend":  # the person is on its outside
            radius_m = max(speed**2 / 2.5, 15)
            headings, person_turns, person_radius_m = x / radius_m, person[0] / radius_m, radius_m - person[1] + 0.5
            x, y = radius_m * np.sin(headings), radius_m * (1 - np.cos(headings))
            person = person_radius_m * np.sin(person_turns), radius_m - person_radius_m * np.cos(person_turns)
    return Script(np.column_stack(person), np.column_stack([x, y]), headings, size_m, VEHICLES[name][3])


def place(script, camera, rng):
    """Turn the road any way, and move it to where people are about 70 pixels tall, in the picture's middle."""
    ground = camera.visible_ground(rng, min_person_px=rng.uniform(50, 90))
    ground = ground if len(ground) > 10 else camera.visible_ground(rng, min_person_px=20)
    middle, turn, mirror = [0, np.percentile(ground[:, 1], 60)], rng.uniform(0, 2 * np.pi), rng.choice([-1, 1])
    axes = np.array([[np.cos(turn), np.sin(turn)], [-np.sin(turn) * mirror, np.cos(turn) * mirror]])
    script.person_m, script.vehicle_m = script.person_m @ axes + middle, script.vehicle_m @ axes + middle
    script.headings = turn + mirror * script.headings


def vehicle_clouds(script):
    levels = ((0.7, 0.0), (1.0, 0.2), (1.0, 0.55), (script.roof, 1.0))
    body = (
        np.array([[a * long / 2, b / 2, high] for long, high in levels for a in (-1, 1) for b in (-1, 1)])
        * script.size_m
    )
    flat = (body[:, 0] + 1j * body[:, 1]) * np.exp(1j * script.headings[:, None]) + (script.vehicle_m @ [1, 1j])[
        :, None
    ]
    return np.stack([flat.real, flat.imag, np.broadcast_to(body[:, 2], flat.shape)], axis=-1)


def film(script, camera, rng):
    """Observations as the tracker gives them, and the ticks at which both showed."""
    person = camera.boxes(people_clouds(np.pad(script.person_m, [(0, 0), (0, 1)]), rng.normal(1.72, 0.09)))
    vehicle, limits = camera.boxes(vehicle_clouds(script)), np.tile(camera.size_px, 2)
    sides = np.diff(vehicle.clip(0, limits).reshape(-1, 2, 2), axis=1)[:, 0]
    shown = [
        camera.shows(person[:, :2]) & camera.shows(person[:, 2:]) & (person[:, 3] - person[:, 1] > 20),
        (sides > np.maximum(0.35 * (vehicle[:, 2:] - vehicle[:, :2]), 15)).all(1),
    ]
    cover = np.maximum(np.minimum(person[:, 2:], vehicle[:, 2:]) - np.maximum(person[:, :2], vehicle[:, :2]), 0)
    hidden = (cover.prod(1) > 0.7 * (person[:, 2:] - person[:, :2]).prod(1)) & (
        np.hypot(*script.person_m.T) > np.hypot(*script.vehicle_m.T)
    )
    looks = np.arange(0, len(TIMES_S), LOOK_TICKS)
    tracks = [[] for _ in looks]
    for number, boxes in enumerate((person, vehicle)):
        sizes = np.tile(boxes[looks, 2:] - boxes[looks, :2], 2) if number else boxes[looks, 3:] - boxes[looks, 1:2]
        noisy = (boxes[looks] + (0.018 * sizes + 0.4) * drifting(rng, (len(looks), 4), 0.7)).clip(0, limits)
        missed = (drifting(rng, (len(looks),), 0.6) > 1.4) | (hidden[looks] & (number == 0))
        track_id, seen = number - 1, []
        for look in range(len(looks)):
            unseen_s = (look - seen[-1]) * LOOK_TICKS * TICK_S if seen else np.inf
            if shown[number][looks[look]] and not missed[look]:
                track_id, seen = (track_id + 2, [look]) if unseen_s > 2.5 else (track_id, [*seen, look])
                unseen_s = 0.0
            if len(seen) > 1 and unseen_s <= (2.5 if shown[number][looks[look]] else 0):
                earlier = seen[-3:][0]
                move = (noisy[seen[-1]] - noisy[earlier]) / ((seen[-1] - earlier) * LOOK_TICKS * TICK_S)
                box = tuple((noisy[seen[-1]] + move * unseen_s).tolist())
                details = (
                    {"label": "vehicle", "is_vehicle": True}
                    if number
                    else {"metres": tuple(script.person_m[looks[look]])}
                )
                tracks[look].append(
                    Track(track_id, box, ((move[0] + move[2]) / 2, move[3]), unseen_s=unseen_s, **details)
                )
    return [
        Observation(float(TIMES_S[tick]), found) for tick, found in zip(looks, tracks, strict=True)
    ], np.flatnonzero(shown[0] & shown[1])


def scene_of(camera, script, rng, **keys):
    """Calibrated from four points that were clicked to within a pixel."""
    corners = script.person_m[round(MEET_S / TICK_S)] + np.array([[-4, -3], [4, -3], [4, 7], [-4, 7]])
    pixels = camera.on_ground(corners) + rng.normal(0, 0.5, (4, 2))
    ground = [
        {"pixel": pixel, "metres": metres} for pixel, metres in zip(pixels.tolist(), corners.tolist(), strict=True)
    ]
    return Scene.fit(Camera(source="unused", ground=ground, near_miss={}, **keys), camera.size_px)


def stage(kind, seed):
    """One scene's truth, camera and observations. Both are in view for the two seconds before they meet."""
    rng = np.random.default_rng([KINDS.index(kind), seed])
    while True:
        camera, script = SimulatedCamera.random(rng), write_script(kind, rng)
        place(script, camera, rng)
        observations, ticks = film(script, camera, rng)
        if camera.height_m > 4 and np.isin(np.arange(MEET_S - 2, MEET_S + 0.3, 0.5) // TICK_S, ticks).all():
            break
    truth = script.truth(ticks)
    if kind == "bend":  # the vehicle points at the person for a moment, but is not bound there
        truth["ttc_s"] = np.inf
    return truth, scene_of(camera, script, rng), observations


def play(kind, seed):
    truth, scene, observations = stage(kind, seed)
    rules = Rulebook(scene)
    return truth, [event for seen in observations for event in rules.update(seen).events]


def score(plays):
    """Pooled figures for pairs of a truth and its events."""
    tally, errors, leads_s = Counter(), {key: [] for key in ("ttc_s", "pet_s", "distance_m", "speed_km_h")}, []
    for truth, events in plays:
        misses, warnings = ([e for e in events if e.kind == kind] for kind in ("near_miss", "collision_warning"))
        due = bool(min(truth["ttc_s"], truth["lead_s"]) <= LIMIT_S)
        tally.update(
            due=due, found=due and bool(misses), raised=len(misses), calm=not due, needless=bool(warnings) and not due
        )
        if due:
            leads_s.append(truth["time_s"] - warnings[0].time_s if warnings else -np.inf)
        for key, values in errors.items():
            if due and misses and np.isfinite(truth[key]) and getattr(misses[0], key) is not None:
                values.append(abs(getattr(misses[0], key) - truth[key]))
    return {
        "conflicts": tally["due"],
        "found": tally["found"],
        "false": tally["raised"] - tally["found"],
        "warned_a_second_ahead": int((np.array(leads_s) >= 1).sum()),
        "calm": tally["calm"],
        "warned_though_calm": tally["needless"],
        "ttc_within_0.3_s": f"{(np.array(errors['ttc_s']) <= 0.3).sum()} of {len(errors['ttc_s'])}",
    } | {f"median_error_{key}": round(float(np.median(values)), 2) for key, values in errors.items() if values}


def main():
    count = int(sys.argv[1]) if sys.argv[1:] else 100
    plays = {kind: [play(kind, seed) for seed in range(2000, 2000 + count)] for kind in KINDS}
    for kind, some in plays.items():
        print(kind, score(some))
    pooled = score([one for some in plays.values() for one in some])
    print("all", pooled)
    found = pooled["found"]
    print(f"recall {found / pooled['conflicts']:.1%}, precision {found / (found + pooled['false']):.1%}")


if __name__ == "__main__":
    main()
