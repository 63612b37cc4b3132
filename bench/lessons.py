"""What "not a person" verdicts do: to the repeats of a false alarm, and to real people when they are wrong."""

import argparse
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import islice
from unittest import mock

import cv2
import numpy as np
from trials import Trial, clips, deserted, labelled

from wideberth import Detector, FrameResult, Pipeline
from wideberth.core.frame import Frame, resize
from wideberth.core.lesson import CloseUp, Lesson, in_shares
from wideberth.core.track import Box
from wideberth.perception.learning import Learner
from wideberth.perception.track.realness import bundled_fit
from wideberth.pipeline.privacy import Privacy
from wideberth.runtime.evidence import as_jpeg
from wideberth.site.camera import Camera
from wideberth.store.lessons import MAX_KEPT

Paint = Callable[[np.ndarray, float], np.ndarray]


def verdict_on(frame: Frame, xyxy: Box, detector: Detector) -> list[Lesson]:
    """By way of the snapshot, as in the service. It is empty if that teaches nothing."""
    jpeg = as_jpeg(Privacy(Camera(source="frames"), detector).picture(frame))
    rgb = cv2.cvtColor(cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR), cv2.COLOR_BGR2RGB)
    close_up = CloseUp.cut(Frame.from_pixels(1, 0.0, rgb), in_shares(xyxy, frame.size_px))
    return [Lesson(str(xyxy), "not_a_person", frame.time_s, close_up)] if close_up else []


def taught(lessons: list[Lesson]) -> Learner:
    learner = Learner()
    learner.teach(lessons)
    learner.study(len(lessons))
    return learner


def alarms(frames: Iterable[Frame], detector: Detector, lessons: list[Lesson]) -> Iterator[tuple[Frame, Box]]:
    """With the whole picture as a zone of high sensitivity."""
    pipeline = None
    for frame in frames:
        width, height = frame.size_px
        zone = {"polygon": [[0, 0], [width, 0], [width, height], [0, height]], "sensitivity": "high"}
        pipeline = pipeline or Pipeline({"zones": {"all": zone}}, model=detector, learner=taught(lessons))
        yield from ((frame, event.box) for event in pipeline.process(frame).events if event.kind == "intrusion")


def painted(frames: Iterable[Frame], paint: Paint) -> Iterator[Frame]:
    for frame in frames:
        made: list[np.ndarray] = []

        def rgb(size_px: tuple[int, int], frame: Frame = frame, made: list[np.ndarray] = made) -> np.ndarray:
            made[:] = made or [paint(frame.rgb(frame.size_px), frame.time_s)]
            return resize(made[0], size_px)

        yield Frame(frame.number, frame.time_s, frame.size_px, rgb)


def repeats(trial: Trial) -> dict[str, Callable[[], Iterable[Frame]]]:
    """The clip again, but never the same pixels: it starts later, so that looks fall on other frames."""

    def dimmer(rgb: np.ndarray, _: float) -> np.ndarray:
        return cv2.convertScaleAbs(np.roll(rgb, 3, axis=1), alpha=0.8)

    return {
        "again": lambda: islice(trial.frames(), 1, None),
        "dimmer and shifted": lambda: painted(islice(trial.frames(), 2, None), dimmer),
        "mirrored": replace(trial, mirror=True).frames,
    }


def walker() -> np.ndarray:
    """Someone from PETS's first frame, cut out, as RGBA."""
    rgb = next(labelled("pets09-s2l1").frames()).rgb((768, 576))[152:236, 496:534]
    ground = np.median(rgb[:, [0, -1]].reshape(-1, 3), axis=0)
    return np.dstack([rgb, 255 * (np.abs(rgb - ground).max(2) > 45).astype(np.uint8)])


def standing_in(xyxy: Box, cutout: np.ndarray, rgb: np.ndarray, time_s: float) -> np.ndarray:
    """The hardest visitor: they appear after a second, right in the box and at its height, and never move."""
    scale = (xyxy[3] - xyxy[1]) / len(cutout)
    matrix = np.array([[scale, 0, (xyxy[0] + xyxy[2] - scale * cutout.shape[1]) / 2], [0, scale, xyxy[1]]])
    moved = cv2.warpAffine(cutout, matrix, rgb.shape[1::-1])
    return np.where(moved[..., 3:] > 127, moved[..., :3], rgb) if time_s > 1 else rgb


