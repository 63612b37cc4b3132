"""Warnings arrive, or the channel says why not."""

import base64
import hmac
import signal
import threading
import time
from contextlib import closing
from dataclasses import replace
from email.utils import formatdate

import cv2
import numpy as np
import pytest
from service.parts import Broker, Subscriber, wait_for
from service.recipients import Authority, Endpoint, Link, MailServer, Sending, aged, intrusion, keep_to_loopback
from standardwebhooks import Webhook, WebhookVerificationError

from wideberth.core.event import Event, ZoneState
from wideberth.core.status import CameraStatus
from wideberth.notify.backlog import Backlog
from wideberth.notify.escalation import Escalation
from wideberth.notify.topics import slug
from wideberth.runtime.incidents import Incidents
from wideberth.site.camera import Camera
from wideberth.site.channels import Channel

pytestmark = pytest.mark.slow
CAMERAS = {"gate": Camera(source="0", zones={"pit": {"polygon": [[900, 300], [1800, 300], [1800, 1020], [900, 1020]]}})}


@pytest.fixture(autouse=True)
def _loopback_only(monkeypatch):
    keep_to_loopback(monkeypatch)


@pytest.fixture
def endpoint(stack):
    return stack.enter_context(Endpoint())


@pytest.fixture
def send(stack, tmp_path):
    return lambda **channels: stack.enter_context(Sending(tmp_path, CAMERAS, **channels))


@pytest.fixture
def authority(tmp_path):
    return Authority(tmp_path)


def offline(age_s=0.0, camera="gate"):
    return aged(Event.now("offline", camera=camera, reason="no video"), age_s)


def status(name="gate"):
    return CameraStatus(name, "watching", None, (ZoneState("pit", "clear", 0),))


def save_snapshot(sending, event):
    path = sending.store.media.snapshot(event.incident, event.id)
    with sending.store.media.writing(path) as file:
        file.write_bytes(cv2.imencode(".jpg", np.full((360, 640, 3), 60, np.uint8))[1].tobytes())


def assert_is_marked(jpeg):
    bgr = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR).astype(int)
    assert bgr[200, 397].min() > 200, "the box"
    assert bgr[300, 550, 2] > bgr[300, 550, 0] + 15, "the zone"
    assert abs(bgr[50, 50] - 60).max() < 5


def post_entry(sending, kind="intrusion"):
    """In a frame three times the size of its snapshot."""
    seen = replace(intrusion(box=(1200, 450, 1320, 750)), kind=kind)
    [event], incidents = Incidents().update([seen], (), (1920, 1080), 0)
    sending.post(event, incidents=incidents)
    return event


@pytest.mark.parametrize("form", ["ntfy://{0}/bad/good", "ntfy://{0}/bad, ntfy://{0}/good"])
def test_a_bad_target_repeats_and_holds_up_nothing_for_a_good_one_and_is_still_owed(form, endpoint, send):
    endpoint.reply = lambda request, _: (403 if request.json["topic"] == "bad" else 200, {})
    channel = {"apprise": form.format(f"127.0.0.1:{endpoint.port}")}
    sending = send(phone=channel)
    sending.post(intrusion())
    wait_for(lambda: sending.health.failures >= 2)
    sending.post(offline())
    wait_for(lambda: len(endpoint.taken) == 2)
    assert "(1 of 2): it answered 403" in sending.health.fault
    sending.close()
    endpoint.answers(200)
    send(phone=channel).wait_until_sent()
    heard = [(message["topic"], "offline" in message["message"]) for message in endpoint.messages()]
    assert heard == [("good", False), ("good", True), ("bad", False), ("bad", True)]


@pytest.mark.parametrize("way", ["ntfy", "hook"])
def test_each_failure_has_its_own_words(way, endpoint, send):
    sending = send(out=getattr(endpoint, way)())
    assert f"127.0.0.1:{endpoint.port}" in sending.health.shown
    endpoint.reply = lambda _, handler: (301, {"location": "/moved"}) if handler.command == "POST" else (200, {})
    assert "301 Moved Permanently; redirects are not followed" in sending.test()
    for code, words in {401: "Unauthorized; check the login", 404: "Not Found; check the address", 500: "Int"}.items():
        endpoint.answers(code)
        assert f"it answered {code} {words}" in sending.test()
    endpoint.reply = lambda *_: None
    assert "closed the connection" in sending.test()
    endpoint.stop()
    assert "nothing listens" in sending.test()
    assert (sending.health.delivered, endpoint.taken) == (0, [])


