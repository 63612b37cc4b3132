"""A detector against labelled pictures, by COCO's rules."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from faster_coco_eval import COCO, COCOeval_faster

from wideberth.core.detections import MAX_IOU, Detections
from wideberth.core.errors import InputError, suggest
from wideberth.core.pictures import read_picture
from wideberth.geometry.boxes import areas, intersections, nms, pairwise_iou, to_xywh
from wideberth.perception.detect.detector import Detector
from wideberth.workshop.bootstrap import RECALLS, draw_ap50
from wideberth.workshop.data.dataset import Dataset

MIN_SCORE = 0.01
CONFUSION_SCORE = 0.25
TIMING_BUDGET_S = 2.0


@dataclass(frozen=True)
class Accuracy:
    """Shares from 0 to 1, averaged over classes. Precision and recall are at IoU 0.5, where their F1 peaks."""

    ap: float
    ap50: float
    precision: float
    recall: float
    ap50_by_class: dict[str, float]
    classes: list[str]
    confusion: list[list[int]]
    """Rows are labelled classes and columns found ones. The last of each is the background."""
    precision_curves: dict[str, list[float]]
    """At IoU 0.5, for recalls from 0 to 1 in hundredths."""
    ap50_draws: list[float] = field(default_factory=list)
    """On resampled pictures, for `bootstrap.interval`."""


def open_detector(model: str | Path, threads: int = 1) -> Detector:
    """From a run's weights, an ONNX file or a bundled model's name."""
    if Path(model).suffix == ".safetensors":
        # Importing torch takes seconds, and an ONNX file does not need it.
        from wideberth.workshop.export import torch_detector
        from wideberth.workshop.training.checkpoint import load_network

        return torch_detector(*load_network(Path(model)))
    return Detector.load(model, threads)


def evaluate(detector: Detector, dataset: Dataset) -> Accuracy:
    """`dataset` must be numbered by the detector's classes."""
    found = [detector.detect_picture(read_picture(picture.path), MIN_SCORE) for picture in dataset.pictures]
    return measure_accuracy(dataset, found)


def compare(detectors: Sequence[Detector], dataset: Dataset, rename: Mapping[str, str]) -> list[Accuracy]:
    """Each detector on the classes that all of them and the labels have, once `rename` is applied to every list."""
    lists = [*(detector.card.classes for detector in detectors), list(dataset.classes)]
    known = {name for names in lists for name in names}
    for stranger in sorted(rename.keys() - known):
        raise InputError(f"--rename: neither the labels nor a model has '{stranger}'; {suggest(stranger, known)}")
    lists = [[rename.get(name, name) for name in names] for names in lists]
    classes = [name for name in dict.fromkeys(lists[0]) if all(name in names for names in lists)]
    if not classes:
        models = " and of ".join(str(names) for names in lists[:-1])
        both = " that both models have," * (len(detectors) > 1)
        raise InputError(
            f"the labels have the classes {lists[-1]} and none{both} of {models}; match them with --rename OLD=NEW"
        )
    dataset, results = dataset.with_classes(classes, rename), []
    for detector, names in zip(detectors, lists, strict=False):
        new_ids = np.array([classes.index(name) if name in classes else -1 for name in names])
        found = (detector.detect_picture(read_picture(picture.path), MIN_SCORE) for picture in dataset.pictures)
        results.append(measure_accuracy(dataset, [_renumbered(boxes, new_ids) for boxes in found]))
    return results


def _renumbered(found: Detections, new_ids: np.ndarray) -> Detections:
    """Without the classes whose new id is negative. What was found as both a car and a truck is one vehicle."""
    found = Detections(found.xyxy, found.scores, new_ids[found.class_ids])[new_ids[found.class_ids] >= 0]
    is_pooled = np.bincount(new_ids[new_ids >= 0]).max() > 1
    return found[nms(found.xyxy, found.scores, found.class_ids, MAX_IOU)] if is_pooled else found