def false_alarms(trials: list[Trial], detector: Detector) -> None:
    """One verdict, on each clip's first alarm."""
    before, after, cutout = Counter[str](), Counter[str](), walker()
    for trial in trials:
        if not (first := next(alarms(trial.frames(), detector, []), None)):
            continue
        lesson, still = verdict_on(*first, detector), first[0].rgb(first[0].size_px)

        def visit(still: np.ndarray = still, xyxy: Box = first[1]) -> Iterator[Frame]:
            frames = (Frame.from_pixels(number + 1, number / 5, still) for number in range(15))
            return painted(frames, partial(standing_in, xyxy, cutout))

        line = []
        for name, frames in repeats(trial).items():
            count = len(list(alarms(frames(), detector, [])))
            left = len(list(alarms(frames(), detector, lesson))) if count else 0
            before[name], after[name] = before[name] + count, after[name] + left
            line.append(f"{name} {count} -> {left}")
        found = [any(frame.time_s > 1 for frame, _ in alarms(visit(), detector, known)) for known in ([], lesson)]
        before["visitors"], after["visitors"] = before["visitors"] + found[0], after["visitors"] + found[1]
        print(f"  {trial.name}: {'; '.join(line)}; a visitor alarms {found[0]} -> {found[1]}", flush=True)
    print("  in all:", "; ".join(f"{name} {before[name]} -> {after[name]}" for name in before))


def wrong_verdicts(trial: Trial, detector: Detector) -> None:
    """On as many people as a camera keeps lessons, each where they were first confirmed. Then they all come again."""
    wrong, known, sampler = [], set(), Learner()

    def dismissing(results: Iterator[FrameResult]) -> Iterator[FrameResult]:
        for result in results:
            for track in (track for track in result.people if track.id not in known):
                known.add(track.id)
                wrong.extend(verdict_on(result.frame, track.xyxy, detector))
            yield result

    def report(what: str, results: Iterator[FrameResult]) -> None:
        started_s, score = time.process_time(), trial.score(results)
        figures = {key: score[key] for key in ("intrusions", "missed", "false_alarms")}
        print(f"  {what}: {figures}, {time.process_time() - started_s:.1f} CPU s", flush=True)

    report("no verdict", dismissing(trial.results(detector, sampler)))
    wrong, seen = wrong[: MAX_KEPT["not_a_person"]], [Lesson("", "plainly_seen", 0, it) for it in sampler.take_seen()]
    report(f"{len(wrong)} wrong verdicts, nobody confirmed", trial.results(detector, taught(wrong)))
    report(f"{len(wrong)} wrong verdicts, {len(seen)} plainly seen", trial.results(detector, taught(wrong + seen)))


def main() -> None:
    parts = ["nobody", "weaker", "pets", "kitti", "dark-kitti", "hard"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", default=parts, choices=parts)
    parser.add_argument("--clips", nargs="+", help="of those with nobody in them; all by default")
    arguments, detector, fitted = parser.parse_args(), Detector.load(), bundled_fit()
    empty = [trial for trial in deserted() if not arguments.clips or trial.name in arguments.clips]
    for part in arguments.only:
        print(part)
        if part == "nobody":
            false_alarms(empty, detector)
        elif part == "weaker":  # at four times the odds, so that weaker look-alikes alarm too
            eager = replace(fitted, second_look=fitted.second_look._replace(one=fitted.second_look.one + np.log(4)))
            with mock.patch("wideberth.perception.perception.bundled_fit", lambda eager=eager: eager):
                false_alarms(empty, detector)
        elif part == "hard":
            for trial in clips("hard"):
                if first := list(alarms(trial.frames(), detector, [])):
                    again = list(alarms(trial.frames(), detector, verdict_on(*first[0], detector)))
                    times_s = [[round(frame.time_s, 1) for frame, _ in run] for run in (first, again)]
                    print(f"  {trial.name}: alarms at {times_s[0]}; with the first dismissed, at {times_s[1]}")
        else:
            name = "pets09-s2l1" if part == "pets" else "kitti-17"
            wrong_verdicts(labelled(name, gain=0.4 if part == "dark-kitti" else 1.0), detector)


if __name__ == "__main__":
    main()
