"""Crashes, outages and a full disk."""

import multiprocessing
import random
import sqlite3
import subprocess
import time
from contextlib import closing, suppress

import pytest
from service.crashing import run_until_killed
from service.parts import Subscriber, wait_for
from service.running import Running, camera_keys, webhook, write_site
from service.stage import ALSO_INSIDE, INSIDE, film, picture

from wideberth.store.database import Database, StoreError
from wideberth.store.timeline import Filter, Timeline

KILLS = 20


def stored_ids(data):
    with suppress(StoreError):  # until its tables have been made
        return {event.id for event in Timeline(Database(data)).all_events(Filter())}
    return set()


def test_twenty_kills_and_two_outages_lose_no_event_and_leave_none_undelivered(broker, receiver, tmp_path, stack):
    source = film(tmp_path / "crowd.mp4", [picture(INSIDE, ALSO_INSIDE)] * 7, "mpeg4")  # each loop alarms afresh
    cameras = {name: camera_keys(source) for name in ("north", "south")}
    notify = {"hook": webhook(receiver), "home": {"mqtt": broker.url}}
    site, data = write_site(tmp_path, cameras, notify=notify), tmp_path / "data"
    forks = multiprocessing.get_context("forkserver")  # so that the libraries are imported once, not twenty times
    forks.set_forkserver_preload(["wideberth.service.service", "wideberth.notify.mqtt", "wideberth.notify.webhook"])
    subscribers = [stack.enter_context(closing(Subscriber(broker.port)))]
    chance, recorded = random.Random(6), set()
    for kill in range(KILLS):
        if kill == 4:
            receiver.stop()
        if kill == 8:
            wait_for(lambda: subscribers[0].texts("wideberth/status")[-2:] == ["online", "offline"], "the last will")
            subscribers[0].catch_up()
            broker.stop()
        if kill == 12:
            receiver.start()
        if kill == 16:
            broker.start()
            subscribers.append(stack.enter_context(closing(Subscriber(broker.port))))
        started = tmp_path / f"started-{kill}"
        process = forks.Process(target=run_until_killed, args=(site, data, started), daemon=True)
        process.start()
        try:
            wait_for(started.exists, "the service")
            if kill % 4:  # the others die while starting: the first of them as it makes the store
                before = len(stored_ids(data))
                wait_for(lambda before=before: len(stored_ids(data)) > before + 2, "new alarms")
                recorded |= stored_ids(data)
            time.sleep(chance.uniform(0, 0.4 if kill % 4 else 0.1))
            assert process.is_alive()
        finally:
            process.kill()
            process.join()

    def undelivered():
        by_broker = {event["id"] for s in subscribers for event in s.values("wideberth/events", "wideberth/late")}
        return stored - {event["id"] for event in receiver.events()} | stored - by_broker

    write_site(tmp_path, {}, notify=notify)
    with Running(site):
        stored = stored_ids(data)
        wait_for(lambda: not undelivered(), "every delivery")
    assert len(recorded) > 40
    assert recorded <= stored
    with closing(sqlite3.connect(data / "events.sqlite")) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


@pytest.fixture
def small_disk(tmp_path):
    (disk := tmp_path / "data").mkdir()
    try:
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=48m", "tmpfs", disk], check=True, capture_output=True)
    except OSError, subprocess.CalledProcessError:
        pytest.skip("needs the right to mount a small tmpfs")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


def fill(disk):
    with suppress(OSError), (disk / "filler").open("ab", buffering=0) as filler:
        while True:
            filler.write(bytes(4096))


@pytest.mark.parametrize("full", ["while running", "at a restart", "from the first start"])
def test_with_a_full_disk_alarms_go_out_and_are_stored_once_there_is_room(full, small_disk, camera, receiver, tmp_path):
    site = write_site(tmp_path, {"gate": camera_keys(camera.url)}, notify={"hook": webhook(receiver)})
    if full == "at a restart":
        Running(site).close()
    if full != "while running":
        fill(small_disk)
    with Running(site) as running:
        running.api.wait_for_zone("clear")
        if full != "from the first start":
            assert running.api.wait_for_events("started"), "the store opens"
        fill(small_disk)
        camera.show(INSIDE)
        [alarm] = wait_for(lambda: receiver.events("intrusion"))
        wait_for(lambda: receiver.events("storage_fault"))
        assert running.api.get("/api/health").status_code == 503
        (small_disk / "filler").unlink()
        wait_for(lambda: running.api.get("/api/events").is_success)
        assert [event["id"] for event in running.api.wait_for_events("intrusion")] == [alarm["id"]]


def test_arming_on_a_full_disk_outlives_a_restart_and_what_waited_is_stored(small_disk, camera, tmp_path):
    site = write_site(tmp_path, {"gate": camera_keys(camera.url)})
    with Running(site) as running:
        running.api.post("/api/cameras/gate/disarm", json={"minutes": 7 * 24 * 60}).raise_for_status()
        fill(small_disk)
        running.api.post("/api/cameras/gate/arm").raise_for_status()
    (small_disk / "filler").unlink()
    with Running(site) as running:
        running.api.wait_for_zone("clear")
        assert [event["kind"] for event in running.api.events("armed", "stopped")] == ["armed", "stopped"]


def test_what_a_full_disk_refuses_to_the_last_is_no_clean_exit(small_disk, tmp_path):
    fill(small_disk)
    with pytest.raises(StoreError, match="could not be stored"):
        Running(write_site(tmp_path, {})).close()


def test_a_full_disk_shows_before_anything_is_lost_and_clears_by_itself(small_disk, tmp_path):
    with Running(write_site(tmp_path, {})) as running:
        assert wait_for(lambda: running.api.health()["storage"]["free_bytes"]) > 40e6
        (small_disk / "filler").write_bytes(bytes(30_000_000))
        wait_for(lambda: running.api.health()["storage"]["fault"] == "the disk is full")
        assert running.api.health()["storage"]["free_bytes"] < 20e6
        running.api.wait_for_events("storage_fault")
        (small_disk / "filler").unlink()
        wait_for(lambda: running.api.health()["ok"])
