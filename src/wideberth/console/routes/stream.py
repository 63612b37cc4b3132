import asyncio
import json
import time
from collections import deque
from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import asdict
from typing import Annotated

from fastapi import APIRouter, Header
from fastapi.responses import StreamingResponse

from wideberth.console.context import Console, Context
from wideberth.console.descriptions import worded
from wideberth.core.event import Event
from wideberth.notify.base import Notice
from wideberth.service.health import health
from wideberth.store.database import StoreError

HEALTH_EVERY_S, MIN_HEALTH_GAP_S = 1.0, 0.1
MAX_BEHIND = 1000

router = APIRouter(prefix="/api", tags=["stream"])


@router.get("/stream", response_class=StreamingResponse)
async def stream(console: Console, last_event_id: Annotated[str | None, Header()] = None) -> StreamingResponse:
    """Server-sent events: `event` for each event, and `health` each second and at each change of state."""
    headers = {"x-accel-buffering": "no"}  # nginx would otherwise hold the messages back
    return StreamingResponse(_messages(console, last_event_id), headers=headers, media_type="text/event-stream")


async def _messages(console: Context, last_event_id: str | None) -> AsyncIterator[str]:
    service, loop, stirred = console.service, asyncio.get_running_loop(), asyncio.Event()
    news: deque[Event] = deque(maxlen=MAX_BEHIND)

    def listen(event: Event | None) -> None:
        if event:
            news.append(event)
        with suppress(RuntimeError):  # the loop has closed
            loop.call_soon_threadsafe(stirred.set)

    service.listeners.add(listen)
    try:
        yield "retry: 1000\n\n"
        replayed: set[str] = set()
        with suppress(StoreError):
            while last_event_id:
                missed = await asyncio.to_thread(service.store.timeline.events_after, last_event_id, MAX_BEHIND)
                replayed = {event.id for event in missed} or replayed
                last_event_id = missed[-1].id if missed else None
                yield "".join(map(_message, missed))
        health_at_s, open_alarms = 0.0, 0
        # A client that has fallen too far behind is let go. It reconnects, and catches up from the store.
        while not console.closing.is_set() and len(news) < MAX_BEHIND:
            stirred.clear()
            events = [news.popleft() for _ in range(len(news))]
            yield "".join(_message(event) for event in events if event.id not in replayed)
            wait_s = health_at_s + MIN_HEALTH_GAP_S - time.monotonic()
            if wait_s <= 0:
                health_at_s, wait_s = time.monotonic(), HEALTH_EVERY_S
                with suppress(StoreError):  # the last count stands, and the health names the fault
                    open_alarms = await asyncio.to_thread(service.store.alerts.count_open_alarms)
                yield f"event: health\ndata: {json.dumps(asdict(health(service)) | {'open_alarms': open_alarms})}\n\n"
            with suppress(TimeoutError):
                await asyncio.wait_for(stirred.wait(), wait_s)
    finally:
        service.listeners.discard(listen)


def _message(event: Event) -> str:
    return f"event: event\nid: {event.id}\ndata: {json.dumps(worded(event) | {'late': Notice([event]).is_late})}\n\n"
