"""Edits that must lose nothing, through the API."""

import random

import numpy as np
import pytest
from service.parts import wait_for
from service.running import camera_keys, webhook, write_site
from service.stage import INSIDE, SIZE_PX, ZONE, MjpegCamera, picture

from wideberth.site.camera import Camera
from wideberth.site.editing import edit_site
from wideberth.site.filters import without_zones
from wideberth.site.load import load_site
from wideberth.site.reframing import reframed
from wideberth.site.schema import Site
from wideberth.site.secrets import read_secrets

TRIANGLE = [[10, 10], [90, 10], [90, 90]]
CORNERS = zip([(100, 100), (220, 100), (300, 220), (20, 220)], [(0, 0), (4, 0), (4, 6), (0, 6)], strict=True)
GROUND = [{"pixel": pixel, "metres": metres} for pixel, metres in CORNERS]


def saved(running, name="gate"):
    return load_site(running.site).cameras[name]


def test_an_edit_that_builds_on_old_settings_is_refused_even_a_moment_after_the_file_was_saved(camera, serve):
    running = serve({"gate": camera_keys(camera.url)})
    api, patch = running.api, {"privacy_masks": {"window": TRIANGLE}}
    revision = api.read("/api/cameras/gate")["revision"]
    running.site.write_text(running.site.read_text().replace("[320, 240]", "[640, 480]"))
    assert api.post("/api/cameras/gate/edits", json={"revision": revision, "patch": patch}).status_code == 409
    now = api.read("/api/cameras/gate")
    assert (now["settings"]["frame_size"], saved(running).privacy_masks) == ([640, 480], {})
    edit = {"revision": now["revision"], "patch": patch, "renames": {"zones": {"pit": " hole "}}, "name": "door "}
    assert api.post("/api/cameras/gate/edits", json=edit).json() == {"name": "door"}
    assert ([*saved(running, "door").zones], [*saved(running, "door").privacy_masks]) == (["hole"], ["window"])


def test_refusals_name_their_field_in_plain_words_and_change_nothing(camera, serve, receiver):
    running = serve({"gate": camera_keys(camera.url)}, notify={"hook": webhook(receiver)})
    before, source = running.site.read_text(), {"source": camera.url, "probe": False}
    channel = {"name": "new", "way": "webhook", "url": receiver.url}
    cases = [
        *(("POST", "/cameras", source | {"name": name}, ["name"]) for name in ("", "  ", "..", "a/b", "gate ", "a\nb")),
        *(("POST", "/channels", channel | {"name": name}, ["name"]) for name in ("", "..", "hook ", "x" * 101)),
        *(
            ("POST", "/channels", channel | {"way": way, "url": url}, ["url"])
            for way, url in {
                "webhook": "http://127.0.0.1:99999/a",
                "mqtt": "mqtt://127.0.0.1:99999",
                "apprise": "json://127.0.0.1:99999/a",
            }.items()
        ),
        ("PATCH", "/channels/hook", {"group_seconds": 9999}, ["group_seconds"]),
        ("PATCH", "/cameras/gate", {"zones": {"pit": {"warn_seconds": 31}}}, ["zones", "pit", "warn_seconds"]),
        ("PATCH", "/cameras/gate", {"zones": {" ": {"polygon": TRIANGLE}}}, ["zones", " "]),
        ("PATCH", "/cameras/gate", {"model": "other.onnx"}, ["model"]),
        ("PATCH", "/storage", {"keep_days": 0}, ["keep_days"]),
        ("POST", "/cameras/gate/rename", {"name": ".."}, ["name"]),
    ]
    for method, path, body, field in cases:
        answer = running.api.request(method, f"/api{path}", json=body)
        assert (answer.status_code, answer.json().get("field")) == (400, field), (body, answer.text)
        assert not any(words in answer.text for words in ("site.yaml", "should", "[key]"))
    assert running.site.read_text() == before
    running.site.write_text(before.replace('"polygon"', '"warn_seconds": 99, "polygon"'))
    answer = running.api.patch("/api/cameras/gate", json={"tamper": False}).json()
    assert ("site file must be put right first" in answer["detail"], "field" in answer) == (True, False)


def test_a_rule_in_metres_leaves_the_whole_picture_alarming_and_its_settings_outlive_switching_off(camera, serve):
    running = serve({"gate": camera_keys(camera.url, zones={}, ground=GROUND)})
    api, distancing = running.api, {"min_metres": 3, "seconds": 4, "area": TRIANGLE, "allow_companions": True}
    api.patch("/api/cameras/gate", json={"distancing": distancing}).raise_for_status()
    camera.show(INSIDE)
    assert api.wait_for_events("intrusion")[0]["zone"] == "picture"
    api.patch("/api/cameras/gate", json={"zones": {"picture": None}}).raise_for_status()
    assert saved(running).zones == {}, "it can be deleted on purpose"
    api.patch("/api/cameras/gate", json={"distancing": None}).raise_for_status()
    api.post("/api/cameras/gate/rename", json={"name": "door"}).raise_for_status()
    assert api.read("/api/cameras/door")["switched_off"]["distancing"]["distancing"] == distancing


def test_clearing_a_rules_last_setting_leaves_the_rule_on(tmp_path):
    site = write_site(tmp_path, {"gate": camera_keys("a.mp4", ground=GROUND, distancing={"min_metres": 3})})
    cleared = {"distancing": {"min_metres": None}, "near_miss": {"min_km_h": None}}
    camera = edit_site(site, {"cameras": {"gate": cleared}}, lambda site: site.cameras["gate"])
    assert (camera.distancing.min_metres, camera.near_miss.min_km_h) == (2, 5)


