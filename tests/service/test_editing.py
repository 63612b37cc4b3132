"""Edits from the console, and from the file while it runs."""

import codecs
import stat
import time

import pytest
from service.parts import free_port, wait_for
from service.running import camera_keys
from service.stage import INSIDE, OUTSIDE, ZONE, film, picture

from wideberth.core.errors import InputError
from wideberth.site.editing import edit_site
from wideberth.site.load import load_site
from wideberth.site.secrets import SECRETS_FILE, read_secrets

SITE = """\
# The works.
cameras:
    gate:  # by the road
        source: "rtsp://viewer:${GATE_PASSWORD}@127.0.0.1/main#1"
        frame_size: [320, 240]
        zones:
            # Agreed with the foreman.
            pit:
                polygon:  # clockwise
                    - [160, 100]  # the post
                    - [310, 100]
                    - [310, 230]

    # The yard is leased until May.
    1:
        source: yard.mp4

# Sirens are tested on Mondays.
notify:
    siren:
        command: [siren, --loud]
"""
COMMENTS = ["# The works.", "# by the road", "# Agreed with", "# clockwise", "# the post", "# The yard", "# Sirens are"]
TRIANGLE = [[10, 10], [90, 10], [90, 90]]


def edited(path, patch):
    edit_site(path, patch, lambda _: None)
    return path.read_bytes().decode()


@pytest.fixture
def site(tmp_path):
    (tmp_path / "site.yaml").write_text(SITE)
    return tmp_path / "site.yaml"


@pytest.mark.parametrize(
    "patch",
    [
        {"gate": {"zones": {"pit": {"polygon": TRIANGLE}}}},
        {"gate": {"zones": {"pit": None}}},
        {"gate": {"zones": {"a: #b\nc": {"polygon": TRIANGLE}, "007": {"polygon": TRIANGLE}}}},
        {"1": {"lines": {"door": {"from": [1, 2], "to": [3, 4]}}}},
        {"1": None},
    ],
)
@pytest.mark.parametrize("windows", [False, True])
def test_an_edit_keeps_every_comment_and_variable(site, patch, windows):
    if windows:
        site.write_bytes(codecs.BOM_UTF8 + SITE.replace("\n", "\r\n").encode())
    site.chmod(0o640)
    text = edited(site, {"cameras": patch})
    assert [text.count(comment) for comment in COMMENTS] == [1] * len(COMMENTS)
    assert '        source: "rtsp://viewer:${GATE_PASSWORD}@127.0.0.1/main#1"' in text
    assert text.startswith("\ufeff") == windows == (text.count("\r\n") == text.count("\n"))
    assert stat.S_IMODE(site.stat().st_mode) == 0o640
    zones = patch.get("gate", {}).get("zones", {})
    for name, zone in zones.items():
        saved = load_site(site).cameras["gate"].zones.get(name)
        assert (saved and [list(point) for point in saved.polygon]) == (zone and TRIANGLE)


def test_an_edit_changes_only_its_own_lines(site):
    text = edited(site, {"cameras": {"gate": {"frame_size": [640, 480]}}})
    assert text == SITE.replace("[320, 240]", "[640, 480]")
    last_line = "                    - [310, 230]\n"
    added = edited(site, {"cameras": {"gate": {"blur_people": True}}})
    assert added == text.replace(last_line, f"{last_line}        blur_people: true\n")


def test_the_comments_of_a_file_with_nothing_else_are_kept(site):
    site.write_text("# To be filled in.\n")
    assert edited(site, {"cameras": {"a": {"source": "a.mp4"}}}).startswith("# To be filled in.\n")


@pytest.mark.parametrize(
    ("patch", "cause"),
    [
        ({"cameras": {"gate": {"source": "rtsp://127.0.0.1/other"}}}, "holds a variable"),
        ({"cameras": {"1": {"source": "rtsp://127.0.0.1/${HOME}"}}}, "only in the site file"),
        ({"notify": {"siren": {"command": ["other"]}}}, "is a command"),
        ({"notify": {"new": {"command": ["other"]}}}, "is a command"),
        ({"notify": {"siren": None}}, "is a command"),
        ({"cameras": {"gate": {"zones": {"pit": {"polygon": [[0, 0], [9, 9], [9, 0], [0, 9]]}}}}}, "crosses itself"),
    ],
)
def test_a_refused_edit_changes_nothing(site, patch, cause):
    with pytest.raises(InputError, match=cause):
        edited(site, patch)
    assert site.read_text() == SITE


def test_a_zone_shared_by_an_anchor_is_not_changed_for_both_cameras(site):
    site.write_text(
        f"cameras:\n  a: {{source: a, zones: &z {{pit: {{polygon: {ZONE}}}}}}}\n  b: {{source: b, zones: *z}}\n"
    )
    with pytest.raises(InputError, match="anchor"):
        edited(site, {"cameras": {"a": {"zones": {"pit": {"polygon": TRIANGLE}}}}})


