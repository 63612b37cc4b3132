"""Step 1: the public sets under data/, in one size and one vocabulary. docs/models.md says where each comes from."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path

import coco
import cv2
import numpy as np
from listing import DATA, OUT, SHARED, Box, Entry, write_listing

from wideberth.core.frame import resize
from wideberth.core.parallel import map_in_order
from wideberth.core.pictures import encode_picture, read_picture
from wideberth.workshop.data.labels import inspect_labels

Found = tuple[Path, list[Box]]
"""With boxes and outlines in shares of the picture."""
Size = int | tuple[int, int] | Callable[[Path], tuple[int, int]]
"""The longest side, or the size that undoes a squeeze."""
P, V, M = "person", "vehicle", "vehicle two-wheeler"
VOC = {"person": P, "car": V, "bus": V, "motorbike": M, "bicycle": "two-wheeler"}
WORKERS = {"pedestrian": P, "worker": "person worker", "roadblock": "thing"}
THERMAL = {"Person": P, "Car": V, "OtherVehicle": V, "Bicycle": "two-wheeler", "DontCare": ""}
KEPT_BYTES = 26_000


def yolo(folder: str, labels: list[str], names: str = "", every: int = 1) -> Iterator[Found]:
    """One copy of each picture whose name matches. Roboflow's other copies are augmented."""
    paths = sorted(path for path in (DATA / folder).rglob("*.jpg") if "images" in path.parts)
    firsts = {path.name.split(".rf.")[0]: path for path in reversed(paths) if re.match(names, path.name)}
    for _, path in sorted(firsts.items())[::every]:
        boxes = []
        for line in Path(str(path).replace("/images/", "/labels/")).with_suffix(".txt").read_text().splitlines():
            class_id, *numbers = line.split()
            points = np.array(numbers, float).reshape(-1, 2)
            outline = points.ravel().tolist() if len(points) > 2 else None
            corners = (points.min(0), points.max(0)) if outline else points[0] + [[-0.5], [0.5]] * points[1]
            boxes += [Box(label, np.ravel(corners).tolist(), False, outline) for label in labels[int(class_id)].split()]
        yield path, boxes


def labelled(
    path: Path, pictures: Path | None, labels: dict[str, str], names: str = "", every: int = 1
) -> Iterator[Found]:
    dataset = inspect_labels(path, pictures)[0]
    for picture in [picture for picture in dataset.pictures if re.match(names, picture.path.name)][::every]:
        shares = picture.boxes_xyxy / ((picture.width_px, picture.height_px) * 2)
        rows = zip(shares.tolist(), picture.class_ids, picture.ignored.tolist(), strict=True)
        yield (
            picture.path,
            [
                Box(label, xyxy, ignored)
                for xyxy, class_id, ignored in rows
                for label in labels.get(dataset.classes[class_id], "thing").split()
            ],
        )


