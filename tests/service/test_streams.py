"""Live sources that misbehave."""

import itertools
import json
import logging
import signal
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path
from urllib.parse import quote

import av
import cv2
import numpy as np
import pytest
from service.parts import PATIENCE_S, HttpServer, end, free_port, program, spawn, wait_for
from service.running import camera_keys, write_site
from service.stage import ALSO_INSIDE, INSIDE, YARD, MjpegCamera, RedDetectors, film, find_red, picture

import wideberth
from wideberth.runtime.handle import Outages
from wideberth.site.camera import Camera
from wideberth.video.packet_buffer import PacketBuffer
from wideberth.video.sources import as_live, open_source


def kinds(api):
    return [event["kind"] for event in api.events("offline", "online")]


def test_a_stream_that_goes_silent_and_returns_gives_one_offline_and_one_online(rtsp, entry_film, serve):
    feed = rtsp.feed("open", entry_film)
    api = serve({"gate": camera_keys(rtsp.url("open"), offline_seconds=3)}).api
    wait_for(lambda: api.camera()["state"] == "watching" and len(kinds(api)) % 2 == 0)
    earlier = len(kinds(api))
    feed.send_signal(signal.SIGSTOP)  # the server goes on answering, and has no media to send
    wait_for(lambda: kinds(api)[earlier:])
    blind = api.camera()
    assert (blind["state"], blind["zones"][0]["status"]) == ("offline", "unknown")
    wait_for(lambda: api.camera()["picture_age_s"] > 7, "a reconnection that gets no media either")
    end(feed)
    rtsp.feed("open", entry_film)
    wait_for(lambda: len(kinds(api)) >= earlier + 2)
    assert kinds(api)[earlier:] == ["offline", "online"]
    offline, online = api.events("offline", "online")[earlier:]
    assert online["time_s"] - offline["time_s"] > 2, "time keeps counting across the reconnection"
    assert online["duration_s"] > 7


@pytest.mark.parametrize("way", ["rtsp", "tcp"])
def test_sound_alone_does_not_keep_a_camera_online(way, request, stack, tmp_path, serve, entry_film):
    ffmpeg, sound = program("ffmpeg"), tmp_path / "sound.m4a"
    subprocess.run([ffmpeg, "-v", "error", "-f", "lavfi", "-i", "sine=d=150:r=8000", sound], check=True)
    looping = ["-re", "-stream_loop", "-1", "-i", entry_film, "-c", "copy", "-f", "nut", "-"]
    stack.callback(end, video := stack.enter_context(spawn(ffmpeg, *looping, stdout=subprocess.PIPE)))
    inputs = ["-analyzeduration", "200000", "-i", "-", "-re", "-i", sound, "-max_interleave_delta", "100000"]
    if way == "rtsp":
        rtsp = request.getfixturevalue("rtsp")
        url, feed = rtsp.url("open"), rtsp.feed("open", None, inputs=inputs, stdin=video.stdout)
    else:
        url = f"tcp://127.0.0.1:{free_port()}"
        feed = spawn(ffmpeg, *inputs, "-c", "copy", "-f", "mpegts", f"{url}?listen=1", stdin=video.stdout)
        stack.callback(end, feed)
    api = serve({"gate": camera_keys(url, offline_seconds=3)}).api
    wait_for(lambda: api.camera()["frames"])
    video.terminate()
    wait_for(lambda: kinds(api)[-1:] == ["offline"] and api.camera()["picture_age_s"] > 3)
    assert api.camera()["zones"][0]["status"] == "unknown"
    if way == "rtsp":
        assert feed.poll() is None, "the sound is still going"
    else:
        wait_for(lambda: feed.poll() is not None, "the reader to hang up on the sound")


@pytest.mark.parametrize("command", ["watch", "serve"])
def test_ctrl_c_works_while_a_server_sends_no_media(command, rtsp, entry_film, tmp_path, stack):
    rtsp.feed("open", entry_film).send_signal(signal.SIGSTOP)
    site = write_site(tmp_path, {"gate": camera_keys(rtsp.url("open"), offline_seconds=1)})
    options = ["--port", "0"] if command == "serve" else []
    with (tmp_path / "log").open("w") as log:
        process = spawn(
            *(sys.executable, "-m", "wideberth", command, site, *options),
            **{"cwd": tmp_path, "stdout": log, "stderr": log},
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job inherits it ignored
        )
    stack.callback(end, process)
    wait_for(lambda: "offline" in (tmp_path / "log").read_text())
    process.send_signal(signal.SIGINT)
    assert process.wait(PATIENCE_S) == {"watch": 130, "serve": 0}[command]
    assert "Traceback" not in (tmp_path / "log").read_text()
    if command == "watch":
        lines = (tmp_path / "wideberth-out" / "events.jsonl").read_text().splitlines()
        assert [json.loads(line)["kind"] for line in lines] == ["offline"]


