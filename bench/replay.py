"""The track log and replay on PETS: size, speed, and how the alarms compare with those of watching."""

import argparse
import math
import tempfile
import time
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import av
import yaml
from accuracy import watch_and_score
from footage import VIDEO, reference_scorer

import wideberth
from wideberth.core.observation import Observation
from wideberth.pipeline.replay import replay
from wideberth.site.camera import Camera
from wideberth.store.track_log import TrackLogWriter, log_files, log_folder, read_logs

NAME = "pets09-s2l1"
PETS, DAY_S = VIDEO / NAME, 86_400


def process(keys: dict) -> Iterator[wideberth.Event]:
    """As a user's own loop would."""
    pipeline = wideberth.Pipeline(keys, NAME)
    with av.open(PETS / "video.mp4") as video:
        for frame in video.decode(video=0):
            yield from pipeline.process(frame.to_ndarray(format="rgb24"), frame.time).events


def write_log(path: Path, observations: list[Observation], size_px: tuple[int, int], seconds: float = 0) -> float:
    """Loops the footage to last `seconds`, and gives its length. Blocks are packed alone, so no loop is cheaper."""
    writer, length_s = TrackLogWriter(path), observations[-1].time_s + observations[1].time_s
    loops = max(math.ceil(seconds / length_s), 1)
    for loop in range(loops):
        for seen in observations:
            writer.write(replace(seen, time_s=seen.time_s + loop * length_s), size_px)
        writer.note_break()
    return loops * length_s


def f1(events: Iterable[wideberth.Event], out: Path) -> float:
    out.mkdir()
    (out / "events.jsonl").write_text("".join(event.to_json() + "\n" for event in events))
    return reference_scorer().score(PETS, out)["intrusion_f1"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=30, help="how much footage to log and replay")
    seconds = 60 * parser.parse_args().minutes
    keys = yaml.safe_load((PETS / "site.yaml").read_text())["cameras"][NAME]
    camera, size_px = Camera.model_validate(keys), tuple(keys["frame_size"])
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        print("F1 of watch:", watch_and_score(PETS, folder / "watched")["intrusion_f1"])
        print("F1 of Pipeline.process:", f1(process(keys), folder / "processed"))
        list(wideberth.watch(PETS / "video.mp4", out=folder / "bare"))
        looks = list(read_logs(log_files(log_folder(folder / "bare", "video"))))
        observations, events = [seen for seen, _ in looks], (event for event, _ in replay(camera, NAME, looks))
        print(f"F1 with no zones, replayed with {len(camera.zones)}:", f1(events, folder / "replayed"))

        started_s = time.process_time()
        length_s = write_log(long := folder / "long.tracks", observations, size_px, seconds)
        print(f"writing: {1000 * (time.process_time() - started_s) / length_s:.2f} ms of CPU a second")
        print(f"a day: {long.stat().st_size / length_s * DAY_S / 1e6:.1f} MB")
        one_zone = {"source": "none", "zones": {"z00": keys["zones"]["z00"]}}
        cases = {"one zone": one_zone, "one zone, with metres": one_zone | {"ground": keys["ground"]}, "all": keys}
        for title, case in cases.items():
            started_s = time.process_time()
            count = sum(1 for _ in replay(Camera.model_validate(case), NAME, read_logs([long])))
            print(f"{title}: {length_s / (time.process_time() - started_s):.0f} times real time, {count} events")


if __name__ == "__main__":
    main()
