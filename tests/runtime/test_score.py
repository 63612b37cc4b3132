import json
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from staging import FLAT_GROUND, SQUARE, box_at, scene_of

from wideberth.core.errors import InputError
from wideberth.scoring.alarms import score_alarms
from wideberth.scoring.report import score_run
from wideberth.scoring.truth import Entry, read_truth
from wideberth.scoring.visits import visits_of_entries

TIMES_S = np.arange(36_000) / 10


def alarm(time_s, kind="intrusion", zone="yard"):
    return {"kind": kind, "time_s": time_s, "zone": zone, "box": box_at(500, 450)}


def score(tmp_path, truth, events, **camera):
    path = Path(tmp_path, "truth.csv")
    path.write_bytes(truth.encode())
    return score_run(events, path, scene_of(zones={"yard": {"polygon": SQUARE}}, **camera), TIMES_S)


@pytest.mark.parametrize(
    "truth",
    [
        "10.5\n70\n200\n",
        "0:10.5, yard\n1:10, yard\n\n0:03:20, yard",
        "\ufeffZone;Time (s)\r\nyard;10,5\r\nyard;70\r\nyard;200\r\n;\r\n",
        "# noted on Monday\ntime\tzone\n10.5\tyard\n70\tyard\n200\tyard\n",
        'Gate; Monday\n\na,b,c,d,Zone name,Time,note\n,,,,yard,10.5,"x;\ty\nz"\n1,2,3,4,yard,70\n1,2,3,4,yard,200',
    ],
)
def test_a_list_of_entry_times(tmp_path, truth):
    report = score(tmp_path, truth, [alarm(9, "approach"), alarm(10.7), alarm(11), alarm(71.5), alarm(205)])
    assert [column["f1"] for column in report["alarms"].values()] == [0.286, 0.571, 0.857]
    assert (report["hours_seen"], report["alarms"]["10s"]["false_alarms_per_hour"]) == (1, 1)
    assert report["alarms"]["10s"]["median_delay_s"] == 1.5
    assert report["warnings"] == {"warnings": 1, "precision": 1, "warned_in_time": 0.333, "median_lead_s": 1.5}


@pytest.mark.parametrize("interval_s", [0.1, 5])
def test_the_gap_between_two_recordings_is_not_time_seen(tmp_path, interval_s):
    half_hour_s = np.arange(0, 1800, interval_s)
    (truth := tmp_path / "truth.csv").write_text("36010\n")
    scene = scene_of(zones={"yard": {"polygon": SQUARE}})
    report = score_run([alarm(5), alarm(36_010)], truth, scene, np.concatenate([half_hour_s, 36_000 + half_hour_s]))
    alarms = report["alarms"]["1s"]
    assert (report["hours_seen"], alarms["false_alarms_per_hour"], alarms["missed"]) == (1, 1, 0)


def test_a_long_busy_scene_is_scored_in_little_memory():
    visits = list(visits_of_entries(Entry(second, f"z{second % 24}") for second in range(2000)))
    alarms = [alarm(visit.entered_s + 0.2, zone=visit.zone) for visit in visits]
    tracemalloc.start()
    f1, peak_bytes = score_alarms(alarms, visits, 10, 2000)["f1"], tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert f1 == 1 and peak_bytes < 10_000_000


def test_an_empty_list_counts_false_alarms(tmp_path):
    assert score(tmp_path, "", [alarm(5), alarm(50)])["alarms"]["1s"]["false_alarms_per_hour"] == 2


@pytest.mark.parametrize(
    ("truth", "message"),
    [
        ("10\nsoon\n", "line 2: 'soon' is not a time"),
        ("10\n#N/A\n", "line 2: '#N/A' is not a time"),
        ("10,yerd\n", "did you mean 'yard'"),
        ("14:05:00\n", "the footage ends"),
        ("time\n10,5\n", "line 2: .*write it as 10.5"),
        ("10,5,yard\n", "line 1: .*write it as 10.5"),
        ("time (min)\n10\n", "line 1: .*must be in seconds"),
        ('time,note\n10,"x\n20,y\n', "line 2: .*quote"),
        ("0,1,10,10,40,100\n", "line 1: expected frame"),
        ("1,1,10,10,,100,1\n", "line 1: expected frame"),
        ("1,1,10,10\n2,1,10,10,40,100\n", "line 1: expected frame"),
        ("frame,id,x1,y1,x2,y2\n1,1,10,10,40,100\n", "line 1: the columns must be"),
        ("1,-1,10,10,40,100\n1,-1,90,10,40,100\n", "line 2: id -1 is in frame 1 twice"),
    ],
)
def test_faults_in_the_truth_are_named(tmp_path, truth, message):
    with pytest.raises(InputError, match=message):
        score(tmp_path, truth, [])


@pytest.mark.parametrize(
    "truth",
    [
        "3,7,10.5,10,40,100,1,-1,-1,-1\n2,7,0,0,40,100,0,-1,-1,-1\n",
        "sep=;\r\nGate, Monday\r\n2;7;0;0;40;100;0\r\n3;7;10,5;10;40;100;;\r\n",
        "<frame>, <id>, <bb_left>, <bb_top>, <bb_width>, <bb_height>, <conf>\n2,7,0,0,40,100,0\n3,7,10.5,10,40,100",
        "2.0e+00  7  0 0 40 100 0\n3 7 10.5 10 40 100 1\n",
    ],
)
def test_tracks_as_tools_save_them(tmp_path, truth):
    (tmp_path / "gt.txt").write_bytes(truth.encode())
    [walk] = read_truth(tmp_path / "gt.txt", [], TIMES_S).walks
    assert (walk.times_s.tolist(), walk.counted.tolist()) == ([0.1, 0.2], [False, True])
    assert walk.feet_xy.tolist() == [[20, 100], [30.5, 110]]


def test_a_zone_matches_however_its_accents_are_stored(tmp_path):
    (tmp_path / "truth.csv").write_text("5,cafe\u0301\n", "utf-8")
    assert read_truth(tmp_path / "truth.csv", ["caf\xe9"], TIMES_S).entries[0].zone == "caf\xe9"


def test_close_episodes_are_found_once_and_repeats_are_false(tmp_path):
    places = {1: 100, 2: 170, 3: 800, 4: 870}
    truth = "".join(f"{f},{id},{x - 20},100,40,100,1\n" for f in range(1, 60) for id, x in places.items())

    def close(time_s, *ids):
        return {"kind": "too_close", "time_s": time_s, "boxes": [box_at(places[id], 200) for id in ids]}

    events = [close(1, 1, 2), close(3, 1, 2), close(2, 1, 3)]
    report = score(tmp_path, truth, events, ground=FLAT_GROUND, distancing={"min_metres": 2})
    assert report["too_close"] == {"episodes": 2, "events": 3, "recall": 0.5, "precision": 0.333}


def test_the_command_prints_a_table(cli):
    from wideberth.perception.detect.detector import BUNDLED

    Path("out").mkdir()
    Path("out/events.jsonl").write_text(json.dumps(alarm(3.2, zone="carriageway") | {"camera": "pets-demo"}))
    Path("entries.txt").write_text("3\n")
    outcome = cli("score", BUNDLED / "demo/site.yaml", "out", "entries.txt")
    assert outcome.code == 0 and ["f1", "1.0", "1.0", "1.0"] in [line.split() for line in outcome.out.splitlines()]
