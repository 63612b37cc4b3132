"""Edits forget nothing, and things keep their identity through a rename."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest
from service.parts import Receiver, wait_for
from service.running import camera_keys, webhook
from service.stage import ALSO_INSIDE, INSIDE, OUTSIDE, ZONE, MjpegCamera

from wideberth.core.errors import InputError
from wideberth.perception.detect.detector import find_model
from wideberth.runtime.spec import Detectors
from wideberth.service.arming import Arming
from wideberth.site.editing import SiteRenames, edit_site
from wideberth.site.load import load_site
from wideberth.store.database import SCHEMA_VERSION
from wideberth.store.store import Store
from wideberth.store.timeline import Filter
from wideberth.store.track_log import log_files, log_folder, read_logs

SITE = """\
cameras:
  gate:  # by the road
    source: "rtsp://viewer:${GATE_PASSWORD}@127.0.0.1/main"
    zones:
      # Agreed with the foreman.
      pit: {polygon: [[0, 0], [9, 0], [9, 9]]}  # deep
      bank: {polygon: [[0, 0], [8, 0], [8, 8]]}
  7: {source: yard.mp4, zones: {bank: {polygon: [[0, 0], [9, 0], [9, 9]]}}}
notify:
  siren:  # tested on Mondays
    command: [siren]
    cameras: [gate, 7]
    zones: [pit, bank]
