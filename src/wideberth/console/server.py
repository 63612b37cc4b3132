"""Serving the console until a signal says to stop."""

import logging
import signal
import socket
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from ipaddress import ip_network
from typing import TYPE_CHECKING

import uvicorn

from wideberth.console.access import Access
from wideberth.console.app import create_app
from wideberth.console.context import Context
from wideberth.console.hosts import Hosts
from wideberth.core.errors import InputError
from wideberth.service.service import Service

if TYPE_CHECKING:  # it loads `cryptography`, which plain HTTP does not need
    from wideberth.console.tls import Tls


@dataclass(frozen=True)
class Reach:
    """How the console is reached."""

    hosts: Hosts
    tls: Tls | None = None
    proxies: Sequence[str] = ()
    """Only these are believed when they say for whom they forward."""

    def __post_init__(self) -> None:
        for proxy in self.proxies:
            try:
                ip_network(proxy)
            except ValueError:
                raise InputError(f"--proxy {proxy}: give an IP address, or a network such as 172.17.0.0/16") from None


def listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        cause = str(error.strerror).split(" (while")[0]
        raise InputError(f"cannot listen on {host}, port {port}: {cause}; choose another --host or --port") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)  # or each answer waits 40 ms for an ACK
    return listener


def _is_worth_logging(record: logging.LogRecord) -> bool:
    """An idle TLS client never answers the goodbye. Giving up on it cuts no request short, and is no fault."""
    return not record.getMessage().startswith("Cancel 0 running task")


class ConsoleServer:
    def __init__(self, service: Service, access: Access, listener: socket.socket, reach: Reach | None = None) -> None:
        reach = reach or Reach(Hosts("127.0.0.1"))
        access.forget_ended_sessions()
        self._context, self._listener, self._tls = Context(service, access), listener, reach.tls
        config = uvicorn.Config(
            create_app(self._context, reach.hosts),
            ssl_context_factory=(lambda *_: tls.context) if (tls := reach.tls) else None,
            forwarded_allow_ips=list(reach.proxies),
            log_config=None,
            access_log=False,
            server_header=False,
            lifespan="off",
            ws="none",
            timeout_graceful_shutdown=3,
        )
        logging.getLogger("uvicorn.error").addFilter(_is_worth_logging)
        self._server = uvicorn.Server(config)
        self._server.capture_signals = nullcontext  # type: ignore[method-assign,assignment]  # they are ours

    @property
    def url(self) -> str:
        host, port = self._listener.getsockname()[:2]
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
        return f"{'https' if self._tls else 'http'}://{f'[{host}]' if ':' in host else host}:{port}"

    def run(self) -> None:
        self._server.run([self._listener])

    def stop(self, *_: object) -> None:
        self._context.closing.set()
        self._server.should_exit = True

    @contextmanager
    def stopping_on_signals(self) -> Iterator[None]:
        """The first signal stops it in good order. A second ends the process at once."""

        def on_signal(*_: object) -> None:
            self.stop()
            for number in earlier:
                signal.signal(number, signal.SIG_DFL)

        earlier = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
        for number in earlier:
            signal.signal(number, on_signal)
        try:
            yield
        finally:
            for number, handler in earlier.items():
                signal.signal(number, handler)