def test_a_typed_password_is_kept_for_the_owner_alone_and_goes_with_its_camera(rtsp, entry_film, serve):
    rtsp.feed("locked", entry_film)
    running = serve({})
    api, folder = running.api, running.site.parent
    camera = {"name": "gate", "source": rtsp.url("locked"), "user": rtsp.USER, "password": rtsp.PASSWORD}
    wrong = api.post("/api/cameras", json=camera | {"password": "hunter22"})
    assert (wrong.status_code, wrong.json()["field"], "hunter22" in wrong.text) == (400, ["password"], False)
    assert "hunter22" not in api.post("/api/cameras", json={"password": "hunter22"}).text
    assert not (folder / SECRETS_FILE).exists()
    api.post("/api/cameras", json=camera | {"probe": False}).raise_for_status()
    wait_for(lambda: api.camera()["state"] == "watching")
    assert stat.S_IMODE((folder / SECRETS_FILE).stat().st_mode) == 0o600
    shown = [api.get(path).text for path in ("/api/health", "/api/events", "/api/cameras/gate")]
    assert "s3cr" not in running.site.read_text() + str(shown)
    api.delete("/api/cameras/gate").raise_for_status()
    assert read_secrets(folder) == {}


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("../outside.mp4", "site's folder"),
        ("~/../clip.mp4", "site's folder"),
        ("~nobody-at-all/a", "site's folder"),
        ("/dev/v4l/../../etc/passwd", "site's folder"),
        ("file://clip.mp4", "cannot watch 'file'"),
        ("${HOME}", "only in the site"),
    ],
)
def test_the_console_cannot_name_other_files_or_variables(
    serve, source, cause, tmp_path, tmp_path_factory, monkeypatch
):
    elsewhere = tmp_path_factory.mktemp("elsewhere")
    (elsewhere / "home").mkdir()
    monkeypatch.setenv("HOME", str(elsewhere / "home"))
    for folder in (tmp_path, elsewhere):
        film(folder / "clip.mp4", [picture()] * 2)
    answer = serve({}).api.post("/api/cameras", json={"name": "gate", "source": source})
    assert (answer.status_code, cause in answer.text) == (400, True)


def test_edits_apply_without_a_restart_or_a_reconnection(camera, serve):
    camera.show(OUTSIDE)
    running = serve({"gate": camera_keys(camera.url)})
    api = running.api
    api.wait_for_zone("clear")
    assert "cannot be changed here" in api.patch("/api/cameras/gate", json={"model": "other.onnx"}).text
    far = {"zones": {"far": {"polygon": [[500, 500], [600, 500], [600, 600]]}}}
    assert "outside the 320x240 picture" in api.patch("/api/cameras/gate", json=far).text
    verge = {"zones": {"verge": {"polygon": [[5, 100], [100, 100], [100, 230], [5, 230]]}}}
    api.patch("/api/cameras/gate", json=verge).raise_for_status()
    assert api.wait_for_events("intrusion")[0]["zone"] == "verge"
    good = running.site.read_text()
    running.site.write_text(good + "\n]")
    assert "not valid YAML" in wait_for(lambda: api.health()["site_fault"])
    assert api.camera()["zones"][1]["status"] == "alarm", "the last good site goes on"
    running.site.write_text(good.replace("verge", "bank").replace("[5, 100]", "[6, 100]"))
    assert api.wait_for_events("intrusion", 2)[1]["zone"] == "bank"
    assert (api.health()["site_fault"], camera.connections) == (None, 1)


def test_disarming_is_logged_outlives_a_restart_and_ends_by_itself(camera, serve):
    running = serve({"gate": camera_keys(camera.url)})
    assert running.api.post("/api/cameras/gate/disarm", json={}).status_code == 400, "never without an end"
    running.api.post("/api/cameras/gate/disarm", json={"zone": "pit", "minutes": 60}).raise_for_status()
    running.close()
    camera.show(INSIDE)
    api = serve().api
    api.wait_for_looks(8)
    [zone] = api.camera()["zones"]
    assert (zone["status"], api.events("intrusion")) == ("disarmed", [])
    assert zone["disarmed_until_unix_s"] == pytest.approx(time.time() + 3600, abs=120)
    api.post("/api/cameras/gate/disarm", json={"minutes": 0.01}).raise_for_status()
    api.wait_for_events("intrusion")
    assert api.wait_for_events("armed")[0]["reason"] == "the time ran out"
    assert [(event["by"], event["duration_s"]) for event in api.events("disarmed")] == [
        ("127.0.0.1", 3600),
        ("127.0.0.1", 0.6),
    ]


def test_a_camera_that_is_down_can_be_added_without_the_probe(serve):
    api, camera = serve({}).api, {"name": "gate", "source": f"rtsp://127.0.0.1:{free_port()}/live"}
    assert "nothing listens on that port" in api.post("/api/cameras", json=camera).text
    api.post("/api/cameras", json=camera | {"probe": False}).raise_for_status()
    assert "already a camera" in api.post("/api/cameras", json=camera).text


@pytest.mark.parametrize("rest", ["/hunter22/live", "/user-admin_password-hunter22_channel-1.sdp", "/a?p=hunter22"])
def test_a_password_anywhere_in_an_address_stays_out_of_the_site_file(serve, rest):
    running, source = serve({}), f"rtsp://127.0.0.1:{free_port()}{rest}"
    running.api.post("/api/cameras", json={"name": "gate", "source": source, "probe": False}).raise_for_status()
    assert "hunter22" not in running.site.read_text() + running.api.get("/api/health").text
    assert list(read_secrets(running.site.parent).values()) == [source]
