"""FFmpeg's way to a camera over TLS or HTTP: through a port on loopback, with Python making the real connection.

FFmpeg cannot pin a certificate, and does not pass its TLS options on to an HLS stream's segments. Nor does it say
how far behind an HLS stream is.
"""

import re
import selectors
import socket
import ssl
import threading
from contextlib import closing, suppress
from email.utils import parsedate_to_datetime
from http.client import HTTPConnection, HTTPException, HTTPResponse, parse_headers
from urllib.parse import SplitResult, urljoin, urlsplit

from wideberth.core.errors import InputError
from wideberth.video.certificates import Trust

PORTS = {"http": 80, "https": 443, "rtsps": 322, "rtmps": 443}
"""Of the schemes that are relayed."""
LOOPBACK = "127.0.0.1"
MAX_HOSTS = 32
MAX_PLAYLIST_BYTES = 16_000_000
BLOCK_BYTES = 1 << 16
PLAYLIST_MARK = b"#EXTM3U"
PLAYLIST_URL = re.compile(r'(?:^|(?<=URI="))(?:https?:)?//[^"\s]+', re.MULTILINE | re.IGNORECASE)
HOP_HEADERS = ("host", "connection", "keep-alive", "transfer-encoding")

Server = tuple[str, str, int]
"""Scheme, host and port."""


class Relay:
    """For the life of one connection to a source."""

    def __init__(self, trust: Trust, timeout_s: float) -> None:
        self._trust, self._timeout_s = trust, timeout_s
        self._listeners: dict[Server, socket.socket] = {}
        self._lock, self._closed = threading.Lock(), False
        self.fault: str | None = None
        """Why the camera could not be reached. FFmpeg sees only a port that hangs up."""
        self.edge_age_s: float | None = None
        """How old the first picture of the newest segment was, when an HLS playlist was first read."""

    def local_url(self, url: str) -> str:
        """The path and the login stay as they are, so FFmpeg answers the camera's challenges itself."""
        parts = urlsplit(url)
        if parts.scheme not in PORTS or not parts.hostname:
            return url
        server = parts.scheme, parts.hostname, parts.port or PORTS[parts.scheme]
        with self._lock:
            if server not in self._listeners:
                if self._closed or len(self._listeners) == MAX_HOSTS:
                    raise InputError(f"it refers to more than {MAX_HOSTS} hosts")
                listener = self._listeners[server] = socket.create_server((LOOPBACK, 0))
                threading.Thread(target=self._accept, args=(listener, server), name="relay", daemon=True).start()
            port = self._listeners[server].getsockname()[1]
        login, at, _ = parts.netloc.rpartition("@")
        return f"{parts.scheme.removesuffix('s')}://{login}{at}{LOOPBACK}:{port}{_after_host(url, parts)}"

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for listener in self._listeners.values():
                with suppress(OSError):
                    listener.shutdown(socket.SHUT_RDWR)  # on Linux, closing alone does not wake `accept`
                listener.close()

    def _accept(self, listener: socket.socket, server: Server) -> None:
        with suppress(OSError):
            while True:
                client = listener.accept()[0]
                threading.Thread(target=self._serve, args=(client, server), name="relay", daemon=True).start()

    def _serve(self, client: socket.socket, server: Server) -> None:
        scheme, host, port = server
        with client:
            try:
                connect = socket.create_connection
                timeout_s = 2 * self._timeout_s  # FFmpeg's own time-out is the one that counts
                camera = (
                    connect((host, port), timeout_s)
                    if scheme == "http"
                    else self._trust.connect(*server[1:], timeout_s)
                )
            except (InputError, UnicodeError) as error:
                self.fault = str(error)
            except ssl.SSLError:
                self.fault = "it does not speak TLS on that port"
            except OSError as error:
                self.fault = error.strerror
            else:
                self.fault = None
                with camera, suppress(OSError, HTTPException, ValueError):
                    if scheme.startswith("http"):
                        self._forward_request(client, camera, server)
                    else:
                        _pipe(client, camera)

    def _forward_request(self, client: socket.socket, camera: socket.socket, server: Server) -> None:
        scheme, host, port = server
        with client.makefile("rb") as request:
            method, target, _ = request.readline(BLOCK_BYTES).decode("latin-1").split()
            headers = parse_headers(request)
        if headers["host"] != f"{LOOPBACK}:{client.getsockname()[1]}":  # a web page that reached us by its own name
            return
        connection = HTTPConnection(host, port)
        connection.sock, connection.default_port = camera, PORTS[scheme]
        passed = {name: value for name, value in headers.items() if name.lower() not in HOP_HEADERS}
        connection.request(method, target, headers=passed | {"Connection": "close"})
        with closing(connection.getresponse()) as response:
            body = response.read(len(PLAYLIST_MARK))
            lines, left_out = [f"HTTP/1.1 {response.status} {response.reason}", "Connection: close"], set(HOP_HEADERS)
            if body == PLAYLIST_MARK:
                body = self._local_playlist(body + response.read(MAX_PLAYLIST_BYTES), response, scheme)
                lines.append(f"Content-Length: {len(body)}")
                left_out |= {"content-length", "content-range"}
            for name, value in response.getheaders():
                if name.lower() == "location":
                    value = self._local_link(value, scheme)
                elif name.lower() == "set-cookie":
                    value = re.sub(r";\s*domain=[^;]*", "", value, flags=re.IGNORECASE)
                if name.lower() not in left_out:
                    lines.append(f"{name}: {value}")
            client.sendall("\r\n".join([*lines, "", ""]).encode("latin-1") + body)
            while block := response.read1(BLOCK_BYTES):
                client.sendall(block)

    def _local_link(self, link: str, scheme: str) -> str:
        return self.local_url(urljoin(f"{scheme}://", link)) if urlsplit(link).netloc else link

    def _local_playlist(self, data: bytes, response: HTTPResponse, scheme: str) -> bytes:
        text = data.decode("latin-1")
        if self.edge_age_s is None and (lengths_s := re.findall(r"#EXTINF:\s*(\d+\.?\d*)", text)):
            self.edge_age_s = float(lengths_s[-1]) + _listed_for_s(response, float(lengths_s[-1]))
        return PLAYLIST_URL.sub(lambda found: self._local_link(found[0], scheme), text).encode("latin-1")


def _after_host(url: str, parts: SplitResult) -> str:
    return url.partition("//")[2].removeprefix(parts.netloc)


def _listed_for_s(response: HTTPResponse, segment_s: float) -> float:
    """How long ago the newest segment was finished, by the server's own clock; on average, half its length."""
    try:
        now, changed = (parsedate_to_datetime(response.getheader(name, "")) for name in ("date", "last-modified"))
        return max((now - changed).total_seconds(), 0.0)
    except ValueError, TypeError:
        return segment_s / 2


def _pipe(client: socket.socket, camera: socket.socket) -> None:
    """Until either hangs up. A block is larger than a TLS record, so none is left where `select` cannot see it."""
    other = {client: camera, camera: client}
    timeout_s = camera.gettimeout()
    with selectors.DefaultSelector() as selector:
        for end in other:
            selector.register(end, selectors.EVENT_READ, end)
        while True:
            for key, _ in selector.select():
                end = key.data
                end.setblocking(False)
                try:
                    block = end.recv(BLOCK_BYTES)
                except ssl.SSLWantReadError:  # part of a record, or one that holds no data
                    continue
                finally:
                    end.settimeout(timeout_s)
                if not block:
                    return
                other[end].sendall(block)
