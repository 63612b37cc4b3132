"""Step 2: what each set's labellers left out, model-labelled. Wants a GPU; on a CPU it takes hours.

Sets of people lack vehicles, and sets of traffic lack people. DETR (Carion et al.) fills both in, and marks what it is
unsure of to be ignored. SigLIP (Zhai et al.) says who is lying or riding. Both are Apache-2.0.
"""

import sys
from collections.abc import Iterator
from itertools import groupby

import numpy as np
import torch
from listing import COMPLETE, OUT, TRAFFIC, Box, Entry, read_listing, write_labelled
from safetensors.torch import load_file, save_file
from torch.nn import functional
from transformers import AutoTokenizer, DetrForObjectDetection, SiglipTextModel, SiglipVisionModel

from wideberth.core.frame import resize
from wideberth.core.parallel import map_in_order
from wideberth.core.pictures import read_picture
from wideberth.geometry.boxes import pairwise_iou, shares_within

DETR, SIGLIP, SIGLIP_SCALE = "facebook/detr-resnet-50", "google/siglip-base-patch16-224", 117.0
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
BATCH = 48 if DEVICE == "cuda" else 2
VEHICLES_GIVEN = TRAFFIC | {"voc", "street-vehicles"}
UNSEEN = ("thermal", "left-out")
"""The teachers know no thermal pictures, and scoring pictures keep their own labels."""
COCO_IDS = {
    "person": [1],
    "vehicle": [3, 4, 6, 8],
    "two-wheeler": [2, 4],
    "thing": [7, 10, 11, 13, 14, 15, *range(16, 26), 27, 33, 62, 63, 64, 65, 88],
}
PROMPTS = {
    "lying": [f"a person lying {where}" for where in ("down", "on the ground", "in bed", "on a couch")],
    "rider": ["a person riding a bicycle", "a person riding a motorcycle"],
    "worker": ["a worker in a high-visibility vest", "a worker in a hard hat"],
    "scrap": ["a hand", "an arm", "feet", "food"],
    "other": [
        *(f"a person {doing}" for doing in ("standing", "walking", "sitting", "sitting at a table", "bending over")),
        *(f"a person {doing}" for doing in ("jumping", "playing sport", "surfing", "skiing", "eating", "in a car")),
        *("a person standing beside a bicycle", "a portrait", "a baby", "a crowd", "a pet"),
    ],
}  # fmt: skip


def prompt_vectors() -> torch.Tensor:
    if not (path := OUT / "prompts.safetensors").exists():
        texts = [f"this is a photo of {text}." for texts in PROMPTS.values() for text in texts]
        tokens = AutoTokenizer.from_pretrained(SIGLIP)(texts, padding="max_length", max_length=64, return_tensors="pt")
        save_file({"vectors": SiglipTextModel.from_pretrained(SIGLIP)(tokens.input_ids).pooler_output}, path)
    return functional.normalize(load_file(path)["vectors"].float()).to(DEVICE)


def in_batches(pictures: Iterator[np.ndarray]) -> Iterator[torch.Tensor]:
    for _, alike in groupby(enumerate(pictures), lambda numbered: (numbered[0] // BATCH, numbered[1].shape)):
        yield torch.from_numpy(np.stack([rgb for _, rgb in alike])).to(DEVICE).permute(0, 3, 1, 2) / 255


def detections(detr: DetrForObjectDetection, entries: list[Entry], side_px: int) -> Iterator[tuple[Entry, dict]]:
    """For each label, the boxes and their scores."""

    def shown_px(entry: Entry) -> tuple[int, int]:
        aspect = 1.33 ** round(np.log(entry.size_px[0] / entry.size_px[1]) / np.log(1.33))
        return round(side_px * aspect**0.5), round(side_px / aspect**0.5)

    entries = sorted(entries, key=shown_px)
    mean, std = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], device=DEVICE)[..., None, None]
    waiting = iter(entries)
    for images in in_batches(map_in_order(lambda e: resize(read_picture(OUT / e.file_name), shown_px(e)), entries)):
        output = detr(pixel_values=(images - mean) / std)
        for scores, boxes in zip(output.logits.float().softmax(-1).cpu(), output.pred_boxes.float().cpu(), strict=True):
            entry, scores, boxes = next(waiting), scores.numpy(), boxes.numpy()
            xyxy = np.hstack([boxes[:, :2] - boxes[:, 2:] / 2, boxes[:, :2] + boxes[:, 2:] / 2]) * (entry.size_px * 2)
            yield entry, {label: (xyxy, scores[:, ids].sum(1)) for label, ids in COCO_IDS.items()}


