"""Verdicts, filters and trials, through the API."""

import json
import shutil
import sqlite3
import time
from contextlib import closing

import pytest
from service.history import add_incident, happening, log_walks
from service.running import Running, camera_keys, write_site
from service.stage import SIZE_PX, ZONE, MjpegCamera, film, picture

from wideberth.runtime.incidents import Incidents
from wideberth.store.media import Media
from wideberth.store.store import Store
from wideberth.store.timeline import Filter

pytestmark = pytest.mark.slow

LABELS = ("person", "vehicle", "worker")


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    with MjpegCamera(fps=2) as camera, Running(write_site(folder, {"gate": camera_keys(camera.url)})) as running:
        yield running


def give(site, incident, verdict, events, replaces=()):
    body = {"verdict": verdict, "events": [event.id for event in events], "replaces": list(replaces)}
    return site.api.post(f"/api/incidents/{incident.id}/verdicts", json=body)


def verdicts(site, incident):
    found = site.api.read(f"/api/incidents/{incident.id}")
    return found["verdict"], [alert["judgement"] and alert["judgement"]["verdict"] for alert in found["alerts"]]


def test_a_verdict_covers_its_own_events_and_an_undo_goes_back_to_the_one_before(site):
    first, second = (happening(time.time(), track=track) for track in (1, 2))
    incident = add_incident(site.service, first, second)
    seen = give(site, incident, "seen", [first]).json()["id"]
    assert verdicts(site, incident) == (None, ["seen", None])
    assert [site.service.store.alerts.is_open(event.id) for event in (first, second)] == [False, True]
    assert give(site, incident, "allowed_person", [first, second]).status_code == 409
    assert give(site, incident, "seen", [happening(0)]).status_code == 404
    allowed = give(site, incident, "allowed_person", [first, second], [seen]).json()["id"]
    assert verdicts(site, incident) == ("allowed_person", ["allowed_person"] * 2)
    assert [site.api.delete(f"/api/verdicts/{allowed}").status_code for _ in range(2)] == [204, 404]
    assert verdicts(site, incident) == (None, ["seen", None])
    give(site, incident, "not_a_person", [second])
    assert verdicts(site, incident) == ("seen", ["seen", "not_a_person"])
    assert site.api.events("reopened")[-1]["incident"] == incident.id


def test_a_mere_warning_in_an_acknowledged_incident_does_not_sound_again(site):
    incident = add_incident(site.service, happening(time.time() - 9, camera="ramp"))
    site.api.post("/api/incidents/acknowledge")
    add_incident(site.service, happening(time.time() - 6, "approach", "ramp", track=2), to=incident)
    assert (site.service.store.alerts.count_open_alarms(), verdicts(site, incident)) == (0, (None, ["seen", None]))
    add_incident(site.service, late := happening(time.time() - 3, camera="ramp", track=2), to=incident)
    site.api.post("/api/incidents/acknowledge", params={"until": late.unix_s - 1})
    assert verdicts(site, incident) == (None, ["seen", "seen", None])
    assert site.service.store.alerts.count_open_alarms() == 1


def test_filters_take_ages_and_any_date_and_refuse_what_they_do_not_know(site, cli):
    for age_s in (3 * 86_400, *range(3600, 3660)):
        add_incident(site.service, happening(time.time() - age_s, camera="lobby"))

    def count(**query):
        return len(site.api.read("/api/events", camera="lobby", limit=1000, **query))

    assert [count(since=since) for since in ("30m", "2d", "7d", "0001-01-01T00:00:00")] == [0, 60, 61, 61]
    assert (count(until="9999-12-31T23:59:59"), count(until=1000 * round(time.time() - 86_400))) == (61, 1)
    for query, cause in (({"zone": "pit"}, "`place`"), ({"camrea": "a"}, "'camera'"), ({"since": "x"}, "give a date")):
        answer = site.api.get("/api/events", params=query)
        assert (answer.status_code, cause in answer.json()["detail"]) == (400, True)
    assert site.api.get("/api/events.csv", params={"tz": "Mars/Olympus"}).status_code == 400
    assert [camera["name"] for camera in site.api.read("/api/cameras")] == ["gate"]
    listed = cli("events", "--data", site.data, "--camera", "lobby")
    assert (len(listed.out.splitlines()), "newest 50 of 61" in listed.err) == (50, True)


