from typing import Annotated, Any, Literal

import numpy as np
from fastapi import APIRouter
from pydantic import Field

from wideberth.console.context import Acting, Body
from wideberth.console.grid import metre_grid
from wideberth.core.errors import InputError
from wideberth.core.track import PERSON, RIDER
from wideberth.service.arming import MAX_DISARM_S
from wideberth.service.connecting import Typed, as_typed
from wideberth.service.health import CameraHealth, health
from wideberth.service.setup import OtherShape, Setup, Shapes, bundled_models, revision_of, settings_of
from wideberth.site.camera import Side
from wideberth.site.editing import is_editable
from wideberth.site.filters import Emptied
from wideberth.site.shapes import GroundPoints, GroundRectangle, fit_ground

router = APIRouter(prefix="/api", tags=["cameras"])


class Source(Body):
    source: str = Field(min_length=1, description="A URL, a device, a video, or a host to ask over ONVIF.")
    user: str = ""
    password: str = ""
    clip_source: str | None = Field(None, description="The main stream, with the same login. Empty for none.")
    certificate: str | None = Field(None, description="The fingerprint to accept. Empty for none.")
    view: str | None = Field(None, description="One of a recorder's inputs, as a 409 lists them.")
    probe: bool = Field(True, description="Refuse a source that sends no picture now.")

    def typed(self) -> Typed:
        return Typed(**self.model_dump(exclude={"name", "other_shape"}))


class NewCamera(Source):
    name: str


class NewSource(Source):
    keep_password: bool = Field(False, description="With no `password`, go on using the present one.")
    other_shape: OtherShape | None = Field(None, description="What to do if its picture has another shape.")


class Edit(Body):
    revision: str = Field(description="Of the settings on which the edit builds. If they have changed: 409.")
    patch: dict[str, Any] = Field(default_factory=dict)
    renames: dict[Literal["zones", "lines", "masks", "privacy_masks"], dict[str, str]] = Field(default_factory=dict)
    name: str | None = None
    emptied: Emptied | None = None


class NewName(Body):
    name: str


class Zones(Body):
    zone: str | None = Field(None, description="Left out, every zone of the camera.")


class Disarming(Zones):
    minutes: Annotated[float, Field(gt=0, le=MAX_DISARM_S / 60)]


class Calibration(Body):
    frame_size: tuple[Side, Side]
    ground: GroundPoints | None = None
    ground_rectangle: GroundRectangle | None = None


@router.get("/cameras")
def cameras(operator: Acting) -> list[CameraHealth]:
    """Each as /api/health has it."""
    return health(operator.service).cameras


@router.post("/cameras", status_code=201)
def add_camera(camera: NewCamera, operator: Acting) -> dict[str, str]:
    return {"name": Setup(operator).add_camera(camera.name, camera.typed())}


@router.get("/cameras/{name}")
def camera_settings(name: str, operator: Acting) -> dict[str, Any]:
    """Its keys as in the site file, without its source."""
    spec = operator.camera(name).spec
    camera = spec.camera
    return {
        "settings": settings_of(camera),
        "revision": revision_of(camera),
        "switched_off": Setup(operator).switched_off(name),
        "allowable": [RIDER, *(label for label in spec.detector.card.people if label != PERSON)],
        "models": bundled_models(),
        "scheduled_zones": [zone for zone, rules in camera.zones.items() if rules.schedule],
        "source_is_editable": is_editable(str(camera.source)),
        "is_recording": spec.source.is_recording,
    }


@router.post("/cameras/{name}/edits")
def edit_camera(name: str, edit: Edit, operator: Acting) -> dict[str, str]:
    """Renames and then a patch, as one save that overwrites nothing unseen."""
    renames = {str(key): names for key, names in edit.renames.items()}
    new_name = Setup(operator).change_camera(
        name, edit.patch, renames, new_name=edit.name, revision=edit.revision, emptied=edit.emptied
    )
    return {"name": new_name}


@router.patch("/cameras/{name}", status_code=204)
def change_camera(name: str, patch: dict[str, Any], operator: Acting, emptied: Emptied | None = None) -> None:
    """A JSON merge patch over the camera's keys in the site file."""
    Setup(operator).change_camera(name, patch, emptied=emptied)


@router.post("/cameras/{name}/rename", status_code=204)
def rename_camera(name: str, new: NewName, operator: Acting) -> None:
    """Its history, its arming and the channels' filters follow."""
    Setup(operator).change_camera(name, {}, new_name=new.name)


@router.post("/cameras/{name}/{shapes}/{shape:path}/rename", status_code=204)
def rename_shape(name: str, shapes: Shapes, shape: str, new: NewName, operator: Acting) -> None:
    """A zone or a line. Its history, its counts, its arming and the channels' filters follow."""
    Setup(operator).rename_shape(name, shapes, shape, new.name)


@router.get("/cameras/{name}/source")
def source(name: str, operator: Acting) -> dict[str, object]:
    """Its addresses and its user, without the password."""
    return as_typed(operator.camera(name).spec.camera, operator.service.site.folder)


@router.put("/cameras/{name}/source", status_code=204)
def set_source(name: str, source: NewSource, operator: Acting) -> None:
    Setup(operator).set_source(name, source.typed(), source.other_shape)


@router.delete("/cameras/{name}", status_code=204)
def remove_camera(name: str, operator: Acting, emptied: Emptied | None = None) -> None:
    """It leaves the channels' filters too."""
    Setup(operator).remove_camera(name, emptied)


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
    if rectangle := calibration.ground_rectangle:
        ground = rectangle.fit()
        known_m = ground.to_metres(np.array(rectangle.corners))
    elif points := calibration.ground:
        ground, known_m = fit_ground(points), np.array([point.metres for point in points])
    else:
        raise InputError("give `ground` or `ground_rectangle`")
    step_m, lines = metre_grid(ground, known_m, calibration.frame_size)
    return {"fit_error_m": ground.fit_error_m, "step_m": step_m, "lines": lines}
