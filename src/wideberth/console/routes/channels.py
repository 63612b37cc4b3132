from typing import Any, Literal

from fastapi import APIRouter, HTTPException
from pydantic import Field

from wideberth.console.context import Acting, Body
from wideberth.console.routes.cameras import NewName
from wideberth.service.setup import Setup
from wideberth.site.editing import is_editable

router = APIRouter(prefix="/api/channels", tags=["channels"])


class Keys(Body):
    """As in the site file. Null takes a key's default."""

    kinds: list[str] | None = None
    cameras: list[str] | None = None
    zones: list[str] | None = None
    pictures: bool | None = Field(None, description="Whether snapshots leave the site by this channel.")
    console_url: str | None = Field(None, description="For the links in its messages.")
    escalate_after_seconds: float | None = None
    group_seconds: float | None = None
    heartbeat_seconds: float | None = None
    max_age_seconds: float | None = None
    topic: str | None = None
    home_assistant: bool | None = None

    def patch(self) -> dict[str, Any]:
        return self.model_dump(include=set(Keys.model_fields), exclude_unset=True)


class NewChannel(Keys):
    name: str
    way: Literal["apprise", "webhook", "mqtt"]
    url: str = Field(min_length=1)


class Changes(Keys):
    name: str | None = None
    url: str | None = None


@router.get("")
def channels(operator: Acting) -> list[dict[str, Any]]:
    """Each one's keys, without its address and its secret."""
    return [
        {
            "name": name,
            "way": channel.way,
            "settings": channel.model_dump(include=set(Keys.model_fields)),
            "usual_kinds": channel.usual_kinds,
            "url_is_editable": not channel.command and is_editable(getattr(channel, channel.way)),
        }
        for name, channel in operator.service.site.notify.items()
    ]


@router.post("", status_code=201)
def add_channel(channel: NewChannel, operator: Acting) -> dict[str, str | None]:
    """A webhook's `secret` is made here, and given this once."""
    name, secret = Setup(operator).add_channel(channel.name, channel.way, channel.url, channel.patch())
    return {"name": name, "secret": secret}


@router.post("/{name:path}/test", status_code=204)
def send_test(name: str, operator: Acting) -> None:
    if fault := operator.test(name):
        raise HTTPException(502, fault)


@router.post("/{name:path}/rename", status_code=204)
def rename_channel(name: str, new: NewName, operator: Acting) -> None:
    """It keeps what it is owed."""
    Setup(operator).change_channel(name, {}, new_name=new.name)


@router.patch("/{name:path}", status_code=204)
def change_channel(name: str, changes: Changes, operator: Acting) -> None:
    """It keeps what it is owed, its secret, and every key that is left out."""
    Setup(operator).change_channel(name, changes.patch(), changes.url, changes.name)


@router.delete("/{name:path}", status_code=204)
def remove_channel(name: str, operator: Acting) -> None:
    Setup(operator).remove_channel(name)
