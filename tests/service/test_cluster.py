"""Cameras on a Ray cluster of two nodes, one of which is killed."""

import json
import shutil
from importlib.util import find_spec

import av
import pytest
from service.parts import free_port, wait_for
from service.ray_nodes import RayNodes
from service.results import results
from service.running import Running, camera_keys, write_site
from service.stage import INSIDE, MjpegCamera, film, picture

import wideberth
from wideberth.cli.watch import DEMO_SITE
from wideberth.core.frame import Frame
from wideberth.core.lesson import CloseUp, Lesson
from wideberth.perception.detect.detector import find_model
from wideberth.runtime.backends import choose_backend

needs_ray = pytest.mark.skipif(not find_spec("ray"), reason="needs Ray, which the cluster extra installs")
PASSWORD = "hunter22-for-the-gate"


@pytest.fixture(scope="module")
def head():
    with RayNodes() as nodes:
        yield nodes


@pytest.fixture
def nodes(head, monkeypatch):
    monkeypatch.setenv("RAY_AUTH_TOKEN", head.token)
    return head


@needs_ray
def test_a_recording_that_a_node_lacks_is_watched_by_the_driver(nodes, tmp_path, monkeypatch):
    warnings = []
    monkeypatch.setattr("wideberth.runtime.supervisor.log.warning", lambda text, *parts: warnings.append(text % parts))
    events = wideberth.watch(
        source := film(tmp_path / "gate.mp4", [picture()] * 3), out=tmp_path, cluster=nodes.address
    )
    with source.open("ab") as file:  # the nodes now see another file than the driver did
        file.write(bytes(8))
    list(events)
    assert json.loads((tmp_path / "summary.json").read_text())["cameras"]["gate"]["frames"] == 3
    assert "camera 'gate' is run on this machine" in warnings[0]


@needs_ray
def test_recordings_outlive_a_node_with_nothing_lost_or_repeated(nodes, tmp_path, demo_start):
    shutil.copy(find_model("person"), model := tmp_path / "own.onnx")
    site = write_site(tmp_path, {name: {"source": str(demo_start), "model": model.name} for name in "ab"})
    list(wideberth.watch(demo_start, out=tmp_path / "alone", tracks=True))
    second = nodes.add_second()
    run = wideberth.watch(site, out=tmp_path / "out", tracks=True, video=True, cluster=nodes.address)
    model.unlink()  # so that no node can read it
    heard = []
    for event in run:
        heard.append(event)
        if second and second in (run.cameras[event.camera].slot or ""):
            nodes.kill_second()
            second = None
    expected = results(tmp_path / "alone", demo_start.stem)
    assert results(tmp_path / "out", "a") == results(tmp_path / "out", "b") == expected
    assert len(heard) == 2 * len(expected.events) > 0
    summaries = json.loads((tmp_path / "out" / "summary.json").read_text())["cameras"]
    assert sorted(summary["restarts"] for summary in summaries.values()) == [0, 1]
    for name, summary in summaries.items():
        with av.open(tmp_path / "out" / "video" / f"{name}.mp4") as video:
            assert video.streams.video[0].frames == summary["frames"] == expected.frames


@needs_ray
def test_a_live_camera_is_unknown_while_its_node_is_dead_and_is_then_watched_on_another(
    nodes, stack, tmp_path, monkeypatch
):
    monkeypatch.setenv("GATE_PASSWORD", PASSWORD)
    monkeypatch.setattr("wideberth.runtime.supervisor.REPLACEMENT_WAIT_S", 2)
    second, feeds = nodes.add_second(), {name: stack.enter_context(MjpegCamera()) for name in ("north", "south")}
    login = "//viewer:${GATE_PASSWORD}@"
    site = write_site(tmp_path, {name: camera_keys(feed.url.replace("//", login)) for name, feed in feeds.items()})
    running = stack.enter_context(Running(site, backend=choose_backend(1, None, nodes.address, isolated=True)))
    api = running.api
    for name in feeds:
        api.wait_for_zone("clear", name)
    [name] = [name for name in feeds if second in api.camera(name)["worker"]]
    api.patch(f"/api/cameras/{name}", json={"zones": {"pit": {"warn_seconds": 0}}}).raise_for_status()
    api.post(f"/api/cameras/{name}/disarm", json={"minutes": 5}).raise_for_status()
    api.wait_for_zone("disarmed", name)
    close_up = CloseUp.cut(Frame.from_pixels(1, 0, picture()), (0.1, 0.1, 0.2, 0.3))
    handle, lessons = running.service.cameras[name], (Lesson("post", "not_a_person", 0, close_up),)
    handle.teach(lessons)
    wait_for(lambda: handle.reading.lessons == 1)

    earlier = len(api.events("offline"))  # Ray may still have listed the node that an earlier test killed
    nodes.kill_second()
    [offline] = api.wait_for_events("offline", earlier + 1)[earlier:]
    blind = api.camera(name)
    assert (offline["camera"], blind["state"], blind["zones"][0]["status"]) == (name, "offline", "unknown")
    [online] = api.wait_for_events("online", earlier + 1)[earlier:]
    assert online["incident"] == offline["incident"]
    assert online["time_s"] > offline["time_s"] > 0
    assert second not in api.camera(name)["worker"]
    wait_for(lambda: handle.reading.lessons == 1)

    feeds[name].show(INSIDE)
    wait_for(lambda: api.read(f"/api/cameras/{name}/view")["tracks"])
    api.wait_for_zone("disarmed", name)
    assert not api.events("intrusion")
    api.post(f"/api/cameras/{name}/arm").raise_for_status()
    incident = api.wait_for_clip(kind="intrusion")
    assert api.get(incident["snapshot"]).content[:2] == api.get(f"/api/cameras/{name}/frame.jpg").content[:2]
    logs = nodes.logs()
    assert b"WorkerActor" in logs and PASSWORD.encode() not in logs


@needs_ray
def test_a_wrong_token_is_named(nodes, cli, monkeypatch, demo_start):
    monkeypatch.setenv("RAY_AUTH_TOKEN", "wrong")
    outcome = cli("watch", demo_start, "--cluster", nodes.address)
    assert (outcome.code, "token" in outcome.err.lower(), len(outcome.err.splitlines())) == (2, True, 1)


@pytest.mark.parametrize("command", ["watch", "serve"])
@pytest.mark.parametrize(
    ("address", "has_ray", "cause"),
    [
        ("127.0.0.1:{port}", False, "`cluster` extra"),
        ("127.0.0.1:{port}", True, "no Ray cluster answers"),
        ("ray://127.0.0.1:{port}", True, "HOST:PORT"),
        ("local", True, "HOST:PORT"),
    ],
)
def test_a_cluster_that_cannot_be_used_exits_2(cli, tmp_path, monkeypatch, command, address, has_ray, cause):
    monkeypatch.setattr("wideberth.runtime.cluster.find_spec", lambda _: has_ray)
    site = write_site(tmp_path, {"gate": {"source": str(DEMO_SITE.with_name("pets-demo.mp4"))}})
    port = ["--port", 0] if command == "serve" else []
    outcome = cli(command, site, *port, "--cluster", address.format(port=free_port()))
    assert (outcome.code, cause in outcome.err) == (2, True)
    assert list(tmp_path.iterdir()) == [site]
