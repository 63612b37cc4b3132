from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from staging import scene_of

from wideberth.core.documents import validate
from wideberth.core.errors import InputError
from wideberth.site.camera import MAX_SHAPES, MAX_SIDE_PX
from wideberth.site.editing import edit_site
from wideberth.site.load import load_site
from wideberth.site.schedule import Schedule
from wideberth.site.schema import MAX_CAMERAS, MAX_CHANNELS, Site
from wideberth.site.secrets import SECRETS_FILE
from wideberth.site.shapes import MAX_GROUND_POINTS
from wideberth.site.variables import expand

SITE = """\
cameras:
  gate:
    source: gate.mp4
    zones:
      Straße:
        polygon: [[10, 10], [200, 10], [200, 200]]
"""


def load(tmp_path, text, encoding="utf-8"):
    (tmp_path / "site.yaml").write_bytes(text.encode(encoding))
    return load_site(tmp_path / "site.yaml")


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (SITE, "utf-8-sig"),
        (SITE, "utf-16"),
        (SITE.replace("\n", "\r\n"), "utf-8"),
        ("---\n" + SITE + "    lines:\n#      old: {}\n", "utf-8"),
        (SITE.replace("[10, 10]", '["10", 10.0]'), "utf-8"),
    ],
)
def test_files_as_editors_save_them(tmp_path, text, encoding):
    assert load(tmp_path, text, encoding).cameras == load(tmp_path, SITE).cameras


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("polygon", "poligon", "line 6: .*unknown key 'poligon'; did you mean 'polygon'"),
        ("zones", "Zone", "line 4: .*did you mean 'zones'"),
        (", [200, 200]", "", "line 6: .*three or more"),
        ("[200, 200]", "[300, 10]", "one line"),
        ("[200, 200]", "[10, 200], [200, 200]", "crosses itself"),
        ("[200, 200]", "[200, .nan]", "finite"),
        ("[[10, 10], [200, 10], [200, 200]]", "[[0.1, 0.1], [0.9, 0.1], [0.9, 0.9]]", "not fractions"),
        ("[200, 200]", "[200, 200]" + ", [1, 1]" * 1000, "at most 1000"),
        ("    source", "\tsource", "line 3: .*tabs"),
        ("    source: gate.mp4\n", "", "source: it must be given"),
        ("gate:", "../gate:", "file name"),
        ("    zones:", "    distancing: {min_metres: 2}\n    zones:", "needs `ground`"),
        ("    zones:", "    source: other.mp4\n    zones:", 'duplicate key "source"'),
        ("gate.mp4", r'"C:\Users\gate.mp4"', "line 3: .*Windows path in single quotes"),
        ("gate.mp4", r'"videos\night.mp4"', "line 3: .*Windows path in single quotes"),
        ("]]\n", "]]\n        loiter_seconds: true\n", "line 7: .*a plain number"),
        ("]]\n", "]]\n        warn_seconds: 1,5\n", "line 7: .*no comma or unit"),
        ("]]\n", "]\n        warn_seconds: 1\n", "bracket or quote that opens on line 6"),
        ("[10, 10]", "(10, 10)", "line 6: .*square brackets"),
        ("    zones:", "    distancing: {min_metres: 2,5}\n    zones:", "line 4: .*decimals with a point"),
        ("    zones:", "    start_time: 2026-13-01T08:00:00Z\n    zones:", "line 4: .*month"),
        ("    zones:", "    start_time: 2026-03-01\n    zones:", "line 4: .*with its offset"),
        ("    zones:", "    start_time: 20260301\n    zones:", "line 4: .*an offset"),
        ("zones", "\u200bzones", r"unknown key '\\u200bzones'"),
        ("cameras:", "```yaml\ncameras:", "line 1: .*remove the ``` lines"),
        ("cameras:", "version: 2\ncameras:", "version"),
        ("cameras:", "#" * 2_000_001 + "\ncameras:", "limit of 2 MB"),
    ],
    ids=lambda text: text[:20],
)
def test_a_fault_is_named(tmp_path, old, new, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path, SITE.replace(old, new))


@pytest.mark.parametrize("rest", ["\n    source: b", ": x: [", "\n    fps: many"])
def test_a_fault_never_quotes_a_password(tmp_path, rest):
    with pytest.raises(InputError) as fault:
        load(tmp_path, SITE.replace("gate.mp4", "rtsp://viewer:hunter2@127.0.0.1/main" + rest))
    assert "hunter2" not in str(fault.value)


@pytest.mark.parametrize("secret", ["*hunter2", "!hunter2", "!hunter2!x y", "@hunter2", "!!int hunter2"])
def test_a_secret_that_yaml_takes_for_syntax_is_not_quoted(tmp_path, secret):
    with pytest.raises(InputError) as fault:
        load(tmp_path, SITE + f"notify:\n  out:\n    webhook: http://127.0.0.1\n    secret: {secret}\n")
    assert "hunter2" not in str(fault.value)


def test_a_windows_code_page_is_named(tmp_path):
    with pytest.raises(InputError, match="UTF-8; save it"):
        load(tmp_path, SITE, "cp1252")


@pytest.mark.parametrize("name", ["007", "1.10", "1e3", "2026-03-01"])
def test_text_that_looks_like_a_number_stays_as_typed(tmp_path, name):
    text = SITE.replace("gate:", f"{name}:") + f"        warn_seconds: 1.50\nnotify:\n  x:\n    command: [a, {name}]\n"
    site = load(tmp_path, text)
    assert (site.cameras[name].zones["Straße"].warn_seconds, site.notify["x"].command) == (1.5, ["a", name])
    edited = edit_site(tmp_path / "site.yaml", {"cameras": {name: {"fps": 5}}}, lambda site: site)
    assert {key: camera.fps for key, camera in edited.cameras.items()} == {name: 5}
    assert "warn_seconds: 1.50\n" in (tmp_path / "site.yaml").read_text()