@pytest.mark.parametrize("way", ["ntfy", "hook"])
def test_an_answer_that_never_ends_is_given_up(way, endpoint, send, monkeypatch):
    monkeypatch.setattr("wideberth.notify.webhook.TIMEOUT_S", 0.5)
    monkeypatch.setattr("wideberth.notify.apprise.TIMEOUT_S", 0.5)
    endpoint.trickles(b"HTTP/1.1 200 OK\r\nslow: ")
    sending = send(out=getattr(endpoint, way)())
    sending.post(intrusion())
    assert "answer in" in wait_for(lambda: sending.health.fault)
    endpoint.answers(200)
    sending.wait_until_sent()


def test_a_webhook_that_says_yes_and_then_trickles_has_the_message(endpoint, send):
    endpoint.trickles(b"HTTP/1.1 200 OK\r\ncontent-length: 100000\r\n\r\n")
    sending = send(out=endpoint.hook())
    sending.post(intrusion(), intrusion())
    sending.wait_until_sent()
    assert len(endpoint.tried) == 2


@pytest.mark.parametrize(
    ("code", "after", "pause"), [(429, "600", "10 min"), (503, "a date", "20 min"), (410, "", "60 min")]
)
def test_a_webhook_that_asks_to_be_left_alone_is_until_a_test_arrives(code, after, pause, endpoint, send):
    endpoint.answers(code, retry_after=after.replace("a date", formatdate(time.time() + 1210, usegmt=True)))
    sending = send(out=endpoint.hook())
    sending.post(intrusion())
    assert f"left alone for {pause}" in wait_for(lambda: sending.health.fault)
    sending.post(intrusion())
    time.sleep(0.6)
    assert len(endpoint.tried) == 1
    endpoint.answers(200)
    assert sending.test() is None
    sending.wait_until_sent()


def test_a_secret_without_the_prefix_suits_the_library_and_receivers_that_use_its_text(endpoint, send):
    secret = "0123456789abcdef0123456789abcdef"

    def with_text(request, _):
        signed = f"{request.headers['webhook-id']}.{request.headers['webhook-timestamp']}.".encode() + request.body
        expected = "v1," + base64.b64encode(hmac.digest(secret.encode(), signed, "sha256")).decode()
        return 200 if request.headers["webhook-signature"] == expected else 401, {}

    def with_library(request, _):
        try:
            Webhook(secret).verify(request.body, request.headers)
        except WebhookVerificationError:
            return 400, {}
        return 200, {}

    sending = send(out=endpoint.hook(secret=secret))
    for endpoint.reply, requests in ((with_text, 2), (with_library, 5)):
        assert (sending.test(), sending.test(), len(endpoint.tried)) == (None, None, requests)


def test_a_phone_that_returns_gets_the_fresh_alarm_and_then_one_summary(endpoint, send):
    endpoint.stop()
    sending = send(phone=endpoint.ntfy())
    old = [intrusion(4000 - step, incident=str(step)) for step in range(1197)]
    sending.post(*old, offline(900), aged(Event.now("online", camera="gate"), 800), offline(600, "yard"))
    sending.close()
    sending = send(phone=endpoint.ntfy())
    sending.post(fresh := intrusion())
    failures = sending.health.failures
    wait_for(lambda: sending.health.waiting == 1201 and sending.health.failures > failures)
    endpoint.start()
    sending.wait_until_sent()
    first, summary = (message["message"] for message in endpoint.messages())
    assert fresh.id in first
    assert summary.startswith("1,200 events since")
    assert "1,197 intrusion: gate / pit" in summary
    assert [line.split(":")[1] for line in summary.splitlines() if line.startswith("Not over")] == [" yard"]


def test_a_few_late_events_are_told_in_full_and_recent_alarms_go_ahead_of_a_summary():
    def texts(*events):
        backlog, found = Backlog(Channel(apprise="json://127.0.0.1"), summarises=True), []
        for event in events:
            backlog.add(event)
        while notice := backlog.next(0):
            found.append(notice.text.split()[0])
            backlog.delivered(notice, 0)
        assert not backlog
        return found

    assert texts(*(intrusion(600) for _ in range(4))) == ["Someone"] * 4
    assert texts(*(intrusion(600) for _ in range(40)), intrusion(30)) == ["Someone", "40"]
    assert texts(*(intrusion(30) for _ in range(40))) == ["Someone"] * 5 + ["35"]


@pytest.mark.parametrize(("query", "priorities"), [("", [None, "max", None]), ("?priority=low", ["low"] * 3)])
def test_a_person_down_has_the_top_priority_unless_the_url_sets_one(endpoint, send, query, priorities):
    sending = send(phone=endpoint.ntfy(f"alarms{query}"))
    for kind in ("intrusion", "person_down", "intrusion"):
        sending.post(replace(intrusion(), kind=kind, duration_s=10.0))
        sending.wait_until_sent()
    assert [request.headers.get("x-priority") for request in endpoint.taken] == priorities


