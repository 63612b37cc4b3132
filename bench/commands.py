"""CPU seconds and peak memory of each command that users wait for, on one input and on ten times as much.

Start-up is included.
"""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import command_inputs as inputs
from command_inputs import PETS, photographs, site, start_of_pets, store, track_log
from service_rig import load

# A child's peak memory starts at its parent's, so each command is started from a bare interpreter.
MEASURE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
"""
REVIEW = """
import pathlib, shutil, sys
from wideberth.service.review import Review
with Review(pathlib.Path(shutil.copytree(sys.argv[1], "run"))):
    pass
"""
"""`wideberth review` up to the moment when it would wait for a browser."""
Arguments = list[str | Path]


def score(laps: int) -> Arguments:
    folder = inputs.watched_pets(laps)
    return ["score", folder / "site.yaml", folder, folder / "gt.txt"]


def detect_idly(count: int) -> Arguments:
    folder = inputs.tiny_pictures(count)
    return ["detect", folder, "--model", folder / "idle.onnx", "--json", "boxes.json"]


JOBS: dict[str, tuple[int, str, Callable[[int], Arguments]]] = {
    "watch": (79, "frames", lambda n: ["watch", start_of_pets(n) / "site.yaml"]),
    "watch-video": (20, "frames", lambda n: ["watch", start_of_pets(n) / "site.yaml", "--video"]),
    "watch-folder": (10, "files", lambda n: ["watch", inputs.recorder_files(n)]),
    "replay": (3, "minutes", lambda n: ["replay", PETS / "site.yaml", track_log(n)]),
    "calibrate": (3, "minutes", lambda n: ["calibrate", PETS / "site.yaml", "--tracks", track_log(n)]),
    "review": (10_000, "events", lambda n: ["-c", REVIEW, store(n) / "run"]),
    "report-data": (10_000, "events", lambda n: ["report", store(n) / "data"]),
    "report-run": (10_000, "events", lambda n: ["report", store(n) / "run"]),
    "events": (10_000, "events", lambda n: ["events", "--data", store(n) / "data"]),
    "events-jsonl": (10_000, "events", lambda n: ["events", "--data", store(n) / "data", "--format", "jsonl"]),
    "events-csv": (10_000, "events", lambda n: ["events", "--data", store(n) / "data", "--format", "csv"]),
    "account": (10_000, "events", lambda n: ["account", "--data", store(n) / "data"]),
    "check": (100, "zones", lambda n: ["check", site(n) / "site.yaml"]),
    "score": (2, "times PETS", score),
    "detect": (5, "photographs", lambda n: ["detect", photographs(n), "--json", "boxes.json"]),
    "detect-idle": (300, "tiny pictures", detect_idly),
    "evaluate": (5, "photographs", lambda n: ["evaluate", "person", photographs(n) / "labels.json"]),
    "data-check": (25, "photographs", lambda n: ["data", "check", photographs(n) / "labels.json"]),
}


def measure(arguments: Arguments) -> tuple[float, float]:
    """CPU seconds, and peak MB."""
    program = [] if arguments[0] == "-c" else ["-m", "wideberth"]
    command = [sys.executable, "-S", "-c", MEASURE, sys.executable, *program, *arguments]
    with tempfile.TemporaryDirectory() as scratch:
        outcome = subprocess.run(command, cwd=scratch, capture_output=True, text=True)
    if outcome.returncode:
        sys.exit(outcome.stderr)
    cpu_s, peak_mb = map(float, outcome.stdout.split())
    return cpu_s, peak_mb


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", default=list(JOBS), choices=list(JOBS))
    chosen = parser.parse_args().only
    print("{:<14}{:>20}{:6.2f} s{:5.0f} MB".format("--help", "", *measure(["--help"])))
    for name in chosen:
        count, unit, arguments = JOBS[name]
        small, large = measure(arguments(count)), measure(arguments(10 * count))
        row = "{:<14}{:>20}{:6.2f} s{:5.0f} MB   ten times as many{:6.2f} s{:5.0f} MB   {:4.1f} times the CPU"
        print(row.format(name, f"{count:,} {unit}", *small, *large, large[0] / small[0]), flush=True)
    print(load())


if __name__ == "__main__":
    main()