def test_variables_as_windows_saves_them(tmp_path, monkeypatch):
    monkeypatch.setenv("PASSWORD", "a#b\r")
    assert expand("rtsp://u:${PASSWORD}@gate.example") == "rtsp://u:a%23b@gate.example"
    (tmp_path / SECRETS_FILE).write_text('{"values": {"WIDEBERTH_SECRET_A": "b"}}', "utf-8-sig")
    assert expand("${WIDEBERTH_SECRET_A}", tmp_path) == "b"


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("${NOTHING}", "NOTHING is empty"),
        ("rtsp://u:${NOTHING:-hunter2}@127.0.0.1:1", "no spaces or default"),
        ("\u201crtsp://u:hunter2@127.0.0.1:1\u201d", "remove what surrounds it"),
        ("rtsp://127.0.0.1:1#hunter2@127.0.0.1:1", "%23"),
        ("rtsp://127.0.0.1:hunter2/x@127.0.0.1:1", "%2F"),
        ("srt://127.0.0.1:1", "cannot watch 'srt'"),
    ],
)
def test_a_mistyped_url_is_refused_without_its_password(cli, monkeypatch, source, cause):
    monkeypatch.setenv("NOTHING", "")
    Path("site.yaml").write_text(SITE.replace("gate.mp4", source), "utf-8")
    outcome = cli("check", "site.yaml")
    assert outcome.code == 2 and cause in outcome.err and "hunter2" not in outcome.err


def named(count, value):
    return {f"n{number}": value for number in range(count)}


def one_camera(**keys):
    return {"cameras": {"gate": {"source": "gate.mp4", **keys}}}


def ground(count):
    return [{"pixel": [step % 7, step // 7], "metres": [step % 7, step // 7]} for step in range(count)]


@pytest.mark.parametrize(
    ("limit", "site_with"),
    [
        (MAX_CAMERAS, lambda count: {"cameras": named(count, {"source": "gate.mp4"})}),
        (MAX_CHANNELS, lambda count: {"notify": named(count, {"command": ["siren"]})}),
        (MAX_SHAPES, lambda count: one_camera(zones=named(count, {"polygon": [[0, 0], [9, 0], [9, 9]]}))),
        (MAX_SHAPES, lambda count: one_camera(lines=named(count, {"from": [0, 0], "to": [9, 9]}))),
        (MAX_GROUND_POINTS, lambda count: one_camera(ground=ground(count))),
        (MAX_SIDE_PX, lambda count: one_camera(frame_size=[count, 100])),
    ],
)
def test_a_limit_can_be_reached_and_not_passed(limit, site_with):
    validate(Site, site_with(limit), Path("site.yaml"))
    with pytest.raises(InputError, match=f"at most {limit}|{limit} or less"):
        validate(Site, site_with(limit + 1), Path("site.yaml"))


@given(st.integers(0, len(SITE)), st.text(":-[]{}#&*!|>'\"%@ \n0a", max_size=4), st.integers(0, 6))
def test_any_typing_slip_loads_or_is_an_input_error(tmp_path_factory, at, typed, deleted):
    try:
        site = load(tmp_path_factory.mktemp("site"), SITE[:at] + typed + SITE[at + deleted :])
    except InputError as error:
        assert "site.yaml" in str(error)
    else:
        assert all(camera.source for camera in site.cameras.values())


def test_a_zone_drawn_on_a_larger_picture_asks_for_frame_size():
    with pytest.raises(InputError, match=r"zone 'far' lies outside.*frame_size"):
        scene_of(zones={"far": {"polygon": [[500, 500], [1900, 500], [1900, 1000]]}})


NIGHTS = Schedule.model_validate(
    {"time_zone": "Europe/London", "armed": [{"days": "Mon-Fri", "from": "22:00", "to": "6:00"}]}
)


@pytest.mark.parametrize(
    ("time", "armed"),
    [
        ("2026-01-05T21:59Z", False),
        ("2026-01-05T22:00Z", True),
        ("2026-07-06T21:00Z", True),  # summer time
        ("2026-01-10T05:59Z", True),  # Friday's night runs into Saturday
        ("2026-01-10T06:00Z", False),
        ("2026-01-05T03:00Z", False),  # Sunday's night
    ],
)
def test_schedules_keep_local_time(time, armed):
    assert NIGHTS.is_armed(datetime.fromisoformat(time)) == armed


def test_footage_of_unknown_time_is_armed():
    assert NIGHTS.is_armed(None)


@given(st.integers(0, 23), st.integers(1, 23), st.integers(0, 525_600))
def test_a_period_and_its_reverse_share_out_all_time(hour, length, minute):
    ends, time = (
        [f"{hour}:00", f"{(hour + length) % 24}:00"],
        datetime(2026, 1, 1, tzinfo=UTC) + timedelta(minutes=minute),
    )
    first, second = (
        Schedule.model_validate({"time_zone": "America/New_York", "armed": [{"from": start, "to": end}]})
        for start, end in (ends, ends[::-1])
    )
    assert first.is_armed(time) != second.is_armed(time)


def test_an_unknown_time_zone_is_named(tmp_path):
    with pytest.raises(InputError, match="did you mean 'Europe/London'"):
        load(tmp_path, SITE + "        schedule: {time_zone: Europe/Londn, armed: [{days: [sat]}]}\n")
