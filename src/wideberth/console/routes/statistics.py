from datetime import datetime
from typing import Annotated, Any

from fastapi import APIRouter, Query

from wideberth.console.context import Acting, Console, Wanted, unix_s
from wideberth.store import statistics
from wideberth.store.records import COUNT_STEP_S

router = APIRouter(prefix="/api", tags=["statistics"])


@router.get("/counts")
def counts(
    console: Console,
    wanted: Wanted,
    step_s: Annotated[int, Query(gt=0, le=366 * 86_400, multiple_of=COUNT_STEP_S)] = 3600,
) -> list[statistics.Count]:
    return statistics.counts(console.service.store.database, wanted, step_s)


@router.get("/cameras/{name}/heat")
def heat(name: str, operator: Acting, since: datetime | None = None) -> dict[str, Any]:
    """For each cell of a grid over the picture, row by row, the seconds for which people stood in it."""
    unsaved_s = operator.service.archive.unsaved_heat_s(operator.camera(name))
    saved_s = statistics.heat_s(operator.service.store.database, name, unix_s(since) or 0.0)
    return {"seconds": (saved_s + unsaved_s).round(1).tolist()}
