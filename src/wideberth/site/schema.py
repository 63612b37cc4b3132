"""The keys of a site file. docs/site-file.md describes them for users."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    AwareDatetime,
    BeforeValidator,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PrivateAttr,
    model_validator,
)

from wideberth.core.documents import Section
from wideberth.core.errors import suggest
from wideberth.geometry.ground import GroundPlane
from wideberth.site.channels import Channel
from wideberth.site.schedule import Schedule
from wideberth.site.shapes import GroundPoints, GroundRectangle, Point, Polygon, fit_ground

MAX_SHAPES = 1000
MAX_CAMERAS = 1000
MAX_CHANNELS = 100
MAX_SIDE_PX = 8192
UNSAFE_IN_NAME = re.compile(r'[/\\:*?"<>|\x00-\x1f]|^\.')


def _check_camera_name(name: str) -> str:
    if UNSAFE_IN_NAME.search(name):
        raise ValueError(
            "a camera's name becomes a file name, so it cannot start with a dot or hold / \\ : * ? \" < > |"
        )
    return name


def _refuse_number(value: object) -> object:
    """Pydantic would read 20260301 as seconds since 1970."""
    if str(value).replace(".", "").isdecimal():
        raise ValueError("write a date, a time and an offset, such as 2026-03-01T08:00:00+01:00")
    return value


Name = Annotated[str, Field(min_length=1, max_length=100)]
Side = Annotated[int, Field(gt=0, le=MAX_SIDE_PX)]


class Zone(Section):
    polygon: Polygon
    warn_seconds: float = Field(2.0, ge=0, le=30)
    loiter_seconds: PositiveFloat | None = None
    max_occupancy: NonNegativeInt | None = None
    allow: list[str] = Field(default_factory=list)
    schedule: Schedule | None = None


class Line(Section):
    start: Point = Field(alias="from")
    end: Point = Field(alias="to")

    @model_validator(mode="after")
    def _has_length(self) -> "Line":
        if self.start == self.end:
            raise ValueError("`from` and `to` are the same point")
        return self


class Distancing(Section):
    min_metres: PositiveFloat = 2.0
    seconds: NonNegativeFloat = 1.0
    area: Polygon | None = None
    allow_companions: bool = False


class Camera(Section):
    source: str = Field(min_length=1, repr=False)
    """As written, with its variables not filled in."""
    clip_source: str | None = Field(None, min_length=1, repr=False)
    hardware_decoding: str | None = Field(None, min_length=1)
    fps: float | None = Field(None, gt=0, le=1000)
    start_time: Annotated[AwareDatetime, BeforeValidator(_refuse_number)] | None = None
    model: str = "person"
    frame_size: tuple[Side, Side] | None = None
    smallest_person_px: float | None = Field(None, ge=8)
    ground: GroundPoints | None = None
    ground_rectangle: GroundRectangle | None = None
    zones: dict[Name, Zone] = Field(default_factory=dict, max_length=MAX_SHAPES)
    lines: dict[Name, Line] = Field(default_factory=dict, max_length=MAX_SHAPES)
    masks: dict[Name, Polygon] = Field(default_factory=dict, max_length=MAX_SHAPES)
    distancing: Distancing | None = None
    privacy_masks: dict[Name, Polygon] = Field(default_factory=dict, max_length=MAX_SHAPES)
    blur_people: bool = False
    tamper: bool = True
    offline_seconds: float = Field(5.0, ge=1, le=120)

    @model_validator(mode="after")
    def _is_consistent(self) -> "Camera":
        if self.ground and self.ground_rectangle:
            raise ValueError("give `ground` or `ground_rectangle`, not both")
        if self.distancing and not (self.ground or self.ground_rectangle):
            raise ValueError("`distancing` measures metres, so it needs `ground` or `ground_rectangle`")
        if self.privacy_masks and not self.frame_size:
            raise ValueError("`privacy_masks` need `frame_size`, or a change of resolution would uncover the place")
        return self

    def ground_plane(self) -> GroundPlane | None:
        if self.ground_rectangle:
            return self.ground_rectangle.fit()
        return fit_ground(self.ground) if self.ground else None


class Storage(Section):
    keep_days: float = Field(30.0, gt=0, le=36_500)
    max_gigabytes: PositiveFloat = 5.0
    pre_roll_seconds: float = Field(5.0, ge=0, le=30)
    post_roll_seconds: float = Field(5.0, ge=0, le=30)


class Site(Section):
    version: Literal[1] = 1
    cameras: dict[Annotated[Name, AfterValidator(_check_camera_name)], Camera] = Field(
        default_factory=dict, max_length=MAX_CAMERAS
    )
    notify: dict[Name, Channel] = Field(default_factory=dict, max_length=MAX_CHANNELS)
    storage: Storage = Storage()
    _folder: Path = PrivateAttr()

    @model_validator(mode="after")
    def _channels_name_real_places(self) -> "Site":
        zones = {zone for camera in self.cameras.values() for zone in camera.zones}
        for name, channel in self.notify.items():
            for noun, named, known in (("camera", channel.cameras, set(self.cameras)), ("zone", channel.zones, zones)):
                for stranger in set(named or ()) - known:
                    hint = suggest(stranger, known)
                    raise ValueError(f"notify.{name} names the {noun} '{stranger}', which the site lacks; {hint}")
        return self

    def model_post_init(self, context: Any) -> None:
        self._folder = (context or {}).get("folder", Path())

    @property
    def folder(self) -> Path:
        """Where the site's relative paths start."""
        return self._folder
