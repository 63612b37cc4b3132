"""Near misses from end to end, staged: a person cut out of PETS is pasted into real road clips, on scripted paths.

    python bench/staged_conflicts.py [CLIP ...] [--pictures FOLDER]

The lanes and the vehicles' arrivals are model-labelled. Each clip is enlarged to 1,280 pixels, and calibrated from its
lane's width and its vanishing point, with a guessed lens. The person is never hidden, and no driver reacts.
"""

import argparse
import itertools
import multiprocessing
import sys
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import av
import cv2
import numpy as np
from footage import VIDEO
from pasting import cutouts, paste

import wideberth
from wideberth.geometry.pinhole import Pinhole

WIDTH_PX, LABELLED_PX, LANE_M, CAR_HALF_M, BODY_M, PACE_M_S = 1280, 800, 3.6, 0.9, 0.25, 1.4
BEFORE_S, AFTER_S, EVERY_S = 3.2, 3.0, 0.09


@dataclass(frozen=True)
class Lane:
    """In a picture 800 pixels wide. Vehicles come towards the camera."""

    vanishing_xy: tuple[float, float]
    middle_xy: tuple[float, float]
    verge_x: float
    """The lane's edge on the side of the verge, in the same row."""
    arrivals_s: tuple[float, ...]
    """When the front of a vehicle reaches that row, with none before it for three seconds."""


LANES = {
    "interstate-median-a": Lane((425, 90), (226, 200), 194, (7.2, 13.7, 20.8)),
    "interstate-median-b1": Lane((402, 120), (238, 213), 208, (9.4, 17.8, 21.2)),
    "sunken-freeway": Lane((405, 45), (296, 181), 334, (9.7,)),
    "bollard-merge": Lane((343, -60), (156, 244), 112, (9.1, 17.4, 25.6)),
    "genesee-freeway": Lane((-36, -95), (140, 275), 70, (4.1,)),
    "aspi-cavaria": Lane((155, 75), (252, 341), 208, (9.0,)),
}
FLANK_M = CAR_HALF_M + BODY_M
SCRIPTS = {  # from the seconds since the vehicle's arrival, to metres towards the verge and along the road
    "gets clear just in time": lambda t: (np.clip(FLANK_M + PACE_M_S * (t + 0.6), 0, 3.2), 0),
    "stops short": lambda t: (FLANK_M + 0.3 + PACE_M_S * min(max(-t, t - 0.7, 0), 2.2), 0),
    "walks along the verge": lambda t: (LANE_M / 2 + 1, PACE_M_S * t),
    "stands on the verge": lambda t: (LANE_M / 2 + 1, 0),
}
CONFLICTS = tuple(SCRIPTS)[:2]


def survey(lane, size_px):
    """The camera, the middle of the lane, and the directions towards the verge and along the road."""
    vanishing, middle = (np.multiply(xy, WIDTH_PX / LABELLED_PX) for xy in (lane.vanishing_xy, lane.middle_xy))
    marks = np.array([middle, (lane.verge_x * WIDTH_PX / LABELLED_PX, middle[1]), (middle + vanishing) / 2])
    pose = WIDTH_PX, np.divide(size_px, 2), np.arctan((size_px[1] / 2 - vanishing[1]) / WIDTH_PX), 0
    centre, edge, farther = Pinhole.from_pose(*pose, 1).ground.unproject(marks)
    along = (farther - centre) / np.linalg.norm(farther - centre)
    across = edge - centre - along * (along @ (edge - centre))
    height_m = LANE_M / 2 / np.linalg.norm(across)
    return Pinhole.from_pose(*pose, height_m), centre * height_m, np.array([across / np.linalg.norm(across), along])


def frames_of(clip):
    """Times and pictures, about ten a second."""
    last_s = -np.inf
    with av.open(VIDEO / "nobody" / f"{clip}.mp4") as video:
        for frame in video.decode(video=0):
            if frame.time >= last_s + EVERY_S:
                last_s, height = frame.time, round(frame.height * WIDTH_PX / frame.width)
                yield frame.time, frame.reformat(WIDTH_PX, height, "rgb24").to_ndarray()


