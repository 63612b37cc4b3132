"""Large inputs for bench/commands.py. Each is made once, under runs/."""

import json
import shutil
import subprocess
import sys
from collections.abc import Callable
from functools import wraps
from pathlib import Path

import av
import cv2
import numpy as np
import onnx
import onnx.parser
import yaml
from cameras import PETS_FPS, shortened, write_site
from footage import SHARED, VIDEO, draw_zones
from service_timeline import fill

from wideberth.core.card import CARD_KEY, ModelCard, Preprocessing

MADE = Path(__file__).parents[1] / "runs" / "footage" / "commands"
PETS = VIDEO / "pets09-s2l1"
COCO = SHARED / "data" / "images" / "coco-person"
IDLE_MODEL = """
<ir_version: 8, opset_import: ["": 17]>
idle (uint8[1, height, width, 3] pixels) => (float[1, 1, 4] boxes, float[1, 1, 1] scores)
<float[1, 1, 4] box = {1, 1, 20, 30}> {
    values = Cast<to = 1>(pixels)
    brightness = ReduceMean<axes = [1, 2, 3]>(values)
    flat = ReduceMax<axes = [3], keepdims = 0>(brightness)
    scores = Sigmoid(flat)
    boxes = Mul(box, scores)
}
"""


def made_once(make: Callable[[Path, int], None]) -> Callable[[int], Path]:
    @wraps(make)
    def folder_of(count: int) -> Path:
        folder, partial = MADE / f"{make.__name__}-{count}", MADE / f"partial-{make.__name__}-{count}"
        if not folder.exists():
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir(parents=True)
            make(partial, count)
            partial.rename(folder)
        return folder

    return folder_of


@made_once
def start_of_pets(folder: Path, frames: int) -> None:
    write_site(folder, shortened(folder, frames / PETS_FPS).relative_to(folder), 1)


@made_once
def watched_pets(folder: Path, laps: int) -> None:
    """PETS played several times over, with its truth and a run's events repeated to match."""
    shutil.copyfile(PETS / "site.yaml", folder / "site.yaml")
    shutil.copyfile(PETS / "video.mp4", folder / "video.mp4")
    if laps == 1:
        watch = [sys.executable, "-m", "wideberth", "watch", folder / "site.yaml", "--out", folder]
        subprocess.run(watch, check=True, capture_output=True)
        shutil.copyfile(PETS / "gt.txt", folder / "gt.txt")
        return
    with av.open(PETS / "video.mp4") as container:
        frames, lap_s = container.streams.video[0].frames, container.duration / av.time_base
    loop = ["ffmpeg", "-v", "error", "-y", "-stream_loop", str(laps - 1), "-i", PETS / "video.mp4", "-c", "copy"]
    subprocess.run([*loop, folder / "video.mp4"], check=True)
    truth = np.loadtxt(PETS / "gt.txt", delimiter=",")
    step = np.zeros(truth.shape[1])
    step[:2] = frames, truth[:, 1].max()
    np.savetxt(folder / "gt.txt", np.vstack([truth + lap * step for lap in range(laps)]), "%g", ",")
    events = [json.loads(line) for line in (watched_pets(1) / "events.jsonl").read_text().splitlines()]
    later = (event | {"time_s": event["time_s"] + lap * lap_s} for lap in range(laps) for event in events)
    (folder / "events.jsonl").write_text("".join(json.dumps(event) + "\n" for event in later))


@made_once
def site(folder: Path, zones: int) -> None:
    drawn = draw_zones(np.loadtxt(PETS / "gt.txt", delimiter=","), [768, 576], zones, seed=0)
    camera = {"source": str(PETS / "video.mp4"), "zones": drawn}
    (folder / "site.yaml").write_text(yaml.safe_dump({"cameras": {"pets": camera}}, default_flow_style=None))


@made_once
def store(folder: Path, events: int) -> None:
    fill(folder / "data", events, start_s=1.8e9)


@made_once
def tiny_pictures(folder: Path, count: int) -> None:
    """With a model that does next to nothing, so that what is timed is everything but inference."""
    rng = np.random.default_rng(0)
    for number in range(count):
        cv2.imwrite(str(folder / f"{number}.jpg"), rng.integers(0, 255, (48, 64, 3), np.uint8))
    spec, model = Preprocessing(picture_side_px=64), onnx.parser.parse_model(IDLE_MODEL)
    card = ModelCard(name="idle", architecture="idle", classes=["person"], people=["person"], preprocessing=spec)
    onnx.helper.set_model_props(model, {CARD_KEY: card.model_dump_json()})
    onnx.save(model, folder / "idle.onnx")


@made_once
def photographs(folder: Path, count: int) -> None:
    labels = json.loads((COCO / "val.json").read_text())
    labels["images"] = labels["images"][:count]
    kept = {image["id"] for image in labels["images"]}
    labels["annotations"] = [box for box in labels["annotations"] if box["image_id"] in kept]
    for image in labels["images"]:
        shutil.copy(COCO / "val" / Path(image["file_name"]).name, folder)
    (folder / "labels.json").write_text(json.dumps(labels))
