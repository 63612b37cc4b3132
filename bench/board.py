"""The fixed-point model on tiles: its alarms on PETS within the board's budget, and whether it fits the board.

The network runs in ONNX Runtime, which gives the accelerator's very numbers, and the video's clock keeps the budget.
"""

import argparse
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
from footage import VIDEO, reference_scorer
from trials import deserted, labelled

import wideberth
from wideberth import Detector
from wideberth.perception.detect.engines import OnnxRuntime
from wideberth.runtime.run_folder import EVENTS_FILE
from wideberth.scoring.report import read_events, score_run
from wideberth.site.load import load_site
from wideberth.site.scene import Scene
from wideberth.video.recording import VideoFile
from wideberth.workshop.data.labels import read_labels
from wideberth.workshop.export import to_onnx
from wideberth.workshop.fpga.project import describe, export_project
from wideberth.workshop.training.checkpoint import load_network

WEIGHTS = Path(__file__).parents[1] / "weights" / "yolov2-tiles.safetensors"
PETS = VIDEO / "pets09-s2l1"


class Counting(Detector):
    def __init__(self, weights: Path) -> None:
        network, card = load_network(weights)
        self._engine, self.passes = OnnxRuntime(to_onnx(network, card).SerializeToString(), 1), 0
        super().__init__(self._count, describe(network, card).card)

    def _count(self, tile: np.ndarray) -> list[np.ndarray]:
        self.passes += 1
        return self._engine.run(tile)


def on_pets(detector: Counting) -> None:
    video, (camera,) = VideoFile(PETS / "video.mp4"), load_site(PETS / "site.yaml").cameras.values()
    times_s, detector.passes = np.array(video.frame_times_s()), 0
    with tempfile.TemporaryDirectory() as name:
        out = Path(name, "run")
        for _ in wideberth.watch(PETS / "site.yaml", out=out, tracks=True, model=detector, clips=False):
            pass
        print("PETS", reference_scorer().score(PETS, out))
        report = score_run(read_events(out / EVENTS_FILE), PETS / "gt.txt", Scene.fit(camera, video.size_px), times_s)
    print("too_close", report["too_close"])
    print(f"{detector.passes / times_s[-1]:.0f} passes a second, of {detector.card.preprocessing.passes_per_s:.0f}")


def main() -> None:
    parts = ["pets", "others", "nobody", "project"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--weights", type=Path, default=WEIGHTS)
    parser.add_argument("--only", nargs="+", default=parts, choices=[*parts, "calibration"])
    parser.add_argument("--without-second-look", action="store_true")
    arguments = parser.parse_args()
    detector = Counting(arguments.weights)
    detector.card.second_look &= not arguments.without_second_look
    for part in arguments.only:
        if part == "pets":
            on_pets(detector)
        elif part == "others":
            for trial in (labelled(PETS.name, mirror=True), labelled("kitti-17"), labelled("tud-campus")):
                print(trial.name + " mirrored" * trial.mirror, trial.score(trial.results(detector)))
        elif part == "nobody":
            trials = deserted()[3::6]  # the calibration has another sixth
            events = ((it.name, event) for it in trials for result in it.results(detector) for event in result.events)
            alarms = Counter(name for name, event in events if event.kind == "intrusion")
            minutes = sum(VideoFile(it.path).duration_s for it in trials) / 60
            print(f"nobody: {alarms.total()} alarms in {len(trials)} clips of {minutes:.1f} minutes", dict(alarms))
        elif part == "project":
            with tempfile.TemporaryDirectory() as name:
                pictures = [it.path for it in read_labels(VIDEO.parent / "images/coco-person/val.json").pictures]
                print(*export_project(arguments.weights, Path(name, "project"), pictures).lines(), sep="\n")
        else:
            import fit

            trials = [labelled("kitti-17"), labelled("tud-campus"), *deserted()[::6]]
            print(fit.fit_scores([fit.record(trial, detector) for trial in trials]))


if __name__ == "__main__":
    main()
