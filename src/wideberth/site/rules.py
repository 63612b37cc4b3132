"""The keys of a camera's rules."""

from typing import Annotated, Literal

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    model_validator,
)

from wideberth.core.documents import Section
from wideberth.core.errors import suggest
from wideberth.core.track import PERSON, VEHICLE
from wideberth.site.schedule import Schedule
from wideberth.site.shapes import Point, Polygon


def _check_class(name: str) -> str:
    if name not in (PERSON, VEHICLE):
        raise ValueError(f"unknown class '{name}'; {suggest(name, (PERSON, VEHICLE))}")
    return name


def _as_ways(value: object) -> object:
    """`alarm: true` is what people type first."""
    return {"true": "both", "yes": "both", "false": "never", "no": "never"}.get(str(value).lower(), value)


Classes = Annotated[list[Annotated[str, AfterValidator(_check_class)]], Field(min_length=1)]


class Zone(Section):
    polygon: Polygon
    classes: Classes = Field(default_factory=lambda: [PERSON])
    alarm_on_entry: bool = True
    warn_seconds: float = Field(2.0, ge=0, le=30)
    min_stay_seconds: NonNegativeFloat = 0.0
    loiter_seconds: PositiveFloat | None = None
    down_seconds: NonNegativeFloat = 5.0
    max_occupancy: NonNegativeInt | None = None
    sensitivity: Literal["low", "normal", "high"] = "normal"
    allow: list[str] = Field(default_factory=list)
    schedule: Schedule | None = None


class Line(Section):
    start: Point = Field(alias="from")
    end: Point = Field(alias="to")
    classes: Classes = Field(default_factory=lambda: [PERSON])
    alarm: Annotated[Literal["never", "both", "left_to_right", "right_to_left"], BeforeValidator(_as_ways)] = "never"

    @model_validator(mode="after")
    def _has_length(self) -> Line:
        if self.start == self.end:
            raise ValueError("`from` and `to` are the same point")
        return self


class Distancing(Section):
    min_metres: PositiveFloat = 2.0
    seconds: NonNegativeFloat = 1.0
    area: Polygon | None = None
    allow_companions: bool = False


class NearMiss(Section):
    """The limits of time to collision and post-encroachment time are the defaults of FHWA's SSAM."""

    ttc_seconds: float = Field(1.5, gt=0, le=5)
    pet_seconds: float = Field(5.0, gt=0, le=10)
    warn_seconds: float = Field(2.0, ge=0, le=10)
    min_km_h: float = Field(5.0, ge=3, le=200)
