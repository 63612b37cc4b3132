"""Inputs of any size for commands.py and routes.py. Each is made once, under runs/."""

import json
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime
from functools import wraps
from pathlib import Path

import av
import cv2
import numpy as np
import onnx
import onnx.parser
import yaml
from footage import SHARED, VIDEO, draw_zones
from service_timeline import SPAN_S, fill

from wideberth.core.card import CARD_KEY, ModelCard, Preprocessing
from wideberth.store.database import Database
from wideberth.store.track_log import LOG_SUFFIX, TrackLogWriter, log_files, log_folder, read_logs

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
    shutil.copyfile(PETS / "site.yaml", folder / "site.yaml")
    cut = ["ffmpeg", "-v", "error", "-i", PETS / "video.mp4", "-frames:v", str(frames), "-c", "copy"]
    subprocess.run([*cut, folder / "video.mp4"], check=True)


@made_once
def recorder_files(folder: Path, count: int) -> None:
    """Of one frame each, an hour apart."""
    for number in range(count):
        shutil.copyfile(start_of_pets(1) / "video.mp4", folder / f"{1_800_000_000 + 3600 * number}.mp4")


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
    (folder / "site.yaml").write_text(yaml.safe_dump({"cameras": {PETS.name: camera}}, default_flow_style=None))


@made_once
def store(folder: Path, events: int) -> None:
    """A data folder whose month ends now, and the same events as a run of `watch`."""
    fill(folder / "data", events, start_s=time.time() - SPAN_S)
    (folder / "run").mkdir()
    with Database(folder / "data").reading() as connection, (folder / "run" / "events.jsonl").open("w") as file:
        file.writelines(f"{text}\n" for (text,) in connection.execute("SELECT json FROM events"))


@made_once
def track_log(folder: Path, minutes: int) -> None:
    """The tracks of PETS over and over, ending now."""
    looks = list(read_logs(log_files(log_folder(watched_pets(1), PETS.name))))
    start_unix_s, lap_s = time.time() - 60 * minutes, looks[-1][0].time_s + 1
    writer = TrackLogWriter(log_folder(folder, PETS.name) / f"{round(1000 * start_unix_s)}{LOG_SUFFIX}")
    for lap in range(int(60 * minutes / lap_s) + 1):
        for seen, size_px in looks:
            if (time_s := seen.time_s + lap * lap_s) < 60 * minutes:
                tracks = [replace(track, id=track.id + 1000 * lap) for track in seen.tracks]
                when = datetime.fromtimestamp(start_unix_s + time_s).astimezone()
                writer.write(replace(seen, time_s=time_s, time=when, tracks=tracks), size_px)
    writer.close()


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
