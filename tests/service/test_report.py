import re
import shutil
from base64 import b64decode, b64encode
from contextlib import closing
from datetime import datetime
from hashlib import sha256
from html import unescape
from zoneinfo import ZoneInfo

import cv2
import numpy as np
import pytest
from service.running import camera_keys
from staging import write_clip

from wideberth.core.event import Event
from wideberth.core.pictures import encode_picture
from wideberth.report.coverage import coverage, crashes
from wideberth.report.history import open_history
from wideberth.report.page import write_report
from wideberth.report.period import DAY_S, HOUR_S, Period
from wideberth.store import records
from wideberth.store.database import Database
from wideberth.store.incident import Incident
from wideberth.store.media import Media

NEW_YORK = ZoneInfo("America/New_York")
MONDAY_S = datetime(2027, 3, 1, tzinfo=NEW_YORK).timestamp()
WEEK = MONDAY_S, MONDAY_S + 7 * DAY_S


def event(kind, hours, camera="gate", **details):
    time = datetime.fromtimestamp(MONDAY_S + hours * HOUR_S, NEW_YORK)
    return Event(kind=kind, camera=camera, time_s=0.0, time=time, **details)


def entry(hours, **details):
    found = event("intrusion", hours, **{"zone": "pit", "box": (100.0, 100.0, 140.0, 200.0)} | details)
    return Event.from_json(found.to_json().replace('"kind"', f'"incident": "{found.id}", "kind"'))


def store(folder, events, verdicts=()):
    """Each event that names itself as its incident opens one."""
    with closing(Database(folder).open_for_writing()) as connection, connection:
        incidents = [Incident(e.id, e.unix_s, e.unix_s, 1, (640, 480), e) for e in events if e.incident == e.id]
        records.add_events(connection, events, incidents)
        connection.executemany("UPDATE incidents SET verdict = ? WHERE id = ?", verdicts)
    return folder


def run(folder, events):
    (folder / "events.jsonl").write_text("".join(f"{e.to_json()}\n" for e in events))
    return folder


def words(page):
    return " ".join(unescape(re.sub(r"<style.*</style>|<[^>]*>", " ", page, flags=re.S)).split())


@pytest.mark.parametrize("kept", [store, run])
def test_the_period_is_compared_with_the_one_before(tmp_path, kept):
    events = [entry(hours) for hours in (-168, -100, -50, -1, 0, 9, 30, 31, 57, 167.9, 168)] + [entry(5, camera="yard")]
    text = words(write_report(kept(tmp_path, events), *WEEK, "gate", NEW_YORK))
    assert "Alarms 6 up 50% from 4" in text and "gate pit 6 4 up 50%" in text
    assert "Mon 01 Mar: 2 Mon 01 Mar Tue 02 Mar: 2" in text and "Sun 07 Mar: 1" in text and "yard" not in text


def test_days_and_hours_are_local_when_the_clocks_change():
    period = Period(MONDAY_S + 11 * DAY_S, MONDAY_S + 17 * DAY_S - HOUR_S, NEW_YORK)
    assert (np.diff(period.bars()[0]) / HOUR_S).tolist() == [24, 24, 23, 24, 24, 24]
    eights_s = np.array([datetime(2027, 3, day, 8, 30, tzinfo=NEW_YORK).timestamp() for day in (13, 15)])
    assert np.argwhere(period.by_weekday_and_hour(eights_s)).tolist() == [[0, 8], [5, 8]]


def test_time_to_acknowledge_and_the_share_judged_false(tmp_path):
    entries = [entry(hours) for hours in range(5)]
    answers = [
        event("acknowledged", n + wait_s / HOUR_S, incident=entries[n].id) for n, wait_s in enumerate((10, 20, 40, 90))
    ]
    verdicts = zip(("seen", "not_a_person", "seen", "allowed_person"), (e.id for e in entries), strict=False)
    text = words(write_report(store(tmp_path, entries + answers, verdicts), *WEEK))
    assert "Time to acknowledge 30 s" in text and "Judged false 25% 1 of 4" in text
    assert "Not acknowledged 1 of 5 incidents" in text
    assert text.count("Someone entered pit") == 4  # what was no person is not among the gravest


def test_blind_and_disarmed_time_count_overlaps_once_and_end_with_the_period(tmp_path):
    events = [
        event("started", -10, ""),
        *(event("offline", -2), event("online", 1)),
        *(event("tamper", 10), event("offline", 11), event("tamper_cleared", 12), event("online", 13)),
        *(event("stopped", 20, ""), event("started", 24, ""), event("started", 30, "")),
        *(event("disarmed", 40, zone=zone, duration_s=8.0 * HOUR_S) for zone in ("pit", "road")),
        event("armed", 41, zone="pit"),
        *(event("disarmed", 60, zone="pit", duration_s=8.0 * HOUR_S), event("armed", 62, zone="pit")),
        event("offline", 166),
    ]
    history, period = open_history(store(tmp_path, events)), Period(*WEEK, NEW_YORK)
    hours = {name: seconds / HOUR_S for name, seconds in vars(coverage(history, "gate", period)).items()}
    assert hours == {"offline_s": 5, "spoilt_s": 2, "blind_s": 10, "disarmed_s": 10}
    assert crashes(history, period) == 1


