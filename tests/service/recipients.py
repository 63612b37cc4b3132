"""Those who receive warnings, on loopback, and an outbox with no cameras behind it."""

import email
import email.policy
import json
import socket
import ssl
import threading
import time
from contextlib import ExitStack, suppress
from dataclasses import replace
from datetime import timedelta

import trustme
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult
from service.parts import HttpServer, Request, Server, wait_for

from wideberth.core.event import Event
from wideberth.notify.channels import open_channel
from wideberth.notify.outbox import Outbox
from wideberth.site.channels import Channel
from wideberth.store.store import Store


def aged(event, age_s):
    return replace(event, time=event.time - timedelta(seconds=age_s))


def intrusion(age_s=0.0, **details):
    return aged(Event.now("intrusion", **{"camera": "gate", "zone": "pit", "tracks": (1,)} | details), age_s)


def keep_to_loopback(monkeypatch):
    """However a URL comes to be parsed, nothing leaves this machine, through a proxy either."""
    look_up = socket.getaddrinfo

    def only_loopback(host, *arguments, **options):
        if host not in ("127.0.0.1", b"127.0.0.1", "localhost"):
            raise socket.gaierror(socket.EAI_NONAME, "tests stay on loopback")
        return look_up(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", only_loopback)
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.setenv(name, "*")


class Sending(ExitStack):
    def __init__(self, folder, cameras=None, **channels):
        super().__init__()
        self.folder, self.store, self._settings = folder, Store(folder / "data"), {}
        self.callback(self.store.close)
        self.outbox = Outbox(self.store, lambda: Event.now("heartbeat", reason="all is well"), lambda: cameras or {})
        self.callback(self.outbox.close)
        self.configure(**channels)

    def configure(self, **channels):
        old, self._settings = self._settings, {name: Channel(**keys) for name, keys in channels.items()}
        changed = {name: settings for name, settings in self._settings.items() if settings != old.get(name)}
        senders = {name: open_channel(name, settings, self.folder) for name, settings in changed.items()}
        self.outbox.configure(self._settings, senders)

    def post(self, *events, incidents=()):
        self.outbox.post(events, incidents)

    def test(self):
        return self.outbox.test(self.health.name, Event.now("test"))

    @property
    def health(self):
        return self.outbox.health()[0]

    def wait_until_sent(self):
        wait_for(lambda: self.store.writer.catch_up(1) and not self.store.database.rows("SELECT 1 FROM outbox"))


class Endpoint(HttpServer):
    """Takes webhooks, and ntfy's messages. `reply` gives a status and headers, or answers by itself."""

    def __init__(self, tls=None):
        super().__init__()
        self.tried, self.taken, self.reply, self._tls = [], [], lambda _request, _handler: (200, {}), tls

    def start(self):
        super().start()
        if self._tls:
            self._server.socket = self._tls.wrap_socket(self._server.socket, server_side=True)

    def answer(self, handler):
        body = handler.rfile.read(int(handler.headers.get("content-length", 0)))
        self.tried.append(request := Request(time.time(), {k.lower(): v for k, v in handler.headers.items()}, body))
        if reply := self.reply(request, handler):
            if reply[0] == 200:
                self.taken.append(request)
            handler.send_response(reply[0])
            for name, value in {"content-length": "0", **reply[1]}.items():
                handler.send_header(name, value)
            handler.end_headers()

    def answers(self, status, **headers):
        self.reply = lambda *_: (status, {name.replace("_", "-"): value for name, value in headers.items()})

    def trickles(self, start):
        def reply(_request, handler):
            handler.wfile.write(start)
            while not self.stopping.wait(0.05):
                handler.wfile.write(b"x")

        self.reply = reply

    def messages(self):
        return [json.loads(request.body) for request in list(self.taken) if request.body.startswith(b"{")]

    def hook(self, **keys):
        return {"webhook": self.url, "secret": "whsec_c2VjcmV0IG9mIGEgdGVzdA==", **keys}

    def ntfy(self, topics="alarms", **keys):
        return {"apprise": f"ntfy://127.0.0.1:{self.port}/{topics}", **keys}


class Authority:
    def __init__(self, folder):
        authority = trustme.CA()
        self.file, self.server_file = folder / "authority.pem", folder / "server.pem"
        authority.cert_pem.write_to_path(self.file)
        authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(self.server_file)
        self.server = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        self.server.load_cert_chain(self.server_file)


class MailServer(Server):
    """It asks for STARTTLS and a login, and has no mailbox called nobody."""

    PASSWORD = "mail-pass-1"

    def __init__(self, tls):
        super().__init__()
        self._tls, self.mails = tls, []

    def start(self):
        options = {"tls_context": self._tls, "require_starttls": True, "authenticator": self._check_login}
        self._controller = Controller(self, "127.0.0.1", self.port, ready_timeout=60, server_hostname="mail", **options)
        self._controller.start()

    def stop(self):
        self._controller.stop()

    def url(self, to, password=PASSWORD):
        return f"mailtos://site:{password}@127.0.0.1:{self.port}?smtp=127.0.0.1&from=site@example.com&to={to}"

    def _check_login(self, _server, _session, _envelope, _mechanism, login):
        return AuthResult(success=login.password == self.PASSWORD.encode(), handled=False)

    async def handle_RCPT(self, _server, _session, envelope, address, _options):
        if address.startswith("nobody@"):
            return "550 no such mailbox"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, _server, _session, envelope):
        self.mails.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return "250 OK"


class Link(Server):
    """A way to another port that can fall silent, with no FIN to either end."""

    def __init__(self, to_port):
        super().__init__()
        self._to_port, self._sockets, self.is_up = to_port, [], True

    def start(self):
        self._sockets.append(listener := socket.create_server(("127.0.0.1", self.port)))
        threading.Thread(target=self._accept, args=(listener,), daemon=True).start()

    def stop(self):
        for connection in self._sockets:
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
            connection.close()

    def _accept(self, listener):
        with suppress(OSError):
            while True:
                ends = listener.accept()[0], socket.create_connection(("127.0.0.1", self._to_port))
                self._sockets += ends
                for way in (ends, ends[::-1]):
                    threading.Thread(target=self._carry, args=way, daemon=True).start()

    def _carry(self, source, sink):
        with suppress(OSError):
            while data := source.recv(65_536):
                if self.is_up:
                    sink.sendall(data)
