"""Two cores: many live cameras under `serve`, one alone, and `watch` on one core against two. Linux only."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from datetime import datetime
from itertools import islice
from pathlib import Path

import numpy as np
import yaml
from service_rig import load, parts, running, serving
from speed_scenes import PETS, folder_of

import wideberth

PETS_FPS, ZONES = 7, 3
PARTS = ("live", "one", "recording", "recordings")


def write_site(folder: Path, cameras: int, **keys: object) -> Path:
    [camera] = yaml.safe_load((folder_of(PETS) / "site.yaml").read_text())["cameras"].values()
    camera |= {"source": str(folder_of(PETS) / "video.mp4"), "zones": dict(islice(camera["zones"].items(), ZONES))}
    return running.write_site(folder, {f"camera-{number}": camera for number in range(cameras)}, storage={}, **keys)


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
    with (
        parts.Receiver() as receiver,
        serving(write_site(folder, cameras, notify={"hook": running.webhook(receiver)}), folder / "data") as served,
    ):
        process, api = served
        parts.wait_for(lambda: all(camera["state"] == "watching" for camera in api.health()["cameras"]), "the cameras")
        receiver.requests.clear()
        pids, samples, memory_mb = family(process.pid), [], []
        started_s, started_cpu_s = time.monotonic(), cpu_s(pids)
        for second in range(seconds + 1):
            time.sleep(max(started_s + second - time.monotonic(), 0))
            samples.append(api.health()["cameras"])
            memory_mb.append(pss_mb(pids))
        span_s = time.monotonic() - started_s
        cores, requests = (cpu_s(pids) - started_cpu_s) / span_s, list(receiver.requests)

    def column(key: str) -> np.ndarray:
        return np.array([[camera[key] for camera in sample] for sample in samples])

    frames, skipped = (column(key)[-1] - column(key)[0] for key in ("frames", "skipped_frames"))
    judged, lags_ms = 1 - skipped / frames, 1000 * column("lag_s")
    thirds = ", ".join(f"{np.median(part):.0f}" for part in np.array_split(lags_ms, 3))
    trend = 60 * np.polyfit(np.arange(len(lags_ms)), np.median(lags_ms, axis=1), 1)[0]
    print(f"{cameras} live cameras for {span_s:.0f} s, in {len(pids)} processes, using {cores:.2f} cores; {load()}")
    print(f"  CPU: {1000 * cores / cameras:.0f} ms per second for each camera, decoding and clips included")
    # An event's `time` is the moment at which the last packet of its frame was read.
    sent = [(request.unix_s, request.json["time"]) for request in requests if request.json["tracks"]]
    if delays_ms := [1000 * (unix_s - datetime.fromisoformat(time).timestamp()) for unix_s, time in sent]:
        median, p95, worst = np.percentile(delays_ms, [50, 95, 100])
        print(f"  {len(sent)} webhooks: median {median:.0f} ms, 95th percentile {p95:.0f} ms, worst {worst:.0f} ms")
    print(f"  lag: medians of {thirds} ms by thirds, a trend of {trend:+.0f} ms a minute, {lags_ms.max():.0f} at worst")
    print(f"  frames read by the slowest camera: {frames.min() / span_s:.2f} a second, of {PETS_FPS}")
    print(f"  share judged: {judged.min():.3f} to {judged.max():.3f}, median {np.median(judged):.3f}")
    print(f"  cameras that were ever overloaded: {column('overloaded').any(0).sum()}")
    print(f"  cameras that were ever not watching: {(column('state') != 'watching').any(0).sum()}")
    print(f"  memory (PSS): {memory_mb[-1]:.0f} MB at the end, {max(memory_mb):.0f} at most", flush=True)


def one_recording(folder: Path, name: str, cores: list[int]) -> None:
    """With the default options, in a warm process: a long recording's start-up is lost in its length."""
    walls_s, found = [], []
    for count, events_wanted in ((1, 1), (1, None), (2, None)):
        os.sched_setaffinity(0, cores[:count])
        run = wideberth.watch(folder_of(name) / "site.yaml", out=folder / "out", overwrite=True)
        started_s, started_cpu_s = time.monotonic(), time.process_time()
        events = [event.to_dict() | {"id": "", "incident": ""} for event in islice(run, events_wanted)]
        run.close()
        if events_wanted is None:
            walls_s.append(time.monotonic() - started_s)
            found.append(events)
            print(f"{name} on {count} of the cores: {walls_s[-1]:.2f} s,", end=" ")
            print(f"{time.process_time() - started_cpu_s:.2f} s of CPU, {len(events)} events; {load()}")
    verdict = "the same" if found[0] == found[1] else "DIFFERENT"
    print(f"  two cores against one: {walls_s[0] / walls_s[1]:.2f}, with {verdict} events", flush=True)


def throughput(folder: Path, recordings: int, cores: list[int]) -> None:
    site, out, rates = write_site(folder, recordings), folder / "out", []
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
    parser.add_argument("--scenes", nargs="+", default=[PETS, "adl-rundle-6", "busy-1080p"], help="for `recording`")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    arguments = parser.parse_args()
    if len(cores := sorted(os.sched_getaffinity(0))[:2]) < 2:
        sys.exit("this needs two cores")
    os.sched_setaffinity(0, cores)
    for part in arguments.only:
        with tempfile.TemporaryDirectory() as name:
            if part == "recording":
                for scene in arguments.scenes:
                    one_recording(Path(name), scene, cores)
            elif part == "recordings":
                throughput(Path(name), arguments.recordings, cores)
            else:
                live(Path(name), arguments.cameras if part == "live" else 1, arguments.seconds)


if __name__ == "__main__":
    main()