def test_waiting_for_a_keyframe_is_told_apart_from_an_outage(rtsp, tmp_path):
    rtsp.feed("open", film(tmp_path / "sparse.mp4", [picture()] * 30, keyframe_s=3))
    with closing(open_source(Camera(source=rtsp.url("open"), offline_seconds=30), tmp_path)) as live:
        live.start()
        wait_for(lambda: live.awaits_keyframe or live.frames)
        wait_for(lambda: not live.awaits_keyframe)
        assert live.frames, "the wait lasts until the decoder has given the picture"


def test_a_slow_detector_skips_frames_and_stays_on_the_newest(stack, serve, caplog, monkeypatch):
    def slow(batch):
        time.sleep(0.2)
        camera.show(INSIDE, *[ALSO_INSIDE] * next(turns))  # a still picture would seldom be looked at
        return find_red(batch)

    camera, turns = stack.enter_context(MjpegCamera(fps=25)), itertools.cycle([0, 1])
    camera.show(INSIDE)
    monkeypatch.setattr(logging.getLogger("wideberth"), "handlers", [caplog.handler])
    tapes = []
    monkeypatch.setattr(
        "wideberth.runtime.evidence.PacketBuffer", lambda keep_s: tapes.append(PacketBuffer(keep_s)) or tapes[-1]
    )
    running = serve({"gate": camera_keys(camera.url)}, detectors=RedDetectors(slow))
    api = running.api
    health = wait_for(lambda: (found := api.camera())["frames"] > 100 and found["overloaded"] and found)
    api.wait_for_looks(2)
    shown = api.read("/api/cameras/gate/view")["number"]
    assert shown >= health["frames"], "no queue of old frames stands between the camera and the detector"
    assert health["skipped_frames"] > health["frames"] / 3
    assert health["missed_share"] > 0.05
    assert 'wideberth_camera_overloaded{camera="gate"} 1' in api.get("/metrics").text
    assert "camera 'gate' is overloaded" in caplog.text
    assert 0 < len(tapes[0].cut(0, time.monotonic(), np.inf)) < health["frames"] / 2
    assert 'wideberth_camera_skipped_frames_total{camera="gate"} 0' not in running.api.get("/metrics").text


def test_a_dead_camera_is_unknown_notifies_and_stalls_no_other(camera, receiver, serve):
    dead = camera_keys(f"rtsp://viewer:hunter22@127.0.0.1:{free_port()}/live?token=hunter22", offline_seconds=1)
    notify = {"phone": {"apprise": f"json://127.0.0.1:{receiver.port}"}}
    running = serve({"dead": dead, "gate": camera_keys(camera.url)}, notify=notify)
    api = running.api
    camera.show(INSIDE)
    api.wait_for_zone("alarm")
    assert api.wait_for_events("offline")[0]["reason"] == "Connection refused"
    found = api.camera("dead")
    assert (found["state"], found["picture_age_s"], found["zones"][0]["status"]) == ("offline", None, "unknown")
    assert api.get("/api/health").status_code == 503
    wait_for(lambda: any("offline" in sent["message"] and sent["title"] == "dead" for sent in receiver.events()))
    shown = [api.get(path).text for path in ("/api/health", "/api/events", "/metrics", "/api/cameras/dead")]
    assert "hunter22" not in str(shown) + str(receiver.events())


def test_a_snapshot_url_is_refused_since_it_would_always_look_clear(stack):
    class Snapshots(HttpServer):
        def answer(self, handler):
            jpeg = cv2.imencode(".jpg", picture(INSIDE))[1].tobytes()
            handler.send_response(200)
            handler.send_header("content-type", "image/jpeg")
            handler.send_header("content-length", str(len(jpeg)))
            handler.end_headers()
            handler.wfile.write(jpeg)

    camera = Camera(source=stack.enter_context(Snapshots()).url + "snapshot.jpg")
    with pytest.raises(wideberth.InputError, match="one picture, not video"):
        open_source(camera, Path()).first_frame()


def test_someone_in_the_zone_alarms_again_after_a_reconnection(camera, serve):
    camera.show(INSIDE)
    api = serve({"gate": camera_keys(camera.url)}).api
    api.wait_for_events("intrusion")
    camera.stop()
    camera.start()
    first, second = api.wait_for_events("intrusion", 2)
    assert second["time_s"] > first["time_s"]


