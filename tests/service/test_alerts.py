"""Warnings on their way to webhooks, brokers, phones and sirens."""

import base64
import hmac
import json
import sys
import time
from contextlib import closing
from dataclasses import replace

import pytest
from paho.mqtt.client import Client
from service.parts import Subscriber, wait_for
from service.recipients import intrusion
from service.running import camera_keys, webhook
from service.stage import ALSO_INSIDE, INSIDE, SIZE_PX

from wideberth.core.event import ZoneState
from wideberth.notify.backlog import Backlog
from wideberth.notify.topics import slug
from wideberth.runtime.incidents import Incidents
from wideberth.site.channels import Channel

pytestmark = pytest.mark.slow

ZONE_TOPIC = "wideberth/cameras/gate/zones/pit"
NOTE_RUN = "import os, sys; print(os.environ['WIDEBERTH_ID'], os.environ['WIDEBERTH_ZONE'], *sys.argv[1:], file=open('runs', 'a'))"  # noqa: E501


def test_a_webhook_is_signed_and_carries_the_stored_event(camera, receiver, serve):
    api = serve({"gate": camera_keys(camera.url)}).api
    added = api.post("/api/channels", json={"name": "hook", "way": "webhook", "url": receiver.url})
    key = base64.b64decode(added.json()["secret"].removeprefix("whsec_"))
    camera.show(INSIDE)
    request = wait_for(lambda: next((r for r in receiver.requests if r.json["kind"] == "intrusion"), None))
    signed = f"{request.headers['webhook-id']}.{request.headers['webhook-timestamp']}.".encode() + request.body
    assert request.headers["webhook-signature"] == "v1," + base64.b64encode(hmac.digest(key, signed, "sha256")).decode()
    [stored] = api.wait_for_events("intrusion")
    assert request.headers["webhook-id"] == stored["id"] == request.json["id"]
    assert (request.json["box"], request.json["incident"]) == (stored["box"], stored["incident"])


def test_the_test_button_says_whether_it_arrived_and_a_heartbeat_names_blind_cameras(camera, receiver, serve):
    camera.pixels = None
    api = serve({"gate": camera_keys(camera.url)}, notify={"hook": webhook(receiver, heartbeat_seconds=0.2)}).api
    assert api.post("/api/channels/hook/test").status_code == 204
    assert len(receiver.events("test")) == 1
    assert wait_for(lambda: receiver.events("heartbeat"))[0]["reason"] == "0 of 1 cameras can see; not gate"
    receiver.status_for = lambda _: 404
    failed = api.post("/api/channels/hook/test")
    assert (failed.status_code, failed.json()["detail"]) == (502, "it answered 404 Not Found; check the address")


def test_a_message_that_is_refused_holds_up_no_other_and_is_not_given_up(receiver, serve):
    bad, good = intrusion(age_s=60), intrusion(age_s=30)
    receiver.status_for = lambda event: 400 if event["id"] == bad.id else 200
    serve({}, notify={"hook": webhook(receiver)}).service.publish([bad, good])
    assert [event["id"] for event in wait_for(lambda: receiver.events("intrusion"))] == [good.id]
    receiver.status_for = lambda _: 200
    wait_for(lambda: len(receiver.events("intrusion")) == 2)
    assert all(event["late"] for event in receiver.events("intrusion"))


def test_a_backlog_larger_than_memory_holds_is_all_delivered(receiver, serve, monkeypatch):
    monkeypatch.setattr("wideberth.notify.delivery.MAX_HELD", 10)
    receiver.stop()
    service = serve({}, notify={"hook": webhook(receiver)}).service
    service.publish(events := [intrusion(age_s=100 - step) for step in range(45)])
    wait_for(lambda: service.outbox.health()[0].waiting <= 10)
    receiver.start()
    wait_for(lambda: {event["id"] for event in receiver.events("intrusion")} == {event.id for event in events})


