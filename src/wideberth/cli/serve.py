"""`wideberth serve`."""

import logging
import os
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from wideberth.cli.options import Cluster, Engine, Model, Threads, Workers
from wideberth.core.errors import InputError
from wideberth.core.redaction import RedactingFormatter

DEFAULT_SITE, DEFAULT_DATA, DEFAULT_PORT = Path("site.yaml"), Path("wideberth-data"), 8470

Data = Annotated[Path, typer.Option(metavar="DIR", help="The folder for events, snapshots and clips.")]
Port = Annotated[int, typer.Option(min=0, max=65535, help="The console's port. 0 takes any that is free.")]


def serve(
    site: Annotated[
        Path | None, typer.Argument(metavar="SITE.yaml", show_default="site.yaml, made if it is missing")
    ] = None,
    data: Data = DEFAULT_DATA,
    host: Annotated[str, typer.Option(help="On any address but loopback, the console speaks TLS.")] = "127.0.0.1",
    port: Port = DEFAULT_PORT,
    allow_host: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Another name by which the console is reached.")
    ] = None,
    certificate: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Your TLS certificate, as PEM.", show_default="self-signed")
    ] = None,
    key: Annotated[Path | None, typer.Option(metavar="FILE", help="The certificate's private key.")] = None,
    plain_http: Annotated[bool, typer.Option("--plain-http", help="No TLS, behind a proxy that provides it.")] = False,
    proxy: Annotated[
        list[str] | None, typer.Option(metavar="ADDRESS", help="A proxy whose X-Forwarded-For is believed.")
    ] = None,
    open_link: Annotated[
        bool, typer.Option("--open-link", help="Print a link that lets an administrator in until the next start.")
    ] = False,
    model: Model = None,
    threads: Threads = 1,
    engine: Engine = None,
    workers: Workers = None,
    cluster: Cluster = None,
) -> None:
    """Watch live cameras, record incidents, send warnings, and serve the console."""
    from wideberth.cli.terminal import stdout
    from wideberth.console.access import PASSWORD_VARIABLE, Access
    from wideberth.console.hosts import Hosts
    from wideberth.console.server import ConsoleServer, Reach, listen
    from wideberth.core.files import write_atomically
    from wideberth.runtime.backends import choose_backend
    from wideberth.runtime.spec import Detectors
    from wideberth.service.service import Service
    from wideberth.site.editing import NEW_SITE

    if site and site.suffix.lower() not in (".yaml", ".yml"):
        raise InputError("`serve` takes a site file; with none named it makes one, and you add cameras in the console")
    if (key and not certificate) or (certificate and plain_http):
        raise InputError("--key goes with --certificate, and --plain-http with neither")
    hosts = Hosts(host, allow_host or [])
    signs_itself = not (certificate or plain_http or hosts.is_loopback)
    if certificate or signs_itself:
        from wideberth.console.tls import Tls  # its library takes 8 MB
    reach = Reach(hosts, Tls.load(certificate, key) if certificate else None, proxy or [])
    # Taken out of the environment, so that a siren's command does not inherit it.
    access = Access(data, os.environ.pop(PASSWORD_VARIABLE, None), open_link=open_link)
    with listen(host, port) as listener, closing(choose_backend(threads, workers, cluster, isolated=True)) as backend:
        if site is None and not DEFAULT_SITE.exists():
            write_atomically(DEFAULT_SITE, NEW_SITE.encode())
        service = Service(site or DEFAULT_SITE, data, Detectors(model, threads, engine), backend)
        if signs_itself:
            reach = replace(reach, tls=Tls.self_signed(data, hosts))
        server = ConsoleServer(service, access, listener, reach)
        _log_to_stderr()
        with server.stopping_on_signals(), service:
            stdout.print(f"Console: {server.url}", style="bold")
            if access.link:
                purpose = "Open this link" + ("" if open_link else " to make the first account")
                print(f"{purpose}: {server.url}{access.link}", flush=True)  # the one secret that is meant to show
            if reach.tls and not certificate:
                stdout.print(f"Browsers warn of its self-signed certificate. Check SHA-256 {reach.tls.fingerprint}")
            stdout.print(f"Site: {site or DEFAULT_SITE}\nData: {data}\nCtrl-C stops it.")
            server.run()


def _log_to_stderr() -> None:
    """Our own messages and the server's faults. The libraries that send would quote a URL with every request."""
    handler = logging.StreamHandler()
    handler.setFormatter(RedactingFormatter("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S"))
    for name, level in (("wideberth", logging.INFO), ("uvicorn", logging.WARNING)):
        log = logging.getLogger(name)
        log.handlers, log.propagate = [handler], False
        log.setLevel(level)