def measure_accuracy(dataset: Dataset, found: list[Detections]) -> Accuracy:
    truth, results = [], []
    for number, (picture, detections) in enumerate(zip(dataset.pictures, found, strict=True), 1):
        truth += _rows(number, picture.boxes_xyxy, picture.class_ids, iscrowd=picture.ignored.astype(int))
        results += _rows(number, detections.xyxy, detections.class_ids, score=detections.scores)
    if all(row["iscrowd"] for row in truth):
        raise InputError(f"the labels hold no box of {', '.join(dataset.classes)}, so there is nothing to measure")
    present = sorted({row["category_id"] - 1 for row in truth if not row["iscrowd"]})
    curves = _precisions(dataset, truth, results)[:, :, present]
    best = (curves[0] * RECALLS[:, None] / np.maximum(curves[0] + RECALLS[:, None], 1e-9)).argmax(0)
    by_class = {dataset.classes[index]: curve for index, curve in zip(present, curves[0].T, strict=True)}
    return Accuracy(
        ap=float(curves.mean()),
        ap50=float(curves[0].mean()),
        precision=float(curves[0, best, np.arange(len(present))].mean()),
        recall=float(RECALLS[best].mean()),
        ap50_by_class={name: float(curve.mean()) for name, curve in by_class.items()},
        classes=list(dataset.classes),
        confusion=_confusion(dataset, found).tolist(),
        precision_curves={name: curve.round(4).tolist() for name, curve in by_class.items()},
        ap50_draws=draw_ap50(dataset, found).round(5).tolist(),
    )


def _precisions(dataset: Dataset, truth: list[dict], results: list[dict]) -> np.ndarray:
    """By IoU, recall and class; for all sizes and 100 boxes a picture."""
    if not results:
        return np.zeros((1, len(RECALLS), len(dataset.classes)))
    labels = COCO(
        {
            "images": [{"id": number + 1} for number in range(len(dataset.pictures))],
            "categories": [{"id": number + 1, "name": name} for number, name in enumerate(dataset.classes)],
            "annotations": [row | {"id": number} for number, row in enumerate(truth, 1)],
        }
    )
    judge = COCOeval_faster(labels, labels.loadRes(results), "bbox", print_function=lambda *_: None)
    judge.evaluate()
    judge.accumulate()
    return judge.eval["precision"][:, :, :, 0, -1]


def _confusion(dataset: Dataset, found: list[Detections]) -> np.ndarray:
    """Best score first, each detection takes the free box of any class that it overlaps most."""
    counts = np.zeros((len(dataset.classes) + 1,) * 2, int)
    for picture, detections in zip(dataset.pictures, found, strict=True):
        sure = detections[np.argsort(-detections.scores)[: (detections.scores >= CONFUSION_SCORE).sum()]]
        free = ~picture.ignored
        for box, class_id in zip(sure.xyxy, sure.class_ids, strict=True):
            overlaps = pairwise_iou(box[None], picture.boxes_xyxy)[0] * free
            if overlaps.max(initial=0) >= 0.5:
                free[overlaps.argmax()] = False
                counts[picture.class_ids[overlaps.argmax()], class_id] += 1
            elif not (intersections(box[None], picture.boxes_xyxy[picture.ignored]) >= areas(box[None]) / 2).any():
                counts[-1, class_id] += 1
        np.add.at(counts[:, -1], picture.class_ids[free], 1)
    return counts


def measure_latency_ms(detector: Detector, rgb: np.ndarray, repeats: int = 20) -> float:
    """The median CPU time to find the objects in one picture. Unlike wall time, it holds on a busy machine."""
    times_s = []
    for _ in range(repeats + 1):
        started_s = time.process_time()
        detector.detect_picture(rgb)
        times_s.append(time.process_time() - started_s)
        if len(times_s) > 3 and sum(times_s[1:]) > TIMING_BUDGET_S:
            break
    return 1000 * float(np.median(times_s[1:]))


def _rows(image_id: int, xyxy: np.ndarray, class_ids: np.ndarray, **columns: np.ndarray) -> list[dict]:
    return [
        {"image_id": image_id, "category_id": int(class_ids[index]) + 1, "bbox": box, "area": box[2] * box[3]}
        | {name: column[index].item() for name, column in columns.items()}
        for index, box in enumerate(to_xywh(xyxy).tolist())
    ]
