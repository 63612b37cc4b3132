"""The HTTP API, and what monitors read from it."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
import shapely
from prometheus_client.parser import text_string_to_metric_families
from service.parts import wait_for
from service.running import camera_keys, write_site
from service.stage import INSIDE, RedDetectors

from wideberth.console.app import MAX_REQUEST_BYTES, STATIC
from wideberth.core.event import Event


def test_another_site_can_neither_read_nor_drive_it(serve):
    api = serve({}).api
    assert api.get("/api/events", headers={"host": "rebound.example"}).status_code == 421
    for headers in ({"origin": "http://other.example"}, {"origin": "null"}, {"origin": "http://127.0.0.1:1"}):
        assert api.post("/api/incidents/acknowledge", headers=headers).status_code == 403
    for site in ("cross-site", "same-site"):
        assert api.get("/api/events", headers={"sec-fetch-site": site}).status_code == 403
    assert not api.events("acknowledged")
    assert api.post("/api/incidents/acknowledge", headers={"origin": api.url}).status_code == 204
    page = api.get("/", headers={"sec-fetch-site": "cross-site"})
    assert "frame-ancestors 'none'" in page.raise_for_status().headers["content-security-policy"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["site.yaml", "--allow-host", "https://cameras.example"], "give a bare name"),
        (["site.yaml", "--proxy", "*"], "give an IP address"),
        (["site.yaml", "--certificate", "site.yaml"], "in PEM form"),
        (["site.yaml", "--certificate", "site.yaml", "--key", "gone.key"], "gone.key"),
        (["stie.yaml", "--port", "0"], "stie.yaml: No such file"),
        (["site.yaml", "--port", "0"], "gone.mp4: no such file"),
    ],
)
def test_serve_refuses_a_fault_before_it_writes_anything(cli, tmp_path, arguments, cause, monkeypatch):
    monkeypatch.delenv("WIDEBERTH_PASSWORD", raising=False)
    monkeypatch.setattr("wideberth.runtime.spec.Detectors", lambda *_: RedDetectors())
    write_site(tmp_path, {"gate": camera_keys("gone.mp4")})
    outcome = cli("serve", *arguments)
    assert (outcome.code, cause in outcome.err) == (2, True)
    assert [path.name for path in tmp_path.iterdir()] == ["site.yaml"]


def test_a_port_or_a_data_folder_that_is_in_use_is_named(serve, cli):
    running = serve({})
    assert "choose another --host or --port" in cli("serve", running.site, "--port", running.api.base_url.port).err
    assert "another `wideberth serve`" in cli("serve", running.site, "--port", 0, "--data", running.data).err


def test_a_request_that_is_too_large_or_malformed_is_refused(camera, serve):
    api = serve({"gate": camera_keys(camera.url)}).api

    def patch(text):
        return api.patch("/api/cameras/gate", content=text, headers={"content-type": "application/json"}).status_code

    assert patch(" " * (MAX_REQUEST_BYTES + 1)) == 413
    for text in ("{", "[]", '{"zones": 5}', '{"zones": {"\\ud800": {}}}', '{"zones":' + "[" * 900 + "]" * 900 + "}"):
        assert patch(text) == 400, text[:30]
    assert "did you mean 'gate'" in api.get("/api/cameras/gaet").text
    assert api.get("/api/incidents/x/media/events.sqlite").status_code == 404


def test_the_stream_gives_events_and_health_and_resumes_where_it_left_off(serve):
    running = serve({})
    running.service.publish(earlier := [Event.now("edited", reason=str(number)) for number in range(3)])
    running.api.wait_for_events("edited", 3)
    reasons = []
    with running.api.stream("GET", "/api/stream", headers={"last-event-id": earlier[0].id}) as stream:
        for data in (json.loads(line[6:]) for line in stream.iter_lines() if line.startswith("data: ")):
            if "cameras" not in data:
                reasons.append(data["reason"])
            elif len(reasons) == 2:
                running.service.publish([Event.now("edited", reason="live")])
            if "live" in reasons:
                break
    assert reasons == ["1", "2", "live"]
    wait_for(lambda: not running.service.listeners, "the listener to be let go")


def test_metrics_counts_and_heat_follow_what_happened(camera, serve):
    camera.show(INSIDE)
    api = serve({"gate": camera_keys(camera.url)}).api
    api.wait_for_events("intrusion")
    api.wait_for_looks(3)
    samples = {
        (sample.name, *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(api.get("/metrics").text)
        for sample in family.samples
    }
    assert samples["wideberth_events_total", "gate", "intrusion"] == 1
    assert samples["wideberth_camera_looks_total", "gate"] >= 3
    [count] = api.read("/api/counts", kind="intrusion")
    assert (count["place"], count["count"], count["unix_s"] % 3600) == ("pit", 1, 0)
    heat = np.array(api.read("/api/cameras/gate/heat")["seconds"])
    row, column = np.unravel_index(heat.argmax(), heat.shape)
    assert (column * 320 / 48, row * 240 / 36) == pytest.approx(INSIDE, abs=10)


def test_nothing_is_encoded_while_nobody_looks(camera, serve, monkeypatch):
    encoded = []
    monkeypatch.setattr("wideberth.runtime.preview.as_jpeg", lambda rgb: encoded.append(rgb) or b"jpeg")
    api = serve({"gate": camera_keys(camera.url)}).api
    api.wait_for_looks(1)
    assert not encoded
    camera.pixels = None
    wait_for(lambda: api.camera()["picture_age_s"] > 1)
    for _ in range(3):
        api.get("/api/cameras/gate/frame.jpg").raise_for_status()
    assert len(encoded) == 1, "viewers share a picture"


def test_the_metre_grid_passes_through_the_known_points(serve):
    corners = {(100, 100): (0, 0), (220, 100): (4, 0), (300, 220): (4, 6), (20, 220): (0, 6)}
    ground = [{"pixel": pixel, "metres": metres} for pixel, metres in corners.items()]
    api = serve({}).api
    grid = api.post("/api/calibration", json={"frame_size": [320, 240], "ground": ground}).json()
    assert grid["step_m"] == 1
    for corner in corners:
        assert (
            sum(
                shapely.LineString(np.reshape(ends, (2, 2))).dwithin(shapely.Point(corner), 0.2)
                for ends in grid["lines"]
            )
            == 2
        )
    assert "four or more" in api.post("/api/calibration", json={"frame_size": [320, 240], "ground": ground[:3]}).text


def test_every_route_is_documented_and_the_pages_name_no_outside_asset(serve):
    manual = (Path(__file__).parents[2] / "docs" / "http-api.md").read_text()
    for path, methods in serve({}).api.read("/api/openapi.json")["paths"].items():
        for method in methods:
            assert f"{method.upper()} {path}`" in manual
    for path in STATIC.rglob("*.*"):
        assert not re.search(r"(src=|href=|url\(|from )[\"']?(https?:)?//", path.read_text()), path
