from collections.abc import Iterator
from dataclasses import asdict
from itertools import islice
from typing import Any, Literal

from fastapi import APIRouter
from fastapi.responses import StreamingResponse

from wideberth.console.context import Before, Console, InZone, Limit, Wanted
from wideberth.console.descriptions import worded
from wideberth.core.kinds import EVENT_KINDS
from wideberth.service.review import Review
from wideberth.store.export import as_csv
from wideberth.store.incident import ALARM, urgency

EXPORT_TYPES = {"csv": "text/csv", "jsonl": "application/x-ndjson"}
LINES_A_CHUNK = 500

router = APIRouter(prefix="/api", tags=["timeline"])


@router.get("/kinds")
async def kinds() -> dict[str, dict[str, Any]]:
    """The kinds of event that are stored. One that `is_alarm` sounds in the console until it is acknowledged."""
    return {
        name: asdict(kind) | {"is_alarm": kind.opens_incident and urgency(name) >= ALARM}
        for name, kind in EVENT_KINDS.items()
        if kind.group != "channel"
    }


@router.get("/run")
async def run(console: Console) -> dict[str, Any] | None:
    """Under `wideberth review`, the run's name and how much each camera watched. For a live site, null."""
    return console.service.outline if isinstance(console.service, Review) else None


@router.get("/places")
def places(console: Console) -> dict[str, list[str]]:
    """For each camera that has a history, removed ones too, its zones and lines that have one."""
    return console.service.store.timeline.places()


@router.get("/events")
def events(console: Console, wanted: Wanted, limit: Limit = 50, before: Before = None) -> list[dict[str, Any]]:
    """Newest first."""
    return [worded(event) for event in console.service.store.timeline.events(wanted, limit, before)]


@router.get("/events.{form}", response_class=StreamingResponse)
def export(form: Literal["csv", "jsonl"], console: Console, wanted: Wanted, zone: InZone) -> StreamingResponse:
    """Every event that matches, oldest first."""
    store = console.service.store
    if form == "jsonl":
        return download("events", form, (f"{text}\n" for text in store.timeline.all_as_json(wanted)))
    return download("events", form, as_csv(store.timeline.all_events(wanted), zone, store.alerts.verdicts))


def download(stem: str, form: str, lines: Iterator[str]) -> StreamingResponse:
    chunks = iter(lambda: "".join(islice(lines, LINES_A_CHUNK)), "")
    headers = {"content-disposition": f'attachment; filename="{stem}.{form}"'}
    return StreamingResponse(chunks, headers=headers, media_type=EXPORT_TYPES[form])
