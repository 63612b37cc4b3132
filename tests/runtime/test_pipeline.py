import re
import shutil
from datetime import UTC, datetime
from pathlib import Path

import cv2
import numpy as np
import pytest
from staging import box_at, kinds, paint, red_box_detector

import wideberth
from wideberth import InputError, Pipeline

SIZE = (400, 300)
YARD = {"polygon": [[200, 100], [390, 100], [390, 280], [200, 280]]}
GATE = {"from": [150, 280], "to": [150, 100]}
CAMERA = {"frame_size": SIZE, "zones": {"yard": YARD}, "lines": {"gate": GATE}}


def picture(time_s):
    """Someone crosses the gate at 1 s, enters the yard at 2 s, and stops in it."""
    return paint([box_at(min(100 + 50 * time_s, 260), 200, 70)], SIZE)


def play(pipeline, start_s, end_s, change=lambda rgb: rgb, **options):
    times_s = np.arange(10 * start_s, 10 * end_s) / 10
    results = [pipeline.process(change(picture(time_s)), time_s, **options) for time_s in times_s]
    return [event for result in results for event in result.events], results[-1]


def gate(camera=CAMERA, **options):
    return Pipeline(camera, name="north", model=red_box_detector(), **options)


def test_arrays_in_events_out():
    events, last = play(gate(first_id=40), 0, 4)
    assert sorted(kinds(events)) == ["approach", "crossing", "intrusion"]
    assert {(event.camera, event.tracks) for event in events} == {("north", (40,))}
    assert isinstance(last, wideberth.FrameResult) and isinstance(last.tracks[0], wideberth.Track)
    assert last.zones == [wideberth.ZoneState("yard", "alarm", 1)]


@pytest.mark.parametrize(
    ("keys", "change"),
    [
        pytest.param({}, lambda rgb: rgb[..., ::-1].copy()[..., ::-1], id="a view of BGR"),
        pytest.param({}, lambda rgb: cv2.cvtColor(rgb, cv2.COLOR_RGB2RGBA), id="RGBA"),
        pytest.param({"rotate": 90}, np.rot90, id="on its side"),
        pytest.param({"zones": {"yard": {"polygon": np.array(YARD["polygon"])}}}, np.asfortranarray, id="NumPy"),
    ],
)
def test_other_forms_give_the_same(keys, change):
    (events, last), (expected, plain) = play(gate(CAMERA | keys), 0, 3, change), play(gate(), 0, 3)
    assert [(e.kind, e.time_s, e.box) for e in events] == [(e.kind, e.time_s, e.box) for e in expected]
    assert np.array_equal(wideberth.draw(change(picture(3)), last), wideberth.draw(picture(3), plain))


def test_a_function_is_shown_whole_pictures():
    shapes = set()

    def find(rgb):
        shapes.add(rgb.shape)
        x, y, width, height = cv2.boundingRect((rgb[..., 0] > 200).astype(np.uint8))
        return [[x, y, x + width, y + height]]

    assert kinds(play(Pipeline(CAMERA, model=find), 0, 4)[0], "intrusion") == ["intrusion"]
    assert shapes == {(300, 400, 3)}


def test_an_edit_forgets_nothing_and_a_refused_one_changes_nothing():
    pipeline = gate()
    _, before = play(pipeline, 0, 4)
    edited = {"zones": {"court": YARD}, "lines": {"door": GATE}, "offline_seconds": 9}
    renames = {"zones": {"yard": "court"}, "lines": {"gate": "door"}}
    assert pipeline.reconfigure(edited, red_box_detector(), renames) == []
    with pytest.raises(InputError, match="aspect ratio"):
        pipeline.reconfigure({"frame_size": [1920, 1080]})
    events, after = play(pipeline, 4, 6)
    assert events == [] and after.zones == [wideberth.ZoneState("court", "alarm", 1)]
    assert after.line_counts["door"] == before.line_counts["gate"] == {"left_to_right": 1, "right_to_left": 0}
    assert [track.id for track in after.tracks] == [1]
    (leaving,) = pipeline.reconfigure({"lines": {"door": GATE}})
    assert (leaving.camera, leaving.kind, leaving.zone, leaving.reason) == ("north", "exit", "court", "removed")
    assert wideberth.draw(picture(4), before).shape == (300, 400, 3)


