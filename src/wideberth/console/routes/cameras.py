from typing import Annotated, Any

import numpy as np
from fastapi import APIRouter
from pydantic import Field

from wideberth.console.context import Acting, Body
from wideberth.console.grid import metre_grid
from wideberth.service.arming import MAX_DISARM_S
from wideberth.service.health import CameraHealth, health
from wideberth.service.setup import EDITABLE_KEYS, Setup, Shapes
from wideberth.site.camera import Side
from wideberth.site.editing import is_editable
from wideberth.site.shapes import GroundPoints, fit_ground

router = APIRouter(prefix="/api", tags=["cameras"])


class Source(Body):
    source: str = Field(min_length=1)
    user: str = ""
    password: str = ""
    probe: bool = Field(True, description="Refuse a source that sends no picture now.")


class NewCamera(Source):
    name: str


class NewName(Body):
    name: str = Field(min_length=1)


class Zones(Body):
    zone: str | None = Field(None, description="Left out, every zone of the camera.")


class Disarming(Zones):
    minutes: Annotated[float, Field(gt=0, le=MAX_DISARM_S / 60)]


class Calibration(Body):
    frame_size: tuple[Side, Side]
    ground: GroundPoints


@router.get("/cameras")
def cameras(operator: Acting) -> list[CameraHealth]:
    """Each as /api/health has it."""
    return health(operator.service).cameras


@router.post("/cameras", status_code=201)
def add_camera(camera: NewCamera, operator: Acting) -> dict[str, str]:
    Setup(operator).add_camera(camera.name, camera.source, camera.user, camera.password, probe=camera.probe)
    return {"name": camera.name}


@router.get("/cameras/{name}")
def camera_settings(name: str, operator: Acting) -> dict[str, Any]:
    """Its keys as in the site file, without its source."""
    camera = operator.camera(name).spec.camera
    settings = camera.model_dump(
        mode="json", by_alias=True, include=set(EDITABLE_KEYS), exclude={"zones": {"__all__": {"schedule"}}}
    )
    return {
        "settings": settings,
        "scheduled_zones": [zone for zone, rules in camera.zones.items() if rules.schedule],
        "source_is_editable": is_editable(str(camera.source)),
    }


@router.patch("/cameras/{name}", status_code=204)
def change_camera(name: str, patch: dict[str, Any], operator: Acting) -> None:
    """A JSON merge patch over the camera's keys in the site file."""
    Setup(operator).change_camera(name, patch)


@router.post("/cameras/{name}/rename", status_code=204)
def rename_camera(name: str, new: NewName, operator: Acting) -> None:
    """Its history, its arming and the channels' filters follow."""
    Setup(operator).rename_camera(name, new.name)


@router.post("/cameras/{name}/{shapes}/{shape:path}/rename", status_code=204)
def rename_shape(name: str, shapes: Shapes, shape: str, new: NewName, operator: Acting) -> None:
    """A zone or a line. Its history, its counts, its arming and the channels' filters follow."""
    Setup(operator).rename_shape(name, shapes, shape, new.name)


@router.put("/cameras/{name}/source", status_code=204)
def set_source(name: str, source: Source, operator: Acting) -> None:
    Setup(operator).set_source(name, source.source, source.user, source.password, probe=source.probe)


@router.delete("/cameras/{name}", status_code=204)
def remove_camera(name: str, operator: Acting) -> None:
    Setup(operator).remove_camera(name)


@router.post("/cameras/{name}/disarm", status_code=204)
def disarm(name: str, disarming: Disarming, operator: Acting) -> None:
    operator.disarm(name, disarming.zone, 60 * disarming.minutes)


@router.post("/cameras/{name}/arm", status_code=204)
def arm(name: str, operator: Acting, zones: Zones | None = None) -> None:
    operator.arm(name, zones.zone if zones else None)


@router.post("/cameras/{name}/confirm-view", status_code=204)
def confirm_view(name: str, operator: Acting) -> None:
    """After tampering: the present view is the right one, and the calibration holds."""
    operator.confirm_view(name)


@router.post("/calibration")
def try_calibration(calibration: Calibration) -> dict[str, Any]:
    """The metre grid that these points give. Nothing is saved."""
    ground = fit_ground(calibration.ground)
    step_m, lines = metre_grid(ground, np.array([point.metres for point in calibration.ground]), calibration.frame_size)
    return {"fit_error_m": ground.fit_error_m, "step_m": step_m, "lines": lines}
