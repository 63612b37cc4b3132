"""Verdicts that teach a camera. The look-alike is a poster: the demo's first frame, through the real networks."""

import json
import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from functools import cache

import pytest
from service.parts import wait_for
from service.running import camera_keys
from service.stage import INSIDE, SIZE_PX, RedDetectors, picture

from wideberth.cli.watch import DEMO_SITE
from wideberth.core.frame import Frame
from wideberth.core.lesson import CloseUp, Lesson
from wideberth.core.pictures import encode_picture
from wideberth.runtime.backends import LocalBackend
from wideberth.runtime.messages import Progress
from wideberth.runtime.spec import Detectors
from wideberth.site.schema import Storage
from wideberth.store import lessons
from wideberth.store.migrations import MIGRATIONS
from wideberth.store.store import Store
from wideberth.video.recording import VideoFile

LESSONS = "/api/cameras/gate/lessons"
CLOSE_UP = CloseUp.cut(Frame.from_pixels(1, 0, picture((50, 80))), (0.1, 0.1, 0.2, 0.3))


@cache
def poster():
    """One man, whose feet are in the zone."""
    first = next(VideoFile(DEMO_SITE.with_name("pets-demo.mp4")).frames())
    return first.rgb((768, 576))[50:290, 290:610].copy()


def first_incident(api):
    return wait_for(lambda: next((found for found in api.read("/api/incidents") if found["snapshot"]), None))


def judge(api, incident, verdict="not_a_person", replaces=()):
    body = {"verdict": verdict, "events": [incident["event"]["id"]], "replaces": list(replaces)}
    return api.post(f"/api/incidents/{incident['id']}/verdicts", json=body).raise_for_status().json()


def wait_for_force(api, count, path=LESSONS):
    wait_for(lambda: api.read(path)["in_force"] == count, f"{count} lessons in force")


@pytest.fixture
def taught(camera, serve, monkeypatch):
    """A service whose camera has had one verdict, with red boxes for people and no second look to deny them."""
    monkeypatch.setattr("wideberth.perception.perception.bundled_second_look", lambda: None)
    detectors = RedDetectors()
    detectors.detector.card.second_look = True
    camera.show(INSIDE)
    running = serve({"gate": camera_keys(camera.url)}, detectors=detectors)
    running.incident = first_incident(running.api)
    running.judgement = judge(running.api, running.incident)
    wait_for_force(running.api, 1)
    return running


def stored(running):
    return sorted(lesson.teaches for lesson in running.service.store.lessons.of("gate"))


def test_a_verdict_silences_a_poster_through_a_rename_and_a_restart_until_it_is_undone(camera, serve):
    camera.pixels = poster()
    running = serve({"gate": camera_keys(camera.url)}, detectors=Detectors(), backend=LocalBackend(isolated=True))
    api, incident = running.api, first_incident(running.api)
    judgement = judge(api, incident)
    api.wait_for_zone("clear")
    [lesson] = wait_for(lambda: [found for found in api.read(LESSONS)["lessons"] if found["held"]])
    assert (judgement["taught"], lesson["incident"], lesson["verdict"]) == (True, incident["id"], "not_a_person")
    assert api.get(lesson["picture"]).content.startswith(b"\xff\xd8")
    api.post("/api/cameras/gate/rename", json={"name": "yard"}).raise_for_status()
    running.close()
    api = serve(detectors=Detectors()).api
    wait_for(lambda: api.read("/api/cameras/yard/lessons")["lessons"][0]["held"])
    api.wait_for_looks(3, "yard")
    assert len(api.events("intrusion")) == 1
    api.delete(f"/api/verdicts/{judgement['id']}").raise_for_status()
    api.wait_for_events("intrusion", 2)
    assert api.read("/api/cameras/yard/lessons")["lessons"] == []


def test_lessons_follow_a_change_of_mind_and_its_undoing(taught):
    api = taught.api
    allowed = judge(api, taught.incident, "allowed_person", [taught.judgement["id"]])
    wait_for_force(api, 0)
    assert stored(taught) == ["allowed_person"]
    again = judge(api, taught.incident, replaces=[allowed["id"]])
    assert stored(taught) == ["not_a_person"]
    api.delete(f"/api/verdicts/{again['id']}").raise_for_status()
    assert stored(taught) == ["allowed_person"]