def test_a_filter_follows_a_rename_and_a_removal_in_one_edit():
    cameras = {"gate": camera_keys("a", zones={name: {"polygon": ZONE} for name in ("pit", "bay", "ramp")})}
    channel = {"command": ["siren"], "zones": ["pit", "bay", "ramp"]}
    site = Site(cameras=cameras | {"yard": camera_keys("b")}, notify={"siren": channel})
    patch = without_zones(site, "gate", ["ramp"], {"pit": "hole", "bay": "dock"}, None)
    assert patch == {"notify": {"siren": {"zones": ["pit", "hole", "dock"]}}}, "the yard still has a pit"


def test_what_is_removed_leaves_the_filters_and_no_channel_is_widened_unasked(camera, serve, receiver):
    cameras = {"gate": camera_keys(camera.url), "yard": camera_keys(camera.url, zones={"bay": {"polygon": ZONE}})}
    filters = {"both": {"cameras": ["gate", "yard"], "zones": ["pit", "bay"]}, "one": {"cameras": ["gate"]}}
    filters["bay"] = {"zones": ["bay"]}
    running = serve(cameras, notify={name: webhook(receiver, **keys) for name, keys in filters.items()})
    api = running.api
    asked = api.delete("/api/cameras/gate")
    assert (asked.status_code, asked.json()["choose"], "'one' hears" in asked.text) == (409, "emptied", True)
    api.delete("/api/cameras/gate?emptied=remove").raise_for_status()
    left = load_site(running.site).notify
    assert ([*left], left["both"].cameras, left["both"].zones) == (["both", "bay"], ["yard"], ["bay"])
    assert api.patch("/api/cameras/yard", json={"zones": {"bay": None}}).status_code == 409
    api.patch("/api/cameras/yard?emptied=widen", json={"zones": {"bay": None}}).raise_for_status()
    assert load_site(running.site).notify["bay"].zones is None


def test_an_edited_channel_keeps_its_secret_its_filters_and_what_it_is_owed(camera, serve, receiver):
    running = serve({"gate": camera_keys(camera.url)})
    api, channel = running.api, {"name": "hook", "way": "webhook", "kinds": ["disarmed"], "cameras": ["gate"]}
    receiver.status_for = lambda _: 503
    secret = api.post("/api/channels", json=channel | {"url": f"{receiver.url}old"}).json()["secret"]
    api.post("/api/cameras/gate/disarm", json={"minutes": 5}).raise_for_status()
    wait_for(lambda: api.health()["channels"][0]["fault"])
    changes = {"name": "office", "url": f"{receiver.url}new", "pictures": True}
    api.patch("/api/channels/hook", json=changes).raise_for_status()
    receiver.status_for = lambda _: 200
    wait_for(lambda: receiver.events("disarmed"))
    [stored] = api.read("/api/channels")
    assert (stored["name"], stored["settings"]["cameras"], stored["settings"]["pictures"]) == ("office", ["gate"], True)
    assert set(read_secrets(running.site.parent).values()) == {secret, changes["url"]}
    assert secret not in str(stored)


def test_a_new_source_of_another_shape_is_settled_before_it_is_saved(camera, serve, stack):
    running = serve({"gate": camera_keys(camera.url, privacy_masks={"window": TRIANGLE}, ground=GROUND)})
    api, wide = running.api, stack.enter_context(MjpegCamera())
    wide.pixels = picture()[:180]
    asked = api.put("/api/cameras/gate/source", json={"source": wide.url})
    assert (asked.status_code, "320x180" in asked.text, saved(running).source) == (409, True, camera.url)
    api.put("/api/cameras/gate/source", json={"source": wide.url, "other_shape": "stretch"}).raise_for_status()
    wait_for(lambda: (api.camera()["state"], api.camera()["size_px"]) == ("watching", [320, 180]))
    assert (saved(running).privacy_masks["window"][2], api.camera()["calibration_suspect"]) == ((90, 67.5), True)
    api.put("/api/cameras/gate/source", json={"source": camera.url, "other_shape": "squeezed"}).raise_for_status()
    wait_for(lambda: (api.camera()["state"], api.camera()["connections"]) == ("watching", 3))
    api.wait_for_looks(2)
    assert (saved(running).squeezed, saved(running).frame_size) == (True, (320, 180))


def test_a_privacy_mask_turns_with_the_picture(camera, serve):
    running = serve({"gate": camera_keys(camera.url, privacy_masks={"window": TRIANGLE})})
    running.api.patch("/api/cameras/gate", json={"rotate": 90}).raise_for_status()
    assert saved(running).privacy_masks["window"] == [(230, 10), (230, 90), (150, 90)]
    wait_for(lambda: (running.api.camera()["state"], running.api.camera()["size_px"]) == ("watching", [240, 320]))


@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_a_reframed_point_stays_on_its_pixel(degrees):
    draw = random.Random(degrees)
    for _ in range(20):
        x, y = draw.randrange(1, SIZE_PX[0]), draw.randrange(1, SIZE_PX[1])
        pixels = np.zeros(SIZE_PX[::-1], bool)
        pixels[y, x] = True
        turned = np.rot90(pixels, -degrees // 90)
        camera = Camera(source="a", lines={"a": {"from": (x + 0.5, y + 0.5), "to": (0, 0)}})
        x, y = reframed(camera, SIZE_PX, turned.shape[::-1], degrees)["lines"]["a"]["from"]
        assert turned[int(y), int(x)]
