import json
import time
from typing import Any

from fastapi import APIRouter
from fastapi.responses import StreamingResponse
from pydantic import Field

from wideberth.console.context import Acting, Body
from wideberth.console.descriptions import worded
from wideberth.core.errors import InputError
from wideberth.service.trial import Piece, trial, with_only
from wideberth.site.camera import Side
from wideberth.site.rules import Line, Zone
from wideberth.store.track_log import log_folder

router = APIRouter(prefix="/api", tags=["cameras"])


class Trial(Body):
    name: str = Field("the zone", min_length=1, max_length=100)
    frame_size: tuple[Side, Side]
    zone: Zone | None = None
    line: Line | None = None
    days: float = Field(7, gt=0, le=366)


@router.post("/cameras/{name}/trial", response_class=StreamingResponse)
def try_on_the_past(name: str, wanted: Trial, operator: Acting) -> StreamingResponse:
    """What a zone or a line would have raised: a line of JSON for each hour or less, newest first. Nothing is saved."""
    if not (shape := wanted.zone or wanted.line) or (wanted.zone and wanted.line):
        raise InputError("give either a `zone` or a `line`")
    camera = with_only(operator.camera(name).spec.camera, wanted.name, shape, wanted.frame_size)
    pieces = trial(camera, name, log_folder(operator.service.store.folder, name), time.time() - 86_400 * wanted.days)
    lines = (json.dumps(_described(piece)) + "\n" for piece in pieces)
    return StreamingResponse(lines, headers={"x-accel-buffering": "no"}, media_type="application/x-ndjson")


def _described(piece: Piece) -> dict[str, Any]:
    return vars(piece) | {"events": [worded(event) for event in piece.events]}
