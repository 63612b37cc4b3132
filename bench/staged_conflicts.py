"""Near misses from end to end, staged: a person cut out of PETS is pasted into real road clips, on scripted paths.

    python bench/staged_conflicts.py [CLIP ...] [--pictures FOLDER]

The lanes and the vehicles' arrivals are model-labelled. Each clip is enlarged to 1,280 pixels, and calibrated from its
lane's width and its vanishing point, with a guessed lens. The person is never hidden, and no driver reacts.
"""

import argparse
from collections import Counter
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import av
import cv2
import numpy as np
from footage import SEQUENCES, VIDEO

import wideberth
from wideberth.geometry.pinhole import Pinhole

WIDTH_PX, LABELLED_PX, LANE_M, CAR_HALF_M, BODY_M, PACE_M_S = 1280, 800, 3.6, 0.9, 0.25, 1.4
BEFORE_S, AFTER_S, EVERY_S = 3.2, 3.0, 0.09
WALKER, WALKER_FRAMES = 15, range(1, 200)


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


@cache
def cutouts():
    """RGBA pictures of one walker, where nobody else is near, by the difference from the empty scene."""
    truth = np.loadtxt(VIDEO / SEQUENCES[0] / "gt.txt", delimiter=",")
    with av.open(VIDEO / SEQUENCES[0] / "video.mp4") as video:
        frames = [frame.to_ndarray(format="rgb24") for _, frame in zip(range(400), video.decode(video=0), strict=False)]
    empty, found = np.median(frames[::20], axis=0), []
    for number in WALKER_FRAMES:
        rows = truth[truth[:, 0] == number]
        for x, y, width, height in rows[rows[:, 1] == WALKER, 2:6].astype(int):
            if (np.abs(rows[:, 2:4] - [x, y]) < [60, 100]).all(1).sum() == 1 and x > 10:
                window = np.s_[y : y + height, x - 6 : x + width + 6]
                alpha = np.clip((np.abs(frames[number - 1][window] - empty[window]).max(2) - 25) / 20, 0, 1)
                found.append(np.dstack([frames[number - 1][window], 255 * alpha]).astype(np.uint8))
    return found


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


def paste(rgb, cutout, foot_xy, height_px):
    scaled = cv2.resize(
        cutout, None, fx=height_px / len(cutout), fy=height_px / len(cutout), interpolation=cv2.INTER_AREA
    )
    left, top = round(foot_xy[0] - scaled.shape[1] / 2), round(foot_xy[1] - len(scaled))
    rgb, alpha = rgb.copy(), scaled[..., 3:] / 255
    if left >= 0 and left + scaled.shape[1] <= rgb.shape[1]:
        window = rgb[top : top + len(scaled), left : left + scaled.shape[1]]
        window[:] = alpha * scaled[..., :3] + (1 - alpha) * window
    return rgb


def frames_around(clip, arrival_s):
    frames = []
    with av.open(VIDEO / "nobody" / f"{clip}.mp4") as video:
        for frame in video.decode(video=0):
            if frame.time > arrival_s + AFTER_S:
                break
            if frame.time >= max([arrival_s - BEFORE_S, *(t + arrival_s + EVERY_S for t, _ in frames[-1:])]):
                height = round(frame.height * WIDTH_PX / frame.width)
                frames.append((frame.time - arrival_s, frame.reformat(WIDTH_PX, height, "rgb24").to_ndarray()))
    return frames


def play(lane, frames, script, model):
    """The results of one scene, with times counted from the vehicle's arrival plus `BEFORE_S`."""
    size_px = frames[0][1].shape[1::-1]
    camera, middle, axes = survey(lane, size_px)
    corners = middle + np.array([[-4, -3], [4, -3], [4, 12], [-4, 12]])
    ground = [
        {"pixel": p, "metres": m} for p, m in zip(camera.project(corners).tolist(), corners.tolist(), strict=True)
    ]
    pipeline, walked_m, last = wideberth.Pipeline({"ground": ground, "near_miss": True}, model=model), 0.0, None
    for time_s, rgb in frames:
        place = middle + np.array(script(time_s)) @ axes
        walked_m, last = walked_m + (0 if last is None else np.linalg.norm(place - last)), place
        foot, head = camera.project(place - [0, 0.15]), camera.project(place + np.array([0, 0.15]), 1.72)
        rgb = paste(rgb, cutouts()[int(5 * walked_m) % len(cutouts())], foot, foot[1] - head[1])
        yield rgb, pipeline.process(rgb, time_s + BEFORE_S)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clips", nargs="*", default=list(LANES))
    parser.add_argument("--pictures", type=Path, help="Save each scene as drawn half a second before the arrival.")
    options, tally, model = parser.parse_args(), Counter(), wideberth.Detector.load()
    for clip, arrival_s in [(name, at_s) for name in options.clips for at_s in LANES[name].arrivals_s]:
        frames = frames_around(clip, arrival_s)
        for name, script in SCRIPTS.items():
            events = []
            for rgb, result in play(LANES[clip], frames, script, model):
                events += result.events
                if options.pictures and result.frame.time_s < BEFORE_S - 0.5:
                    drawn = rgb, result
            if options.pictures:
                options.pictures.mkdir(exist_ok=True)
                picture = wideberth.draw(*drawn, with_map=True)
                cv2.imwrite(str(options.pictures / f"{clip} {arrival_s} {name}.png"), picture[..., ::-1])
            misses = [e.time_s - e.seconds_ago - BEFORE_S for e in events if e.kind == "near_miss"]
            warnings = [e.time_s - BEFORE_S for e in events if e.kind == "collision_warning"]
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
