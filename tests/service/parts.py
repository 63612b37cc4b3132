"""Real servers on loopback, for the tests and the benchmarks."""

import json
import os
import shutil
import socket
import subprocess
import threading
import time
from base64 import b64encode
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

PATIENCE_S = 180
"""On a busy machine, merely starting the program has taken 36 s."""
SEARCH_PATH = os.pathsep.join([os.environ["PATH"], str(Path(__file__).parents[2] / ".venv-tools" / "bin"), "/usr/sbin"])


def program(name):
    return shutil.which(name, path=SEARCH_PATH) or pytest.skip(f"needs {name}, which .ci/run installs")


def wait_for(condition, what="the condition", patience_s=PATIENCE_S):
    deadline_s = time.monotonic() + patience_s
    while not (result := condition()):
        assert time.monotonic() < deadline_s, f"waited {patience_s} s for {what}"
        time.sleep(0.05)
    return result


_ports = (10_000 + (os.getpid() * 211 + step) % 20_000 for step in range(20_000))


def free_port():
    """From below the range of outgoing connections, so that it is still free when a stopped server comes back."""
    for port in _ports:
        with suppress(OSError), socket.socket() as probe:
            probe.bind(("127.0.0.1", port))
            return port
    raise OSError("no port is free")


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def spawn(*arguments, **options):
    quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    return subprocess.Popen([str(argument) for argument in arguments], **quiet | options)


def end(process):
    process.kill()
    process.wait()


class Server:
    """It can be stopped, and started again on the same port."""

    def __init__(self):
        self.port = free_port()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()


class ProgramServer(Server):
    def start(self):
        self.process = spawn(*self.arguments)
        wait_for(lambda: is_listening(self.port), self.arguments[0])

    def stop(self):
        end(self.process)


class RtspServer(ProgramServer):
    USER, PASSWORD = "viewer", "s3cr@t#pass"

    def __init__(self, folder):
        super().__init__()
        program("ffmpeg")
        settings = dict.fromkeys(("rtmp", "hls", "webrtc", "srt"), False) | {
            "logLevel": "error",
            "rtspAddress": f"127.0.0.1:{self.port}",
            "rtspTransports": ["tcp"],
            "readTimeout": "10m",
            "authInternalUsers": [
                {"user": "any", "permissions": [{"action": "publish"}, {"action": "read", "path": "~^open"}]},
                {"user": self.USER, "pass": self.PASSWORD, "permissions": [{"action": "read"}]},
            ],
            "paths": {"all_others": {}},
        }
        (folder / "mediamtx.yml").write_text(json.dumps(settings))
        self.arguments = [program("mediamtx"), folder / "mediamtx.yml"]
        self._feeds = []

    def url(self, path):
        """Only paths that start with `open` can be read without the password."""
        return f"rtsp://127.0.0.1:{self.port}/{path}"

    def feed(self, path, video, *, inputs=None, **options):
        inputs = inputs or ["-re", "-stream_loop", "-1", "-i", video]
        output = ["-c", "copy", "-f", "rtsp", "-rtsp_transport", "tcp", self.url(path)]
        self._feeds.append(spawn(program("ffmpeg"), *inputs, *output, **options))
        wait_for(lambda: self._describe(path) != 404, f"the stream {path}")
        return self._feeds[-1]

    def end_feeds(self):
        while self._feeds:
            end(self._feeds.pop())

    def stop(self):
        self.end_feeds()
        super().stop()

    def _describe(self, path):
        login = b64encode(f"{self.USER}:{self.PASSWORD}".encode()).decode()
        with socket.create_connection(("127.0.0.1", self.port)) as connection:
            request = f"DESCRIBE {self.url(path)} RTSP/1.0\r\nCSeq: 1\r\nAuthorization: Basic {login}\r\n\r\n"
            connection.sendall(request.encode())
            return int(connection.recv(4096).split()[1])


class Broker(ProgramServer):
    def __init__(self, folder):
        super().__init__()
        (folder / "mosquitto.conf").write_text(f"listener {self.port} 127.0.0.1\nallow_anonymous true\n")
        self.arguments = [program("mosquitto"), "-c", folder / "mosquitto.conf"]
        self.url = f"mqtt://127.0.0.1:{self.port}"


class Subscriber:
    """Hears every topic."""

    def __init__(self, port):
        self.messages, subscribed = [], threading.Event()
        self.client = Client(CallbackAPIVersion.VERSION2)
        self.client.on_message = lambda _client, _data, message: self.messages.append(message)
        self.client.on_connect = lambda client, *_: client.subscribe("#", 1)
        self.client.on_subscribe = lambda *_: subscribed.set()
        self.client.connect("127.0.0.1", port)
        self.client.loop_start()
        assert subscribed.wait(PATIENCE_S)

    def texts(self, topic):
        return [message.payload.decode() for message in list(self.messages) if message.topic == topic]

    def values(self, *topics):
        return [json.loads(text) for topic in topics for text in self.texts(topic)]

    def catch_up(self):
        """Until it has heard all that the broker has taken so far."""
        self.client.publish("caught-up", "", qos=1)
        wait_for(lambda: self.texts("caught-up"))

    def close(self):
        self.client.disconnect()
        self.client.loop_stop()


class HttpServer(Server):
    def start(self):
        outer, self.stopping = self, threading.Event()

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                with suppress(OSError):
                    outer.answer(self)

            do_POST = do_GET

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", self.port), Handler)
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()

    def stop(self):
        if not self.stopping.is_set():
            self.stopping.set()
            self._server.shutdown()
            self._server.server_close()

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}/"


@dataclass
class Request:
    unix_s: float
    headers: dict
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class Receiver(HttpServer):
    """Takes webhooks. `status_for` gives the answer to each."""

    def __init__(self):
        super().__init__()
        self.requests, self.status_for = [], lambda _: 200

    def answer(self, handler):
        length = int(handler.headers["content-length"])
        request = Request(time.time(), dict(handler.headers), handler.rfile.read(length))
        if len(request.body) < length:  # the sender was killed
            return
        if (status := self.status_for(request.json)) == 200:
            self.requests.append(request)
        handler.send_response(status)
        handler.send_header("content-length", "0")
        handler.end_headers()

    def events(self, kind=None):
        return [event for request in list(self.requests) if kind in (None, (event := request.json).get("kind"))]