def fill_in(entry: Entry, found: dict, name: str) -> None:
    xyxy, scores = found["person"]
    for given in entry.boxes:  # a large box in which the teacher sees nobody is mostly an unflagged crowd, or a scrap
        if given.label == "person" and name not in TRAFFIC and max(np.subtract(given.xyxy[2:], given.xyxy[:2])) > 56:
            given.ignored |= bool(pairwise_iou(np.array([given.xyxy]), xyxy[scores > 0.3]).max(initial=0.0) < 0.35)
    limits = {
        "person": (0.8, 2) if name == "voc" else (0.6, 0.95),
        "vehicle": (0.7, 2) if name in VEHICLES_GIVEN else (0.4, 0.9),
        "two-wheeler": (0.8, 0.8),
        "thing": (0.9, 0.9),
    }
    for label, (doubtful, sure) in limits.items():
        xyxy, scores = found[label]
        for row in np.argsort(-scores)[: np.count_nonzero(scores >= doubtful)]:
            box, known = xyxy[row : row + 1], entry.sure_xyxy(label)
            overlap = pairwise_iou(box, known).max(initial=0.0)
            within = shares_within(box, known).max(initial=0.0)
            is_sure = scores[row] >= sure and within < 0.7 and np.max(box[0, 2:] - box[0, :2]) >= 20
            if overlap < 0.4 and (is_sure or (label in ("person", "vehicle") and within < 0.9)):
                entry.boxes.append(Box(label, box[0].tolist(), ignored=not is_sure))


def chances(siglip: SiglipVisionModel, people: list[tuple[Entry, Box]]) -> Iterator[dict[str, float]]:
    def crops(group: tuple[Entry, list[Box]]) -> list[np.ndarray]:
        rgb, squares = read_picture(OUT / group[0].file_name), []
        for x1, y1, x2, y2 in (box.xyxy for box in group[1]):
            reach = 0.6 * max(x2 - x1, y2 - y1)
            left, top, right, bottom = np.add([(x1 + x2) / 2, (y1 + y2) / 2] * 2, [-reach] * 2 + [reach] * 2).clip(0)
            squares.append(resize(rgb[int(top) : int(bottom), int(left) : int(right)], (224, 224)))
        return squares

    groups = [(entry, [box for _, box in pairs]) for entry, pairs in groupby(people, lambda pair: pair[0])]
    vectors, kinds = prompt_vectors(), np.repeat(list(PROMPTS), [len(texts) for texts in PROMPTS.values()])
    for images in in_batches(crop for squares in map_in_order(crops, groups) for crop in squares):
        features = functional.normalize(siglip(2 * images - 1).pooler_output.float())
        for row in (SIGLIP_SCALE * (features[:, None] * vectors).sum(2)).softmax(1).cpu().numpy():
            yield {kind: float(row[kinds == kind].sum()) for kind in PROMPTS}


def traits(entry: Entry, box: Box, chance: dict[str, float], name: str) -> list[str]:
    x1, y1, x2, y2 = box.xyxy
    if entry.is_astride(box):
        return ["rider" if chance["rider"] > 0.4 or name in TRAFFIC else "unsure"]
    if entry.is_at_the_wheel(box):
        return ["driver"]
    if chance["lying"] > 0.15 and x2 - x1 > 0.7 * (y2 - y1):
        return ["lying" if chance["lying"] > 0.75 and x2 - x1 > max(0.85 * (y2 - y1), 80) else "unsure"]
    doubtful = chance["rider"] > 0.6 or (chance["worker"] > 0.6 and name not in ("road-work", "workers"))
    return ["unsure"] if doubtful else []


def is_scrap(box: Box, chance: dict[str, float]) -> bool:
    """A network that learns to call a hand a person finds people in anything."""
    x1, y1, x2, y2 = box.xyxy
    return chance["scrap"] > 0.7 and y2 - y1 < 1.8 * (x2 - x1)


@torch.inference_mode()
def main(names: list[str]) -> None:
    detr = DetrForObjectDetection.from_pretrained(DETR).to(DEVICE).eval()
    siglip = SiglipVisionModel.from_pretrained(SIGLIP).to(DEVICE).eval()
    for name in names:
        entries = read_listing(OUT / f"{name}.given.json")
        for entry in entries:
            entry.mark_unboxed_riders(name)
        if not name.startswith(UNSEEN):
            with torch.autocast(DEVICE, torch.float16, enabled=DEVICE == "cuda"):
                incomplete = [] if name == COMPLETE else entries
                for entry, found in detections(detr, incomplete, 800 if name in TRAFFIC else 608):
                    fill_in(entry, found, name)
                people = [(e, box) for e in entries for box in e.boxes if box.label == "person" and not box.ignored]
                large = [(e, box) for e, box in people if np.subtract(box.xyxy[2:], box.xyxy[:2]).max() >= 24]
                for (entry, box), chance in zip(large, chances(siglip, large), strict=True):
                    said = traits(entry, box, chance, name)
                    box.ignored = not said and is_scrap(box, chance)
                    entry.boxes += [Box(trait, box.xyxy) for trait in said]
        write_labelled(entries, name)
        print(name, *zip(*np.unique([box.label for e in entries for box in e.boxes], return_counts=True), strict=True))


if __name__ == "__main__":
    main(sys.argv[1:] or [path.name.split(".")[0] for path in OUT.glob("*.given.json")])
