"""Line counts of vehicles on road clips, against model-labelled counts. Six clips are held out from all tuning.

python bench/vehicle_counts.py [CLIP ...]
"""

import sys
import time
from pathlib import Path

import numpy as np
import yaml
from footage import VIDEO

from wideberth import Pipeline
from wideberth.geometry.matching import match
from wideberth.video.recording import VideoFile

LABELS = yaml.safe_load(Path(__file__).with_suffix(".yaml").read_text())
DELAY_S, TOLERANCE_S = 0.2, 0.8
"""A crossing is raised once it is confirmed, and the labels' times are read off a picture."""


def crossings_s(clip):
    (start, end), (first_s, last_s) = LABELS[clip]["line"], LABELS[clip]["counted"]
    pipeline = Pipeline({"lines": {"count": {"from": start, "to": end, "classes": ["vehicle"]}}})
    frames = VideoFile(VIDEO / "nobody" / f"{clip}.mp4").frames()
    events = (event for frame in frames for event in pipeline.process(frame).events)
    return np.array([e.time_s for e in events if e.kind == "crossing" and first_s <= e.time_s <= last_s])


def report(clips):
    rows = []
    for clip in clips:
        started_s = time.process_time()
        true_s, found_s = np.array(LABELS[clip]["crossings"]), crossings_s(clip)
        ours, theirs = match(np.abs(found_s[:, None] - DELAY_S - true_s), TOLERANCE_S)
        rows.append((len(true_s), len(found_s), len(ours)))
        print(f"{clip}: {len(found_s)} of {len(true_s)}, in {time.process_time() - started_s:.1f} s of CPU", end="; ")
        print(f"missed at {np.delete(true_s, theirs).tolist()}, extra at {np.delete(found_s, ours).round(1).tolist()}")
    true, found, matched = np.array(rows).T
    print(f"in all {found.sum()} of {true.sum()}, {matched.sum()} of them at the right time")
    print(f"the clips' errors add up to {np.abs(found - true).sum() / true.sum():.1%}")
    print(f"within 5%: {(np.abs(found - true) <= 0.05 * true).sum()} of {len(rows)} clips")


def main():
    for held_out in (False, True):
        if clips := [clip for clip in sys.argv[1:] or LABELS if LABELS[clip].get("held_out", False) == held_out]:
            print("HELD OUT" if held_out else "TUNED ON")
            report(clips)


if __name__ == "__main__":
    main()
