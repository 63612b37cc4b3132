"""How fast the timeline answers over HTTP with a million events stored."""

import argparse
import random
import tempfile
import time
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
from service_rig import load, running, serving

from wideberth.core.event import Event
from wideberth.store import records
from wideberth.store.database import Database
from wideberth.store.incident import Incident

CAMERAS, ZONES, SPAN_S, REPEATS = 24, 4, 29 * 86_400, 20
VISIT = ("approach", "intrusion", "crossing", "exit")


def fill(data: Path, count: int, start_s: float) -> None:
    """Each visit is four events and an incident that nobody has acknowledged."""
    data.mkdir()
    chance = random.Random(0)
    with closing(Database(data).open_for_writing()) as connection, connection:
        connection.execute("PRAGMA cache_size = -500000")
        for visit in range(visits := count // len(VISIT)):
            unix_s = start_s + SPAN_S * visit / visits
            where = {"camera": f"camera-{chance.randrange(CAMERAS)}", "zone": f"zone-{chance.randrange(ZONES)}"}
            who = {"tracks": (visit,), "label": "person", "box": (10.0, 20.0, 40.0, 110.0)}
            when = {"time_s": unix_s - start_s, "time": datetime.fromtimestamp(unix_s, UTC)}
            ids = [f"{chance.getrandbits(128):032x}" for _ in VISIT]
            events = [
                Event(id=id_, kind=kind, incident=ids[0], **where, **who, **when)
                for id_, kind in zip(ids, VISIT, strict=True)
            ]
            records.add_events(connection, events, [Incident(events[0].id, unix_s, unix_s, 1, (768, 576), events[1])])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=1_000_000)
    count, start_s = parser.parse_args().events, round(time.time()) - SPAN_S
    filters = {
        "newest": {},
        "one camera": {"camera": "camera-7"},
        "camera, zone and kind": {"camera": "camera-7", "place": "zone-2", "kind": "intrusion"},
        "nothing matches": {"camera": "camera-7", "kind": "tamper"},
        "the first day": {"until": start_s + 86_400},
        "open only": {"only_open": True},
    }
    queries = {f"{path} {name}": (path, query) for path in ("incidents", "events") for name, query in filters.items()}
    del queries["events open only"]
    queries["counts, a camera's day"] = "counts", {"camera": "camera-7", "since": start_s + SPAN_S - 86_400}
    queries["counts, a camera's month"] = "counts", {"camera": "camera-7", "since": start_s, "step_s": 86_400}
    with tempfile.TemporaryDirectory() as name:
        fill(data := Path(name, "data"), count, start_s)
        print(f"{count} events in {Database(data).path.stat().st_size / 1e6:.0f} MB")
        with serving(running.write_site(Path(name), {}), data) as (_, api):
            api.health()
            for label, (path, query) in queries.items():
                times_ms = []
                for _ in range(REPEATS):
                    started_s = time.perf_counter()
                    rows = api.read(f"/api/{path}", **query)
                    times_ms.append(1000 * (time.perf_counter() - started_s))
                print(
                    f"{label:<32}{len(rows):4} rows  median {np.median(times_ms):4.0f} ms  worst {max(times_ms):.0f} ms"
                )
    print(load())


if __name__ == "__main__":
    main()