def test_a_channel_is_working_again_after_a_failed_test_with_no_event(endpoint, send):
    endpoint.answers(500)
    sending = send(phone=endpoint.ntfy())
    assert sending.test() == sending.health.fault is not None
    endpoint.answers(200)
    wait_for(lambda: sending.health.fault is None)
    assert len(endpoint.taken) == 1


def test_what_a_removed_recipient_was_owed_goes_to_no_other(endpoint, send):
    endpoint.answers(503)
    sending = send(phone=endpoint.ntfy("one/two"))
    sending.post(intrusion())
    sending.configure(phone=endpoint.ntfy("one"))
    sending.configure(phone=endpoint.ntfy("one/three"))
    endpoint.answers(200)
    sending.wait_until_sent()
    assert "three" not in {message["topic"] for message in endpoint.messages()}


def test_the_will_of_a_dead_connection_does_not_leave_the_site_offline(broker, send, stack, tmp_path):
    heard, link = stack.enter_context(closing(Subscriber(broker.port))), stack.enter_context(Link(broker.port))
    before = send(home={"mqtt": f"mqtt://127.0.0.1:{link.port}"})
    wait_for(lambda: heard.texts("wideberth/status") == ["online"])
    link.is_up = False
    stack.enter_context(Sending(tmp_path / "again", home={"mqtt": broker.url}))
    wait_for(lambda: len(heard.texts("wideberth/status")) >= 2)
    link.stop()
    wait_for(lambda: heard.texts("wideberth/status")[-2:] == ["offline", "online"])
    assert wait_for(lambda: before.health.fault)


def test_two_channels_share_a_broker_and_one_leaves(broker, send, stack):
    heard = stack.enter_context(closing(Subscriber(broker.port)))
    channels = {name: {"mqtt": broker.url, "cameras": [name]} for name in ("gate", "yard")}
    gate, yard = (f"homeassistant/binary_sensor/wideberth/{slug(f'{name}/pit alarm')}/config" for name in channels)
    sending = send(**channels)
    sending.outbox.show([status("gate"), status("yard")])
    wait_for(lambda: heard.texts(gate) and heard.texts(yard))
    sending.configure(gate=channels["gate"])
    sending.outbox.show([status("gate"), status("yard")])
    wait_for(lambda: heard.texts("wideberth/status")[-2:] == ["offline", "online"])
    wait_for(lambda: heard.texts(yard)[-1] == "")
    assert all(heard.texts(gate))


def test_a_broker_that_dies_or_freezes_is_a_fault_with_nothing_to_send(broker, send, monkeypatch):
    monkeypatch.setattr("wideberth.notify.mqtt.KEEPALIVE_S", 1)
    sending = send(home={"mqtt": broker.url, "heartbeat_seconds": 0})
    wait_for(lambda: sending.test() is None)
    broker.process.send_signal(signal.SIGSTOP)
    wait_for(lambda: sending.health.fault)
    broker.stop()
    wait_for(lambda: "nothing listens" in sending.health.fault)
    broker.start()
    wait_for(lambda: sending.health.fault is None)


def test_a_webhook_and_a_broker_over_tls_are_checked(authority, send, stack, tmp_path, monkeypatch):
    endpoint, broker = stack.enter_context(Endpoint(authority.server)), Broker(tmp_path)
    with (tmp_path / "mosquitto.conf").open("a") as settings:  # as root it would change user, and not find the key
        settings.write(f"user root\ncertfile {authority.server_file}\nkeyfile {authority.server_file}\n")
    stack.enter_context(broker)
    hook = endpoint.hook(webhook=endpoint.url.replace("http", "https"))
    for channel in (hook, {"mqtt": broker.url.replace("mqtt", "mqtts")}):
        with send(out=channel) as sending:
            wait_for(lambda: "certificate is not trusted" in sending.test())
        with monkeypatch.context() as trusting:
            trusting.setenv("SSL_CERT_FILE", str(authority.file))
            with send(out=channel) as sending:
                wait_for(lambda: sending.test() is None)
    assert len(endpoint.taken) == 1


def test_mail_brings_the_words_with_a_link_and_then_the_picture(authority, send, stack, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(authority.file))
    server = stack.enter_context(MailServer(authority.server))
    with send(mail={"apprise": server.url("guard@example.com", "wrong-pass")}) as sending:
        assert sending.test() == "the mail server refused the login"
    url = server.url("guard@example.com,nobody@example.com")
    sending = send(mail={"apprise": url, "pictures": True, "console_url": "https://site.example/#/live"})
    event = post_entry(sending)
    [words] = wait_for(lambda: server.mails)
    link = f"https://site.example/#/timeline?incident={event.incident}&event={event.id}"
    assert (words["to"], words["subject"]) == ("guard@example.com", "gate")
    assert link in words.get_body(["plain"]).get_content()
    save_snapshot(sending, event)
    wait_for(lambda: len(server.mails) == 2)
    assert_is_marked(next(part for part in server.mails[1].walk() if part.get_filename()).get_content())
    assert "nobody@example.com" in wait_for(lambda: sending.health.fault)