def test_a_siren_runs_without_a_shell_and_never_for_an_old_warning(serve, tmp_path):
    service = serve({}, notify={"siren": {"command": [sys.executable, "-S", "-c", NOTE_RUN, "$(touch x); *"]}}).service
    service.publish([old := intrusion(age_s=5.1)])
    wait_for(lambda: service.outbox.health()[0].expired)

    def sounds():  # on a machine so busy that a fresh one also goes stale, the next is tried
        service.publish([intrusion(zone="`touch y`")])
        time.sleep(0.5)
        return (tmp_path / "runs").exists() and (tmp_path / "runs").read_text()

    runs = wait_for(sounds)
    assert old.id not in runs
    assert runs.splitlines()[0].endswith(" `touch y` $(touch x); *")
    assert not {"x", "y"} & {path.name for path in tmp_path.iterdir()}


def test_a_crowd_is_one_incident_and_one_message_and_a_new_entrant_is_announced(camera, receiver, serve):
    camera.show(INSIDE, ALSO_INSIDE, (235, 130))
    notify = {"phone": {"apprise": f"json://127.0.0.1:{receiver.port}", "kinds": ["intrusion"], "group_seconds": 1}}
    api = serve({"gate": camera_keys(camera.url)}, notify=notify).api
    assert wait_for(receiver.events)[0]["message"].startswith("Someone entered pit (3 times)")
    [incident] = wait_for(lambda: api.read("/api/incidents"))
    api.post(f"/api/incidents/{incident['id']}/acknowledge").raise_for_status()
    camera.show(INSIDE, ALSO_INSIDE, (235, 130), (290, 125))
    wait_for(lambda: len(receiver.events()) == 2)
    assert api.wait_for_events("intrusion", 4)[-1]["id"] in receiver.events()[1]["message"]
    [incident] = api.read("/api/incidents")
    assert (incident["entries"], incident["verdict"]) == (4, None), "the new entrant calls for attention again"


def test_a_stream_of_entrants_is_paced_and_none_is_left_out():
    backlog, notices = Backlog(Channel(mqtt="mqtt://127.0.0.1", group_seconds=15)), []
    for second in range(60):
        if second < 40:
            backlog.add(intrusion(incident="one"))
        if notice := backlog.next(second):
            backlog.delivered(notice, second)
            notices.append((second, len(notice.events)))
    assert notices == [(0, 1), (15, 15), (30, 15), (45, 9)]


def test_a_fresh_alarm_goes_ahead_of_a_backlog():
    backlog = Backlog(Channel(mqtt="mqtt://127.0.0.1"))
    for event in (intrusion(age_s=100), intrusion(age_s=50), fresh := intrusion()):
        backlog.add(event)
    assert backlog.next(0).event is fresh


def test_an_incident_lasts_while_its_zone_is_occupied():
    incidents = Incidents()

    def at(second, status, *events):
        return incidents.update(events, [ZoneState("pit", status, 0)], SIZE_PX, second)

    [warning], _ = at(0, "warning", replace(intrusion(), kind="approach"))
    [first], [incident] = at(1, "alarm", intrusion())
    assert (incident.lead.id, incident.id) == (first.id, warning.incident)
    for second in range(2, 100):
        at(second, "alarm")
    assert at(100, "alarm", intrusion())[0][0].incident == first.incident
    assert at(101, "alarm", intrusion(zone="other"))[0][0].incident != first.incident
    assert at(120, "alarm", intrusion())[0][0].incident != first.incident


def test_home_assistant_gets_discovery_and_state_again_when_it_restarts(broker, camera, serve, stack, monkeypatch):
    monkeypatch.setattr("wideberth.notify.mqtt.STATE_EVERY_S", 1000)
    camera.show(INSIDE)
    first = stack.enter_context(closing(Subscriber(broker.port)))
    running = serve({"gate": camera_keys(camera.url)}, notify={"home": {"mqtt": broker.url}})
    wait_for(lambda: {"status": "alarm", "occupancy": 1} in first.values(ZONE_TOPIC))
    wait_for(lambda: "intrusion" in [event["kind"] for event in first.values("wideberth/events", "wideberth/late")])

    home = stack.enter_context(closing(Subscriber(broker.port)))
    config_topic = f"homeassistant/binary_sensor/wideberth/{slug('gate/pit alarm')}/config"
    wait_for(lambda: home.texts(config_topic) and home.texts("wideberth/status"))
    retained = {message.topic for message in home.messages if message.retain}
    assert {topic for topic in retained if not topic.endswith("/config")} == {"wideberth/status"}, (
        "no alarm is retained"
    )
    home.messages.clear()
    home.client.publish("homeassistant/status", "online")

    def state_after_discovery():
        topics = [message.topic for message in list(home.messages)]
        return config_topic in topics and topics[topics.index(config_topic) :].count(ZONE_TOPIC) >= 2

    wait_for(state_after_discovery)
    assert {"status": "alarm", "occupancy": 1} in home.values(ZONE_TOPIC)
    config = home.values(config_topic)[0]
    assert (config["state_topic"], config["device"]["name"], "object_id" in config) == (ZONE_TOPIC, "gate", False)
    assert [entry["topic"] for entry in config["availability"]] == ["wideberth/status", ZONE_TOPIC]

    running.api.delete("/api/cameras/gate").raise_for_status()
    wait_for(lambda: home.texts(config_topic)[-1] == "", "the entity to be withdrawn")
    running.close()
    wait_for(lambda: home.texts("wideberth/status")[-1:] == ["offline"])


