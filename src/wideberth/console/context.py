"""What the routes are handed."""

import threading
from dataclasses import dataclass, field
from datetime import datetime
from typing import Annotated

from fastapi import Depends, Query, Request
from pydantic import BaseModel, ConfigDict

from wideberth.console.access import Access, Caller
from wideberth.console.guard import client_address
from wideberth.service.operator import Operator
from wideberth.service.service import Service
from wideberth.store.timeline import Filter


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


async def _filter(
    camera: str | None = None,
    kind: Annotated[list[str] | None, Query()] = None,
    place: Annotated[str | None, Query(description="A zone or a line.")] = None,
    since: Annotated[datetime | None, Query(description="ISO 8601, or Unix seconds.")] = None,
    until: datetime | None = None,
) -> Filter:
    return Filter(camera, tuple(kind or ()), place, unix_s(since), unix_s(until))


def unix_s(moment: datetime | None) -> float | None:
    return moment.timestamp() if moment else None


Acting = Annotated[Operator, Depends(_operator)]
Wanted = Annotated[Filter, Depends(_filter)]
