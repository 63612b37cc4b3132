"""The keys of a camera."""

import re
from typing import Annotated, Literal

from pydantic import (
    AfterValidator,
    AwareDatetime,
    BeforeValidator,
    Field,
    model_validator,
)

from wideberth.core.documents import Section
from wideberth.core.errors import InputError
from wideberth.core.track import VEHICLE
from wideberth.geometry.ground import GroundPlane
from wideberth.site.rules import Distancing, Line, NearMiss, Zone
from wideberth.site.schedule import TimeZone
from wideberth.site.shapes import GroundPoints, GroundRectangle, Polygon, fit_ground

MAX_SHAPES = 1000
MAX_SIDE_PX = 8192


def _refuse_number(value: object) -> object:
    """Pydantic would read 20260301 as seconds since 1970."""
    if str(value).replace(".", "").isdecimal():
        raise ValueError("write a date, a time and an offset, such as 2026-03-01T08:00:00+01:00")
    return value


def _fingerprint(value: object) -> str:
    """As our messages give it, or as a browser or OpenSSL shows it."""
    digits = re.sub(r"^sha-?256( fingerprint)?[:=]|[:\s]", "", str(value).lower())
    if not re.fullmatch(r"[0-9a-f]{64}", digits):
        raise ValueError("give the certificate's SHA-256 fingerprint, which has 64 hexadecimal digits")
    return digits


def _check_source(value: object) -> object:
    """Pydantic would report each alternative's complaint."""
    entries = value if isinstance(value, list) else [value]
    if not (entries and all(isinstance(entry, str | int) and entry != "" for entry in entries)):
        raise ValueError("give a URL, a device, a file, a folder, or a list of files")
    return [str(entry) for entry in entries] if isinstance(value, list) else str(value)


def _clockwise(value: object) -> object:
    return int(str(value)) % 360 if re.fullmatch(r"-?\d{1,3}", str(value)) else value


def _switch(value: object) -> object:
    """`true` takes every default."""
    return {"true": {}, "false": None}.get(value, value) if isinstance(value, str) else value


def _check_address(address: str) -> str:
    found = re.fullmatch(
        r"([a-zA-Z\d][\w-]{0,62}(\.[\w-]{1,63})*\.?|\[[\da-fA-F:]+\])(:(?P<port>\d{1,5}))?", address, re.ASCII
    )
    if not (found and 0 < int(found["port"] or 1) <= 65535):
        raise ValueError("give the board's host and perhaps its port, as in 192.168.2.99:8470")
    return address


def check_token(token: str) -> str:
    if not re.fullmatch(r"[!-~]{16,200}", token := token.strip()):
        raise InputError("the board's token is the one line of its token.txt: 16 to 200 characters without spaces")
    return token


Name = Annotated[str, Field(min_length=1, max_length=100)]
Side = Annotated[int, Field(gt=0, le=MAX_SIDE_PX)]


class Board(Section):
    address: Annotated[str, AfterValidator(_check_address)]
    token: str = Field(min_length=1, repr=False)
    """As written, with its variables not filled in."""
    passes_per_s: float | None = Field(None, ge=1)


class Camera(Section):
    source: Annotated[str | list[str], BeforeValidator(_check_source)] = Field(repr=False)
    """As written, with its variables not filled in."""
    clip_source: str | None = Field(None, min_length=1, repr=False)
    certificate: Annotated[str, BeforeValidator(_fingerprint)] | None = None
    rotate: Annotated[Literal[0, 90, 180, 270], BeforeValidator(_clockwise)] = 0
    squeezed: bool = False
    hardware_decoding: str | None = Field(None, min_length=1)
    fps: float | None = Field(None, gt=0, le=1000)
    start_time: Annotated[AwareDatetime, BeforeValidator(_refuse_number)] | None = None
    time_zone: TimeZone | None = None
    model: str = "person"
    board: Board | None = None
    frame_size: tuple[Side, Side] | None = None
    smallest_person_px: float | None = Field(None, ge=8)
    ground: GroundPoints | None = None
    ground_rectangle: GroundRectangle | None = None
    zones: dict[Name, Zone] = Field(default_factory=dict, max_length=MAX_SHAPES)
    lines: dict[Name, Line] = Field(default_factory=dict, max_length=MAX_SHAPES)
    masks: dict[Name, Polygon] = Field(default_factory=dict, max_length=MAX_SHAPES)
    distancing: Distancing | None = None
    near_miss: Annotated[NearMiss | None, BeforeValidator(_switch)] = None
    privacy_masks: dict[Name, Polygon] = Field(default_factory=dict, max_length=MAX_SHAPES)
    blur_people: bool = False
    tamper: bool = True
    offline_seconds: float = Field(5.0, ge=1, le=120)

    @model_validator(mode="after")
    def _is_consistent(self) -> Camera:
        if self.ground and self.ground_rectangle:
            raise ValueError("give `ground` or `ground_rectangle`, not both")
        for key in ("distancing", "near_miss"):
            if getattr(self, key) and not (self.ground or self.ground_rectangle):
                raise ValueError(
                    f"`{key}` measures metres, so it needs `ground` or `ground_rectangle`; "
                    "`wideberth calibrate` can find them"
                )
        if bool(self.board) != self.model.lower().endswith(".json"):
            raise ValueError("`board` goes with a `model` that names the accelerator.json of the board's project")
        if self.privacy_masks and not self.frame_size:
            raise ValueError("`privacy_masks` need `frame_size`, or a change of resolution would uncover the place")
        return self

    @property
    def wants_vehicles(self) -> bool:
        shapes: list[Zone | Line] = [*self.zones.values(), *self.lines.values()]
        return self.near_miss is not None or any(VEHICLE in shape.classes for shape in shapes)

    def ground_plane(self) -> GroundPlane | None:
        if self.ground_rectangle:
            return self.ground_rectangle.fit()
        return fit_ground(self.ground) if self.ground else None
