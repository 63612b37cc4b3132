"""Times whichever Wideberth it imports, for speed.py: a request on each line in, and ms of CPU per second of video out.

It is a process of its own so that another commit can be timed in just the same way, with its own decoder.
"""

import inspect
import json
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import av

import wideberth


def decode(video: Path) -> tuple[float, float]:
    """The CPU time to decode every frame after the first, and the seconds of video that they span."""
    with av.open(video) as container:
        container.streams.video[0].codec_context.thread_count = 1
        pictures = container.decode(video=0)
        first_s, started_s = next(pictures).time, time.process_time()
        last_s = max(picture.time for picture in pictures)
        return time.process_time() - started_s, last_s - first_s


def watch_s(folder: Path, out: Path, clips: bool) -> float:
    options = {"clips": clips} if "clips" in inspect.signature(wideberth.watch).parameters else {}
    started_s = time.process_time()
    for _ in wideberth.watch(folder / "site.yaml", out=out, overwrite=True, workers=1, **options):
        pass
    return time.process_time() - started_s


def measure(folder: str, clips: bool) -> tuple[float, float]:
    """Decoding alone and the whole, from the end of the first frame, where the peer's clock starts too."""
    whole = Path(folder)
    with tempfile.TemporaryDirectory() as scratch:
        first, out = Path(scratch), Path(scratch, "out")
        shutil.copyfile(whole / "site.yaml", first / "site.yaml")
        cut = ["-i", whole / "video.mp4", "-frames:v", "1", "-c", "copy", first / "video.mp4"]
        subprocess.run(["ffmpeg", "-v", "error", "-nostdin", *cut], check=True, capture_output=True)
        start_s = min(watch_s(first, out, clips) for _ in range(2))  # the first run also imports
        decoding_s, video_s = decode(whole / "video.mp4")
        return 1000 * decoding_s / video_s, 1000 * (watch_s(whole, out, clips) - start_s) / video_s


if __name__ == "__main__":
    for line in sys.stdin:
        print(json.dumps(measure(**json.loads(line))), flush=True)