def test_pictures_are_inside_and_a_near_miss_shows_its_nearest_moment(tmp_path):
    boxes = (10.0, 10.0, 30.0, 60.0), (50.0, 10.0, 200.0, 90.0)
    misses = [
        event(
            "near_miss", n, incident="ab", boxes=boxes, distance_m=metres, speed_km_h=30.0, ttc_s=0.8, seconds_ago=2.0
        )
        for n, metres in ((2, 1.4), (3, 0.3))
    ]
    intrusion, media = entry(1), Media(tmp_path / "media")
    with media.writing(media.snapshot(intrusion.id, intrusion.id)) as path:
        path.write_bytes(encode_picture(np.zeros((480, 640, 3), np.uint8), ".jpg"))
    clip = media.clip("ab", misses[1].unix_s - 4)
    clip.parent.mkdir()
    write_clip(clip, [np.full((48, 64, 3), 50 * second, np.uint8) for second in range(5)], range(5), rate=1)
    page = write_report(store(tmp_path, [intrusion, *misses]))
    pictures = [
        cv2.imdecode(np.frombuffer(b64decode(text), np.uint8), 0) for text in re.findall(r'base64,([^"]+)', page)
    ]
    assert [round(picture.mean() / 50) for picture in pictures] == [0, 0, 2]
    assert page.index("within 0.3 m") < page.index("within 1.4 m") and not re.search(r"https?:|<script|<link", page)


def test_names_stay_text(tmp_path):
    name = '<img src=x onerror="alert(1)">'
    page = write_report(store(tmp_path, [entry(1, camera=name, zone=name)]), camera=name)
    assert "<img src=x" not in page and name in words(page)


def test_a_recording_with_no_time_of_day_is_told_in_its_own_seconds(cli, tmp_path):
    run(tmp_path, [Event(kind="intrusion", camera="clip", zone="pit", time_s=75.0, box=(1, 2, 30, 90))])
    with (tmp_path / "events.jsonl").open("a") as file:
        file.write('\n{"version": 1, "cam')  # as a kill leaves it
    assert cli("report", tmp_path, "--out", "week.html").code == 0
    text = words((tmp_path / "week.html").read_text())
    assert "Alarms 1 " in text and "clip, 0:01:15" in text and "1970" not in text


@pytest.mark.slow
def test_a_run_of_watch_has_its_pictures(cli, tmp_path, demo_start):
    assert cli("watch", demo_start, "--out", "run").code == cli("report", "run").code == 0
    assert (tmp_path / "report.html").read_text().count("data:image/jpeg") >= 2  # the map, and an incident


def test_a_quiet_run_has_a_report_too(tmp_path):
    assert "Nothing happened" in words(write_report(run(tmp_path, [])))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["nowhere"], "holds no events"),
        (["."], "line 2: not an event"),
        ([".", "--out", "events.jsonl"], "ends in .html"),
        (["good", "--camera", "gat"], "did you mean 'gate'"),
        (["good", "--since", "2027-03-02", "--until", "2027-03-01"], "must end after"),
    ],
)
def test_faults_are_named(cli, tmp_path, arguments, message):
    (tmp_path / "good").mkdir()
    run(tmp_path / "good", [entry(1)])
    (tmp_path / "events.jsonl").write_text(f"{entry(1).to_json()}\nnot JSON\n")
    outcome = cli("report", *arguments)
    assert outcome.code == 2 and message in outcome.err


def test_the_first_releases_data_folder(shared, tmp_path):
    page = write_report(shutil.copytree(shared / "data/released/181573d/data", tmp_path / "data"))
    assert "Someone entered" in words(page) and "data:image/jpeg" in page


def test_the_console_serves_it_with_its_style_allowed(serve, entry_film):
    api = serve({"gate": camera_keys(entry_film)}).api
    api.wait_for_events("intrusion")
    answer = api.get("/api/report", params={"since": "1h", "tz": "Asia/Kolkata"}).raise_for_status()
    assert "Someone entered pit" in words(answer.text) and "Asia/Kolkata" in answer.text
    digest = b64encode(sha256(re.search("<style>(.*)</style>", answer.text, re.S)[1].encode()).digest()).decode()
    assert f"'sha256-{digest}'" in answer.headers["content-security-policy"]
    assert api.get("/api/report", params={"kind": "exit"}).status_code == 400