def test_only_a_channel_that_asks_gets_pictures(broker, send, stack):
    phone, hook, plain = (stack.enter_context(Endpoint()) for _ in range(3))
    heard = stack.enter_context(closing(Subscriber(broker.port)))
    sending = send(
        phone=phone.ntfy(pictures=True),
        hook=hook.hook(pictures=True),
        home={"mqtt": broker.url, "pictures": True},
        plain_phone=plain.ntfy(),
        plain_hook=plain.hook(),
        plain_home={"mqtt": broker.url, "topic": "plain"},
    )
    sending.outbox.show([status()])
    save_snapshot(sending, event := post_entry(sending))
    wait_for(lambda: len(phone.taken) == len(hook.taken) == len(plain.taken) == 2)
    assert_is_marked(phone.taken[1].body)
    picture = Webhook(hook.hook()["secret"]).verify(hook.taken[1].body, hook.taken[1].headers)
    assert (picture["kind"], picture["event"]) == ("picture", event.id)
    assert_is_marked(base64.b64decode(picture["jpeg_base64"]))
    [published] = wait_for(lambda: [message for message in list(heard.messages) if message.topic.endswith("/picture")])
    assert_is_marked(published.payload)
    [entity] = wait_for(lambda: heard.values(f"homeassistant/image/wideberth/{slug('gate/Last incident')}/config"))
    assert entity["image_topic"] == published.topic == "wideberth/cameras/gate/picture"
    sending.close()
    assert [len(request.body) < 1000 and b"link" not in request.body for request in plain.tried] == [True, True]


def test_a_test_finds_a_server_that_refuses_pictures(endpoint, send):
    endpoint.reply = lambda request, _: (200 if request.body.startswith(b"{") else 413, {})
    sending = send(phone=endpoint.ntfy(pictures=True))
    assert sending.test().startswith("a picture did not arrive: it answered 413")
    assert sending.health.fault
    endpoint.answers(200)
    assert (sending.test(), sending.health.fault) == (None, None)


def test_an_upload_holds_up_no_alarm(endpoint, send):
    uploading, done = threading.Event(), threading.Event()

    def reply(request, _):
        if not request.body.startswith(b"{"):
            uploading.set()
            done.wait(60)
        return 200, {}

    endpoint.reply = reply
    sending = send(phone=endpoint.ntfy("alarms?rto=60", pictures=True))
    save_snapshot(sending, post_entry(sending, "approach"))
    assert uploading.wait(60)
    post_entry(sending)
    wait_for(lambda: len(endpoint.messages()) == 2, patience_s=30)
    done.set()


def test_only_an_alarm_that_nobody_acknowledges_is_escalated_and_it_is_not_late(endpoint, serve):
    def raise_alarm(running, zone, age_s):
        events, incidents = Incidents().update([intrusion(age_s, zone=zone)], (), (640, 360), 0)
        running.service.publish(events, incidents)
        return events[0]

    running = serve({}, notify={"boss": endpoint.hook(escalate_after_seconds=600, heartbeat_seconds=0)})
    answered, ignored = raise_alarm(running, "answered", 500), raise_alarm(running, "ignored", 500)
    running.api.post(f"/api/incidents/{answered.incident}/acknowledge").raise_for_status()
    running.close()
    assert not endpoint.tried
    running = serve({}, notify={"boss": endpoint.hook(escalate_after_seconds=400, heartbeat_seconds=0)})
    wait_for(lambda: endpoint.taken and not running.service.store.database.rows("SELECT 1 FROM outbox"))
    [message] = endpoint.messages()
    assert (message["id"], message["escalated"]) == (ignored.id, True)
    assert message["text"].startswith("Not acknowledged: Someone entered ignored, ")


def test_an_escalation_speaks_for_its_incident_and_may_sound_a_siren():
    events = [intrusion(age_s, incident=name) for age_s, name in ((61, "a"), (30, "a"), (30, "b"))]
    events.append(replace(events[1], id="a fall", kind="person_down"))
    escalation = Escalation(60, lambda _: False)
    assert all(map(escalation.hold, events))
    released = escalation.release()
    assert (released.unanswered, released.settled_ids, len(escalation)) == (events[:1], [events[1].id], 2)
    backlog = Backlog(Channel(command=["siren"], escalate_after_seconds=60))
    backlog.add(events[0])
    assert not backlog.expire()
    assert not backlog.next(0).is_late
