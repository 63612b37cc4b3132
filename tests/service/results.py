"""What `watch` left for one camera, in a form that two runs can be compared by."""

import json
from dataclasses import dataclass


@dataclass
class Results:
    events: list
    track_rows: str
    frames: int


def results(out, camera):
    events = [json.loads(line) for line in (out / "events.jsonl").read_text().splitlines()]
    return Results(
        [event | {"id": None, "incident": None, "camera": None} for event in events if event["camera"] == camera],
        (out / "tracks" / f"{camera}.txt").read_text(),
        json.loads((out / "summary.json").read_text())["cameras"][camera]["frames"],
    )
