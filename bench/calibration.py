"""How well `wideberth calibrate` finds metres: on simulated cameras, and on PETS from its own tracks.

python bench/calibration.py simulated [CAMERAS]
python bench/calibration.py pets FOLDER          keeps the cropped videos and their tracks in FOLDER
"""

import sys
from collections import Counter, defaultdict
from contextlib import closing
from fractions import Fraction
from itertools import combinations
from pathlib import Path

import numpy as np
from footage import SEQUENCES, VIDEO, recode
from simulated import SimulatedCamera, drifting, people_clouds

from wideberth.calibration.survey import Hints, survey
from wideberth.core.observation import Observation
from wideberth.core.track import Track
from wideberth.geometry.boxes import feet_xy
from wideberth.perception.detect.detector import Detector
from wideberth.pipeline.surveying import observe_recording
from wideberth.site.camera import Camera
from wideberth.site.shapes import fit_ground
from wideberth.store.track_log import TrackLogWriter, read_logs

LOOK_S = 0.2
UNCALIBRATED = Camera(source="unused")
CROPS_XYXY = {"whole": (0, 0, 768, 576), "lower right": (200, 100, 768, 576), "upper left": (0, 0, 560, 420)}


def simulate_walks(camera, rng, people, *, one_path=False, rise=None):
    """People of all sizes, who wander, pause and are sometimes half hidden. `rise` gives the ground's height."""
    places = camera.visible_ground(rng)
    path = places[np.argsort(places[:, 1])[[len(places) // 10, -len(places) // 4]]]
    mean_m, looseness, mean_pace = rng.uniform(1.65, 1.79), rng.normal(1, 0.015), rng.uniform(1.0, 1.5)
    looks = defaultdict(list)
    for person in range(people):
        start, goal = rng.permutation(path) + rng.normal(0, 0.3, (2, 2)) if one_path else rng.choice(places, 2)
        pace = mean_pace * np.exp(rng.normal(0, 0.15)) * rng.choice([1, 2.3], p=[0.95, 0.05])
        count = int(np.clip(np.hypot(*(goal - start)) / pace / LOOK_S, 15, 150))
        turns = np.arctan2(*(goal - start)[::-1]) + (0.03 if one_path else 0.3) * drifting(rng, (count,), 0.95)
        paces = pace * np.exp(0.12 * drifting(rng, (count,), 0.9)) * (drifting(rng, (count,), 0.95) < 1.4)
        xy = start + np.cumsum(LOOK_S * paces[:, None] * np.column_stack([np.cos(turns), np.sin(turns)]), 0)
        stature_m = rng.uniform(1.1, 1.5) if rng.random() < 0.07 else rng.normal(mean_m, 0.09)
        xyz = np.column_stack([xy, rise(xy) if rise else np.zeros(count)])
        boxes = camera.boxes(people_clouds(xyz, stature_m * looseness))
        heights = boxes[:, 3:] - boxes[:, 1:2]
        boxes += (0.018 * heights + 0.4) * drifting(rng, (count, 4), 0.7)
        boxes[:, 3] -= 0.25 * heights[:, 0] * (drifting(rng, (count,), 0.9) > 1.8)
        for look in np.flatnonzero(np.isfinite(boxes).all(1)):
            looks[look].append(Track(person, tuple(boxes[look].tolist()), unseen_s=LOOK_S * (rng.random() < 0.05)))
    return [Observation(look * LOOK_S, looks[look]) for look in sorted(looks)]


def distance_errors(camera, ground, observations, rng):
    """Relative errors of distances of 1 to 4 m, around the places where people walked."""
    places = camera.visible_ground(rng)
    feet = feet_xy(np.array([track.xyxy for seen in observations for track in seen.tracks]))
    feet = rng.choice(feet[camera.shows(feet)], 200)
    middles = places[np.linalg.norm(camera.on_ground(places) - feet[:, None], axis=2).argmin(1)]
    lengths, turns = rng.uniform(1, 4, 200), rng.uniform(0, np.pi, 200)
    halves = lengths[:, None] / 2 * np.column_stack([np.cos(turns), np.sin(turns)])
    starts, ends = camera.on_ground(middles - halves), camera.on_ground(middles + halves)
    errors = np.abs(np.hypot(*(ground.to_metres(starts) - ground.to_metres(ends)).T) / lengths - 1)
    return np.nan_to_num(errors, nan=1.0)[camera.shows(starts) & camera.shows(ends)]


def stairs(camera, rng):
    """The farther half of the ground in view is a terrace, up eight steps."""
    foot_m = np.median(camera.visible_ground(rng)[:, 1])
    return lambda xy: np.clip((xy[:, 1] - foot_m) / 2, 0, 1.4)


def simulate(seed, scene="open", known=False):
    """The survey of one random camera, and its errors. Every second camera is cropped off centre."""
    rng = np.random.default_rng(seed)
    camera = SimulatedCamera.random(rng, cropped=seed % 2)
    people = rng.integers(1, 5) if scene == "few people" else rng.integers(15, 80)
    rise = stairs(camera, rng) if scene == "stairs" else None
    observations = simulate_walks(camera, rng, people, one_path=scene == "one path", rise=rise)
    ends = rng.choice(camera.visible_ground(rng), (100, 2))
    ends = ends[np.abs(np.linalg.norm(ends[:, 0] - ends[:, 1], axis=1) - 8).argmin()]
    start, end = (camera.on_ground(ends) + rng.normal(0, 1, (2, 2))).tolist()
    hints = Hints(length={"from": start, "to": end, "metres": np.hypot(*(ends[0] - ends[1]))} if known else None)
    result = survey(UNCALIBRATED, observations, camera.size_px, hints)
    return result, result.ground and distance_errors(camera, fit_ground(result.ground), observations, rng)


def simulated(count):
    for scene, known in (
        ("open", False),
        ("open", True),
        ("few people", False),
        ("one path", False),
        ("stairs", False),
    ):
        results = [simulate(1000 + seed, scene, known) for seed in range(count)]
        refusals = Counter(" ".join(result.problem.split()[:3]) for result, _ in results if result.problem)
        print(f"{scene}{', one known length' * known}: {refusals.total()} of {count} refused {dict(refusals)}")
        fitted = [(r.uncertainty, np.median(e), np.mean(e <= r.uncertainty)) for r, e in results if r.ground]
        if fitted:
            stated, errors, held = np.array(fitted).T
            print(f"  median error {np.median(errors):.1%}, median stated uncertainty {np.median(stated):.1%}")
            print(f"  within it: {held.mean():.1%} of distances; the median error, on {np.mean(errors <= stated):.1%}")


def pets_observations(folder, name):
    (left, top, right, bottom), video, saved = CROPS_XYXY[name], folder / f"{name}.mp4", folder / f"{name}.tracks"
    if not saved.exists():
        folder.mkdir(parents=True, exist_ok=True)
        recode(
            VIDEO / SEQUENCES[0] / "video.mp4", video, Fraction(7), 1, lambda rgb: rgb[top:bottom, left:right].copy()
        )
        observations, size_px = observe_recording(Camera(source=video.name), folder, Detector.load())
        with closing(TrackLogWriter(saved)) as log:
            for seen in observations:
                log.write(seen, size_px)
    return [seen for seen, _ in read_logs([saved])]


def pets(folder):
    truth = np.loadtxt(VIDEO / SEQUENCES[0] / "gt.txt", delimiter=",")
    truth, rng = truth[truth[:, 6] > 0], np.random.default_rng(0)
    for name, (left, top, right, bottom) in CROPS_XYXY.items():
        observations, size_px = pets_observations(folder, name), (right - left, bottom - top)
        feet = truth[:, 2:4] + truth[:, 4:6] * [0.5, 1] - [left, top]
        shown = np.flatnonzero(((feet > 0) & (feet < size_px)).all(1))
        pairs = np.array([p for f in np.unique(truth[:, 0]) for p in combinations(shown[truth[shown, 0] == f], 2)])
        pairs = pairs[(gaps_m(truth[:, 7:9], pairs) >= 1) & (gaps_m(truth[:, 7:9], pairs) <= 4)]
        tapes = rng.choice(shown, (1000, 2))
        tapes = tapes[np.abs(gaps_m(truth[:, 7:9], tapes) - 8) < 3][:20]
        lengths = [
            Hints(length={"from": feet[a].tolist(), "to": feet[b].tolist(), "metres": metres})
            for (a, b), metres in zip(tapes, gaps_m(truth[:, 7:9], tapes), strict=True)
        ]
        for given, hints in (
            ("nothing", [Hints()]),
            ("the camera's height", [Hints(camera_height_m=7.1)]),
            ("one length", lengths),
        ):
            results = [survey(UNCALIBRATED, observations, size_px, hint) for hint in hints]
            places = [fit_ground(result.ground).to_metres(feet) for result in results]
            errors = [np.median(np.abs(gaps_m(p, pairs) / gaps_m(truth[:, 7:9], pairs) - 1)) for p in places]
            worst = f" (worst of {len(errors)} lengths {max(errors):.1%})" * (len(errors) > 1)
            stated = np.median([result.uncertainty for result in results])
            print(f"{name}, given {given}: median error {np.median(errors):.1%}{worst}, stated {stated:.1%}")


def gaps_m(places_m, pairs):
    return np.hypot(*(places_m[pairs[:, 0]] - places_m[pairs[:, 1]]).T)


if __name__ == "__main__":
    if sys.argv[1] == "pets":
        pets(Path(sys.argv[2]))
    else:
        simulated(int(sys.argv[2]) if sys.argv[2:] else 200)
