"""`wideberth review`."""

from pathlib import Path
from typing import Annotated

import typer

from wideberth.cli.serve import DEFAULT_PORT, Port


def review(
    run: Annotated[Path, typer.Argument(metavar="DIR", help="The results of `watch`.")] = Path("wideberth-out"),
    port: Port = DEFAULT_PORT + 1,
) -> None:
    """Go through the incidents that `watch` found, in the console, and give each a verdict."""
    from wideberth.cli.terminal import stdout
    from wideberth.console.access import Access
    from wideberth.console.server import ConsoleServer, listen
    from wideberth.service.review import Review

    with listen("127.0.0.1", port) as listener:
        service = Review(run)
        access = Access(service.store.folder, None, open_link=True)
        server = ConsoleServer(service, access, listener)
        with server.stopping_on_signals(), service:
            stdout.print(f"Open this link: {server.url}{access.link}", style="bold")
            stdout.print(f"Verdicts are kept in {service.store.folder}\nCtrl-C stops it.")
            server.run()
