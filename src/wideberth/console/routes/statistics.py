import time
from typing import Annotated, Any

from fastapi import APIRouter, Query

from wideberth.console.context import Acting, Console, Moment, Wanted
from wideberth.core.moments import parse_moment
from wideberth.store import statistics
from wideberth.store.records import COUNT_STEP_S
from wideberth.store.timeline import Filter

router = APIRouter(prefix="/api", tags=["statistics"])


@router.get("/counts")
def counts(
    console: Console,
    wanted: Wanted,
    step_s: Annotated[int, Query(gt=0, le=366 * 86_400, multiple_of=COUNT_STEP_S)] = 3600,
) -> list[statistics.Count]:
    return statistics.counts(console.service.store.database, wanted, step_s)


@router.get("/cameras/{name}/heat")
def heat(name: str, operator: Acting, since: Moment = None, until: Moment = None) -> dict[str, Any]:
    """For each cell of a grid over the picture, row by row, the seconds for which people stood in it."""
    service = operator.service
    since_s, until_s = Filter(name, (), None, parse_moment(since, "since"), parse_moment(until, "until")).span_s
    if name not in service.store.timeline.places():  # a camera that was removed keeps its history
        operator.camera(name)
    seconds = statistics.heat_s(service.store.database, name, since_s, until_s)
    if (camera := service.cameras.get(name)) and since_s <= time.time() < until_s:
        seconds += service.archive.unsaved_heat_s(camera)
    return {"seconds": seconds.round(1).tolist()}
