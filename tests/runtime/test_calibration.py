import json

import numpy as np
import pytest
from calibration import UNCALIBRATED, distance_errors, simulate, simulate_walks
from hypothesis import given
from hypothesis import strategies as st
from simulated import SimulatedCamera, people_clouds
from staging import FLAT_GROUND, Stage, kinds, paint, person, red_box_detector

from wideberth import Pipeline, draw
from wideberth.calibration.survey import Hints, Survey, survey
from wideberth.cli.watch import DEMO_SITE
from wideberth.geometry.ground import GroundPlane
from wideberth.geometry.pinhole import Pinhole
from wideberth.rules.rulebook import Rulebook
from wideberth.site.camera import Camera
from wideberth.site.load import load_site
from wideberth.site.scene import Scene
from wideberth.site.shapes import fit_ground
from wideberth.store.track_log import TrackLogWriter, log_folder

YARD = SimulatedCamera(6.0, 0.4, 1000.0)
CORNERS_M = np.array([[-3.5, 10], [3.5, 10], [3.5, 20], [-3.5, 20]])


@pytest.fixture(scope="module")
def walking():
    return simulate_walks(YARD, np.random.default_rng(1), 30)


def by_hand(scale=1.0):
    pairs = zip(YARD.on_ground(CORNERS_M).tolist(), (CORNERS_M * scale).tolist(), strict=True)
    return [{"pixel": pixel, "metres": metres} for pixel, metres in pairs]


def median_error(result, walking):
    return np.median(distance_errors(YARD, fit_ground(result.ground), walking, np.random.default_rng(0)))


@given(
    st.integers(0, 2**32 - 1).map(np.random.default_rng), st.sampled_from([(1, 1), (1, -1)]), st.sampled_from([0, 5e6])
)
def test_a_ground_plane_gives_back_its_camera_and_peoples_heights(rng, handedness, origin):
    camera = SimulatedCamera(
        rng.uniform(3, 12), rng.uniform(0.25, 0.7), rng.uniform(700, 1800), roll=rng.normal(0, 0.03)
    )
    ground = GroundPlane.from_points(camera.on_ground(CORNERS_M), CORNERS_M * handedness + origin)
    pinhole = Pinhole.from_ground(ground, camera.size_px)
    boxes = camera.boxes(people_clouds(np.linspace([-2, 12, 0], [2, 16, 0], 20), 1.8))
    assert pinhole.height_m == pytest.approx(camera.height_m, rel=0.04)
    assert np.median(pinhole.statures_m(boxes)) == pytest.approx(1.8, abs=0.15)


@pytest.mark.slow
def test_the_stated_uncertainty_holds_on_random_cameras():
    fits = [(result.uncertainty, errors) for result, errors in map(simulate, range(10)) if result.ground]
    assert len(fits) >= 8
    assert np.mean([np.mean(errors <= stated) for stated, errors in fits]) >= 0.9
    assert np.median([np.median(errors) for _, errors in fits]) <= 0.08


@pytest.mark.slow
@pytest.mark.parametrize(
    "hint",
    [
        {"camera_height_m": 6},
        {
            "length": {
                "from": YARD.on_ground(CORNERS_M)[0].tolist(),
                "to": YARD.on_ground(CORNERS_M)[2].tolist(),
                "metres": 12.21,
            }
        },
        {
            "height": {
                "from": YARD.photograph(np.array([1, 12, 0])).tolist(),
                "to": YARD.photograph(np.array([1, 12, 3])).tolist(),
                "metres": 3,
            }
        },
    ],
)
def test_one_measurement_narrows_the_uncertainty(walking, hint):
    plain, measured = (survey(UNCALIBRATED, walking, YARD.size_px, hints) for hints in (Hints(), Hints(**hint)))
    assert measured.uncertainty < plain.uncertainty
    assert median_error(measured, walking) <= 0.05


@pytest.mark.parametrize(
    ("scene", "words"), [("few people", "too few people"), ("one path", "one path"), ("stairs", "stairs")]
)
@pytest.mark.slow
def test_it_says_when_it_has_seen_too_little(scene, words):
    result, _ = simulate(1002, scene)
    assert result.ground is None and words in result.problem


def test_nobody_at_all_is_too_few():
    assert "too few people: 0" in survey(UNCALIBRATED, [], (640, 480), Hints()).problem


@pytest.mark.slow
def test_a_height_in_feet_is_not_believed(walking):
    assert "given as 20 m" in survey(UNCALIBRATED, walking, YARD.size_px, Hints(camera_height_m=20)).problem


def test_an_area_leaves_out_those_who_walk_elsewhere(walking):
    corner = Hints(area=[(0, 0), (50, 0), (0, 50)])
    assert survey(UNCALIBRATED, walking, YARD.size_px, corner).people == 0


@pytest.mark.slow
def test_points_are_in_the_pixels_of_frame_size(walking):
    result = survey(Camera(source="x", frame_size=(640, 360)), walking, YARD.size_px, Hints())
    a, b = fit_ground(result.ground).to_metres(YARD.on_ground(CORNERS_M[:2]) / 2)
    assert result.frame_size == (640, 360) and np.hypot(*(a - b)) == pytest.approx(7, rel=0.1)