class Stage:
    """One clip, which is watched from its start, as a camera's road is long before anyone steps on it."""

    def __init__(self, clip, model):
        self.clip, self._frames = clip, frames_of(clip)
        self._waiting = [next(self._frames)]
        self._camera, self._middle, self._axes = survey(LANES[clip], self._waiting[0][1].shape[1::-1])
        corners = self._middle + np.array([[-4, -3], [4, -3], [4, 12], [-4, 12]])
        pairs = zip(self._camera.project(corners).tolist(), corners.tolist(), strict=True)
        ground = [{"pixel": pixel, "metres": metres} for pixel, metres in pairs]
        self._pipeline = wideberth.Pipeline({"ground": ground, "near_miss": True}, model=model)

    def wait_for(self, arrival_s):
        while self._waiting[-1][0] < arrival_s + AFTER_S and (frame := next(self._frames, None)):
            self._waiting.append(frame)
            while self._waiting[1:] and self._waiting[0][0] < arrival_s - BEFORE_S:
                time_s, rgb = self._waiting.pop(0)
                self._pipeline.process(rgb, time_s)

    def play(self, arrival_s, name, pictures):
        """When it warned, and when its near misses were, from the vehicle's arrival."""
        events, walked_m, last = [], 0.0, None
        for time_s, empty in self._waiting:
            place = self._middle + np.array(SCRIPTS[name](time_s - arrival_s)) @ self._axes
            walked_m, last = walked_m + (0 if last is None else np.linalg.norm(place - last)), place
            foot, head = self._camera.project(place - [0, 0.15]), self._camera.project(np.add(place, [0, 0.15]), 1.72)
            rgb = paste(empty, cutouts()[int(5 * walked_m) % len(cutouts())], foot, foot[1] - head[1])
            result = self._pipeline.process(rgb, time_s)
            events += result.events
            if pictures and -0.7 < time_s - arrival_s < -0.5:
                picture = wideberth.draw(rgb, result, with_map=True)
                cv2.imwrite(str(pictures / f"{self.clip} {arrival_s} {name}.png"), picture[..., ::-1])
        warnings = [e.time_s - arrival_s for e in events if e.kind == "collision_warning"]
        return warnings, [e.time_s - e.seconds_ago - arrival_s for e in events if e.kind == "near_miss"]


def in_a_copy(function, *arguments):
    """Of this process, so that every script begins from the same moment."""
    context = multiprocessing.get_context("fork")
    results = context.SimpleQueue()
    process = context.Process(target=lambda: results.put(function(*arguments)))
    process.start()
    process.join()
    return sys.exit(process.exitcode) if process.exitcode else results.get()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clips", nargs="*", default=list(LANES))
    parser.add_argument("--pictures", type=Path, help="Save each scene as drawn half a second before the arrival.")
    options, tally, model = parser.parse_args(), Counter(), wideberth.Detector.load()
    if options.pictures:
        options.pictures.mkdir(exist_ok=True)
    cv2.setNumThreads(1)  # a pool of threads would not outlive a fork
    cutouts()
    for clip in options.clips:
        stage = Stage(clip, model)
        for arrival_s, name in itertools.product(LANES[clip].arrivals_s, SCRIPTS):
            stage.wait_for(arrival_s)
            warnings, misses = in_a_copy(stage.play, arrival_s, name, options.pictures)
            due = name in CONFLICTS
            found = due and any(abs(at_s) < 1 for at_s in misses)
            tally.update(due=due, found=found, raised=len(misses), calm=not due, needless=not due and bool(warnings))
            tally.update(
                warned=due and any(at_s <= 0 for at_s in warnings), early=due and any(t <= -1 for t in warnings)
            )
            print(f"{clip} at {arrival_s} s, {name}: warned {np.round(warnings, 1)}, near {np.round(misses, 1)}")
    print(f"found {tally['found']} of {tally['due']} conflicts, with {tally['raised'] - tally['found']} false")
    print(f"warned of {tally['warned']}, and of {tally['early']} a second or more ahead")
    print(f"warned needlessly in {tally['needless']} of {tally['calm']} calm scenes")


if __name__ == "__main__":
    main()