def test_passers_by_are_stored_only_while_there_is_a_lesson_and_forgetting_keeps_the_verdict(taught):
    api, service = taught.api, taught.service
    service.teaching.hear(service.cameras["gate"], Progress(seen=[CLOSE_UP] * 50))
    wait_for(lambda: stored(taught).count("plainly_seen") == len(service.cameras["gate"].lessons) - 1 == 32)
    passer_by = service.store.lessons.of("gate")[0]
    assert api.get(f"{LESSONS}/{passer_by.id}.jpg").status_code == 404
    api.delete(f"{LESSONS}/{taught.incident['event']['id']}").raise_for_status()
    wait_for_force(api, 0)
    wait_for(lambda: stored(taught) == [])
    assert (api.read(LESSONS)["plainly_seen"], list(taught.data.glob("feedback/*"))) == (32, [])
    assert api.read(f"/api/incidents/{taught.incident['id']}")["verdict"] == "not_a_person"
    assert api.wait_for_events("edited")[0]["reason"] == "a lesson was forgotten"


@pytest.mark.parametrize(
    "keys", [{"privacy_masks": {"window": [[215, 130], [260, 130], [260, 160]]}}, {"blur_people": True}]
)
def test_a_new_privacy_setting_removes_the_close_ups_that_it_would_hide(taught, keys):
    api = taught.api
    api.patch("/api/cameras/gate", json={"privacy_masks": {"far": [[0, 0], [30, 0], [30, 30]]}}).raise_for_status()
    assert stored(taught) == ["not_a_person"]
    api.patch("/api/cameras/gate", json=keys).raise_for_status()
    wait_for_force(api, 0)
    wait_for(lambda: stored(taught) == [])
    assert not judge(api, taught.incident, replaces=[taught.judgement["id"]])["taught"]


def test_a_lesson_expires_with_its_incident(taught):
    taught.api.patch("/api/storage", json={"keep_days": 1e-7}).raise_for_status()
    wait_for_force(taught.api, 0)
    assert stored(taught) == []


def test_reading_events_needs_no_picture_library():
    code = "import sys, wideberth.store.database, wideberth.store.alerts; sys.exit('cv2' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_a_busy_hour_does_not_push_out_the_night():
    times_s = [0, 3600, *range(40_000, 43_000, 10)]
    kept = [lesson.unix_s for lesson in lessons.spread(Lesson("", "plainly_seen", t, CLOSE_UP) for t in times_s)]
    assert (len(kept), kept[:2], kept[-1]) == (32, [0, 3600], times_s[-1])


def test_the_first_releases_feedback_becomes_lessons_and_stays_as_it_was(tmp_path):
    with closing(sqlite3.connect(tmp_path / "events.sqlite")) as old, old:
        MIGRATIONS[0](old, tmp_path)
        old.execute("PRAGMA user_version = 1")
    (folder := tmp_path / "feedback").mkdir()
    boxes = {f"{n:02}": [380, 248, 420, 360] for n in range(40)} | {"speck": [5, 5, 9, 15], "torn": [9, 9, 99, 99]}
    for name, box in boxes.items():
        note = {"version": 1, "verdict": "not_a_person", "camera": "gate" if name.isdigit() else "yard"}
        note |= {"picture": f"{name}.jpg", "frame_size": [2 * side for side in SIZE_PX], "box": box}
        (folder / f"{name}.json").write_text(json.dumps(note))
        (folder / f"{name}.jpg").write_bytes(b"" if name == "torn" else encode_picture(picture(INSIDE), ".jpg"))
    (folder / "cut.json").write_text('{"version": 1, "cam')
    before = shutil.copytree(folder, tmp_path / "before")
    with closing(Store(tmp_path)) as store:
        store.retention.apply(Storage(), time.time() + 86_400)
        found = store.lessons.of("gate")
        assert (len(found), store.lessons.of("yard")) == (32, [])
    frame, (left, top, right, bottom) = found[0].close_up.opened()
    assert (right - left, bottom - top) == pytest.approx((20, 56), abs=1)
    assert frame.rgb(frame.size_px)[round(top) + 2, round(left) + 4, 0] > 200
    assert all((folder / path.name).read_bytes() == path.read_bytes() for path in before.iterdir())