@pytest.mark.parametrize(
    ("scale", "verdict"),
    [(1, "plausible"), (1.4, "doubtful"), (0.1, "absurd"), (3.28, "absurd"), (10, "absurd"), (100, "absurd")],
)
def test_a_calibration_is_checked_against_peoples_heights(walking, scale, verdict):
    result = survey(Camera(source="x", ground=by_hand(scale)), walking[:40], YARD.size_px, Hints())
    assert result.present.verdict == verdict
    assert result.present.stature_m == pytest.approx(1.72 * scale, rel=0.2)


@pytest.fixture
def site(tmp_path, monkeypatch, walking):
    monkeypatch.setattr("wideberth.pipeline.surveying.observe_recording", lambda *_: (walking, YARD.size_px))
    path = tmp_path / "site.yaml"
    path.write_text("cameras:\n  yard:  # by the gate\n    source: yard.mp4\n    near_miss: true\n")
    return path


@pytest.mark.slow
def test_the_command_writes_what_it_prints_and_replaces_nothing_unasked(cli, site):
    printed = json.loads(cli("calibrate", site, "--json", "--write").out)["yard"]
    saved = load_site(site).cameras["yard"]
    assert [point.model_dump(mode="json") for point in saved.ground] == printed["ground"]
    assert saved.near_miss and saved.frame_size == YARD.size_px and "# by the gate" in site.read_text()
    assert "--overwrite" in cli("calibrate", site, "--write").err
    assert "which is plausible" in cli("calibrate", site).out


def test_the_command_fails_and_writes_nothing_when_it_has_seen_too_little(cli, site):
    before = site.read_text()
    outcome = cli("calibrate", site, "--json", "--write", "--area", "0,0,50,0,0,50")
    assert outcome.code == 1 and "too few people" in outcome.err
    assert json.loads(outcome.out)["yard"]["ground"] is None and site.read_text() == before


@pytest.mark.parametrize(
    ("option", "value", "words"),
    [
        ("--length", "1,2,3", "five numbers"),
        ("--length", "1,2,300,400,5m", "--length: "),
        ("--height", "1,2,1,2,5", "apart"),
        ("--camera-height", "-3", "--camera-height: "),
        ("--camera", "yad", "did you mean 'yard'"),
    ],
)
def test_bad_options_are_named(cli, site, option, value, words):
    outcome = cli("calibrate", site, option, value)
    assert outcome.code == 2 and words in outcome.err


@pytest.mark.parametrize(("scale", "words"), [(1, None), (1.4, None), (0.1, "0.1"), (10, "1"), (100, "giants")])
def test_an_absurd_calibration_is_reported_once_while_watching_and_can_be_drawn(walking, scale, words):
    scene = Scene.fit(Camera(source="x", ground=by_hand(scale)), YARD.size_px)
    rules = Rulebook(scene)
    faults = [event for seen in walking for event in rules.update(seen).events if event.kind == "calibration_fault"]
    assert [f"people would be {words}" in event.reason for event in faults] == [True] * bool(words)
    pipeline = Pipeline({"ground": by_hand(scale)}, model=red_box_detector())
    picture = paint([(600, 300, 640, 400)], YARD.size_px)
    results = [pipeline.process(picture, look / 5) for look in range(5)]
    assert draw(picture, results[-1], with_map=True)[:, 1280:].std() > 5


def test_a_view_from_straight_above_is_not_called_absurd():
    stage = Stage(ground=FLAT_GROUND)
    events = stage.judge(lambda t: [person(300 + 100 * t, 300 + 80 * n, id=n) for n in range(4)], 4)
    assert "calibration_fault" not in kinds(events)


@pytest.mark.slow
def test_it_calibrates_from_a_track_log(cli, tmp_path, walking):
    (tmp_path / "site.yaml").write_text("cameras: {yard: {source: 'rtsp://127.0.0.1:9/live'}}")
    assert "--tracks" in cli("calibrate", "site.yaml").err
    assert "no tracks" in cli("calibrate", "site.yaml", "--tracks", "data").err
    log = TrackLogWriter(log_folder(tmp_path / "data", "yard") / "0.tracks")
    for seen in walking:
        log.write(seen, YARD.size_px)
    log.close()
    result = Survey(**json.loads(cli("calibrate", "site.yaml", "--tracks", "data", "--json").out)["yard"])
    assert median_error(result, walking) < 0.1


@pytest.mark.slow
@pytest.mark.parametrize(("scale", "code", "words"), [(1, 0, "plausible"), (10, 2, "absurd"), (0.1, 2, "absurd")])
def test_check_measures_the_people_in_the_first_frame(cli, tmp_path, scale, code, words):
    demo = next(iter(load_site(DEMO_SITE).cameras.values()))
    ground = [{"pixel": point.pixel, "metres": [scale * value for value in point.metres]} for point in demo.ground]
    camera = {"source": str(DEMO_SITE.with_name(demo.source)), "frame_size": demo.frame_size, "ground": ground}
    (tmp_path / "site.yaml").write_text(json.dumps({"cameras": {"street": camera}}))
    outcome = cli("check", "site.yaml")
    assert outcome.code == code and words in outcome.out
