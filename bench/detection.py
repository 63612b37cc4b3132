"""A model's person AP by pycocotools, and its time on a PETS frame, beside the peer's in the same run."""

import argparse
import contextlib
import io
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import cv2
import numpy as np
from footage import SEQUENCES, SHARED, VIDEO
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from wideberth import Detector
from wideberth.core.card import PEOPLE_NAMES
from wideberth.core.detections import Detections
from wideberth.core.frame import Frame
from wideberth.core.pictures import read_picture
from wideberth.core.track import VEHICLE
from wideberth.geometry.boxes import pairwise_iou, to_xywh
from wideberth.perception.detect.engines import OpenVino
from wideberth.perception.detect.foreign import adopt
from wideberth.video.recording import VideoFile
from wideberth.workshop.data.labels import read_classes

COCO_PERSON = SHARED / "data" / "images" / "coco-person"
MIN_SCORE = 0.01
PETS_SCALE = 0.5
Labelled = Iterable[tuple[np.ndarray, list[list[float]]]]
"""Pictures, each with its people as x, y, width and height."""


def precision(truth: dict[str, Any], found: list[dict[str, Any]]) -> str:
    with contextlib.redirect_stdout(io.StringIO()):
        labels = COCO()
        labels.dataset = {"info": {}} | truth
        labels.createIndex()
        judge = COCOeval(labels, labels.loadRes([row | {"category_id": 1} for row in found]), "bbox")
        judge.evaluate()
        judge.accumulate()
        judge.summarize()
    return f"AP {100 * judge.stats[0]:.1f}  AP50 {100 * judge.stats[1]:.1f}"


def on_coco(model: str) -> str:
    truth = json.loads((COCO_PERSON / "val.json").read_bytes())
    ids = {Path(image["file_name"]).name: image["id"] for image in truth["images"]}
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "found.json")
        options = ["--json", out, "--model", model, "--min-score", str(MIN_SCORE)]
        subprocess.run(
            [sys.executable, "-m", "wideberth", "detect", COCO_PERSON / "val", *options],
            check=True,
            capture_output=True,
        )
        rows = json.loads(out.read_bytes())
    people = [row for row in rows if row["label"] in PEOPLE_NAMES]
    return precision(truth, [row | {"image_id": ids[row["file_name"]]} for row in people])


def look(detector: Detector, rgb: np.ndarray, scale: float | None) -> Detections:
    frame = Frame.from_pixels(1, 0.0, rgb)
    return detector.detect(frame, scale, MIN_SCORE) if scale else detector.detect_picture(rgb, MIN_SCORE)


def on_pictures(detector: Detector, pictures: Labelled, scale: float | None = None) -> str:
    """As `detect` sees them, or in one pass at `scale`."""
    images, truth, found = [], [], []
    for number, (rgb, people) in enumerate(pictures, 1):
        images.append({"id": number})
        truth += [{"image_id": number, "category_id": 1, "bbox": box, "area": 1, "iscrowd": 0} for box in people]
        boxes = look(detector, rgb, scale)
        boxes = boxes[detector.is_person[boxes.class_ids]]
        for box, score in zip(to_xywh(boxes.xyxy).tolist(), boxes.scores.tolist(), strict=True):
            found.append({"image_id": number, "bbox": box, "score": score})
    annotations = [row | {"id": number} for number, row in enumerate(truth, 1)]
    return precision({"categories": [{"id": 1}], "images": images, "annotations": annotations}, found)


def sequence(name: str) -> Iterator[tuple[np.ndarray, list[list[float]]]]:
    """Every truth row counts, hidden people too."""
    rows = np.loadtxt(VIDEO / name / "gt.txt", delimiter=",")
    for frame in VideoFile(VIDEO / name / "video.mp4").frames():
        yield frame.rgb(frame.size_px), rows[rows[:, 0] == frame.number, 2:6].tolist()


def llvip(folder: Path, pattern: str) -> Iterator[tuple[np.ndarray, list[list[float]]]]:
    for path in {path.name: path for path in sorted(folder.glob(pattern))}.values():
        if (labels := folder / "Annotations" / f"{path.stem}.xml").exists():
            boxes = ElementTree.parse(labels).iter("bndbox")
            xyxy = [[float(box.findtext(side)) for side in ("xmin", "ymin", "xmax", "ymax")] for box in boxes]
            yield read_picture(path), to_xywh(np.reshape(xyxy, (-1, 4))).tolist()


def plant(folder: Path) -> Iterator[tuple[np.ndarray, list[list[float]]]]:
    """Every fourth picture."""
    labels = json.loads((folder / "_annotations.coco.json").read_bytes())
    ids = {category["id"] for category in labels["categories"] if category["name"].lower() == "person"}
    for image in labels["images"][::4]:
        rows = [row for row in labels["annotations"] if row["image_id"] == image["id"] and row["category_id"] in ids]
        yield read_picture(folder / image["file_name"]), [list(map(float, row["bbox"])) for row in rows]


