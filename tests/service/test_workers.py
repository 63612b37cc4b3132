"""Cameras in several processes of one machine."""

import json
import logging
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

import pytest
from service.errands import block_once, crash_unless_in
from service.parts import PATIENCE_S, end, spawn, wait_for
from service.results import results
from service.running import camera_keys, webhook, write_site
from service.stage import INSIDE, MjpegCamera, RedDetectors, film, find_red, picture

import wideberth
from wideberth.perception.detect.detector import find_model
from wideberth.perception.roi.cadence import INTERVAL_S
from wideberth.pipeline.live import Overload
from wideberth.runtime.backends import THIS_PROCESS, LocalBackend
from wideberth.runtime.spec import NotHereError, PortableDetector, Source
from wideberth.runtime.supervisor import WorkerLostError
from wideberth.runtime.worker import Turns
from wideberth.video.address import device_address, url_address

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="finds the workers through /proc")


def workers_of(parent):
    found = []
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if f"PPid:\t{parent}\n" in (folder / "status").read_text() and is_worker(folder.name):
                found.append(int(folder.name))
    return found


def is_worker(pid):
    with suppress(OSError):
        return b"runtime.worker" in Path(f"/proc/{pid}/cmdline").read_bytes()
    return False


@pytest.fixture
def feeds(stack):
    return {name: stack.enter_context(MjpegCamera()) for name in ("north", "south")}


@pytest.fixture
def red(monkeypatch):
    monkeypatch.setattr("wideberth.runtime.run.Detectors", lambda *_: RedDetectors())


def test_a_recording_whose_worker_is_killed_gives_what_it_gives_alone(demo_start, tmp_path):
    for _ in wideberth.watch(demo_start, out=tmp_path / "alone", tracks=True, workers=2):
        assert not workers_of(os.getpid()), "one camera needs no other process"
    site, killed = write_site(tmp_path, {name: {"source": str(demo_start)} for name in "ab"}), False
    started_s = time.process_time()
    for event in wideberth.watch(site, out=tmp_path / "out", tracks=True, workers=2):
        if event.camera == "b" and not killed:
            [killed] = workers_of(os.getpid())
            os.kill(killed, signal.SIGKILL)
    own_cpu_s, summary = time.process_time() - started_s, json.loads((tmp_path / "out" / "summary.json").read_text())
    expected = results(tmp_path / "alone", demo_start.stem)
    assert results(tmp_path / "out", "a") == results(tmp_path / "out", "b") == expected
    assert expected.events and [camera["restarts"] for camera in summary["cameras"].values()] == [0, 1]
    assert summary["cpu_s"] > own_cpu_s
    assert not workers_of(os.getpid())


def test_the_number_of_processes_follows_the_affinity_and_the_threads(monkeypatch):
    monkeypatch.setattr("wideberth.core.parallel.CPU_QUOTA_FILE", Path(os.devnull))
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {3})
    assert LocalBackend().slots() == [THIS_PROCESS]
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(8)))
    assert [len(LocalBackend(threads).slots()) for threads in (1, 3, 16)] == [8, 2, 1]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_no_worker_outlives_its_parent(number, feeds, tmp_path, stack):
    site = write_site(tmp_path, {name: camera_keys(feed.url) for name, feed in feeds.items()})
    with (tmp_path / "log").open("w") as log:
        process = spawn(
            *(sys.executable, "-m", "wideberth", "watch", site, "--workers", 2, "--tracks"),
            **{"cwd": tmp_path, "stdout": log, "stderr": log, "process_group": 0},
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job inherits it ignored
        )
    stack.callback(end, process)
    wait_for(lambda: len(list(tmp_path.glob("wideberth-out/tracks/*"))) == 2, "both cameras to be judged")
    [worker] = workers_of(process.pid)
    os.killpg(process.pid, number)  # as a terminal does
    process.wait(PATIENCE_S)
    if number == signal.SIGKILL:
        wait_for(lambda: not is_worker(worker), "the worker to end")
    else:
        assert not is_worker(worker)
        cameras = json.loads((tmp_path / "wideberth-out" / "summary.json").read_text())["cameras"]
        assert all(camera["frames"] and not camera["restarts"] for camera in cameras.values())
    assert "Traceback" not in (tmp_path / "log").read_text()


