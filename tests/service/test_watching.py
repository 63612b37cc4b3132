"""`watch` from Python, and over many recordings."""

import json
from contextlib import closing

import numpy as np
import pytest
from service.parts import wait_for
from service.results import results
from service.running import camera_keys, write_site
from service.stage import INSIDE, ZONE, RedDetectors, find_red

import wideberth

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("model", [RedDetectors().detector, lambda rgb: find_red(rgb[None])[0][0]])
def test_watch_takes_a_dict_and_a_detector_or_a_function(entry_film, model):
    camera = {"source": entry_film, "zones": {"pit": {"polygon": np.array(ZONE), "warn_seconds": 0}}}
    events = wideberth.watch({"cameras": {"a": camera, "b": camera}}, model=model)
    assert sorted((event.camera, event.kind) for event in events) == [("a", "intrusion"), ("b", "intrusion")]
    with pytest.raises(wideberth.InputError, match="stays in this process"):
        wideberth.watch({"cameras": {"a": camera}}, model=model, workers=2)
    with pytest.raises(wideberth.InputError, match="did you mean 'cameras'"):
        wideberth.watch({"camera": {"a": camera}})


def test_an_interrupted_run_marks_what_is_unwatched_and_goes_on(entry_film, tmp_path, cli, monkeypatch):
    site, out = write_site(tmp_path, {name: camera_keys(entry_film) for name in "abc"}), tmp_path / "out"

    def run(folder, find=find_red, **options):
        return wideberth.watch(site, out=folder, model=RedDetectors(find).detector, **{"tracks": True, **options})

    monkeypatch.setattr("wideberth.runtime.camera.REPORT_EVERY_S", 0)  # or b may end before its first report

    def fail_in_b(batch):
        if interrupted.cameras["b"].summary.events:
            raise RuntimeError("power cut")
        return find_red(batch)

    interrupted = run(out, fail_in_b)
    with pytest.raises(RuntimeError, match="power cut"):
        list(interrupted)
    summaries = json.loads((out / "summary.json").read_text())["cameras"]
    assert [summary["finished"] for summary in summaries.values()] == [True, False, False]
    assert "not watched" in summaries["c"]["fault"]
    (tmp_path / "truth.txt").write_text("4.4\n")
    refused = cli("score", site, out, "truth.txt", "--camera", "c")
    assert (refused.code, "run it again" in refused.err) == (2, True)
    with pytest.raises(wideberth.InputError, match="already holds results"):
        run(out, tracks=False)

    assert {event.camera for event in run(out)} == {"b", "c"}
    assert results(out, "a") == results(out, "b") == results(out, "c")
    assert results(out, "a").events
    with pytest.raises(wideberth.InputError, match="already holds results"):
        run(out)


def test_what_watch_logs_by_default_replays_to_the_same_events(entry_film, tmp_path, cli):
    site = write_site(tmp_path, {"gate": camera_keys(entry_film)})
    for _ in range(2):
        events = list(wideberth.watch(site, out="out", overwrite=True, model=RedDetectors().detector))
    assert cli("replay", site, "out", "--out", "again").code == 0
    replayed = map(json.loads, (tmp_path / "again" / "events.jsonl").read_text().splitlines())
    assert [(e["kind"], e["time_s"]) for e in replayed] == [(e.kind, round(e.time_s, 3)) for e in events] != []


def test_a_live_cameras_log_keeps_to_the_sites_limits(camera, tmp_path, monkeypatch):
    for module in ("track_logs", "run_folder"):
        monkeypatch.setattr(f"wideberth.runtime.{module}.FILE_S", 0.3)
    site = write_site(tmp_path, {"gate": camera_keys(camera.url)}, storage={"keep_days": 1 / 86_400})
    camera.show(INSIDE)
    with closing(wideberth.watch(site, out=tmp_path, model=RedDetectors().detector)) as events:
        next(events)
        first = min(wait_for(lambda: list(tmp_path.glob("track-log/gate/*"))))
        wait_for(lambda: not first.exists() and list(tmp_path.glob("track-log/gate/*")))
