"""The names by which the console may be reached."""

import socket
from collections.abc import Iterable
from ipaddress import ip_address

from wideberth.core.errors import InputError


class Hosts:
    def __init__(self, listening_on: str, others: Iterable[str] = ()) -> None:
        self.given = {name.lower() for name in others}
        for name in self.given:
            if not is_address(name) and (not name or not name.isascii() or any(mark in name for mark in ":/* ")):
                raise InputError(f"--allow-host {name}: give a bare name, such as cameras.example")
        self._listening_on = listening_on
        if listening_on not in ("", "0.0.0.0", "::"):
            self.given.add(listening_on.lower())
        machine = socket.gethostname().lower()
        self.names = self.given | {"localhost", "127.0.0.1", "::1", machine, f"{machine}.local"}

    @property
    def is_loopback(self) -> bool:
        host = self._listening_on
        return host == "localhost" or (is_address(host) and ip_address(host).is_loopback)

    def knows(self, name: str) -> bool:
        """Any other name may be a web site's, pointed at this machine to reach the console from a visitor's browser."""
        return name in self.names or is_address(name)


def is_address(name: str) -> bool:
    try:
        ip_address(name)
    except ValueError:
        return False
    return "%" not in name  # any text may follow it
