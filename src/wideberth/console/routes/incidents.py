import re
from collections.abc import Iterator
from dataclasses import asdict, replace
from datetime import UTC, tzinfo
from time import time
from typing import Any, Literal
from urllib.parse import quote

from fastapi import APIRouter, HTTPException, Response
from fastapi.responses import FileResponse, StreamingResponse
from pydantic import Field

from wideberth.console.context import Acting, Before, Body, Console, InZone, Limit, Wanted
from wideberth.console.descriptions import in_full, outcome, sounding, summaries
from wideberth.console.routes.timeline import download
from wideberth.core.event import Event
from wideberth.drawing.snapshot import marked_snapshot
from wideberth.service.verdicts import Verdicts
from wideberth.store.export import csv_lines, time_cell
from wideberth.store.incident import UNDATED_BEFORE_UNIX_S, Verdict

GONE = "no such snapshot or clip; it may have made way for newer ones"
CSV_COLUMNS = [
    "time",
    "camera",
    "kind",
    "zone",
    "line",
    "text",
    "entries",
    "last_time",
    "verdict",
    "by",
    "judged",
    "id",
]
CSV_PAGE = 500

router = APIRouter(prefix="/api", tags=["incidents"])


class Acknowledgement(Body):
    verdict: Verdict = "seen"
    ignore_spot: bool = False


class NewVerdict(Acknowledgement):
    events: list[str] = Field(min_length=1, description="The ids of the events that were looked at.")
    replaces: list[str] = Field([], description="The ids of the verdicts that those were seen to have.")


@router.get("/incidents")
def incidents(
    console: Console, wanted: Wanted, limit: Limit = 50, before: Before = None, only_open: bool = False
) -> list[dict[str, Any]]:
    """Those that reach into the span, newest first. `kind` is that of an incident's gravest event."""
    found = console.service.store.timeline.incidents(wanted, limit, before, only_open=only_open)
    return summaries(console.service, found, wanted.span_s)


@router.get("/incidents.csv", response_class=StreamingResponse)
def export_incidents(console: Console, wanted: Wanted, zone: InZone, only_open: bool = False) -> StreamingResponse:
    """A row for each incident that the list gives, in its order."""
    store = console.service.store

    def rows() -> Iterator[dict[str, Any]]:
        before = None
        while found := store.timeline.incidents(wanted, CSV_PAGE, before, only_open=only_open):
            before, focuses = found[-1].id, store.alerts.focuses([one.id for one in found], wanted.span_s)
            for incident in found:
                focus = focuses.get(incident.id)
                event, judgement = (focus.event, focus.judgement) if focus else (incident.lead, None)
                yield event.to_dict() | {
                    "id": incident.id,
                    "time": time_cell(event.unix_s, zone),
                    "last_time": time_cell(incident.last_unix_s, zone),
                    "text": outcome(event, store.timeline.ending(incident)),
                    "entries": incident.entries,
                    "verdict": incident.verdict,
                    "by": judgement and judgement.by,
                    "judged": judgement and judgement.unix_s and time_cell(judgement.unix_s, zone),
                }

    return download("incidents", "csv", csv_lines(CSV_COLUMNS, rows()))


@router.get("/attention")
def attention(console: Console, camera: str | None = None, limit: Limit = 50) -> list[dict[str, Any]]:
    """Open incidents: those whose zone is in alarm now, then the gravest, then the newest."""
    service = console.service
    in_alarm = {incident.id for incident in sounding(service)}
    ids = sorted(service.store.alerts.most_urgent(camera), key=lambda id_: id_ not in in_alarm)
    return summaries(service, [*filter(None, map(service.store.timeline.incident, ids[:limit]))])


@router.post("/incidents/acknowledge", status_code=204)
def acknowledge_all(operator: Acting, wanted: Wanted) -> None:
    """Mark as seen what the incidents that match have raised by `until`, or by now."""
    Verdicts(operator).acknowledge_all(replace(wanted, until_unix_s=wanted.until_unix_s or time()))


@router.get("/incidents/{incident_id}")
def incident(incident_id: str, operator: Acting) -> dict[str, Any]:
    return in_full(operator.service, operator.incident(incident_id))


@router.post("/incidents/{incident_id}/acknowledge", status_code=204)
def acknowledge(incident_id: str, operator: Acting, given: Acknowledgement | None = None) -> None:
    """A verdict on all that has none yet; or if all has one, in its place."""
    given = given or Acknowledgement()
    Verdicts(operator).give(incident_id, given.verdict, ignore_spot=given.ignore_spot)


@router.post("/incidents/{incident_id}/verdicts", status_code=201)
def give_verdict(incident_id: str, operator: Acting, new: NewVerdict) -> dict[str, Any]:
    """A verdict on these events alone. It answers 409 if someone else has given one meanwhile."""
    judgement = Verdicts(operator).give(incident_id, new.verdict, new.events, new.replaces, ignore_spot=new.ignore_spot)
    return asdict(judgement) | {"taught": operator.service.store.lessons.has_any(new.events)}


@router.delete("/verdicts/{verdict_id}", status_code=204)
def undo_verdict(verdict_id: str, operator: Acting) -> None:
    """Its mask, its lesson and its feedback picture go with it."""
    Verdicts(operator).undo(verdict_id)


@router.get("/incidents/{incident_id}/media/{name}", response_class=FileResponse)
def media_file(incident_id: str, name: str, operator: Acting) -> FileResponse:
    """A snapshot or a clip, by the URL that the incident gives."""
    if path := operator.service.store.media.named(operator.incident(incident_id).id, name):
        return FileResponse(path)
    raise HTTPException(404, GONE)


@router.get("/incidents/{incident_id}/evidence/{event_id}.{form}", response_class=Response)
def evidence(incident_id: str, event_id: str, form: Literal["mp4", "jpg"], operator: Acting, zone: InZone) -> Response:
    """One event's clip, or its snapshot with its box and zone drawn, as a file named by camera and time."""
    found, store = operator.incident(incident_id), operator.service.store
    for event in (alert.event for alert in store.alerts.of(found.id) if alert.event.id == event_id):
        headers = {"content-disposition": f"attachment; filename*=utf-8''{quote(_file_stem(event, zone))}.{form}"}
        if form == "mp4" and (clip := store.media.clips_showing(found.id, [event])[0]):
            return FileResponse(clip[0], headers=headers)
        if form == "jpg" and (snapshot := store.media.snapshot(found.id, event.id)).exists():
            shown = replace(event, time=(event.time and _is_dated(event) and event.time.astimezone(zone)) or None)
            picture = marked_snapshot(
                snapshot, shown, operator.service.site.cameras.get(event.camera), found.size_px, found.outline
            )
            return Response(picture, headers=headers, media_type="image/jpeg")
    raise HTTPException(404, GONE)


def _is_dated(event: Event) -> bool:
    return event.unix_s >= UNDATED_BEFORE_UNIX_S


def _file_stem(event: Event, zone: tzinfo | None) -> str:
    assert event.time
    if _is_dated(event):
        when = f"{event.time.astimezone(zone):%Y-%m-%d_%H-%M-%S}"
    else:
        when = f"{int(event.unix_s // 3600)}h{event.time.astimezone(UTC):%Mm%Ss}"
    return re.sub(r"[^\w.-]+", "-", f"{event.camera}_{when}_{event.zone or event.line or event.kind}")
