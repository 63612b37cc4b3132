"""The `wideberth` command. Each command imports its heavy parts only when it runs."""

import os
import sys
import threading
from typing import Annotated

import typer

from wideberth.cli import (
    account,
    adapt,
    calibrate,
    check,
    detect,
    events,
    replay,
    report,
    review,
    score,
    serve,
    watch,
    workshop,
)
from wideberth.core.errors import InputError
from wideberth.core.redaction import redact

WORKSHOP_PANEL = "Workshop (needs the train extra)"

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for command in (
    watch.demo,
    watch.watch,
    review.review,
    serve.serve,
    account.account,
    events.events,
    replay.replay,
    report.report,
    check.check,
    calibrate.calibrate,
    detect.detect,
    score.score,
):
    app.command(rich_help_panel="Watching")(command)
for tool in (*workshop.COMMANDS, adapt.adapt):
    app.command(rich_help_panel=WORKSHOP_PANEL)(tool)
for group in workshop.GROUPS:
    app.add_typer(group, rich_help_panel=WORKSHOP_PANEL)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(version("wideberth"))
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Early warnings, intrusion alarms and distances in metres from fixed cameras."""


def main() -> None:
    # The matrices here are tiny, and a pool of BLAS threads would only spin beside them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        app(prog_name="wideberth")
    except (InputError, OSError) as error:
        print(f"error: {redact(str(error))}", file=sys.stderr)
        sys.exit(2)


def run_as_program() -> None:
    try:
        main()
    except SystemExit as ending:
        # An orderly exit would wait until the reader of a silent camera times out, and everything is saved by now.
        if isinstance(ending.code, int) and any(thread.name == "read" for thread in threading.enumerate()):
            sys.stdout.flush()
            sys.stderr.flush()
            os._exit(ending.code)
        raise
