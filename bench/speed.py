"""Ms of CPU per second of video on one core, start-up excluded: ours, an earlier commit's and the peer's, in one run.

"Beyond decoding" is the whole less what it takes to decode every frame and do nothing else. The peer needs an
environment of its own (docs/figures.md). Without --peer-python or --base, their columns and goals are left out.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from statistics import mean

from footage import SHARED
from speed_scenes import LABELLED, PETS, SCENES, SIZES, deserted, folder_of

BENCH = Path(__file__).resolve().parent
DESERTED = deserted()
AGAINST_BASE = (*LABELLED, "crowd")
GROUPS = {
    "labelled": LABELLED,
    "sizes": tuple(SIZES),
    "nobody": tuple(DESERTED),
    "nobody-sample": tuple(DESERTED)[::4],
    "goals": (*AGAINST_BASE, "far-4k", "road-vehicles", "road-people", *tuple(DESERTED)[::4]),
}


@dataclass
class Row:
    decoding: float
    ours: float
    base_beyond: float | None = None
    peer: float | None = None

    @property
    def beyond(self) -> float:
        return self.ours - self.decoding

    def __str__(self) -> str:
        text = f"decoding {self.decoding:6.1f}  whole {self.ours:6.1f}  beyond {self.beyond:6.1f}"
        if self.base_beyond:
            text += f" | base beyond {self.base_beyond:6.1f}  ratio {self.beyond / self.base_beyond:.2f}"
        if self.peer:
            text += f" | peer at 10 fps {self.peer:6.1f}  ratio {self.ours / self.peer:.2f}"
            text += f"  beyond decoding {self.beyond / (self.peer - self.decoding):.2f}"
        return text


def start_stopwatch(python: str | Path, checkout: Path) -> subprocess.Popen[str]:
    environment = os.environ | {"PYTHONPATH": str(checkout.resolve() / "src")}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    return subprocess.Popen([python, BENCH / "stopwatch.py"], env=environment, text=True, bufsize=1, **pipes)


def timed(stopwatch: subprocess.Popen[str], folder: Path, arguments: argparse.Namespace) -> tuple[float, float]:
    """Decoding alone, and the whole: the least of each, since a disturbance only ever adds."""
    runs = []
    for _ in range(arguments.repeat):
        stopwatch.stdin.write(json.dumps({"folder": str(folder), "clips": arguments.clips}) + "\n")
        runs.append(json.loads(stopwatch.stdout.readline() or sys.exit(f"{folder} could not be timed")))
    return min(run[0] for run in runs), min(run[1] for run in runs)


def peer_ms(arguments: argparse.Namespace, folder: Path, *options: str) -> float:
    with tempfile.TemporaryDirectory() as out:
        command = [arguments.peer_python, SHARED / "tools" / "peer.py", arguments.peer_weights, folder, out, *options]
        return float(json.loads(subprocess.check_output(command).splitlines()[-1])["cpu_ms_per_video_second"])


def goals(rows: dict[str, Row]) -> Iterator[tuple[str, float, float]]:
    """Each that these rows bear on: what it compares, the ratio, and the most that it may be."""
    for name, row in rows.items():
        if row.base_beyond and name in (*AGAINST_BASE, "road-people"):
            most = 0.5 if name in AGAINST_BASE else 1.0
            yield f"{name} beyond decoding, against the base's", row.beyond / row.base_beyond, most
    if (road := rows.get("road-vehicles")) and road.peer:
        yield "road-vehicles in all, against the peer's", road.ours / road.peer, 0.5
    if not (pets := rows.get(PETS)):
        return
    if pets.peer:
        yield "PETS beyond decoding, against the peer's whole", pets.beyond / pets.peer, 0.2
    if costs := [rows[name].beyond for name in DESERTED if name in rows]:
        yield f"the mean of {len(costs)} clips with nobody, against PETS", mean(costs) / pets.beyond, 0.5
    if "far-4k" in rows:
        yield "far-4k beyond decoding, against PETS", rows["far-4k"].beyond / pets.beyond, 3.0


def processor() -> str:
    text = Path("/proc/cpuinfo").read_text()
    keys = dict(re.findall(r"^(model name|cpu family|model)\s*: (.*)", text, re.MULTILINE))
    vnni = "with" if "vnni" in text else "without"
    return f"{keys.get('model name')} (family {keys.get('cpu family')}, model {keys.get('model')}), {vnni} VNNI"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--base", type=Path, help="a checkout of the commit to compare with")
    parser.add_argument("--base-python", default=sys.executable, help="of an environment with that commit's libraries")
    parser.add_argument("--peer-python", type=Path)
    parser.add_argument("--peer-weights", type=Path)
    parser.add_argument("--every-frame", action="store_true", help="also time the peer when it skips no frame")
    parser.add_argument("--clips", action="store_true", help="keep snapshots and clips, as the others do not")
    parser.add_argument("--repeat", type=int, default=1, help="take the least of so many runs; the peer runs once")
    names = [*GROUPS, *LABELLED, *SCENES]
    parser.add_argument(
        "--only",
        nargs="+",
        default=[*LABELLED, *SCENES, "nobody"],
        choices=[*names, *DESERTED],
        metavar="SCENE",
        help=f"{', '.join(names)}, or one clip of traffic, rain or wind",
    )
    return parser.parse_args()


def main() -> None:
    arguments, rows = parse_arguments(), {}
    folders = {name: folder_of(name) for chosen in arguments.only for name in GROUPS.get(chosen, [chosen])}
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    print(f"{processor()}; load {os.getloadavg()[0]:.1f}")
    with ExitStack() as stack:
        ours = stack.enter_context(start_stopwatch(sys.executable, BENCH.parent))
        base = arguments.base and stack.enter_context(start_stopwatch(arguments.base_python, arguments.base))
        for name, folder in folders.items():
            row, more = rows.setdefault(name, Row(*timed(ours, folder, arguments))), ""
            if base and name not in (*DESERTED, "road-vehicles"):  # the base knows no vehicles
                decoding, whole = timed(base, folder, arguments)
                row.base_beyond = whole - decoding
            if arguments.peer_python and name not in (*DESERTED, "road-people"):
                row.peer = peer_ms(arguments, folder, "--fps", "10")
                more = f"  peer on every frame {peer_ms(arguments, folder):6.1f}" if arguments.every_frame else ""
            print(f"{name:<24} {row}{more}", flush=True)
    for kind in sorted(set(DESERTED.values())):
        if costs := [row.beyond for name, row in rows.items() if DESERTED.get(name) == kind]:
            print(f"{kind}, {len(costs)} clips: {mean(costs):.1f} beyond decoding on average, {max(costs):.1f} at most")
    for text, ratio, most in goals(rows):
        print(f"{'met  ' if ratio <= most else 'SHORT'} {text}: {ratio:.2f}, at most {most:g}")


if __name__ == "__main__":
    main()
