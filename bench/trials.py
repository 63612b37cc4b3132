"""Footage through a `Pipeline`, changed on the way, for the accuracy figures and for fitting."""

import csv
import json
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import yaml
from footage import VIDEO, draw_zones, reference_scorer

from wideberth import Detector, FrameResult, Pipeline
from wideberth.core.frame import Frame, resize
from wideberth.perception.learning import Learner
from wideberth.video.recording import VideoFile

LABELLED = ("pets09-s2l1", "kitti-17", "tud-campus", "adl-rundle-6")


@dataclass(frozen=True)
class Trial:
    path: Path
    source: str
    """Clips of one source are left out of a fit together."""
    mirror: bool = False
    gain: float = 1.0
    """Under 1, the picture also loses its colour."""
    scale: float = 1.0
    canvas_px: tuple[int, int] | None = None
    """A larger, grey picture, with the footage in its middle."""
    every: int = 1
    """Of this many frames, one is kept."""
    zone_seed: int | None = None
    """Draws other zones."""

    @property
    def name(self) -> str:
        return self.source if self.source in LABELLED else self.path.stem

    def frames(self) -> Iterator[Frame]:
        for frame in islice(VideoFile(self.path).frames(), 0, None, self.every):
            if self.canvas_px or self.gain != 1 or self.scale != 1:
                frame = self._repainted(frame)
            yield _mirrored(frame) if self.mirror else frame

    def moved(self, points_xy: Any, *, back: bool = False) -> np.ndarray:
        """From the pixels of the labels to those of the changed frames."""
        size_px = np.array(self._camera()["frame_size"])
        corner = (np.array(self.canvas_px) - size_px * self.scale) // 2 if self.canvas_px else 0
        points = np.array(points_xy, float).reshape(-1, 2)
        flip, width = np.array([-1 if self.mirror else 1, 1]), np.array([size_px[0] * self.mirror, 0])
        return (points - corner) / self.scale * flip + width if back else (points * flip + width) * self.scale + corner

    def results(self, detector: Detector, learner: Learner | None = None) -> Iterator[FrameResult]:
        camera: dict[str, Any] = {}
        if self.source in LABELLED:
            labelled = self._camera()
            camera["zones"] = {n: {"polygon": self.moved(z["polygon"]).tolist()} for n, z in labelled["zones"].items()}
            if "ground" in labelled:
                camera["ground"] = [it | {"pixel": self.moved(it["pixel"])[0].tolist()} for it in labelled["ground"]]
        pipeline = Pipeline(camera, self.name, model=detector, learner=learner)
        return map(pipeline.process, self.frames())

    def score(self, results: Iterator[FrameResult]) -> dict[str, Any]:
        """By the reference scorer, and the number of `person_down`."""
        events, rows = [], []
        for result in results:
            events += [event.to_dict() for event in result.events]
            rows += [(result.frame.number, it.id, *it.xyxy, 1, *(it.metres or (-1, -1)), -1) for it in result.people]
        table = np.array(rows, float).reshape(-1, 10)
        corners = np.sort(self.moved(table[:, 2:6], back=True).reshape(-1, 2, 2), axis=1)
        table[:, 2:4], table[:, 4:6] = corners[:, 0], corners[:, 1] - corners[:, 0]
        boxes = np.sort(self.moved([event["box"] for event in events], back=True).reshape(-1, 2, 2), axis=1)
        with tempfile.TemporaryDirectory() as name:
            lines = (
                json.dumps(event | {"box": box.ravel().tolist()}) for event, box in zip(events, boxes, strict=True)
            )
            Path(name, "events.jsonl").write_text("\n".join(lines))
            Path(name, "tracks").mkdir()
            np.savetxt(Path(name, "tracks", f"{self.name}.txt"), table, "%.3f", ",")
            Path(name, "site.yaml").write_text(yaml.safe_dump({"cameras": {self.name: self._camera()}}))
            for file in ("gt.txt", "sequence.json"):
                Path(name, file).symlink_to(self.path.parent / file)
            score = reference_scorer().score(Path(name), Path(name))
        return score | {"person_down": sum(event["kind"] == "person_down" for event in events)}

    def _camera(self) -> dict[str, Any]:
        return _labelled_camera(self.name, self.zone_seed)

    def _repainted(self, frame: Frame) -> Frame:
        size_px, made = frame.scaled_size_px(self.scale), []

        def rgb(wanted_px: tuple[int, int]) -> np.ndarray:
            if not made:
                pixels = frame.rgb(size_px)
                if self.gain != 1:
                    pixels = np.dstack([cv2.convertScaleAbs(pixels[..., 1], alpha=self.gain)] * 3)
                x, y = np.subtract(self.canvas_px or size_px, size_px).tolist()
                border = y // 2, y - y // 2, x // 2, x - x // 2
                made.append(cv2.copyMakeBorder(pixels, *border, cv2.BORDER_CONSTANT, value=(110, 110, 110)))
            return resize(made[0], wanted_px)

        return Frame(frame.number, frame.time_s, self.canvas_px or size_px, rgb)


@cache
def _labelled_camera(name: str, zone_seed: int | None) -> dict[str, Any]:
    camera = yaml.safe_load((VIDEO / name / "site.yaml").read_text())["cameras"][name]
    if zone_seed is not None:
        truth = np.loadtxt(VIDEO / name / "gt.txt", delimiter=",")
        camera["zones"] = draw_zones(truth, camera["frame_size"], len(camera["zones"]), zone_seed)
    return camera


def _mirrored(frame: Frame) -> Frame:
    def part(shares: tuple[float, float, float, float], size_px: tuple[int, int]) -> np.ndarray:
        return cv2.flip(frame.part((1 - shares[2], shares[1], 1 - shares[0], shares[3]), size_px), 1)

    return replace(
        frame,
        rgb=lambda size_px: cv2.flip(frame.rgb(size_px), 1),
        luma=lambda size_px: cv2.flip(frame.grey(size_px), 1),
        part=frame.part and part,
    )


def labelled(name: str, **changes: Any) -> Trial:
    return Trial(VIDEO / name / "video.mp4", name, **changes)


def clips(folder: str) -> list[Trial]:
    return [Trial(path, folder) for path in sorted((VIDEO / folder).iterdir())]


def deserted() -> list[Trial]:
    """The clips with nobody in them."""
    with (VIDEO / "nobody.csv").open() as file:
        sources = {row["name"]: row["repo"] for row in csv.DictReader(file)}
    return [replace(it, source=sources.get(it.name, it.name)) for it in clips("nobody") + clips("empty")]
