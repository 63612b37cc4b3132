import json
from dataclasses import fields, replace
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from staging import FLAT_GROUND, SIZE, SQUARE, kinds, person

from wideberth import InputError, Track
from wideberth.core.observation import Observation
from wideberth.pipeline.replay import replay
from wideberth.site.camera import Camera
from wideberth.store.track_log import MAGIC, TrackLogWriter, log_folder, read_logs, span_unix_s

NOON = datetime(2026, 7, 1, 12, tzinfo=UTC)
YARD = {"zones": {"yard": {"polygon": SQUARE}}}


def walk(seconds=8, start=None):
    """Enters the square at 3 s and leaves it at 6 s."""
    return [
        Observation(t, [person(100 + 100 * t, 450, velocity_px_s=(100, 0))], True, start and start + timedelta(0, t))
        for t in (np.arange(5 * seconds) / 5).tolist()
    ]


def write(path, looks, size_px=SIZE):
    writer = TrackLogWriter(path)
    for seen in looks:
        writer.write(seen, size_px)
    writer.close()
    return path


def read(path, **span):
    return [seen for seen, _ in read_logs([path], **span)]


def replayed(path, **camera):
    return [event for event, _ in replay(Camera(source="none", **camera), "gate", read_logs([path]))]


def test_every_field_of_a_track_comes_back(tmp_path):
    others = {bool: np.True_, float: 0.25, str: "wörker", tuple: (1.5, -2.5)}
    unusual = {f.name: others[type(f.default)] for f in fields(Track) if type(f.default) in others}
    assert {f.name for f in fields(Track)} - set(unusual) == {"id", "xyxy", "metres"}
    looks = [
        Observation(0.0, [person(10, 20, 7, **unusual), person(30, 40)], time=NOON, after_break=True),
        Observation(0.2, [], time=NOON + timedelta(seconds=0.2)),
    ]
    assert read(write(tmp_path / "a.tracks", [*looks, Observation(0.3, [], looked=False)])) == looks


@given(st.floats(0, 1))
def test_a_kill_costs_one_block_and_the_file_can_be_added_to(tmp_path_factory, share):
    path = write(tmp_path_factory.mktemp("log") / "a.tracks", walk(20))
    data, whole = path.read_bytes(), read(path)
    path.write_bytes(kept := data[: round(share * len(data))])
    before = read(path)
    assert before == whole[: len(before)] and len(before) >= 26 * (kept.count(MAGIC) - 1)
    after = read(write(path, walk(2)))
    assert [seen.tracks for seen in after] == [seen.tracks for seen in before + whole[:10]]


def test_a_damaged_block_is_a_break(tmp_path, caplog):
    data = bytearray((path := write(tmp_path / "a.tracks", walk(15))).read_bytes())
    data[data.index(MAGIC, 1) + 90] ^= 0xFF
    path.write_bytes(data)
    assert [seen.time_s for seen in read(path) if seen.after_break] == [pytest.approx(10.4, abs=0.3)]
    assert "damaged" in caplog.text


def test_a_newer_format_is_refused(tmp_path):
    path = write(tmp_path / "a.tracks", walk())
    path.write_bytes(path.read_bytes().replace(MAGIC + b"\1", MAGIC + b"\2"))
    with pytest.raises(InputError, match="newer Wideberth"):
        read(path)


def test_a_span_of_time_can_be_read_alone(tmp_path):
    path, noon_s = write(tmp_path / "a.tracks", walk(20, NOON)), NOON.timestamp()
    assert span_unix_s(path) == pytest.approx((noon_s, noon_s + 19.8), abs=0.001)
    part = read(path, since_unix_s=noon_s + 7, until_unix_s=noon_s + 12)
    assert (part[0].time_s, part[-1].time_s, len(part)) == (7, 12, 26)
    assert span_unix_s(write(tmp_path / "b.tracks", walk())) is None


def test_a_replay_uses_the_new_calibration_masks_and_schedule(tmp_path):
    path = write(tmp_path / "a.tracks", walk(start=NOON))
    _, alarm, _ = events = replayed(path, **YARD, ground=FLAT_GROUND)
    assert kinds(events) == ["approach", "intrusion", "exit"]
    assert (alarm.camera, alarm.time) == ("gate", NOON + timedelta(seconds=alarm.time_s))
    assert alarm.metres == pytest.approx((2 + 2 * alarm.time_s, 9))
    assert replayed(path, **YARD, masks={"all": [[0, 400], [1000, 400], [1000, 500], [0, 500]]}) == []
    nights = {"time_zone": "UTC", "armed": [{"from": "18:00", "to": "06:00"}]}
    assert replayed(path, zones={"yard": {"polygon": SQUARE, "schedule": nights}}) == []


def test_a_restart_or_a_new_picture_size_ends_the_visits(tmp_path):
    path = write(write(tmp_path / "a.tracks", walk(5)), walk(5))
    write(path, [Observation(6.0, [replace(person(1000, 900), id=2)])], (2000, 1600))
    events = replayed(path, **YARD, frame_size=SIZE)
    assert kinds(events, "intrusion", "exit") == ["intrusion", "exit", "intrusion", "exit", "intrusion"]


@pytest.fixture
def site(tmp_path):
    write(log_folder(tmp_path / "run", "gate") / "a.tracks", walk())

    def save(*names, **camera):
        cameras = {name: {"source": "rtsp://${UNSET}@gone/", **YARD, **camera} for name in names}
        (tmp_path / "site.yaml").write_text(json.dumps({"cameras": cameras}))
        return "site.yaml"

    return save


def test_the_command_needs_no_video(cli, site, tmp_path):
    outcome = cli("replay", site("gate", "door"), "run", "--out", "tried")
    events = [json.loads(line) for line in (tmp_path / "tried" / "events.jsonl").read_text().splitlines()]
    assert [event["kind"] for event in events] == ["approach", "intrusion", "exit"]
    assert outcome.code == 0 and "'door' has no tracks" in outcome.err
    assert "already holds results" in cli("replay", site("gate"), "run", "--out", "tried").err
    assert (
        "north (watched as gate): 1 approach"
        in cli("replay", site("north"), "run", "--out", "tried", "--overwrite").out
    )


@pytest.mark.parametrize(
    ("names", "camera", "arguments", "message"),
    [
        (["gate"], {}, ["nowhere"], "holds no track log"),
        (["gat", "x"], {}, ["run"], "did you mean 'gate'"),
        (["gate"], {}, ["run", "--out", "run", "--overwrite"], "is what is being replayed"),
        (["gate"], {"frame_size": [1920, 1080]}, ["run"], "camera 'gate': frame_size is 1920x1080"),
    ],
)
def test_faults_are_named(cli, site, tmp_path, names, camera, arguments, message):
    outcome = cli("replay", site(*names, **camera), *arguments)
    assert outcome.code == 2 and message in outcome.err
    assert not list(tmp_path.rglob("events.jsonl"))


def test_a_rule_for_vehicles_that_were_never_tracked_is_warned_of(cli, site):
    zones = {"yard": {"polygon": SQUARE, "classes": ["vehicle"]}}
    assert "holds no vehicle" in cli("replay", site("gate", zones=zones), "run").err
