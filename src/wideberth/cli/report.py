"""`wideberth report`."""

import time
from pathlib import Path
from typing import Annotated

import typer

from wideberth.cli.events import Moment
from wideberth.cli.serve import DEFAULT_DATA
from wideberth.core.errors import InputError
from wideberth.core.moments import parse_moment


def report(
    folder: Annotated[
        Path, typer.Argument(metavar="RUN_OR_DATA_DIR", help="The results of `watch`, or the data folder of `serve`.")
    ] = DEFAULT_DATA,
    out: Annotated[Path, typer.Option(metavar="FILE.html", help="Where to write it.")] = Path("report.html"),
    since: Moment = None,
    until: Moment = None,
    camera: Annotated[str | None, typer.Option(metavar="NAME", help="Only this camera.")] = None,
) -> None:
    """Write one printable page about a period: trends, places, the gravest incidents, and time not watched."""
    from wideberth.cli.terminal import stdout
    from wideberth.core.files import write_atomically
    from wideberth.report.page import write_report

    if out.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--out {out}: the report is a web page, so name a file that ends in .html")
    until_unix_s = parse_moment(until, "--until") if until else time.time() if since else None
    write_atomically(out, write_report(folder, parse_moment(since, "--since"), until_unix_s, camera).encode())
    stdout.print(f"The report is in {out}")
