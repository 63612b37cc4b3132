"""What the routes are handed."""

import threading
from dataclasses import dataclass, field
from typing import Annotated
from zoneinfo import ZoneInfo

from fastapi import Depends, Query, Request
from pydantic import BaseModel, ConfigDict

from wideberth.console.access import Access, Caller
from wideberth.console.guard import client_address
from wideberth.core.errors import InputError, suggest
from wideberth.core.moments import parse_moment
from wideberth.service.operator import Operator
from wideberth.service.service import Service
from wideberth.site.schedule import TimeZone
from wideberth.store.timeline import Filter

FILTERS = ("camera", "kind", "place", "since", "until")
BESIDE_FILTERS = ("limit", "before", "only_open", "step_s", "tz")


@dataclass(frozen=True)
class Context:
    service: Service
    access: Access
    closing: threading.Event = field(default_factory=threading.Event)


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, str_max_length=4000)


async def _context(request: Request) -> Context:
    context: Context = request.app.state.context
    return context


Console = Annotated[Context, Depends(_context)]


async def _caller(request: Request) -> Caller:
    caller: Caller = request.state.caller
    return caller


Calling = Annotated[Caller, Depends(_caller)]


async def _operator(request: Request, console: Console, caller: Calling) -> Operator:
    return Operator(console.service, caller.signature(client_address(request)))


Moment = Annotated[str | None, Query(description="ISO 8601, Unix seconds, or an age such as 30m, 12h or 7d.")]


async def _filter(
    request: Request,
    camera: str | None = None,
    kind: Annotated[list[str] | None, Query()] = None,
    place: Annotated[str | None, Query(description="A zone or a line.")] = None,
    since: Moment = None,
    until: Moment = None,
) -> Filter:
    """A filter that is misspelt is refused, since the answer would look filtered and not be."""
    for name in request.query_params.keys() - {*FILTERS, *BESIDE_FILTERS}:
        advice = "`place` takes a zone or a line" if name in ("zone", "line") else suggest(name, FILTERS)
        raise InputError(f"unknown filter '{name}'; {advice}")
    return Filter(camera, tuple(kind or ()), place, parse_moment(since, "since"), parse_moment(until, "until"))


async def _time_zone(
    tz: Annotated[TimeZone | None, Query(description="Such as Europe/Berlin. Left out, the service's own.")] = None,
) -> ZoneInfo | None:
    return ZoneInfo(tz) if tz else None


Acting = Annotated[Operator, Depends(_operator)]
Limit = Annotated[int, Query(ge=1, le=1000)]
Before = Annotated[str | None, Query(description="The id of the last item of the previous page.")]
InZone = Annotated[ZoneInfo | None, Depends(_time_zone)]
Wanted = Annotated[Filter, Depends(_filter)]
