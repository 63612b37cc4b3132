"""`wideberth events`."""

import sys
from datetime import datetime
from typing import Annotated, Literal

import typer

from wideberth.cli.serve import DEFAULT_DATA, Data
from wideberth.core.moments import parse_moment

LISTED = 50

Moment = Annotated[str | None, typer.Option(metavar="TIME", help="2027-03-01, 2027-03-01T07:30, or 30m, 12h, 7d ago.")]


def events(
    data: Data = DEFAULT_DATA,
    camera: Annotated[str | None, typer.Option(metavar="NAME")] = None,
    kind: Annotated[list[str] | None, typer.Option(help="May be given several times.")] = None,
    zone: Annotated[str | None, typer.Option(metavar="NAME", help="A zone or a line.")] = None,
    since: Moment = None,
    until: Moment = None,
    limit: Annotated[
        int | None, typer.Option(min=1, help="Only the newest.", show_default=f"{LISTED} as text, else all")
    ] = None,
    form: Annotated[Literal["text", "jsonl", "csv"], typer.Option("--format")] = "text",
) -> None:
    """List or export the events that `serve` has stored, oldest first."""
    from wideberth.core.wording import sentence
    from wideberth.store.database import Database
    from wideberth.store.export import EXPORTS
    from wideberth.store.timeline import Filter, Timeline

    timeline = Timeline(Database.existing(data))
    wanted = Filter(camera, tuple(kind or ()), zone, parse_moment(since, "--since"), parse_moment(until, "--until"))
    is_cut_unasked = form == "text" and not limit
    limit = LISTED if is_cut_unasked else limit
    if form == "jsonl" and not limit:  # they are stored in this form, and parsing them would be most of the work
        sys.stdout.buffer.writelines(f"{text}\n".encode() for text in timeline.all_as_json(wanted))
        return
    found = reversed(timeline.events(wanted, limit)) if limit else timeline.all_events(wanted)
    if form != "text":
        sys.stdout.buffer.writelines(text.encode() for text in EXPORTS[form](found))
        return
    lines = [
        f"{datetime.fromtimestamp(event.unix_s):%Y-%m-%d %H:%M:%S}  {event.camera or '-'}  {event.kind:<10} {text}"
        for event in found
        if (text := sentence(event))
    ]
    print("\n".join(lines) or "No events match.")
    if is_cut_unasked and (total := timeline.count(wanted)) > LISTED:
        print(f"These are the newest {LISTED} of {total}; `--limit {total}` lists them all.", file=sys.stderr)
