"""CPU per second of video on one core, start-up excluded: ours, decoding's alone, and the peer's, in one run.

The peer needs an environment of its own (docs/figures.md); without --peer-python its columns are left out.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import av
import numpy as np
import yaml
from footage import SEQUENCES, SHARED, VIDEO, draw_zones

COPIES = Path(__file__).parents[1] / "runs" / "footage" / "speed"
PETS = VIDEO / "pets09-s2l1"
SECONDS = 12


@dataclass(frozen=True)
class Scene:
    source: Path
    filters: str
    size_px: tuple[int, int]
    fps: int = 30
    codec: str = "libx264"
    mbit_s: int = 4
    zones: int = 1


BUSY, QUIET = PETS / "video.mp4", VIDEO / "unlabelled" / "one-by-one.mp4"
SMOOTH, STILL = "framerate=30", "loop=-1:1,fps=30,noise=alls=3:allf=t"
SCENES = {
    "busy-480p": Scene(BUSY, SMOOTH, (640, 480), mbit_s=1),
    "busy-1080p": Scene(BUSY, SMOOTH, (1920, 1080)),
    "quiet-1080p": Scene(QUIET, SMOOTH, (1920, 1080)),
    "empty-1080p": Scene(VIDEO / "empty" / "lighting-change.avi", STILL, (1920, 1080)),
    "busy-1080p-hevc": Scene(BUSY, SMOOTH, (1920, 1080), codec="libx265", mbit_s=2),
    "busy-4k": Scene(BUSY, SMOOTH, (3840, 2160), mbit_s=12),
    "100-zones": Scene(BUSY, "null", (768, 576), fps=7, mbit_s=1, zones=100),
    "crowd": Scene(BUSY, "crop=480:270:270:130,split=4,xstack=grid=2x2,split=4,xstack=grid=2x2", (1920, 1080), fps=7),
}


def make(name: str) -> Path:
    """A folder that both we and the peer can watch. It is made once, with ffmpeg."""
    scene, folder = SCENES[name], COPIES / name
    if (folder / "site.yaml").exists():
        return folder
    folder.mkdir(parents=True, exist_ok=True)
    width, height = scene.size_px
    filters = f"{scene.filters},scale={width}:{height}:flags=bilinear"
    encoding = ["-c:v", scene.codec, "-preset", "superfast", "-b:v", f"{scene.mbit_s}M", "-bf", "0", "-g", "60"]
    command = ["ffmpeg", "-v", "error", "-y", "-i", scene.source, "-an", "-t", str(SECONDS), "-vf", filters, *encoding]
    subprocess.run([*command, folder / "video.mp4"], check=True, capture_output=True)
    truth = np.loadtxt(PETS / "gt.txt", delimiter=",")
    truth[:, 2:6] *= [width / 768, height / 576] * 2
    camera = {"source": "video.mp4", "zones": draw_zones(truth, [width, height], scene.zones, seed=0)}
    (folder / "sequence.json").write_text(json.dumps({"fps": scene.fps}))
    (folder / "site.yaml").write_text(yaml.safe_dump({"cameras": {name: camera}}))
    return folder


def decoding_ms(folder: Path) -> float:
    with av.open(folder / "video.mp4") as container:
        container.streams.video[0].codec_context.thread_count = 1
        started_s = time.process_time()
        times_s = [picture.time for picture in container.decode(video=0)]
        return 1000 * (time.process_time() - started_s) / (times_s[-1] - times_s[0])


def our_ms(folder: Path, out: Path) -> float:
    """From the end of the first frame, where the peer's clock starts too."""
    first = out / "first-frame"
    first.mkdir()
    shutil.copyfile(folder / "site.yaml", first / "site.yaml")
    cut = ["ffmpeg", "-v", "error", "-i", folder / "video.mp4", "-frames:v", "1", "-c", "copy", first / "video.mp4"]
    subprocess.run(cut, check=True, capture_output=True)
    start, whole = (watch(site, out) for site in (first / "site.yaml", folder / "site.yaml"))
    watched_s = sum(camera["watched_s"] for camera in whole["cameras"].values())
    return float(1000 * (whole["cpu_s"] - start["cpu_s"]) / watched_s)


def watch(site: Path, out: Path) -> dict[str, Any]:
    command = [sys.executable, "-m", "wideberth", "watch", site, "--out", out, "--overwrite", "--no-clips"]
    subprocess.run(command, check=True, capture_output=True)
    return dict(json.loads((out / "summary.json").read_text()))


def peer_ms(python: Path, weights: Path, folder: Path, out: Path, *options: str) -> float:
    printed = subprocess.check_output([python, SHARED / "tools" / "peer.py", weights, folder, out, *options], text=True)
    return float(json.loads(printed.splitlines()[-1])["cpu_ms_per_video_second"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer-python", type=Path)
    parser.add_argument("--peer-weights", type=Path)
    parser.add_argument("--every-frame", action="store_true", help="also time the peer when it skips no frame")
    parser.add_argument("--only", nargs="+", default=[*SEQUENCES, *SCENES], choices=[*SEQUENCES, *SCENES])
    arguments = parser.parse_args()
    folders = {name: VIDEO / name if name in SEQUENCES else make(name) for name in arguments.only}
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    for name, folder in folders.items():
        with tempfile.TemporaryDirectory() as scratch:
            decoding, ours = decoding_ms(folder), our_ms(folder, Path(scratch))
            row = f"{name:<16} ms per second: decoding {decoding:6.1f}  ours {ours:6.1f}"
            if arguments.peer_python:
                peer = arguments.peer_python, arguments.peer_weights, folder, Path(scratch)
                ten = peer_ms(*peer, "--fps", "10")
                row += f"  peer at 10 fps {ten:6.1f}  ratio {ours / ten:.2f}"
                row += f"  beyond decoding {(ours - decoding) / (ten - decoding):.2f}"
                if arguments.every_frame:
                    row += f"  peer on every frame {peer_ms(*peer):6.1f}"
        print(row, flush=True)


if __name__ == "__main__":
    main()
