"""Floors just under what the defaults reach, by the reference scorer. docs/figures.md has the figures themselves."""

import json

import av
import pytest
from accuracy import pasted_standing, times_s, watch_and_score
from footage import SEQUENCES, VIDEO, pooled
from trials import Trial, deserted, labelled
from vehicle_counts import crossings_s

import wideberth
from wideberth.workshop.data.labels import read_classes
from wideberth.workshop.evaluate import evaluate

pytestmark = pytest.mark.slow
PETS = SEQUENCES[0]
CHANGES = [{"mirror": True, "zone_seed": 1}, {"scale": 0.67, "gain": 0.4}, {"scale": 1.5, "every": 2}]


@pytest.fixture(scope="module")
def runs(shared, tmp_path_factory):
    folders = {name: tmp_path_factory.mktemp(name) for name in SEQUENCES}
    return {name: (out, watch_and_score(VIDEO / name, out)) for name, out in folders.items()}


def our_score(cli, name, out):
    return json.loads(cli("score", VIDEO / name / "site.yaml", out, VIDEO / name / "gt.txt", "--json").out)


def test_intrusions(runs):
    together = pooled([score for _, score in runs.values()])
    assert together["intrusion_f1"] >= 0.93
    assert together["missed"] <= 7
    # KITTI's labels leave out the far people in its shade, whose alarms count as false.
    floors = dict(zip(SEQUENCES, (0.97, 0.72, 0.92), strict=True))
    assert all(score["intrusion_f1"] >= floors[name] for name, (_, score) in runs.items())


def test_warnings_tracks_and_distances_on_pets(runs, cli):
    out, score = runs[PETS]
    assert score["median_offset_s"] <= 0.2
    assert score["warned_in_time"] >= 0.87 and score["warning_precision"] >= 0.87
    assert score["idf1"] >= 0.90
    assert score["close_pair_f1"] >= 0.79 and score["median_pair_error_m"] <= 0.124
    close = our_score(cli, PETS, out)["too_close"]
    assert close["recall"] >= 0.85 and close["precision"] >= 0.85


@pytest.mark.parametrize("name", SEQUENCES)
def test_our_scorer_agrees_with_the_reference(runs, cli, name):
    out, reference = runs[name]
    ours = our_score(cli, name, out)
    alarms, warnings = ours["alarms"]["1s"], ours["warnings"]
    for key in ("intrusions", "missed", "false_alarms"):
        assert alarms[key] == reference[key]
    assert alarms["f1"] == reference["intrusion_f1"]
    assert warnings["warned_in_time"] == reference["warned_in_time"]
    assert warnings["precision"] == pytest.approx(reference["warning_precision"], abs=0.002)


@pytest.mark.parametrize("change", CHANGES, ids=str)
def test_changed_footage_loses_little(shared, change):
    trials = [labelled(name, **change) for name in SEQUENCES]
    scores = [trial.score(trial.results(wideberth.Detector.load())) for trial in trials]
    assert pooled(scores)["intrusion_f1"] >= 0.93


def test_person_ap_on_photographs(shared):
    labels = read_classes(shared / "data" / "images" / "coco-person" / "val.json", None, None, ["person"])
    assert evaluate(wideberth.Detector.load(), labels).ap >= 0.345


def test_road_work_seldom_takes_a_pedestrian_for_a_worker(shared):
    detector, labels = wideberth.Detector.load("road-work"), shared / "data" / "images" / "road-work" / "test.json"
    accuracy = evaluate(detector, read_classes(labels, None, None, detector.card.classes))
    (pedestrians, let_in, *_), (_, workers, *_) = accuracy.confusion[:2]
    assert accuracy.ap50 >= 0.53 and pedestrians >= 32 and workers >= 32 and let_in <= 1


