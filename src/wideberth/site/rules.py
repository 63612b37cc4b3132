"""The keys of a camera's rules."""

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    model_validator,
)

from wideberth.core.documents import Section
from wideberth.site.schedule import Schedule
from wideberth.site.shapes import Point, Polygon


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
