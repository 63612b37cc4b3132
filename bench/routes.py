"""Ms of CPU for each route of the HTTP API: on one site, and with ten times its events, tracks, zones and channels.

The service runs in this process, so the client's millisecond is included.
"""

import argparse
import logging
import re
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml
from command_inputs import PETS, site, store, track_log
from service_rig import load, parts, running
from service_timeline import SPAN_S

from wideberth.runtime.spec import Detectors

EVENTS, MINUTES, ZONES, CHANNELS = 10_000, 3, 30, 2
CAMERA, HISTORY = f"/api/cameras/{PETS.name}", "camera-7"
SQUARE = [[300, 200], [500, 200], [500, 400], [300, 400]]

Call = tuple[str, str, Any]
"""A method, a path with its query, and a body."""


def readings() -> Iterator[Call]:
    month = f"since={round(time.time() - SPAN_S)}"
    paths = "health cameras kinds run places events incidents attention storage channels accounts tokens login session"
    yield from (("GET", f"/api/{path}", None) for path in paths.split())
    for path in ("events.jsonl", "events.csv", "incidents.csv", "report", f"counts?camera={HISTORY}&{month}"):
        yield "GET", f"/api/{path}", None
    yield "GET", "/api/incidents?only_open=true&kind=tamper", None
    yield "GET", "/metrics", None
    yield from (("GET", CAMERA + path, None) for path in ("", "/source", "/frame.jpg", "/view", "/heat", "/lessons"))
    yield "POST", f"{CAMERA}/trial", {"frame_size": [768, 576], "zone": {"polygon": SQUARE}}
    yield "POST", f"{CAMERA}/trial?line", {"frame_size": [768, 576], "line": {"from": SQUARE[0], "to": SQUARE[2]}}
    yield "POST", f"{CAMERA}/calibrate", {"hours": 168}
    ground = yaml.safe_load((PETS / "site.yaml").read_text())["cameras"][PETS.name]["ground"]
    yield "POST", "/api/calibration", {"frame_size": [768, 576], "ground": ground}


def verdicts(api: running.Api) -> Iterator[Call]:
    first, second = (f"/api/incidents/{found['id']}" for found in api.read("/api/incidents", camera=HISTORY)[:2])
    yield "GET", first, None
    yield "POST", f"{first}/acknowledge", None
    yield "POST", "/api/incidents/acknowledge", None
    yield "POST", f"{second}/acknowledge?again", {"verdict": "seen"}
    yield "DELETE", f"{CAMERA}/lessons", None


def edits(api: running.Api, hook: str) -> Iterator[Call]:
    yield "PATCH", CAMERA, {"zones": {"new": {"polygon": SQUARE}}}
    yield "POST", f"{CAMERA}/edits", {"revision": api.read(CAMERA)["revision"], "patch": {"zones": {"new": None}}}
    yield "POST", f"{CAMERA}/zones/z00/rename", {"name": "first"}
    yield "POST", f"{CAMERA}/disarm", {"minutes": 5}
    yield "POST", f"{CAMERA}/arm", None
    yield "POST", f"{CAMERA}/confirm-view", None
    yield "PATCH", "/api/storage", {"keep_days": 60}
    yield "POST", "/api/channels", {"name": "new", "way": "webhook", "url": hook}
    yield "POST", "/api/channels/new/test", None
    yield "PATCH", "/api/channels/new", {"group_seconds": 5}
    yield "POST", "/api/channels/new/rename", {"name": "newer"}
    yield "DELETE", "/api/channels/newer", None
    yield "POST", "/api/cameras", {"name": HISTORY, "source": "grey.mp4"}
    yield "PUT", f"/api/cameras/{HISTORY}/source", {"source": "grey.mp4"}
    yield "POST", f"/api/cameras/{HISTORY}/rename", {"name": "other"}
    yield "DELETE", "/api/cameras/other", None
    yield "POST", "/api/accounts", {"name": "ada", "role": "administrator", "password": "a long enough password"}
    yield "POST", "/api/accounts?second", {"name": "bo", "role": "viewer", "password": "a long enough password"}
    yield "PATCH", "/api/accounts/bo", {"role": "operator"}
    yield "DELETE", "/api/accounts/bo", None
    yield "POST", "/api/tokens", {"name": "script", "role": "viewer"}
    yield "DELETE", "/api/tokens/script", None
    yield "POST", "/api/login", {"name": "ada", "password": "a long enough password"}
    yield "POST", "/api/logout", None


def timed(api: running.Api, method: str, path: str, body: Any) -> float:
    started_s = time.process_time()
    if (answer := api.request(method, path, json=body, timeout=None)).is_error:
        raise SystemExit(f"{method} {path}: {answer.status_code} {answer.text}")
    return 1000 * (time.process_time() - started_s)


def costs_ms(scale: int, wanted: re.Pattern[str]) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as name, parts.Receiver() as receiver:
        folder, costs = Path(name), {}
        shutil.copytree(store(scale * EVENTS) / "data", folder / "data")
        shutil.copytree(track_log(scale * MINUTES), folder / "data", dirs_exist_ok=True)
        grey = ["-f", "lavfi", "-i", "color=gray:768x576:r=1:d=600", "-preset", "ultrafast", folder / "grey.mp4"]
        subprocess.run(["ffmpeg", "-v", "error", *grey], check=True)
        document = yaml.safe_load((site(scale * ZONES) / "site.yaml").read_text())
        document["cameras"][PETS.name] |= {"source": "grey.mp4", "frame_size": [768, 576], "tamper": False}
        hook = running.webhook(receiver, kinds=["intrusion"])
        document["notify"] = {f"hook-{n}": hook | {"webhook": f"{receiver.url}?{n}"} for n in range(scale * CHANNELS)}
        (folder / "site.yaml").write_text(yaml.safe_dump(document, default_flow_style=None))
        with running.Running(folder / "site.yaml", detectors=Detectors()) as run:
            run.api.wait_for_looks(1, PETS.name)
            for calls in (readings(), verdicts(run.api), edits(run.api, receiver.url)):
                for method, path, body in calls:
                    label = f"{method} {re.sub('[0-9a-f]{32}', 'ID', path.replace(PETS.name, 'NAME').split('&')[0])}"
                    if wanted.search(label) or method != "GET":  # later edits build on earlier ones
                        costs[label] = timed(run.api, method, path, body)
                        if method == "GET" and costs[label] < 200:  # the first call also imports
                            costs[label] = min(costs[label], timed(run.api, method, path, body))
    return costs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", type=re.compile, default="", help="a pattern for the GET routes to time")
    wanted = parser.parse_args().only
    logging.disable(logging.WARNING)
    small, large = costs_ms(1, wanted), costs_ms(10, wanted)
    print(f"{EVENTS:,} events, {MINUTES} minutes of tracks, {ZONES} zones and {CHANNELS} channels; and ten times that")
    for label in sorted(large, key=large.__getitem__, reverse=True):
        print(f"{label:<52}{small[label]:7.0f}{large[label]:7.0f} ms {large[label] / small[label]:5.1f} times")
    print(load())


if __name__ == "__main__":
    main()
