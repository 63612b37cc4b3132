import csv
import io
import json
import os
import sqlite3
import time
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from itertools import product

import pytest

from wideberth.core.errors import InputError
from wideberth.core.event import KINDS, Event
from wideberth.site.schema import Storage
from wideberth.store import records
from wideberth.store.incident import Incident
from wideberth.store.store import Store
from wideberth.store.timeline import Filter

NOW_S = round(time.time())
DAY_S = 86_400


@pytest.fixture
def store(tmp_path):
    with closing(Store(tmp_path / "wideberth-data")) as opened:
        yield opened


def event(age_s=0, kind="intrusion", camera="gate", zone="pit", **details):
    time_of_day = datetime.fromtimestamp(NOW_S - age_s, UTC)
    return Event(kind=kind, camera=camera, zone=zone, time_s=1.5, time=time_of_day, **details)


def add(store, events):
    incidents = [Incident(one.id, one.unix_s, one.unix_s, 1, (320, 240), one) for one in events]
    assert store.writer.write(partial(records.add_events, events=events, incidents=incidents), 60)


def test_an_event_comes_back_as_it_went_in(store):
    add(store, [sent := event(tracks=(1, 2), box=(1.0, 2.0, 3.0, 4.0), boxes=((1.0, 2.0, 3.0, 4.0),) * 2)])
    assert store.timeline.events(Filter(), 10) == [sent]


def test_every_filter_pages_through_exactly_its_events(store, monkeypatch):
    monkeypatch.setattr("wideberth.store.timeline.EXPORT_PAGE", 7)
    combinations = product(range(6, 0, -1), ("intrusion", "approach"), ("gate", "'; --"), ("pit", "%"))
    add(store, events := [event(*values) for values in combinations])  # eight share each moment
    for camera, kinds, place, since_s in product((None, "'; --"), ((), ("approach",)), (None, "%"), (None, NOW_S - 4)):
        wanted = Filter(camera, kinds, place, since_s, NOW_S - 1)
        expected = [
            one.id
            for one in events
            if camera in (None, one.camera) and place in (None, one.zone) and one.kind in (kinds or KINDS)
            if (since_s or 0) <= one.unix_s < NOW_S - 1
        ]
        assert [one.id for one in store.timeline.all_events(wanted)] == expected
        for read in (store.timeline.events, store.timeline.incidents):
            paged = []
            while page := read(wanted, 5, paged[-1] if paged else None):
                paged += [one.id for one in page]
            assert paged == expected[::-1]


def test_a_page_costs_the_same_however_much_is_stored(store, monkeypatch):
    def steps():
        ticks, connect = [], sqlite3.connect

        def counting(*arguments, **options):
            connection = connect(*arguments, **options)
            connection.set_progress_handler(lambda: ticks.append(1), 10)
            return connection

        with monkeypatch.context() as patched:
            patched.setattr(sqlite3, "connect", counting)
            for wanted in (Filter(), Filter("north", ("exit",)), Filter(kinds=("intrusion",))):
                store.timeline.events(wanted, 20)
                store.timeline.incidents(wanted, 20, only_open=True)
        return len(ticks)

    def grow(ages_s):
        add(store, [event(age_s, *[("intrusion", "north"), ("exit", "south")][age_s % 2]) for age_s in ages_s])

    grow(range(200))
    small = steps()
    grow(range(200, 4000))
    assert steps() < 1.2 * small


def write_clip(store, name, size_bytes, age_s):
    with store.media.writing(path := store.media.clip(name, 1)) as file:
        file.write_bytes(bytes(size_bytes))
    os.utime(path.parent, (NOW_S - age_s,) * 2)


def test_retention_removes_what_is_too_old_and_then_the_oldest_pictures(store):
    add(store, [*(event(31 * DAY_S + step) for step in range(1200)), kept := event(29 * DAY_S)])
    for name, age_days in (("a", 31), ("b", 3), ("c", 2), ("d", 1)):
        write_clip(store, name, 2_000_000, age_days * DAY_S)
    store.retention.apply(Storage(), NOW_S)
    assert [one.id for one in store.timeline.incidents(Filter(), 10)] == [kept.id]
    assert [folder.path.name for folder in store.media.folders()] == ["b", "c", "d"]
    store.retention.apply(Storage(max_gigabytes=0.006), NOW_S)
    assert [folder.path.name for folder in store.media.folders()] == ["c", "d"]
    assert store.timeline.events(Filter(), 10) == [kept]
    assert 4_000_000 < store.retention.used_bytes < 6_000_000


def test_track_logs_share_the_limits_on_age_and_size(store):
    (folder := store.folder / "track-log" / "gate").mkdir(parents=True)
    for name, age_days in (("a", 31), ("b", 3), ("d", 1)):
        (path := folder / f"{name}.tracks").write_bytes(bytes(2_000_000))
        os.utime(path, (NOW_S - age_days * DAY_S,) * 2)
    write_clip(store, "c", 2_000_000, 2 * DAY_S)
    store.retention.apply(Storage(), NOW_S)
    assert sorted(path.stem for path in folder.iterdir()) == ["b", "d"]
    store.retention.apply(Storage(max_gigabytes=0.004), NOW_S)
    assert ([path.stem for path in folder.iterdir()], store.media.folders()) == (["d"], [])


def test_events_go_oldest_first_once_they_alone_are_too_many(store):
    add(store, events := [event(age_s) for age_s in range(4000)])
    store.retention.apply(Storage(max_gigabytes=0.003), NOW_S)
    left = list(store.timeline.all_events(Filter()))
    assert 500 < len(left) < 3000
    assert left[::-1] == events[: len(left)]
    store.close()
    assert store.database.path.stat().st_size < 2_000_000, "the space goes back to the disk"


@pytest.mark.parametrize(("spoil", "cause"), [("newer", "from a newer Wideberth"), ("garbage", "damaged")])
def test_a_store_that_cannot_be_understood_is_refused_and_left_alone(store, cli, spoil, cause):
    store.close()
    path = store.database.path
    if spoil == "newer":
        with closing(sqlite3.connect(path)) as connection:
            connection.execute("PRAGMA user_version = 99")
    else:
        path.write_text("not a database, but long enough to be taken for one" * 20)
    before = path.read_bytes()
    with pytest.raises(InputError, match=cause):
        Store(path.parent)
    outcome = cli("events")
    assert (outcome.code, cause in outcome.err, path.read_bytes()) == (2, True, before)


def test_events_lists_and_exports(store, cli):
    old, formula = event(2 * DAY_S), event(60, zone='=HYPERLINK("x"),é', metres=(-1.5, 2.0))
    add(store, [old, formula, replace(event(30, "offline", zone=None), reason="Connection refused")])
    listed = cli("events", "--since", "1h").out.splitlines()
    assert [line.split()[3] for line in listed] == ["intrusion", "offline"]
    assert listed[1].endswith("The camera is offline: Connection refused")
    lines = cli("events", "--kind", "intrusion", "--format", "jsonl").out.splitlines()
    assert [json.loads(line) for line in lines] == [old.to_dict(), formula.to_dict()]
    rows = list(csv.DictReader(io.StringIO(cli("events", "--format", "csv").out.removeprefix("\ufeff"))))
    assert [row["zone"] for row in rows] == ["pit", '\'=HYPERLINK("x"),é', ""]
    for arguments, cause in (
        (["--kind", "intrusoin"], "did you mean 'intrusion'"),
        (["--since", "yesterday"], "give a date"),
        (["--data", "nowhere"], "holds no events"),
    ):
        outcome = cli("events", *arguments)
        assert (outcome.code, cause in outcome.err) == (2, True)
