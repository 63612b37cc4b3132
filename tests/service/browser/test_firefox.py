"""An alarm seen through in Firefox. Playwright drives only a build of its own, so this speaks Marionette."""

import json
import socket
from contextlib import closing

import pytest
from service.parts import PATIENCE_S, end, free_port, is_listening, program, spawn, wait_for
from service.running import PASSWORD
from service.stage import INSIDE

pytestmark = pytest.mark.slow

# Whatever it would fetch for itself goes to a proxy that is not there. Loopback is never proxied.
NO_NETWORK = {"network.proxy.type": 1, "network.proxy.socks": "127.0.0.1", "network.proxy.socks_remote_dns": True}


class Firefox:
    def __init__(self, port):
        self._socket = socket.create_connection(("127.0.0.1", port), PATIENCE_S)
        self._reader = self._socket.makefile("rb")
        self._read()
        self.call("NewSession")

    def call(self, command, **parameters):
        message = json.dumps([0, 1, f"WebDriver:{command}", parameters]).encode()
        self._socket.sendall(b"%d:%s" % (len(message), message))
        _, _, error, result = self._read()
        assert not error, error
        return result.get("value") if isinstance(result, dict) else result

    def until(self, expression):
        script = f"const $ = (selector) => document.querySelector(selector); return {expression}"
        return wait_for(lambda: self.call("ExecuteScript", script=script, args=[]), expression)

    def click(self, selector):
        self.call("ElementClick", id=next(iter(self.until(f"$({selector!r})").values())))

    def close(self):
        self._reader.close()
        self._socket.close()

    def _read(self):
        length = b"".join(iter(lambda: self._reader.read(1) or b":", b":"))
        return json.loads(self._reader.read(int(length)))


@pytest.fixture
def firefox(tmp_path, stack):
    port = free_port()
    preferences = NO_NETWORK | {"network.proxy.socks_port": free_port(), "marionette.port": port}
    lines = (f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in preferences.items())
    (tmp_path / "user.js").write_text("".join(lines))
    stack.callback(end, spawn(program("firefox-esr"), "--headless", "--marionette", "--profile", tmp_path))
    wait_for(lambda: is_listening(port), "Firefox")
    return stack.enter_context(closing(Firefox(port)))


def test_firefox_shows_an_alarm_and_takes_its_verdict(site, add_camera, firefox):
    gate = add_camera()
    firefox.call("Navigate", url=site.api.url)
    firefox.until(f"$('[type=password]') && ($('[type=password]').value = {PASSWORD!r})")
    firefox.click("form .primary")
    firefox.until("$('.picture')?.textContent.includes('pit: clear')")
    gate.show(INSIDE)
    incident = site.api.wait_for_clip(camera=gate.name)
    firefox.click("#alarms:not([hidden])")
    firefox.until("$('.player .culprit') && $('.player .shape.place')")
    # Firefox plays H.264 only with the system's FFmpeg. Without it, the snapshot must stand in.
    firefox.until("$('video').currentTime > 0 || ($('video').hidden && $('.player img').naturalWidth)")
    firefox.call("Back")
    firefox.until("!$('dialog')")
    firefox.call("Forward")
    firefox.click("dialog footer .primary")
    firefox.until("!$('dialog') && $('#alarms').hidden")
    assert site.api.read(f"/api/incidents/{incident['id']}")["verdict"] == "seen"
    firefox.click("nav [href='#/counts']")
    firefox.until("$('.card.intrusion .total')?.textContent === '1'")
