"""What `watch` leaves of each incident, and the console's view of it."""

import io
import json

import av
import pytest
from service.history import reviewing, watch_three_visits
from service.stage import INSIDE, SIZE_PX, ZONE

pytestmark = pytest.mark.slow


def red_at(api, clip, at_s):
    """The mean x of the red pixels in the clip's frame at that moment, or None if nobody is there."""
    with av.open(io.BytesIO(api.get(clip["url"]).content)) as container:
        frames = list(container.decode(video=0))
    pixels = min(frames, key=lambda frame: abs(frame.time - frames[0].time - at_s)).to_ndarray(format="rgb24")
    xs = (pixels[..., 0].astype(int) - pixels[..., 1] > 60).nonzero()[1]
    return xs.mean() if len(xs) else None


@pytest.mark.parametrize(
    ("keys", "file_name"),
    [({}, "gate_0h00m18s_pit.mp4"), ({"start_time": "2020-05-01T22:00:00Z"}, "gate_2020-05-01_22-00-18_pit.mp4")],
)
def test_each_incident_of_a_recording_has_a_snapshot_and_a_clip_that_shows_its_entry(tmp_path, keys, file_name):
    with reviewing(watch_three_visits(tmp_path, **keys)) as (api, _):
        incidents = [api.read(f"/api/incidents/{one['id']}") for one in api.read("/api/incidents")[::-1]]
        assert [round(one["event"]["time_s"]) for one in incidents] == [2, 18, 34]
        for incident in incidents:
            entry = incident["alerts"][-1]
            left, _, right, _ = entry["event"]["box"]
            assert (incident["outline"], incident["size_px"]) == (ZONE, list(SIZE_PX))
            assert api.get(entry["snapshot"]).headers["content-type"] == "image/jpeg"
            assert red_at(api, entry["clip"], entry["clip"]["at_s"]) == pytest.approx((left + right) / 2, abs=10)
            assert red_at(api, entry["clip"], 0) is None
        second = incidents[1]
        saved = api.get(f"/api/incidents/{second['id']}/evidence/{second['event']['id']}.mp4", params={"tz": "UTC"})
        assert saved.headers["content-disposition"].endswith(file_name)
        assert api.read("/api/run")["cameras"]["gate"]["watched_s"] == pytest.approx(35.5, abs=0.3)


def test_zones_that_alarm_together_share_their_clips(tmp_path):
    with reviewing(run := watch_three_visits(tmp_path, zones={key: {"polygon": ZONE} for key in "abc"})) as (api, _):
        incidents = [api.read(f"/api/incidents/{one['id']}") for one in api.read("/api/incidents")]
        assert [bool(one["alerts"][-1]["clip"] and one["snapshot"]) for one in incidents] == [True] * 9
    assert len({path.stat().st_ino for path in run.glob("incidents/*/*.mp4")}) == 3


def test_verdicts_outlive_the_review_and_go_when_the_run_is_replaced(tmp_path):
    run = watch_three_visits(tmp_path)
    (mine := run / "incidents" / "mine").mkdir()
    with reviewing(run) as (api, _):
        first = api.read("/api/incidents")[-1]["id"]
        api.post(f"/api/incidents/{first}/acknowledge", json={"verdict": "not_a_person"}).raise_for_status()
        assert api.post("/api/cameras", json={"name": "a", "source": "a.mp4", "probe": False}).status_code == 400
    assert len(list(run.glob("review/feedback/*.jpg"))) == 1
    with reviewing(run) as (api, _):
        assert [one["verdict"] for one in api.read("/api/incidents")] == [None, None, "not_a_person"]
        assert api.read("/api/events", kind=["started", "stopped"]) == []
    mask = [[INSIDE[0] - 60, 100], [320, 100], [320, 240], [INSIDE[0] - 60, 240]]
    watch_three_visits(tmp_path, frame_size=SIZE_PX, privacy_masks={"all": mask})
    assert (len(list(run.glob("incidents/*/incident.json"))), mine.exists()) == (3, True)
    with reviewing(run) as (api, _):
        assert [one["verdict"] for one in api.read("/api/incidents")] == [None] * 3
        clip = api.read(f"/api/incidents/{api.read('/api/incidents')[0]['id']}")["alerts"][-1]["clip"]
        assert red_at(api, clip, clip["at_s"] + 0.3) is None, "the privacy mask hides them"


def test_a_run_without_pictures_opens_and_one_that_is_not_a_run_is_refused(tmp_path, cli):
    events = [{"id": f"e{n}", "camera": "gate", "kind": "intrusion", "zone": "pit", "time_s": n} for n in (1, 3, 60)]
    (tmp_path / "events.jsonl").write_text("".join(json.dumps(event) + "\n" for event in events) + '{"id": "cut sh')
    with reviewing(tmp_path) as (api, _):
        assert [(one["entries"], one["snapshot"]) for one in api.read("/api/incidents")] == [(1, None), (2, None)]
    (tmp_path / "events.jsonl").write_text("hello\n")
    for folder, cause in ((tmp_path, "line 1: not an event"), ("nowhere", "holds no events.jsonl")):
        outcome = cli("review", folder, "--port", 0)
        assert (outcome.code, cause in outcome.err) == (2, True)