def test_a_script_needs_no_main_guard_and_need_not_close_what_it_left_unread(feeds, tmp_path):
    feeds["south"].show(INSIDE)
    write_site(tmp_path, {name: camera_keys(feed.url) for name, feed in feeds.items()})
    (tmp_path / "script.py").write_text(
        "import wideberth, wideberth.runtime.run\n"
        "from service.stage import RedDetectors\n"
        "wideberth.runtime.run.Detectors = lambda *_: RedDetectors()\n"
        "print('begun')\n"
        "events = wideberth.watch('site.yaml', workers=2)\n"
        "print(next(events).camera)\n"
    )
    variables = os.environ | {"PYTHONPATH": os.pathsep.join([str(Path(__file__).parents[1]), *sys.path])}
    done = subprocess.run(
        [sys.executable, "script.py"], cwd=tmp_path, env=variables, capture_output=True, text=True, timeout=PATIENCE_S
    )
    assert (done.returncode, done.stdout.split(), done.stderr) == (0, ["begun", "south"], "")


def test_a_refused_or_unread_run_leaves_no_worker(feeds, tmp_path, red):
    site = write_site(tmp_path, {name: camera_keys(feed.url) for name, feed in feeds.items()})
    with pytest.raises(wideberth.InputError, match="cannot hold the results"):
        wideberth.watch(site, out=site, workers=2)
    assert not workers_of(os.getpid())
    events = wideberth.watch(site, workers=2)
    wait_for(lambda: workers_of(os.getpid()))
    del events
    assert not workers_of(os.getpid())


def test_a_live_camera_is_offline_until_its_worker_is_replaced(feeds, tmp_path, red):
    feeds["south"].show(INSIDE)
    site = write_site(tmp_path, {name: camera_keys(feed.url) for name, feed in feeds.items()})
    with closing(wideberth.watch(site, workers=2)) as events:
        heard = [next(events)]
        os.kill(*workers_of(os.getpid()), signal.SIGKILL)
        heard += [next(events) for _ in range(3)]
    assert [(event.camera, event.kind) for event in heard] == [
        ("south", kind) for kind in ("intrusion", "offline", "online", "intrusion")
    ]
    assert heard[3].tracks > heard[0].tracks
    assert heard[0].time_s <= heard[1].time_s < heard[2].time_s <= heard[3].time_s
    assert not workers_of(os.getpid())


def test_a_frozen_worker_is_never_shown_as_clear_and_is_replaced(feeds, serve):
    cameras = {name: camera_keys(feed.url) for name, feed in feeds.items()}
    api = serve(cameras, backend=LocalBackend(workers=2)).api
    api.wait_for_zone("clear", "south")
    assert api.camera("south")["worker"] == "process 2"
    [frozen] = workers_of(os.getpid())
    os.kill(frozen, signal.SIGSTOP)
    api.wait_for_zone("unknown", "south")
    assert api.camera("south")["reason"] == "its worker does not answer"
    assert [event["camera"] for event in api.wait_for_events("offline")] == ["south"]
    feeds["south"].show(INSIDE)
    assert api.get(api.wait_for_clip(kind="intrusion")["snapshot"]).is_success
    assert not is_worker(frozen)


def test_a_blocked_detector_makes_its_camera_offline_until_a_new_worker_has_it(camera, receiver, serve, tmp_path):
    detectors = RedDetectors(partial(block_once, flag := tmp_path / "block"))
    cameras, notify = {"gate": camera_keys(camera.url, offline_seconds=4)}, {"hook": webhook(receiver)}
    api = serve(cameras, notify=notify, detectors=detectors, backend=LocalBackend(isolated=True)).api
    api.wait_for_zone("clear")
    [stuck] = workers_of(os.getpid())
    flag.touch()
    camera.show(INSIDE)
    [offline] = wait_for(lambda: receiver.events("offline"))
    assert (offline["reason"], api.camera()["zones"][0]["status"]) == ("its worker does not answer", "unknown")
    assert is_worker(stuck), "it is announced before the worker is given up"
    wait_for(lambda: receiver.events("intrusion"))
    assert [event["kind"] for event in api.events("offline", "online", "intrusion")] == [
        "offline",
        "online",
        "intrusion",
    ]
    assert not is_worker(stuck)


