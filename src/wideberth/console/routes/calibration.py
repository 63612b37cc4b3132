import time

from fastapi import APIRouter
from pydantic import Field

from wideberth.calibration.survey import Hints, Survey, survey
from wideberth.console.context import Acting
from wideberth.pipeline.surveying import read_track_log

router = APIRouter(prefix="/api", tags=["cameras"])


class Request(Hints):
    hours: float = Field(24, gt=0, le=168, description="How far back in the track log to look.")


@router.post("/cameras/{name}/calibrate")
def calibrate(name: str, operator: Acting, request: Request | None = None) -> Survey:
    """Find metres from the people whom the camera has seen, and check its calibration. Nothing is saved."""
    camera, request = operator.camera(name), request or Request.model_validate({})
    root, since_unix_s = operator.service.store.folder, time.time() - 3600 * request.hours
    return survey(camera.spec.camera, *read_track_log(camera.spec.camera, name, root, since_unix_s), request)
