"""TLS connections to cameras. Most sign their own certificate, so one that no authority vouches for is pinned."""

import hashlib
import socket
import ssl
import threading
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal
from urllib.parse import quote

import certifi
from pydantic import BaseModel, ValidationError

from wideberth.core.errors import InputError
from wideberth.core.files import write_atomically

PINS_FOLDER = ".wideberth-certificates"

_pinning = threading.Lock()


class _Pin(BaseModel):
    version: Literal[1] = 1
    sha256: str | None
    """None once an authority has vouched for the host: from then on nothing less will do."""


@dataclass(frozen=True)
class Trust:
    folder: Path = Path()
    """The site's."""
    accepted: str | None = None
    """The fingerprint in the camera's `certificate` key. It takes the place of a pin."""

    def connect(self, host: str, port: int, timeout_s: float) -> ssl.SSLSocket:
        """Nothing has been sent on it, so a password never reaches an impostor."""
        try:
            connection, sha256 = _handshake(_verifying(), host, port, timeout_s), None
        except ssl.SSLError:
            connection = _handshake(_unverifying(), host, port, timeout_s)
            sha256 = hashlib.sha256(connection.getpeercert(binary_form=True) or b"").hexdigest()
        try:
            if sha256 is None or sha256 != self.accepted:
                with _pinning:
                    self._check(self.folder / PINS_FOLDER / f"{quote(host.lower(), safe='')}_{port}.json", sha256)
        except InputError:
            connection.close()
            raise
        return connection

    def _check(self, path: Path, sha256: str | None) -> None:
        shown, pin = _Pin(sha256=sha256), _read(path)
        remedy = f"set `certificate: sha256:{sha256}` for this camera in the site file"
        if sha256 and (self.accepted or pin not in (None, shown)):
            raise InputError(
                f"its TLS certificate has changed. If the camera was reset or replaced, {remedy}; "
                "if not, something else is answering in its place"
            )
        if pin == shown:
            return
        try:
            path.parent.mkdir(exist_ok=True)  # not its parents: a machine that lacks the site's folder keeps no pins
            write_atomically(path, shown.model_dump_json().encode())
        except OSError as error:
            if sha256:
                raise InputError(f"its TLS certificate cannot be pinned ({error.strerror}); {remedy}") from None


def _read(path: Path) -> _Pin | None:
    try:
        return _Pin.model_validate_json(path.read_bytes()) if path.is_file() else None
    except ValidationError:
        raise InputError(f"{path}: damaged, or from a newer Wideberth; delete it to pin the camera anew") from None


def _handshake(context: ssl.SSLContext, host: str, port: int, timeout_s: float) -> ssl.SSLSocket:
    with socket.create_connection((host, port), timeout_s) as plain:
        return context.wrap_socket(plain, server_hostname=host)


@cache
def _verifying() -> ssl.SSLContext:
    context = ssl.create_default_context()
    context.load_verify_locations(certifi.where())  # Python on macOS, and a slim container, know no authorities
    return context


@cache
def _unverifying() -> ssl.SSLContext:
    """It also takes the short keys and old versions of cameras that will never be updated."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    context.minimum_version = ssl.TLSVersion.MINIMUM_SUPPORTED
    context.set_ciphers("DEFAULT:@SECLEVEL=0")
    return context