@pytest.mark.slow
def test_a_recording_that_kills_every_worker_is_given_up_and_never_reaches_the_driver(tmp_path, monkeypatch):
    monkeypatch.setattr("wideberth.runtime.supervisor.MAX_CRASHES", 2)
    detectors = RedDetectors(partial(crash_unless_in, os.getpid()))
    monkeypatch.setattr("wideberth.runtime.run.Detectors", lambda *_: detectors)
    keys = {"source": film(tmp_path / "gate.mp4", [picture()] * 3)}
    with pytest.raises(WorkerLostError, match=r"2 times.*status 3"):
        list(wideberth.watch({"cameras": {"a": keys, "b": keys}}, workers=2))


def test_another_machine_needs_the_same_file_and_takes_no_device(tmp_path):
    (path := tmp_path / "gate.mp4").write_text("one")
    recording, url = Source.of(path), url_address("rtsp://127.0.0.1/gate")
    assert (recording.reach(is_remote=True), Source.of(url).reach(is_remote=True)) == (path, url)
    path.write_text("another")
    for source in (recording, Source.of(device_address("/dev/video0"))):
        with pytest.raises(NotHereError):
            source.reach(is_remote=True)


def test_cameras_that_start_together_share_one_model(tmp_path):
    (path := tmp_path / "own.onnx").write_bytes(find_model("person").read_bytes())
    sent = pickle.dumps(PortableDetector.open(path, 1, None))
    with ThreadPoolExecutor(4) as pool:
        assert len({id(detector) for detector in list(pool.map(pickle.loads, [sent] * 4))}) == 1


def test_turns_go_round_in_order():
    turns, order, threads = Turns(), [], []

    def work(name):
        for _ in range(5):
            with turns.take(lambda: None):
                order.append(name)
                wait_for(lambda: len(turns._waiting) == 2 or len(order) > 13)

    for name in "abc":
        threads.append(threading.Thread(target=work, args=name))
        threads[-1].start()
    for thread in threads:
        thread.join()
    assert order == order[:3] * 5


@pytest.mark.parametrize(
    ("fps", "judged_every", "missed_share"),
    [(5, 1, 0), (5, 2, 0.5), (30, 1, 0), (30, 3, 0), (30, 30, 1 - INTERVAL_S), (1, 1, 0)],
)
def test_only_frames_that_would_have_been_looked_at_count_as_missed(fps, judged_every, missed_share):
    overload = Overload()
    for _ in range(20 * fps):
        overload.update(judged_every / fps, judged_every - 1)
    assert overload.missed_share == pytest.approx(missed_share)
    assert overload.is_overloaded == (missed_share > 0)
    for _ in range(20 * fps):
        overload.update(1 / fps, 0)
    assert not overload.is_overloaded


def test_overloaded_cameras_share_alike_and_watch_says_so(stack, tmp_path, cli, monkeypatch):
    def slow(batch):
        time.sleep(0.1)
        return find_red(batch)

    def interrupt_once_told():
        try:
            wait_for(lambda: sum(told.values()) >= 3)
        finally:
            os.kill(os.getpid(), signal.SIGTERM)

    monkeypatch.setattr("wideberth.runtime.run.Detectors", lambda *_: RedDetectors(slow))
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0})
    monkeypatch.setattr("wideberth.pipeline.live.OVERLOAD_WINDOW_S", 3)
    told, feed = Counter(), stack.enter_context(MjpegCamera())
    monkeypatch.setattr(logging.getLogger("wideberth.pipeline.live"), "filters", [lambda r: not told.update([r.msg])])
    feed.show(INSIDE)
    threading.Thread(target=interrupt_once_told).start()
    outcome = cli("watch", write_site(tmp_path, {name: camera_keys(feed.url) for name in "abc"}), "--out", "out")
    assert "warning: camera 'a' is overloaded" in outcome.err and "3 of 3 cameras were overloaded" in outcome.err
    frames = [camera["frames"] for camera in json.loads(Path("out/summary.json").read_text())["cameras"].values()]
    assert max(frames) - min(frames) <= 3
