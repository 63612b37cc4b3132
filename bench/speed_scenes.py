"""The scenes on which speed is measured. Each is a folder that Wideberth and the peer can both watch, made once."""

import csv
import json
import re
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import av
import numpy as np
import yaml
from footage import VIDEO, draw_zones

COPIES = Path(__file__).parents[1] / "runs" / "footage" / "speed"
PETS = "pets09-s2l1"
LABELLED = (PETS, "kitti-17", "tud-campus", "adl-rundle-6")
BUSY, QUIET = VIDEO / PETS / "video.mp4", VIDEO / "unlabelled" / "one-by-one.mp4"
ROAD = VIDEO / "nobody" / "sunken-freeway.mp4"
SMOOTH, STILL = "framerate=30", "loop=-1:1,fps=30,noise=alls=3:allf=t"
WEATHER = {"rain": "rain\\b|raindrops|rainstorm|drizzle", "wind": "in wind|waving"}
TRAFFIC = "motorway|freeway|road|avenue|street from|queue|junction|car park"

Zones = Callable[[int, int], dict[str, Any]]


def where_people_walk(count: int) -> Zones:
    def zones(width: int, height: int) -> dict[str, Any]:
        truth = np.loadtxt(VIDEO / PETS / "gt.txt", delimiter=",")
        truth[:, 2:6] *= [width / 768, height / 576] * 2
        return draw_zones(truth, [width, height], count, seed=0)

    return zones


def own_zones_in_the_middle(width: int, height: int) -> dict[str, Any]:
    zones = yaml.safe_load((VIDEO / PETS / "site.yaml").read_text())["cameras"][PETS]["zones"]
    corner = (width - 768) // 2, (height - 576) // 2
    return {name: {"polygon": np.add(zone["polygon"], corner).tolist()} for name, zone in zones.items()}


def lower_half(**keys: Any) -> Zones:
    return lambda width, height: {
        "road": {"polygon": [[0, height // 2], [width, height // 2], [width, height], [0, height]], **keys}
    }


@dataclass(frozen=True)
class Scene:
    source: Path
    filters: str | None = None
    """With none, the source is watched as it is."""
    size_px: tuple[int, int] = (1920, 1080)
    zones: Zones = where_people_walk(1)  # noqa: RUF009
    codec: str = "libx264"
    mbit_s: int = 4
    seconds: int = 12


SIZES = {
    "busy-480p": Scene(BUSY, SMOOTH, (640, 480), mbit_s=1),
    "busy-1080p": Scene(BUSY, SMOOTH),
    "quiet-1080p": Scene(QUIET, SMOOTH),
    "empty-1080p": Scene(VIDEO / "empty" / "lighting-change.avi", STILL),
    "busy-1080p-hevc": Scene(BUSY, SMOOTH, codec="libx265", mbit_s=2),
    "busy-4k": Scene(BUSY, SMOOTH, (3840, 2160), mbit_s=12),
    "100-zones": Scene(BUSY, "null", (768, 576), where_people_walk(100), mbit_s=1),
}
SCENES = SIZES | {
    "crowd": Scene(BUSY, "crop=480:270:270:130,split=4,xstack=grid=2x2,split=4,xstack=grid=2x2"),
    "far-4k": Scene(BUSY, "pad=3840:2160:-1:-1:0x6e6e6e", (3840, 2160), own_zones_in_the_middle, mbit_s=2, seconds=40),
    "road-vehicles": Scene(ROAD, zones=lower_half(classes=["person", "vehicle"])),
    "road-people": Scene(ROAD, zones=lower_half()),
}


def deserted() -> dict[str, str]:
    """The clips of traffic, rain and wind with nobody in them, and which of the three each shows."""
    with (VIDEO / "nobody.csv").open() as file:
        rows = list(csv.DictReader(file))
    kinds = WEATHER | {"traffic": TRAFFIC}
    found = ((row["name"], [kind for kind in kinds if re.search(rf"\b({kinds[kind]})", row["scene"])]) for row in rows)
    return {name: matches[0] for name, matches in found if matches}


def folder_of(name: str) -> Path:
    if name in LABELLED:
        return VIDEO / name
    folder = COPIES / name
    if (folder / "site.yaml").exists():
        return folder
    folder.mkdir(parents=True, exist_ok=True)
    scene, video = SCENES.get(name), folder / "video.mp4"
    video.unlink(missing_ok=True)
    if scene and scene.filters:
        filters = f"{scene.filters},scale={scene.size_px[0]}:{scene.size_px[1]}:flags=bilinear"
        encoding = ["-c:v", scene.codec, "-preset", "superfast", "-b:v", f"{scene.mbit_s}M", "-bf", "0", "-g", "60"]
        command = ["ffmpeg", "-v", "error", "-nostdin", "-i", scene.source, "-an", "-t", str(scene.seconds)]
        subprocess.run([*command, "-vf", filters, *encoding, video], check=True, capture_output=True)
    else:
        video.symlink_to((scene.source if scene else VIDEO / "nobody" / f"{name}.mp4").resolve())
    with av.open(video) as container:
        stream = container.streams.video[0]
        (folder / "sequence.json").write_text(json.dumps({"fps": float(stream.average_rate)}))
        size_px = stream.codec_context.width, stream.codec_context.height
        camera = {"source": video.name} | ({"zones": scene.zones(*size_px)} if scene else {})
    (folder / "site.yaml").write_text(yaml.safe_dump({"cameras": {name: camera}}))
    return folder