def test_an_old_alarm_stays_off_the_topic_that_sirens_follow(broker, serve, stack):
    heard = stack.enter_context(closing(Subscriber(broker.port)))
    serve({}, notify={"home": {"mqtt": broker.url, "kinds": ["intrusion"]}}).service.publish([old := intrusion(6)])
    assert json.loads(wait_for(lambda: heard.texts("wideberth/late"))[0])["id"] == old.id
    assert not heard.texts("wideberth/events")


def test_a_broker_is_rejoined_though_paho_loses_its_thread(broker, serve, stack, monkeypatch):
    stop = Client.loop_stop

    def stop_too_late(client):
        monkeypatch.undo()
        stop(client)
        raise AttributeError("'NoneType' object has no attribute 'join'")

    heard = Subscriber(broker.port)
    serve({}, notify={"home": {"mqtt": broker.url}})
    wait_for(lambda: heard.texts("wideberth/status"))
    heard.close()
    monkeypatch.setattr(Client, "loop_stop", stop_too_late)
    broker.stop()
    broker.start()
    heard = stack.enter_context(closing(Subscriber(broker.port)))
    wait_for(lambda: heard.texts("wideberth/status") == ["online"])


def test_names_that_differ_get_topics_that_differ():
    names = ["gate 1", "gate/1", "gate_1", "gate#1", "门", "窗"]
    assert len({slug(name) for name in names}) == len(names)
    assert not set("".join(map(slug, names))) & set("/#+ ")


@pytest.mark.parametrize(
    ("channel", "cause"),
    [
        ({"webhook": "http://127.0.0.1/hunter22"}, "the secret signs"),
        ({"webhook": "ftp://hunter22", "secret": "s"}, "starts with https://"),
        ({"mqtt": "mqtt://u:hunter22@127.0.0.1:port"}, "a broker is a URL"),
        ({"mqtt": "mqtt://127.0.0.1:1#hunter22@127.0.0.1"}, "write them as %23"),
        ({"mqtt": "mqtt://u:hunter22@127.0.0.1/alarms"}, "give the topic as `topic`"),
        ({"apprise": "nothing://hunter22"}, "not a URL that Apprise knows"),
        ({"command": ["siren --key hunter22"]}, "list each argument by itself"),
        ({"command": ["true"], "max_age_seconds": 60}, "never runs for a warning over 5 s old"),
        ({"command": ["true"], "kinds": ["intrusoin"]}, "did you mean 'intrusion'?"),
        ({"command": ["true"], "zones": ["pti"]}, "did you mean 'pit'?"),
        ({"mqtt": "${NOT_SET_ANYWHERE}"}, "NOT_SET_ANYWHERE is not set"),
    ],
)
def test_a_faulty_channel_is_refused_by_name_without_its_secret(channel, cause, cli, tmp_path, entry_film):
    site = tmp_path / "site.yaml"
    site.write_text(json.dumps({"cameras": {"gate": camera_keys(entry_film)}, "notify": {"out": channel}}))
    outcome = cli("check", site)
    assert outcome.code == 2
    assert "notify.out" in outcome.err
    assert cause in outcome.err
    assert "hunter22" not in outcome.err