# That clone holds other pictures too.
VOC_NAMES = "|".join(set(re.findall(r"\d{6}\.jpg", (SHARED / "more/voc2007.json").read_text())))
MOTORWAYS = "Drone-Based-Road-Mapping_System/Vehicle_Detection_Image_Dataset"
JUNCTIONS, JUNCTION_LABELS = "capstone", [V, P, V, M, V, V, V, V]
ROADS, ROAD_LABELS = "Surveil-AI_model/dataset", [V, V, V, M, V, V, V]
STREET_LABELS = [M if index in (3, 11) else V for index in range(18)]
INRIA = "pedestrian-detection-in-hazy-weather/dataset/inria_person"
SETS: dict[str, tuple[Iterator[Found], Size]] = {
    "coco-2017": (coco.pictures(), coco.size_px),
    "coco-outlines": (yolo("Human_body_detector_ML/datasets", [P]), 416),
    "coco-person": (labelled(SHARED / "coco-person/train.json", None, {P: P}), 576),
    "human-dataset": (labelled(SHARED / "more/human-dataset.json", DATA / "human-dataset", {P: P}), 416),
    "voc": (labelled(DATA / "voc/Annotations", DATA / "voc/JPEGImages", VOC, VOC_NAMES), 448),
    "inria": (labelled(DATA / INRIA / "PICTURES_LABELS_TRAIN/ANOTATION", DATA / INRIA, {P: P}), 576),
    "dark-people": (yolo("Person-Tracker/Capston2-11", [P], r"(?!\d{12}_)", 2), 448),
    "road-work": (labelled(SHARED / "road-work/train.json", None, WORKERS), 576),
    "workers": (labelled(DATA / "construction-safety", None, WORKERS), 448),
    "thermal": (labelled(DATA / "HIT-UAV-Infrared-Thermal-Dataset/normal_xml", None, THERMAL, r"\d_[67]0_"), 640),
    "thermal-dogs": (yolo("Study/Teamproject/second/hashtag/roboflow", ["thing", P]), 320),
    "forklifts": (yolo("yolov5_forklift/data/forklift_data", [V, P]), 416),
    "street-vehicles": (yolo("BCA-8th-sem-project/vehicle_dataset", STREET_LABELS, every=6), 352),
    "junctions": (yolo(JUNCTIONS, JUNCTION_LABELS, "(?!MartaNegara)"), (768, 432)),
    "high-cameras": (yolo("TrafficWatch/datasets", [P, "", "thing", "thing", "thing", V]), (704, 448)),
    "roads": (yolo(ROADS, ROAD_LABELS, r"Vehicle|M-|\d{13}", 2), 640),
    "bridge": (yolo("transport.v8i.yolov5pytorch", [V, V, M, V], "frame_", 6), (768, 480)),
    # Some of the pictures that start so show a road that the models are scored on.
    "overpasses": (yolo("object_detected/datasets/car", [M, V, V, V], "(?!102600)"), 768),
    # Videos 12 and 14 show roads that the models are scored on.
    "motorways": (yolo(MOTORWAYS, [V], r"(?!(12|14|2|7|10|11|test)_mp4)"), (768, 480)),
    "left-out-motorways": (yolo(MOTORWAYS, [V], r"(2|7|10|11|test)_mp4"), (1024, 576)),
    "left-out-junction": (yolo(JUNCTIONS, JUNCTION_LABELS, "MartaNegara", 2), (1024, 576)),
    "left-out-avenue": (yolo(ROADS, ROAD_LABELS, "EDSA", 3), 640),
}  # fmt: skip


def gather(name: str, found: Iterator[Found], size: Size) -> None:
    def copy(numbered: tuple[int, Found]) -> Entry:
        number, (path, boxes) = numbered
        rgb, file_name = read_picture(path), f"{name}/{number}.jpg"
        had_px = rgb.shape[1::-1]
        size_px = size(path) if callable(size) else size
        if isinstance(size_px, int):
            size_px = tuple(round(side * min(size_px / max(had_px), 1)) for side in had_px)
        if name == "thermal-dogs":  # from a rainbow palette to the grey that cameras send, with warm as bright
            hue, saturation, value = cv2.split(cv2.cvtColor(rgb, cv2.COLOR_RGB2HSV).astype(float))
            warmth = np.where(hue > 150, 120, 120 - hue).clip(0) * 1.4 + (255 - saturation) * 0.3 + value * 0.1
            rgb = np.dstack([warmth.clip(0, 255).astype(np.uint8)] * 3)
        elif size_px == had_px and path.stat().st_size <= KEPT_BYTES:
            rgb = None
        quality = cv2.IMWRITE_JPEG_QUALITY, 72, cv2.IMWRITE_JPEG_OPTIMIZE, 1
        data = path.read_bytes() if rgb is None else encode_picture(resize(rgb, size_px), ".jpg", *quality)
        (OUT / file_name).write_bytes(data)
        for box in boxes:
            box.xyxy = np.multiply(box.xyxy, size_px * 2).tolist()
            if box.outline:
                box.outline = (np.reshape(box.outline, (-1, 2)) * size_px).round(1).ravel().tolist()
        return Entry(file_name, size_px, boxes)

    (OUT / name).mkdir(parents=True, exist_ok=True)
    entries = list(map_in_order(copy, enumerate(found)))
    write_listing(entries, OUT / f"{name}.given.json")
    print(name, len(entries), "pictures,", sum(len(entry.boxes) for entry in entries), "boxes", flush=True)


if __name__ == "__main__":
    for name, (found, size) in SETS.items():
        if not (OUT / f"{name}.given.json").exists():
            gather(name, found, size)