def on_roads(detector: Detector, folder: Path, side_px: int | None = None) -> str:
    """Vehicles on the cameras that were left out of training, as `detect` sees them, or in one pass at `side_px`."""
    detector = detector.pooling_vehicles
    results = []
    for path in sorted(folder.glob("left-out-*.given.json")):
        labels, found = json.loads(path.read_bytes()), []
        for image in labels["images"]:
            rgb = read_picture(folder / image["file_name"])
            boxes = look(detector, rgb, side_px and side_px / max(rgb.shape))
            boxes = boxes[boxes.class_ids == detector.card.classes.index(VEHICLE)]
            rows = zip(to_xywh(boxes.xyxy).tolist(), boxes.scores.tolist(), strict=True)
            found += [{"image_id": image["id"], "bbox": box, "score": score} for box, score in rows]
        truth = [row | {"area": 1, "id": row["id"] + 1} for row in labels["annotations"] if row["category_id"] == 1]
        labels |= {"categories": [{"id": 1}], "annotations": truth}
        results.append(f"{path.name.split('.')[0]} {precision(labels, found)}")
    return "; ".join(results)


def riders_found(detector: Detector, folder: Path) -> str:
    """Of the avenue's two-wheelers that are seen end on, those on which `detect` has a person."""
    found = []
    for picture in read_classes(folder / "left-out-avenue.given.json", None, None, ["two-wheeler"]).pictures:
        widths, heights = (picture.boxes_xyxy[:, 2:] - picture.boxes_xyxy[:, :2]).T
        if not len(xyxy := picture.boxes_xyxy[heights > np.maximum(1.6 * widths, 30)]):
            continue
        boxes = detector(read_picture(picture.path))
        overlaps = pairwise_iou(xyxy, boxes.xyxy[detector.is_person[boxes.class_ids]])
        found += (overlaps > 0.3).any(1).tolist()
    return f"{sum(found)} of {len(found)}"


def pets_frame_ms(detector: Detector) -> float:
    """The median CPU time from a frame's pixels to its boxes."""
    times_s = []
    for rgb, _ in islice(sequence(SEQUENCES[0]), 100):
        started_s = time.process_time()
        detector.detect(Frame.from_pixels(1, 0.0, rgb), PETS_SCALE)
        times_s.append(time.process_time() - started_s)
    return 1000 * float(np.median(times_s))


def photograph_ms(detectors: dict[str, Detector]) -> dict[str, float]:
    """The mean CPU time from a photograph's pixels to its boxes, as in `detect`. They take turns, to share any load."""
    times_s: dict[str, list[float]] = {who: [] for who in detectors}
    for path in sorted((COCO_PERSON / "val").iterdir())[:100]:
        rgb = read_picture(path)
        for who, detector in detectors.items():
            started_s = time.process_time()
            detector.detect_picture(rgb)
            times_s[who].append(time.process_time() - started_s)
    return {who: 1000 * float(np.mean(times[1:])) for who, times in times_s.items()}


def open_peer(folder: Path) -> Detector:
    """YOLO11n's OpenVINO files, through our own letterbox and NMS."""
    path = next(folder.glob("*.xml"))
    return Detector(*adopt(OpenVino(path, 1), path))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="person")
    parser.add_argument("--peer-weights", type=Path)
    parser.add_argument("--llvip", type=Path, help="the folder with Annotations, visible, train and test")
    parser.add_argument("--plant", type=Path, help="Application-PPE's train folder")
    parser.add_argument("--roads", type=Path, help="data/bundled, as recipes/pictures/gather.py writes it")
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    print("coco-person", on_coco(arguments.model), flush=True)
    detectors = {"ours": Detector.load(arguments.model)}
    if arguments.peer_weights:
        detectors["peer"] = open_peer(arguments.peer_weights)
    for who, time_ms in photograph_ms(detectors).items():
        print(who, f"a photograph: {time_ms:.1f} ms; a PETS frame: {pets_frame_ms(detectors[who]):.1f} ms", flush=True)
    for who, detector in detectors.items():
        if arguments.roads:
            print(who, "vehicles", on_roads(detector, arguments.roads), flush=True)
            print(who, "vehicles in one pass", on_roads(detector, arguments.roads, 640), flush=True)
            print(who, "riders", riders_found(detector, arguments.roads), flush=True)
        sets = {name: sequence(name) for name in SEQUENCES}
        if arguments.llvip:
            sets |= {"night": llvip(arguments.llvip, "visible/*/*"), "infrared": llvip(arguments.llvip, "*/infa/*")}
        if arguments.plant:
            sets["plant"] = plant(arguments.plant)
        for name, pictures in sets.items():
            print(who, name, on_pictures(detector, pictures, PETS_SCALE if name == SEQUENCES[0] else None), flush=True)


if __name__ == "__main__":
    main()