@pytest.mark.parametrize("scale", [1, 2])
def test_a_break_or_a_new_size_alarms_afresh_and_keeps_the_counts(scale):
    pipeline = gate()
    play(pipeline, 0, 4)
    pipeline.restart() if scale == 1 else pipeline.reconfigure(CAMERA, size_px=(800, 600))
    events, last = play(pipeline, 9, 11, lambda rgb: cv2.resize(rgb, None, fx=scale, fy=scale))
    assert [(event.kind, event.tracks) for event in events] == [("exit", (1,)), ("intrusion", (2,))]
    assert last.line_counts["gate"]["left_to_right"] == 1


def test_disarming_and_schedules():
    assert kinds(play(gate(), 0, 4, disarmed=["yard"])[0]) == ["crossing"]
    nights = {"time_zone": "UTC", "armed": [{"from": "18:00", "to": "06:00"}]}
    camera, noon = {"zones": {"yard": YARD | {"schedule": nights}}}, datetime(2026, 7, 1, 12, tzinfo=UTC)
    assert play(gate(camera), 0, 4, time=noon)[0] == play(gate(camera | {"start_time": noon}), 0, 4)[0] == []


def test_draw_hides_what_is_private_and_leaves_the_original_alone():
    import wideberth.drawing.overlay  # a package must not take the function's name

    _, last = play(gate(CAMERA | {"privacy_masks": {"window": [[0, 0], [80, 0], [80, 80], [0, 80]]}}), 0, 4)
    drawn = wideberth.draw(rgb := picture(4), last)
    assert np.array_equal(rgb, picture(4)) and drawn.shape == rgb.shape
    assert not drawn[:80, :80].any() and drawn[240, 350, 0] > drawn[240, 350, 1] + 20


@pytest.mark.parametrize(
    ("rgb", "time_s", "message"),
    [
        (None, 2, "NumPy array, not NoneType"),
        (picture(0) / 255, 2, "not float64"),
        (picture(0).transpose(2, 0, 1), 2, r"shape \(3, 300, 400\)"),
        (picture(0)[:0], 2, r"shape \(0, 400, 3\)"),
        (picture(0)[:150], 2, "aspect ratio"),
        (picture(0), 0.5, "went back"),
        (picture(0), float("nan"), "time in seconds"),
        (picture(0), None, "time in seconds"),
    ],
)
def test_a_bad_frame_is_refused_and_the_next_is_taken(rgb, time_s, message):
    pipeline = gate()
    play(pipeline, 0, 1)
    with pytest.raises(InputError, match=message):
        pipeline.process(rgb, time_s)
    assert "intrusion" in kinds(play(pipeline, 1, 3)[0])


@pytest.mark.parametrize(
    ("camera", "message"),
    [
        ({"zone": {}}, "did you mean 'zones'"),
        ("site.yaml", "must be a dict"),
        ({"zones": {"yard": YARD | {"allow": ["worker"]}}}, "allows 'worker'"),
        ({"zones": {"yard": YARD | {"classes": ["vehicles"]}}}, "did you mean 'vehicle'"),
    ],
)
def test_bad_settings_are_named(camera, message):
    with pytest.raises(InputError, match=message):
        gate(camera)


@pytest.mark.slow
def test_the_how_to_runs(tmp_path, monkeypatch, capsys):
    page = (Path(__file__).parents[2] / "docs" / "python.md").read_text(encoding="utf-8")
    shutil.copy(Path(wideberth.__file__).parent / "bundled" / "demo" / "pets-demo.mp4", tmp_path / "street.mp4")
    monkeypatch.chdir(tmp_path)
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), {})
    printed = capsys.readouterr().out
    assert printed.count("intrusion in road") == len(list(tmp_path.glob("intrusion-*.jpg"))) > 0
    assert "\nperson 0." in printed and "\ngate road " in printed
