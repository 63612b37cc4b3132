"""Passwords stay out of messages, however the address around them was typed."""

import logging
import random
import string
from pathlib import Path
from secrets import token_hex

import pytest
from service.parts import wait_for

from wideberth.core.errors import InputError
from wideberth.core.redaction import RedactingFormatter, redact, remember, shown_url
from wideberth.notify.channels import open_channel
from wideberth.site.channels import Channel
from wideberth.site.variables import expand

MISTAKES = [
    "cameras: {gate: {source: 'rtsp:/admin:${PW}@127.0.0.1/s'}}",
    "cameras: {gate: {source: 'admin:${PW}@127.0.0.1/s'}}",
    "cameras: {gate: {source: 'admin:SECRET@127.0.0.1/s'}}",
    "cameras: {gate: {source: '127.0.0.1/user=admin&password=SECRET'}}",
    "cameras: {gate: {source: '127.0.0.1/${PW}/s'}}",
    "notify: {home: {mqtt:mqtt://u:SECRET@127.0.0.1}}",
    "notify: {phone: {apprise:tgram://SECRET/1}}",
    "notify: {'mqtt://u:SECRET@127.0.0.1': {mqtt: 'mqtt://127.0.0.1'}}",
    "notify: {'tgram://SECRET/1': }",
    "notify:\n  home: {mqtt: 'mqtt://127.0.0.1', kinds: ['https://127.0.0.1/SECRET']}",
    "notify:\n  mqtt://u:SECRET@127.0.0.1: 1\n  mqtt://u:SECRET@127.0.0.1: 2",
    "notify:\n  tgram://SECRET/1: 1\n  tgram://SECRET/1: 2",
]


@pytest.mark.parametrize("text", MISTAKES)
def test_check_names_a_mistake_without_its_password(text, cli, tmp_path, monkeypatch):
    monkeypatch.setenv("PW", secret := f"p{token_hex(6)}")
    (tmp_path / "site.yaml").write_text(text.replace("SECRET", secret))
    outcome = cli("check", tmp_path / "site.yaml")
    assert outcome.code == 2
    assert secret not in outcome.out + outcome.err


@pytest.mark.slow
def test_a_mistake_saved_while_serving_shows_its_password_nowhere(serve, monkeypatch, caplog):
    monkeypatch.setenv("PW", secret := f"p{token_hex(6)}")
    running, faults = serve({}), [None]
    for text in (MISTAKES[0], MISTAKES[5], MISTAKES[7]):
        running.site.write_text(text.replace("SECRET", secret))
        faults.append(wait_for(lambda: (fault := running.api.health()["site_fault"]) not in faults and fault))
    assert secret not in f"{faults} {running.api.wait_for_events('site_fault')} {caplog.text}"


def test_any_password_is_hidden_in_any_spelling_of_its_address(monkeypatch):
    chance = random.Random(1)
    for _ in range(200):
        start, end = (f"z{chance.getrandbits(32):x}" for _ in range(2))
        password = start + "".join(chance.choices(string.punctuation.replace("$", "") + " é", k=3)) + end
        monkeypatch.setenv("CAMERA_PW", password)
        form = chance.choice(["rtsp://u:{}@h/s", "rtsp:/u:{}@h/s", "u:{}@h", "http://h/s?pwd={}", " 'rtsp://u:{}@h'"])
        address = expand(form.format("${CAMERA_PW}"))
        for text in (address, repr(address), str(Path("/site", address.replace("//", "/", 1))), password):
            shown = redact(f"cannot open {text}: no")
            assert start not in shown and end not in shown, (text, shown)


def test_a_traceback_in_the_log_is_redacted():
    remember(url := f"https://hooks.example/{token_hex(8)}")
    error = OSError(f"cannot reach {url}")
    record = logging.makeLogRecord({"msg": "failed", "exc_info": (OSError, error, None)})
    assert RedactingFormatter().format(record).endswith("OSError: cannot reach https://hooks.example")


def test_other_text_is_left_whole():
    remember("rtsp://root:gatekeep@127.0.0.1/entrance")
    for text in ("the gatekeeper's entrance", r"C:\Users\me@work\a.mp4", "22:00 to 06:00", "/srv/@eaDir: no such file"):
        assert redact(text) == text
    assert shown_url("tgram://123:token/chat") == "tgram://..."


@pytest.mark.parametrize(
    "url",
    [
        "ntfy://user:pa/ss@ntfy.example/topic",
        "ntfy://user:12/ss@ntfy.example/topic",
        "ntfy://user:pa?ss@ntfy.example/topic",
        "ntfy://user:pa#ss@ntfy.example/topic",
        "ntfy://ntfy.example",
        "ntfy://ntfy.example:80a/topic",
        "ntfy://ntfy.example?to=topic",
        "ntfy://ntfy.example/topic, nothing://else",
    ],
)
def test_an_address_that_is_misread_is_refused_and_not_taken_for_the_public_service(url):
    with pytest.raises(InputError):  # opening a channel contacts nobody
        open_channel("phone", Channel(apprise=url), Path())


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("ntfys://user:pa%2Fss@ntfy.example/topic", "ntfy at ntfy.example"),
        ("ntfys://user:${PW}@ntfy.example:8443/topic", "ntfy at ntfy.example:8443"),
        ("ntfy://pi/topic", "ntfy at pi"),
        ("ntfy://topic", "ntfy at ntfy.sh"),
        ("https://ntfy.sh/topic", "ntfy at ntfy.sh"),
        ("tgram://123456789:abcdefghijklmnop/@guards", "Telegram"),
        ("tgram://123456789:abcdefghijklmnop/11/22", "Telegram (1 of 2); Telegram (2 of 2)"),
        ("pover://abcdefghijklmnopqrstuvwxyz1234@abcdefghijklmnopqrstuvwxyz5678", "Pushover"),
        ("mailtos://me:pass@example.com?to=you@example.com", "E-Mail at example.com:587"),
        ("slack://T1JJ3T3L2/A1BRTD4JD/TIiajkdnlazkcOXrIdevi7FQ/#gate/@guard", "Slack (1 of 2); Slack (2 of 2)"),
    ],
)
def test_a_channel_shows_its_server_and_no_token(url, shown, monkeypatch):
    monkeypatch.setenv("PW", "pa/ss#?@")
    assert open_channel("phone", Channel(apprise=url), Path()).shown == shown
