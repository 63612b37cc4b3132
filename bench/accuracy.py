"""Alarm quality with default settings: on labelled footage, with nobody there, far away, and after a fall."""

import argparse
import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import takewhile
from pathlib import Path
from typing import Any
from unittest import mock

import cv2
import numpy as np
from footage import SEQUENCES, pooled, reference_scorer
from pasting import cutouts, paste
from trials import LABELLED, Trial, clips, deserted, labelled

import wideberth
from wideberth import Detector, FrameResult, Pipeline
from wideberth.geometry.boxes import feet_xy

FAR = (((3840, 2160), 1.0), ((2560, 720), 1.0), ((1920, 1080), 0.5))
STANDING_S = 3.0


def watch_and_score(sequence: Path, out: Path, model: str | None = None) -> dict[str, Any]:
    for _ in wideberth.watch(sequence / "site.yaml", out=out, tracks=True, model=model, overwrite=True, clips=False):
        pass
    return reference_scorer().score(sequence, out)


def times_s(results: Iterator[FrameResult], kind: str = "intrusion") -> list[float]:
    return [round(event.time_s, 1) for result in results for event in result.events if event.kind == kind]


def left_out(trial: Trial) -> Iterator[FrameResult]:
    """With the noise, the realness model and the calibration fitted on all other sources."""
    import fit

    from wideberth.perception.track.realness import bundled_fit

    others, detector = [it for it in fit.read_records() if it.source != trial.source], Detector.load()
    detector.card.calibration = fit.fit_scores(others)
    # Only the labelled sequences bear on the noise.
    fitted = fit.fit(others, None if trial.source in LABELLED else bundled_fit().noise)
    with mock.patch("wideberth.perception.perception.bundled_fit", lambda: fitted):
        yield from trial.results(detector)


def pasted_lying(degrees: float, seconds: float) -> tuple[list[str], set[str]]:
    """A walker of PETS's first frame comes onto its grass and lies down. The events, and the zone's later states."""
    scene = next(labelled(LABELLED[0]).frames()).rgb((768, 576))
    walker, rng = scene[152:236, 496:534], np.random.default_rng(0)
    ground = np.median(walker[:, [0, -1]].reshape(-1, 3), axis=0)
    cutout = np.dstack([walker, 255 * (np.abs(walker - ground).max(2) > 45).astype(np.uint8)])
    noises = rng.integers(0, 4, (7, *scene.shape), np.uint8)
    pipeline = Pipeline({"zones": {"grass": {"polygon": [[200, 400], [500, 400], [500, 560], [200, 560]]}}})
    kinds, states = [], set()
    for number in range(round(5 * seconds)):
        time_s = number / 5
        matrix = cv2.getRotationMatrix2D((19, 42), degrees * np.clip(time_s - 5, 0, 1), 1.3)
        matrix[:, 2] += [min(60 * time_s, 300), 420]
        moved = cv2.warpAffine(cutout, matrix, (768, 576))
        result = pipeline.process(
            cv2.add(np.where(moved[..., 3:] > 127, moved[..., :3], scene), noises[number % 7]), time_s
        )
        kinds += [event.kind for event in result.events if event.kind != "approach"]
        states |= {result.zones[0].status} if time_s > 5 else set()
    return kinds, states


def pasted_standing(trial: Trial, detector: Detector) -> float:
    """Seconds to the alarm for a walker who stands in mid-picture from the start, small and without a move."""
    pipeline, rng = Pipeline({}, model=detector), np.random.default_rng(list(trial.name.encode()))
    cutout, shares = cutouts()[rng.integers(len(cutouts()))], rng.uniform([0.2, 0.5], [0.8, 0.85])
    for frame in takewhile(lambda frame: frame.time_s < STANDING_S, trial.frames()):
        foot_xy, height_px = shares * frame.size_px, max(frame.size_px[0] / 16, 40)
        result = pipeline.process(paste(frame.rgb(frame.size_px), cutout, foot_xy, height_px), frame.time_s)
        feet = feet_xy(np.reshape([e.box for e in result.events if e.kind == "intrusion"], (-1, 4)))
        if (np.hypot(*(feet - foot_xy).T) < height_px / 2).any():
            return round(frame.time_s, 1)
    return math.inf


def main() -> None:
    parts = ["labelled", "mirrored", "nobody", "nobody-mirrored", "far", "hard", "falls", "standing", "lying"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", default=parts, choices=parts)
    parser.add_argument("--left-out", action="store_true", help="fit again without each camera; needs `fit.py record`")
    arguments, detector = parser.parse_args(), Detector.load()
    results = left_out if arguments.left_out else lambda trial: trial.results(detector)
    for part in arguments.only:
        if part in ("labelled", "mirrored"):
            trials = [labelled(name, mirror=part == "mirrored") for name in LABELLED]
            scores = [trial.score(results(trial)) for trial in trials]
            print(*(f"{part} {name}: {score}" for name, score in zip(LABELLED, scores, strict=True)), sep="\n")
            print(part, "first three, pooled:", pooled(scores[: len(SEQUENCES)]))
        elif part.startswith("nobody"):
            alarms = {it.name: times_s(results(replace(it, mirror=part != "nobody"))) for it in deserted()}
            print(part, sum(map(len, alarms.values())), {name: times for name, times in alarms.items() if times})
        elif part == "far":
            for trial in (labelled(LABELLED[0], canvas_px=canvas_px, scale=scale) for canvas_px, scale in FAR):
                print("far", trial.canvas_px, trial.scale, pooled([trial.score(results(trial))]))
        elif part == "hard":
            print("hard", {trial.name: times_s(results(trial)) for trial in clips("hard")})
        elif part == "falls":
            for folder in ("falls", "no-falls"):
                runs = {trial.name: [(it.events, it.zones) for it in results(trial)] for trial in clips(folder)}
                down = {name for name, run in runs.items() if any(e.kind == "person_down" for es, _ in run for e in es)}
                clear = [name for name, run in runs.items() if run[-1][1][0].status == "clear"]
                print(f"{folder}: person_down in {len(down)} of {len(runs)}, not in {sorted(set(runs) - down)}")
                print(f"{folder}: ends clear in {clear}")
        elif part == "standing":
            waits_s = {trial.name: pasted_standing(trial, detector) for trial in deserted()}
            late = {name: wait_s for name, wait_s in waits_s.items() if wait_s > 1}
            print(f"standing: {len(waits_s) - len(late)} of {len(waits_s)} alarm within a second; the others {late}")
        else:
            print("lying", {degrees: pasted_lying(degrees, 600) for degrees in (45, 90, 180, 250)})


if __name__ == "__main__":
    main()
