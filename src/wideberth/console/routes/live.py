import asyncio
import base64
import time
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Query, Response

from wideberth.console.context import Acting
from wideberth.pipeline.privacy import MAX_SHOWN_SIDE_PX

WAIT_FOR_FRAME_S, POLL_S = 0.5, 0.03

router = APIRouter(prefix="/api/cameras/{name}", tags=["live"])
SidePx = Annotated[int, Query(gt=0, description="The picture's longest side, rounded up to 480, 800 or 1280.")]


@router.get("/frame.jpg", response_class=Response)
async def frame(name: str, operator: Acting, side_px: SidePx = MAX_SHOWN_SIDE_PX) -> Response:
    """The newest picture, with nothing drawn on it. The header `age` has its age in seconds."""
    picture = await asyncio.wrap_future(operator.camera(name).preview(side_px))
    if picture is None:
        raise HTTPException(503, "the camera has sent no picture yet")
    return Response(picture.jpeg, headers={"age": str(int(picture.age_s))}, media_type="image/jpeg")


@router.get("/view", response_model=None)
async def view(
    name: str,
    operator: Acting,
    side_px: SidePx = MAX_SHOWN_SIDE_PX,
    after: Annotated[int | None, Query(description="Wait briefly for a frame other than this; else 204.")] = None,
    with_map: bool = False,
) -> dict[str, Any] | Response:
    """The newest picture together with the people in it, in pixels of the source frame."""
    camera, deadline_s = operator.camera(name), time.monotonic() + WAIT_FOR_FRAME_S
    while not (picture := await asyncio.wrap_future(camera.preview(side_px, after, with_map=with_map))):
        if time.monotonic() > deadline_s:
            return Response(status_code=204)
        await asyncio.sleep(POLL_S)
    return {
        "number": picture.number,
        "size_px": picture.size_px,
        "picture": _data_url(picture.jpeg),
        "map": picture.map_jpeg and _data_url(picture.map_jpeg),
        **picture.contents,
    }


def _data_url(jpeg: bytes) -> str:
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}"