def test_vehicles_are_counted_apart_from_people(site):
    crossing = {"zone": None, "line": "door", "direction": "left_to_right", "camera": "bay"}
    site.service.publish([happening(time.time() - 9, "crossing", label=label, **crossing) for label in LABELS])
    assert site.service.store.writer.catch_up(60)
    counts = site.api.read("/api/counts", camera="bay", since="1h", step_s=86_400)
    assert sorted((row["vehicles"], row["count"]) for row in counts) == [(False, 2), (True, 1)]


def test_a_near_miss_leads_the_incident_of_its_warning():
    incidents = Incidents()
    warning, miss = (happening(9, kind, zone=None) for kind in ("collision_warning", "near_miss"))
    incidents.update([warning], (), SIZE_PX, 0.0)
    (incident,) = incidents.update([miss], (), SIZE_PX, 4.0)[1]
    assert (incident.id, incident.lead.id) == (warning.id, miss.id)


def test_each_alert_is_given_the_clip_that_shows_it_and_none_before_that_exists(tmp_path):
    media = Media(tmp_path)
    (tmp_path / "one").mkdir()
    first, second = (film(media.clip("one", start_s), [picture()] * 60) for start_s in (1000, 1004))
    events = [happening(unix_s) for unix_s in (1002, 1004.2, 1008, 1015)] + [happening(1009, seconds_ago=6.0)]
    expected = [(first, 2), (first, pytest.approx(4.2)), (second, 4), None, (first, 3)]
    assert media.clips_showing("one", events) == expected


def test_a_spoilt_view_ends_when_it_clears_changes_or_is_no_longer_watched(site):
    start_s = time.time() - 7200
    for after_s, reason in ((0, "covered"), (180, "moved")):
        add_incident(site.service, happening(start_s + after_s, "tamper", "roof", zone=None, reason=reason))
    site.service.publish([happening(start_s + 780, "stopped", "", zone=None)])
    assert site.service.store.writer.catch_up(60)
    assert [one["event"]["text"] for one in site.api.read("/api/incidents", camera="roof")] == [
        "The camera's view was moved for 10 min, until Wideberth stopped",
        "The camera's view was covered for 3 min",
    ]


def test_a_trial_gives_the_past_week_newest_first_and_saves_nothing(site):
    now_s, before = time.time(), site.site.read_text()
    log_walks(site.data, "gate", [now_s - days * 86_400 for days in (8, 5, 2)])

    def tried(**shape):
        answer = site.api.post("/api/cameras/gate/trial", json={"frame_size": SIZE_PX, **shape}).raise_for_status()
        return [piece for piece in map(json.loads, answer.text.splitlines()) if now_s - piece["until_unix_s"] > 3600]

    pieces = tried(zone={"polygon": ZONE, "warn_seconds": 0})
    assert [(round((now_s - one["since_unix_s"]) / 86_400), one["counts"]) for one in pieces] == [
        (2, {"intrusion": 1}),
        (5, {"intrusion": 1}),
    ]
    assert [one["counts"] for one in tried(zone={"polygon": [[0, 0], [99, 0], [99, 60]]})] == [{}, {}]
    assert [one["counts"] for one in tried(line={"from": [150, 100], "to": [150, 239]})] == [{"crossing": 1}] * 2
    assert site.api.post("/api/cameras/gate/trial", json={"frame_size": SIZE_PX}).status_code == 400
    assert site.site.read_text() == before


def test_the_first_releases_verdicts_cover_their_incidents_alerts(shared, tmp_path):
    data = shutil.copytree(shared / "data/released/181573d/data", tmp_path / "data")
    for path in (data, *data.rglob("*")):
        path.chmod(0o700)
    with closing(sqlite3.connect(data / "events.sqlite")) as old, old:
        old.execute("UPDATE incidents SET verdict = iif(row = 1, 'allowed_person', NULL)")
    with closing(Store(data)) as store:
        incidents = store.timeline.incidents(Filter(), 10)
        assert {incident.verdict for incident in incidents} == {"allowed_person", None}
        for incident in incidents:
            alerts = store.alerts.of(incident.id)
            assert {alert.judgement and alert.judgement.verdict for alert in alerts} == {incident.verdict}
            assert sum(alert.event.kind == "intrusion" for alert in alerts) == incident.entries
