"""Wrong clocks, removed folders, emptied files and crashes lose nothing, or say what they lost."""

import io
import multiprocessing
import shutil
import time
from contextlib import closing
from functools import partial

import av
import pytest
from service.crashing import run_until_killed
from service.parts import wait_for
from service.running import camera_keys, webhook, write_site
from service.stage import ALSO_INSIDE, INSIDE, film, picture

from wideberth.core.errors import InputError
from wideberth.core.event import Event
from wideberth.service.arming import Arming
from wideberth.site.schema import Storage
from wideberth.store import records
from wideberth.store.store import Store
from wideberth.store.timeline import Filter

DAY_S = 86_400


@pytest.fixture
def clocks(monkeypatch):
    """Moves the time of day, and lets time pass."""
    wall, monotonic, offsets = time.time, time.monotonic, {"set_s": 0, "passed_s": 0}
    monkeypatch.setattr(time, "time", lambda: wall() + offsets["set_s"] + offsets["passed_s"])
    monkeypatch.setattr(time, "monotonic", lambda: monotonic() + offsets["passed_s"])
    return offsets


def kept_after_tidying(store):
    store.retention.apply_if_due(Storage())
    return len(store.timeline.events(Filter(), 10)), len(store.media.folders())


def test_a_start_with_the_clock_a_year_ahead_deletes_nothing_until_it_is_believed(tmp_path, clocks):
    with closing(Store(tmp_path)) as store:
        store.writer.write(partial(records.add_events, events=[Event.now("intrusion")]))
        with store.media.writing(store.media.clip("a", 1)) as file:
            file.write_text("clip")
    for clocks["set_s"] in (365 * DAY_S, 365 * DAY_S, -50 * 365 * DAY_S, 0, 365 * DAY_S):
        with closing(Store(tmp_path)) as store:
            assert kept_after_tidying(store) == (1, 1)
    with closing(Store(tmp_path)) as store:
        for _ in range(6):
            clocks["passed_s"] += DAY_S
            assert kept_after_tidying(store) == (1, 1)
        for _ in range(2):
            clocks["passed_s"] += DAY_S
            kept = kept_after_tidying(store)
        assert kept == (0, 0)


@pytest.mark.slow
def test_events_expire_on_time_through_nightly_stops(tmp_path, clocks):
    with closing(Store(tmp_path)) as store:
        store.writer.write(partial(records.add_events, events=[Event.now("intrusion")]))
    for half_days in range(1, 62):
        clocks["set_s"] = half_days * DAY_S / 2 - 60
        with closing(Store(tmp_path)) as store:
            assert kept_after_tidying(store)[0] == (half_days <= 60)


def test_a_clock_that_is_set_back_keeps_no_zone_off_for_longer(tmp_path, clocks):
    arming = Arming(tmp_path, lambda _: None)
    arming.disarm("gate", ["pit"], 15)
    clocks["set_s"] = -3600
    assert not Arming(tmp_path, print).left_s("gate"), "after a restart it cannot know, so it arms"
    arming.disarm("gate", ["bank"], 600)
    clocks["passed_s"] = 16
    assert (list(arming.left_s("gate")), arming.lapsed()) == (["bank"], [("gate", "pit")])
    assert Arming(tmp_path, print).left_s("gate") == {"bank": pytest.approx(570, abs=15)}


def test_a_damaged_list_of_disarmed_zones_arms_them(tmp_path):
    Arming(tmp_path, lambda _: None).disarm("gate", ["pit"], 600)
    (tmp_path / "disarmed.json").write_bytes(bytes(40))
    assert not Arming(tmp_path, print).left_s("gate")


@pytest.mark.slow
def test_a_data_folder_that_is_removed_is_begun_again_and_announced(camera, receiver, serve):
    running = serve({"gate": camera_keys(camera.url)}, notify={"hook": webhook(receiver)})
    running.api.wait_for_zone("clear")
    running.data.rename(running.data.with_name("gone"))
    shutil.rmtree(running.data.with_name("gone"))
    assert "removed" in wait_for(lambda: receiver.events("storage_fault"))[0]["reason"]
    camera.show(INSIDE)
    alarm = running.api.wait_for_clip()["event"]
    running.close()
    assert serve().api.events("intrusion")[0]["id"] == alarm["id"]


@pytest.mark.slow
@pytest.mark.parametrize("left", ["", "# The works.\nversion: 1\n", "version: 1\ncameras:\n", None])
def test_an_emptied_site_file_is_refused_and_announced(camera, receiver, serve, left):
    running = serve({"gate": camera_keys(camera.url)}, notify={"hook": webhook(receiver)})
    api, saved = running.api, running.site.read_text()
    api.wait_for_zone("clear")
    running.site.unlink() if left is None else running.site.write_text(left)
    assert "site.yaml" in wait_for(lambda: receiver.events("site_fault"))[0]["reason"]
    assert api.get("/api/health").status_code == 503
    assert api.post("/api/cameras", json={"name": "other", "source": camera.url}).status_code == 400
    camera.show(INSIDE)
    wait_for(lambda: receiver.events("intrusion"))
    running.site.write_text(saved)
    wait_for(lambda: not api.health()["site_fault"])


def test_a_site_file_that_was_emptied_while_stopped_does_not_start_as_a_healthy_site(camera, serve):
    running = serve({"gate": camera_keys(camera.url)})
    running.close()
    running.site.write_text("")
    with pytest.raises(InputError, match="is empty"):
        serve()
    running.site.write_text("cameras: {}")
    assert serve().api.health()["cameras"] == []


@pytest.mark.slow
@pytest.mark.parametrize("keys", [{}, {"blur_people": True}])
def test_a_clip_that_is_open_at_a_crash_plays_but_for_its_last_seconds(tmp_path, serve, keys):
    source = film(tmp_path / "entry.mp4", [picture()] * 20 + [picture(INSIDE, ALSO_INSIDE)] * 900)
    site = write_site(tmp_path, {"gate": camera_keys(source, **keys)}, storage={"post_roll_seconds": 30})
    arguments = site, tmp_path / "data", tmp_path / "started"
    process = multiprocessing.get_context("forkserver").Process(target=run_until_killed, args=arguments, daemon=True)
    process.start()

    def drafted_s():
        starts = [int(path.stem) / 1000 for path in tmp_path.glob("data/drafts/*/[0-9]*.mp4")]
        return max(starts, default=0) - min(starts, default=0)

    try:
        wait_for(lambda: drafted_s() > 5)
    finally:
        process.kill()
        process.join()
    write_site(tmp_path, {})
    api, expected_s = serve().api, drafted_s()
    [clip] = api.wait_for_clip(kind="intrusion")["clips"]
    with av.open(io.BytesIO(api.get(clip["url"]).content)) as container:
        times_s = [frame.time for frame in container.decode(video=0)]
    assert times_s == sorted(set(times_s)) and times_s[-1] > max(expected_s, 5)
    assert len(times_s) > 7 * times_s[-1], "it has no holes"
    wait_for(lambda: not list(tmp_path.glob("data/drafts/*")))