def test_a_turned_camera_is_never_clear_and_its_calibration_is_suspect_until_confirmed(camera, serve):
    running = serve({"gate": camera_keys(camera.url)})
    running.api.wait_for_zone("clear")
    camera.pixels = np.roll(YARD, 40, axis=1)
    assert running.api.wait_for_events("tamper")[0]["reason"] == "moved"
    found = wait_for(lambda: (found := running.api.camera())["calibration_suspect"] and found)
    assert found["zones"][0]["status"] == "unknown"
    running.close()
    api = serve().api
    assert api.camera()["calibration_suspect"], "a restart does not forget it"
    api.post("/api/cameras/gate/confirm-view").raise_for_status()
    api.wait_for_zone("clear")
    assert not api.camera()["calibration_suspect"]


def test_a_change_of_resolution_is_followed_and_a_change_of_shape_is_named(camera, serve):
    api = serve({"gate": camera_keys(camera.url, offline_seconds=2)}).api
    api.wait_for_zone("clear")
    camera.pixels = cv2.resize(picture(INSIDE), (640, 480))
    api.wait_for_zone("alarm")
    camera.pixels = cv2.resize(picture(), (640, 360))
    wait_for(lambda: any("aspect ratio" in event["reason"] for event in api.events("offline")))
    assert api.camera()["zones"][0]["status"] == "unknown"


def test_a_flapping_camera_is_called_online_only_once_it_is_steady():
    outages, told = Outages(0), []
    for second in range(400):
        if second % 20 < 10 or second >= 300:
            told += [] if outages.judged(second, 5) is None else [("online", second)]
        elif outages.begins(second, 5):
            told.append(("offline", second))
    assert [kind for kind, _ in told] == ["offline", "online"] * 3
    assert told[-1] == ("online", 360)


def test_check_and_the_python_api_take_a_camera_with_a_password(rtsp, cli, tmp_path, monkeypatch):
    rtsp.feed("locked", film(tmp_path / "standing.mp4", [picture(INSIDE)] * 10))
    source = rtsp.url("locked").replace("//", f"//{rtsp.USER}:${{GATE_PASSWORD}}@")
    site = write_site(tmp_path, {"gate": camera_keys(source)})
    monkeypatch.setenv("GATE_PASSWORD", "wrong-guess")
    monkeypatch.setattr("wideberth.runtime.spec.Detector.load", lambda *_: RedDetectors().detector)
    refused = cli("check", site)
    assert (refused.code, "401" in refused.err, "wrong-guess" in refused.err) == (2, True, False)
    monkeypatch.setenv("GATE_PASSWORD", rtsp.PASSWORD)
    checked = cli("check", site)
    assert (checked.code, "gate: 320x240" in checked.out) == (0, True)
    assert quote(rtsp.PASSWORD) not in checked.out
    with closing(wideberth.watch(site, out=tmp_path / "out", video=True, tracks=True)) as events:
        alarm = next(event for event in events if event.kind == "intrusion")
    assert alarm.zone == "pit"
    assert 0 <= time.time() - alarm.time.timestamp() < 60
    with av.open(tmp_path / "out" / "video" / "gate.mp4") as video:
        assert video.streams.video[0].frames > 0


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["file", "folder"])
def test_a_recording_loops_in_real_time(kind, tmp_path):
    source = tmp_path / "it's a source"
    if kind == "file":
        source = film(source.with_suffix(".mp4"), [picture()] * 5)
    else:
        source.mkdir()
        for number in range(5):
            cv2.imwrite(str(source / f"{number}.png"), picture())
    camera = Camera(source=source.name, fps=10)
    with closing(as_live(open_source(camera, tmp_path), camera)) as live:
        started_s = time.monotonic()
        live.start()
        wait_for(lambda: live.frames >= 15)
        assert time.monotonic() - started_s > 1.0
        assert (live.connections >= 3, live.fault) == (True, None)
        assert live.take(PATIENCE_S)[0].time_s > 0.5


def test_no_reader_of_a_silent_camera_outlives_the_interpreter(camera, tmp_path):
    camera.pixels = None
    write_site(tmp_path, {"gate": camera_keys(camera.url, offline_seconds=3)})
    (tmp_path / "script.py").write_text(
        "import atexit, threading, time\n"
        "atexit.register(lambda: print(sum(thread.name == 'read' for thread in threading.enumerate())))\n"
        "import wideberth\n"
        "print(next(events := wideberth.watch('site.yaml')).kind)\n"
        "time.sleep(0.5)\n"  # until it has connected again
    )
    done = subprocess.run([sys.executable, "script.py"], cwd=tmp_path, capture_output=True, timeout=PATIENCE_S)
    assert (done.returncode, done.stdout.split(), done.stderr) == (0, [b"offline", b"0"], b"")
