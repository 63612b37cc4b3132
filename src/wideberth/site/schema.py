"""The keys of a site file. docs/site-file.md describes them for users."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    Field,
    PositiveFloat,
    PrivateAttr,
    model_validator,
)

from wideberth.core.documents import Section
from wideberth.core.errors import InputError, suggest
from wideberth.site.camera import Camera, Name
from wideberth.site.channels import Channel

MAX_CAMERAS = 1000
MAX_CHANNELS = 100
UNSAFE_IN_NAME = re.compile(r'[/\\:*?"<>|\x00-\x1f]|^\.')


def check_camera_name(name: str) -> str:
    if UNSAFE_IN_NAME.search(name):
        raise InputError(
            "a camera's name becomes a file name, so it cannot start with a dot or hold / \\ : * ? \" < > |"
        )
    return name


class Storage(Section):
    keep_days: float = Field(30.0, gt=0, le=36_500)
    max_gigabytes: PositiveFloat = 5.0
    pre_roll_seconds: float = Field(5.0, ge=0, le=30)
    post_roll_seconds: float = Field(5.0, ge=0, le=30)


class Site(Section):
    version: Literal[1] = 1
    cameras: dict[Annotated[Name, AfterValidator(check_camera_name)], Camera] = Field(
        default_factory=dict, max_length=MAX_CAMERAS
    )
    notify: dict[Name, Channel] = Field(default_factory=dict, max_length=MAX_CHANNELS)
    storage: Storage = Storage()
    _folder: Path = PrivateAttr()

    @model_validator(mode="after")
    def _channels_name_real_places(self) -> Site:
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
