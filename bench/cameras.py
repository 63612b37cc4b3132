"""Many cameras on two cores: live ones under `serve`, and the throughput of `watch` on one core and two. Linux only."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import av
import numpy as np
from footage import VIDEO
from service_rig import load, parts, running, serving

from wideberth.core.documents import read_yaml
from wideberth.site.rewrite import plain

PETS = VIDEO / "pets09-s2l1"
PETS_FPS = 7


def write_site(folder: Path, video: Path, cameras: int) -> Path:
    [camera] = plain(read_yaml(PETS / "site.yaml"))["cameras"].values()
    keys = camera | {"source": str(video)}
    return running.write_site(folder, {f"camera-{number}": keys for number in range(cameras)}, storage={})


def family(pid: int) -> list[int]:
    found = [pid]
    for status in Path("/proc").glob("[0-9]*/status"):
        with suppress(OSError):
            found += [int(status.parent.name)] if f"PPid:\t{pid}\n" in status.read_text() else []
    return found


def pss_mb(pids: list[int]) -> float:
    """Pages that the processes share are counted once."""
    lines = (line for pid in pids for line in Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines())
    return sum(int(line.split()[1]) for line in lines if line.startswith("Pss:")) * 1024 / 1e6


def cpu_s(pids: list[int]) -> float:
    fields = (Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split() for pid in pids)
    return sum(int(row[11]) + int(row[12]) for row in fields) / os.sysconf("SC_CLK_TCK")


def live(folder: Path, cameras: int, seconds: int) -> None:
    """Each camera plays the file in real time, and decodes and judges it for itself."""
    with serving(write_site(folder, PETS / "video.mp4", cameras), folder / "data") as (process, api):
        parts.wait_for(lambda: all(camera["looks"] for camera in api.health()["cameras"]), "every camera")
        pids, samples, memory_mb = family(process.pid), [], []
        started_s, started_cpu_s = time.monotonic(), cpu_s(pids)
        for second in range(seconds + 1):
            time.sleep(max(started_s + second - time.monotonic(), 0))
            samples.append(api.health()["cameras"])
            memory_mb.append(pss_mb(pids))
        span_s = time.monotonic() - started_s
        cores = (cpu_s(pids) - started_cpu_s) / span_s

    def column(key: str) -> np.ndarray:
        return np.array([[camera[key] for camera in sample] for sample in samples])

    frames, skipped = (column(key)[-1] - column(key)[0] for key in ("frames", "skipped_frames"))
    judged, lags_ms = 1 - skipped / frames, 1000 * column("lag_s")
    thirds = ", ".join(f"{np.median(part):.0f}" for part in np.array_split(lags_ms, 3))
    trend = 60 * np.polyfit(np.arange(len(lags_ms)), np.median(lags_ms, axis=1), 1)[0]
    print(f"{cameras} live cameras for {span_s:.0f} s, in {len(pids)} processes, using {cores:.2f} cores; {load()}")
    print(f"  lag: medians of {thirds} ms by thirds, a trend of {trend:+.0f} ms a minute, {lags_ms.max():.0f} at worst")
    print(f"  frames read by the slowest camera: {frames.min() / span_s:.2f} a second, of {PETS_FPS}")
    print(f"  share judged: {judged.min():.3f} to {judged.max():.3f}, median {np.median(judged):.3f}")
    print(f"  cameras that were ever overloaded: {column('overloaded').any(0).sum()}")
    print(f"  cameras that were ever not watching: {(column('state') != 'watching').any(0).sum()}")
    print(f"  memory (PSS): {memory_mb[-1]:.0f} MB at the end, {max(memory_mb):.0f} at most", flush=True)


def shortened(folder: Path, seconds: float) -> Path:
    with av.open(PETS / "video.mp4") as reader, av.open(path := folder / "short.mkv", "w") as writer:
        stream = writer.add_stream_from_template(reader.streams.video[0])
        for _, packet in zip(range(round(seconds * PETS_FPS)), reader.demux(video=0), strict=False):
            packet.stream = stream
            writer.mux(packet)
    return path


def throughput(folder: Path, video: Path, recordings: int, cores: list[int]) -> None:
    site, out, rates = write_site(folder, video, recordings), folder / "out", []
    command = [sys.executable, "-m", "wideberth", "watch", site, "--out", out, "--overwrite", "--quiet"]
    for count in (1, 2):
        os.sched_setaffinity(0, cores[:count])
        started_s = time.monotonic()
        subprocess.run(command, check=True, capture_output=True)
        wall_s, summary = time.monotonic() - started_s, json.loads((out / "summary.json").read_text())
        rates.append(sum(camera["watched_s"] for camera in summary["cameras"].values()) / wall_s)
        print(
            f"{recordings} recordings on {count} of the cores: {wall_s:.1f} s from launch to exit,",
            f"{summary['cpu_s']:.1f} s of CPU, {rates[-1]:.1f} times real time; {load()}",
            flush=True,
        )
    print(f"  two cores against one: {rates[1] / rates[0]:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cameras", type=int, default=24)
    parser.add_argument("--seconds", type=int, default=60, help="for which the live cameras are watched")
    parser.add_argument("--recordings", type=int, default=4)
    parser.add_argument("--recording-seconds", type=float, help="use only the start of each recording")
    arguments = parser.parse_args()
    if len(cores := sorted(os.sched_getaffinity(0))[:2]) < 2:
        sys.exit("this needs two cores")
    os.sched_setaffinity(0, cores)
    with tempfile.TemporaryDirectory() as name:
        live(folder := Path(name), arguments.cameras, arguments.seconds)
        video = shortened(folder, arguments.recording_seconds) if arguments.recording_seconds else PETS / "video.mp4"
        throughput(folder, video, arguments.recordings, cores)


if __name__ == "__main__":
    main()