"""
DOOR = {"door": {"from": [120, 100], "to": [120, 230]}}


@pytest.mark.parametrize("new", ["north", "Süd tor", "007", "a #b", "no", "null"])
def test_a_rename_keeps_comments_variables_and_filters(tmp_path, new):
    (path := tmp_path / "site.yaml").write_text(SITE)
    renames = SiteRenames({"gate": new}, {"siren": new}, {"gate": {"zones": {"pit": new, "bank": "slope"}}})
    edit_site(path, {}, lambda _: None, renames)
    site, text = load_site(path), path.read_text()
    assert (list(site.cameras), list(site.cameras[new].zones)) == ([new, "7"], [new, "slope"])
    assert site.notify[new].cameras == [new, "7"]
    assert site.notify[new].zones == [new, "bank", "slope"], "the other camera still has a bank"
    for old_line, line in zip(SITE.splitlines(), text.splitlines(), strict=True):
        assert line.endswith(old_line.partition("#")[2])
    assert "${GATE_PASSWORD}" in text


@pytest.mark.parametrize(("new", "cause"), [("7", "already has"), ("a/b", "file name"), ("${HOME}", "variables")])
def test_a_refused_rename_changes_nothing(tmp_path, new, cause):
    (path := tmp_path / "site.yaml").write_text(SITE)
    with pytest.raises(InputError, match=cause):
        edit_site(path, {}, lambda _: None, SiteRenames({"gate": new}))
    assert path.read_text() == SITE


def walk_in(camera, api):
    for x in range(OUTSIDE[0], INSIDE[0] + 1, 10):
        camera.show((x, INSIDE[1]))
        api.wait_for_looks(1)


@pytest.mark.slow
def test_an_edit_keeps_counts_visits_and_ids(camera, serve):
    api = serve({"gate": camera_keys(camera.url, lines=DOOR)}).api
    walk_in(camera, api)
    [alarm] = api.wait_for_events("intrusion")
    before = api.read("/api/cameras/gate/view")
    assert sum(count for count in before["lines"]["door"].values() if isinstance(count, int)) == 1
    api.patch("/api/cameras/gate", json={"offline_seconds": 40}).raise_for_status()
    api.post("/api/cameras/gate/lines/door/rename", json={"name": "step"}).raise_for_status()
    api.wait_for_looks(8)
    assert api.read("/api/cameras/gate/view")["lines"] == {"step": before["lines"]["door"]}
    assert [event["line"] for event in api.events("crossing")] == ["step"]
    camera.show()
    [left] = api.wait_for_events("exit")
    assert (left["tracks"], left["incident"], len(api.events("intrusion"))) == (alarm["tracks"], alarm["incident"], 1)
    camera.show(ALSO_INSIDE)
    assert api.wait_for_events("intrusion", 2)[1]["tracks"][0] > alarm["tracks"][0]


@pytest.mark.slow
def test_another_source_is_taken_up_and_uses_no_id_twice(camera, serve, stack):
    other = stack.enter_context(MjpegCamera())
    camera.show(INSIDE), other.show(ALSO_INSIDE)
    api = serve({"gate": camera_keys(camera.url)}).api
    api.wait_for_events("intrusion")
    api.put("/api/cameras/gate/source", json={"source": other.url, "probe": False}).raise_for_status()
    first, second = api.wait_for_events("intrusion", 2)
    assert second["tracks"] > first["tracks"] and second["time_s"] > first["time_s"]
    assert api.wait_for_events("exit")[0]["tracks"] == first["tracks"]


@pytest.mark.slow
@pytest.mark.parametrize("way", ["routes", "patch", "file"])
def test_history_arming_and_filters_follow_a_rename(camera, receiver, serve, way):
    camera.show(INSIDE)
    zones = {"pit": {"polygon": ZONE}, "verge": {"polygon": [[5, 100], [100, 100], [100, 230]]}}
    hook = webhook(receiver, cameras=["gate"], zones=["pit"], kinds=["intrusion"])
    running = serve({"gate": camera_keys(camera.url, zones=zones)}, notify={"hook": hook})
    api, names = running.api, {"pit": "hole", "verge": "bank"}
    [first] = api.wait_for_events("intrusion")
    api.post("/api/cameras/gate/disarm", json={"zone": "verge", "minutes": 60}).raise_for_status()
    if way == "file":
        text = running.site.read_text().replace('"gate"', '"north"').replace("pit", "hole").replace("verge", "bank")
        running.site.write_text(text)
        api.wait_for_events("edited")
    else:
        for old, new in names.items():
            if way == "patch":
                api.patch("/api/cameras/gate", json={"zones": {old: None, new: zones[old]}}).raise_for_status()
            else:
                api.post(f"/api/cameras/gate/zones/{old}/rename", json={"name": new}).raise_for_status()
        api.post("/api/cameras/gate/rename", json={"name": "north"}).raise_for_status()
    api.wait_for_looks(5, "north")
    assert [zone["status"] for zone in api.camera("north")["zones"]] == ["alarm", "disarmed"]
    assert api.read("/api/events", camera="north", place="hole") == [
        first | {"camera": "north", "zone": "hole", "text": "Someone entered hole"}
    ]
    assert not api.read("/api/events", camera="gate")
    camera.show(INSIDE, ALSO_INSIDE)
    second = wait_for(lambda: receiver.events()[1:])[0]
    assert (second["camera"], second["zone"], second["incident"]) == ("north", "hole", first["incident"])
    [incident] = api.read("/api/incidents", camera="north", place="hole")
    assert (incident["entries"], camera.connections) == (2, 1)
    running.close()
    assert [path.name for path in running.data.glob("track-log/*")] == ["north"]
    looks = [seen for seen, _ in read_logs(log_files(log_folder(running.data, "north")))]
    assert looks[0].time_s < first["time_s"] < second["time_s"] - 1e-3 <= looks[-1].time_s
    assert serve().api.camera("north")["zones"][1]["disarmed_until_unix_s"]


@pytest.mark.slow
@pytest.mark.parametrize("change", ["renamed", "replaced"])
def test_owed_events_follow_a_rename_and_never_reach_a_namesake(camera, receiver, serve, stack, change):
    receiver.status_for = lambda _: 500
    camera.show(INSIDE)
    running = serve({"gate": camera_keys(camera.url)}, notify={"hook": webhook(receiver)})
    api, stranger = running.api, stack.enter_context(Receiver())
    alarm = api.wait_for_events("intrusion")[0]  # after a long stall the same person alarms afresh
    camera.show()
    if change == "renamed":
        api.post("/api/channels/hook/rename", json={"name": "office"}).raise_for_status()
    else:
        api.delete("/api/channels/hook").raise_for_status()
    api.post("/api/channels", json={"name": "hook", "way": "webhook", "url": stranger.url}).raise_for_status()
    running.close()
    receiver.status_for = lambda _: 200
    serve()
    wait_for(lambda: stranger.events("started"))
    if change == "renamed":
        assert wait_for(lambda: receiver.events("intrusion"))[0]["id"] == alarm["id"]
    assert not stranger.events("intrusion")


@pytest.mark.slow
def test_a_replaced_model_is_loaded_and_a_broken_one_is_not(camera, serve, tmp_path):
    shutil.copy(find_model("person"), model := tmp_path / "own.onnx")
    running = serve({"gate": camera_keys(camera.url, model="own.onnx")}, detectors=Detectors())
    api, handle = running.api, running.service.cameras["gate"]
    api.wait_for_looks(1)
    first = handle.spec.detector
    model.write_text("half a download")
    assert "own.onnx" in wait_for(lambda: api.health()["site_fault"])
    api.wait_for_looks(2)
    shutil.copy(find_model("road-work"), model)
    assert api.wait_for_events("edited")[0]["reason"] == "its model was replaced"
    assert handle.spec.detector.card.classes != first.card.classes
    api.wait_for_looks(2)
    assert (api.health()["site_fault"], camera.connections) == (None, 1)


def test_the_first_releases_store_opens_whole(shared, tmp_path):
    released = shutil.copytree(shared / "data/released/181573d", tmp_path / "released")
    for path in (released, *released.rglob("*")):
        path.chmod(0o700)
    with closing(sqlite3.connect(released / "data/events.sqlite")) as old, old:
        owed = old.execute("SELECT channel, event FROM outbox ORDER BY rowid").fetchall()
        old.execute(
            "REPLACE INTO settings VALUES ('disarmed', json_object('gate', json_object('pit', unixepoch() + 99)))"
        )
    exported = [json.loads(line) for line in (released / "events.jsonl").read_text().splitlines()]
    for _ in range(2):
        with closing(Store(released / "data")) as store:
            store.follow(load_site(released / "site.yaml"), SiteRenames())
            assert store.database.rows("PRAGMA user_version") == [(SCHEMA_VERSION,)]
            assert [event.to_dict() for event in store.timeline.all_events(Filter())] == exported
            incidents = store.timeline.incidents(Filter(), 10)
            assert len(incidents) == 2 and all(store.media.clips(incident.id) for incident in incidents)
            found = [(name, e.id) for name, key in store.channel_keys.items() for e in store.timeline.owed_to(key, 999)]
            assert sorted(found) == sorted(owed) != []
        assert list(Arming(released / "data", print).left_s("gate")) == ["pit"]