def test_look_alikes_raise_no_alarm(shared):
    names = {"hens", "kitten", "puppy", "icicles", "aspi-bivio", "night-avenue-collision", "freeway", "shaking-camera"}
    trials = [trial for trial in deserted() if trial.name in names]
    assert {trial.name: times_s(trial.results(wideberth.Detector.load())) for trial in trials} == {
        name: [] for name in names
    }


@pytest.mark.parametrize("clip", ["aspi-barco", "harbour-water", "window-street-a", "rubbish-fire"])
def test_someone_who_stands_in_the_middle_of_a_wide_scene_alarms_at_once(shared, clip):
    assert pasted_standing(Trial(VIDEO / "nobody" / f"{clip}.mp4", "nobody"), wideberth.Detector.load()) <= 1


def test_a_headlights_glare_is_nobody_lying_down(shared):
    trial = Trial(VIDEO / "nobody" / "aspi-castronno-night.mp4", "nobody", mirror=True)
    assert times_s(trial.results(wideberth.Detector.load())) == []


@pytest.mark.parametrize(("clip", "by_s"), [("dark-yard", 1), ("infrared-driveway", 20)])
def test_people_alarm_in_the_dark_and_in_infrared(shared, clip, by_s):
    assert times_s(Trial(VIDEO / "hard" / f"{clip}.mp4", "hard").results(wideberth.Detector.load()))[0] <= by_s


@pytest.mark.parametrize(
    ("clip", "downs"), [("falls/ur-01", 1), ("falls/ur-12", 1), ("falls/gmdcsa-s1-15", 1), ("no-falls/gmdcsa-s1-16", 0)]
)
def test_a_fall_is_a_person_down_and_sitting_is_not(shared, clip, downs):
    results = list(Trial(VIDEO / f"{clip}.mp4", "falls").results(wideberth.Detector.load()))
    assert len(times_s(results, "person_down")) == downs and results[-1].zones[0].status == "alarm"


@pytest.mark.parametrize("clip", ["gmdcsa-s4-02", "ur-05", "gmdcsa-s1-13"])
def test_a_zone_stays_in_alarm_after_a_roll_from_a_bed_and_a_fall_beside_a_look_alike(shared, clip):
    *_, last = Trial(VIDEO / "falls" / f"{clip}.mp4", "falls").results(wideberth.Detector.load())
    assert last.zones[0].status == "alarm" and last.people[0].xyxy[2] - last.people[0].xyxy[0] > 100


def test_far_people_need_no_setting(shared):
    trial = labelled(PETS, canvas_px=(1920, 1080), scale=0.5)
    score = trial.score(trial.results(wideberth.Detector.load()))
    assert score["missed"] <= 0.03 * score["intrusions"]


def test_vehicles_are_counted(shared):
    assert len(crossings_s("genesee-freeway")) == pytest.approx(8, abs=2)


@pytest.mark.parametrize(("clip", "visitors"), [("doorbell.mkv", 1), ("one-by-one.mp4", 6)])
def test_each_visitor_alarms_once_though_the_border_cuts_them(shared, clip, visitors):
    assert sum(event.kind == "intrusion" for event in wideberth.watch(VIDEO / "unlabelled" / clip)) == visitors


def test_cutting_a_video_short_changes_no_earlier_event(runs, tmp_path):
    with av.open(VIDEO / PETS / "video.mp4") as reader, av.open(tmp_path / "video.mp4", "w") as writer:
        stream = writer.add_stream_from_template(reader.streams.video[0])
        for _, packet in zip(range(150), reader.demux(video=0), strict=False):
            packet.stream = stream
            writer.mux(packet)
    (tmp_path / "site.yaml").write_bytes((VIDEO / PETS / "site.yaml").read_bytes())
    cut = [event.to_dict() | {"id": ""} for event in wideberth.watch(tmp_path / "site.yaml")]
    whole = [json.loads(line) | {"id": ""} for line in (runs[PETS][0] / "events.jsonl").read_text().splitlines()]
    assert cut == [event for event in whole if event["time_s"] < 149.5 / 7] != []
