"""CPU seconds and peak memory of the commands that users wait for, small and large, start-up included."""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from command_inputs import photographs, site, start_of_pets, store, tiny_pictures, watched_pets
from footage import SHARED
from service_rig import load

from wideberth.cli.watch import DEMO_SITE

HUMANS = SHARED / "data" / "images" / "more" / "human-dataset.json"
HUMAN_PICTURES = Path(__file__).parents[1] / "data" / "human-dataset"
# A child's peak memory starts at its parent's, so each command is started from a bare interpreter.
MEASURE = """
import resource, subprocess, sys, time
started_s = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(usage.ru_utime + usage.ru_stime, time.perf_counter() - started_s, usage.ru_maxrss / 1024)
"""
Arguments = list[str | Path]


def score(laps: int) -> Arguments:
    folder = watched_pets(laps)
    return ["score", folder / "site.yaml", folder, folder / "gt.txt"]


def detect_idly(count: int) -> Arguments:
    folder = tiny_pictures(count)
    return ["detect", folder, "--model", folder / "idle.onnx", "--json", "boxes.json"]


JOBS: dict[str, Callable[[], Arguments]] = {
    "help": lambda: ["--help"],
    "score-pets": lambda: score(1),
    "score-pets-x50": lambda: score(50),
    "check-1-zone": lambda: ["check", site(1) / "site.yaml"],
    "check-1000-zones": lambda: ["check", site(1000) / "site.yaml"],
    "events-list": lambda: ["events", "--data", store(100_000) / "data"],
    "events-100k-jsonl": lambda: ["events", "--data", store(100_000) / "data", "--format", "jsonl"],
    "events-100k-csv": lambda: ["events", "--data", store(100_000) / "data", "--format", "csv"],
    "data-check-1": lambda: ["data", "check", photographs(1) / "labels.json"],
    "data-check-humans": lambda: ["data", "check", HUMANS, "--pictures", HUMAN_PICTURES],
    "evaluate-1": lambda: ["evaluate", "person", photographs(1) / "labels.json"],
    "watch-1-frame": lambda: ["watch", start_of_pets(1) / "site.yaml"],
    "watch-79-frames": lambda: ["watch", start_of_pets(79) / "site.yaml"],
    "watch-790-frames": lambda: ["watch", start_of_pets(790) / "site.yaml"],
    "watch-demo": lambda: ["watch", DEMO_SITE],
    "watch-demo-video": lambda: ["watch", DEMO_SITE, "--video"],
    "detect-1": lambda: ["detect", photographs(1)],
    "detect-200": lambda: ["detect", photographs(200), "--json", "boxes.json"],
    "detect-1-idle": lambda: detect_idly(1),
    "detect-5000-idle": lambda: detect_idly(5000),
}


def measure(arguments: Arguments) -> str:
    command = [sys.executable, "-S", "-c", MEASURE, sys.executable, "-m", "wideberth", *arguments]
    with tempfile.TemporaryDirectory() as scratch:
        outcome = subprocess.run(command, cwd=scratch, capture_output=True, text=True)
    if outcome.returncode:
        sys.exit(outcome.stderr)
    return "CPU {:6.2f} s  wall {:6.2f} s  peak {:4.0f} MB".format(*map(float, outcome.stdout.split()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", default=list(JOBS), choices=list(JOBS))
    for name in parser.parse_args().only:
        arguments = JOBS[name]()
        if HUMAN_PICTURES in arguments and not HUMAN_PICTURES.is_dir():
            print(f"{name:<20}left out: it needs {HUMAN_PICTURES} (docs/models.md)")
        else:
            print(f"{name:<20}{measure(arguments)}", flush=True)
    print(load())


if __name__ == "__main__":
    main()
