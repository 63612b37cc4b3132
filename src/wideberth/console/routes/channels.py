from typing import Literal

from fastapi import APIRouter, HTTPException
from pydantic import Field

from wideberth.console.context import Acting, Body
from wideberth.console.routes.cameras import NewName
from wideberth.service.setup import Setup

router = APIRouter(prefix="/api/channels", tags=["channels"])


class NewChannel(Body):
    name: str
    way: Literal["apprise", "webhook", "mqtt"]
    url: str = Field(min_length=1)
    pictures: bool | None = Field(None, description="Whether snapshots leave the site by this channel.")
    console_url: str | None = Field(None, description="For the links in its messages.")
    escalate_after_seconds: float | None = None


@router.post("", status_code=201)
def add_channel(channel: NewChannel, operator: Acting) -> dict[str, str | None]:
    """A webhook's `secret` is made here, and given this once."""
    keys = channel.model_dump(exclude={"name", "way", "url"}, exclude_none=True)
    return {"name": channel.name, "secret": Setup(operator).add_channel(channel.name, channel.way, channel.url, keys)}


@router.post("/{name:path}/test", status_code=204)
def send_test(name: str, operator: Acting) -> None:
    if fault := operator.test(name):
        raise HTTPException(502, fault)


@router.post("/{name:path}/rename", status_code=204)
def rename_channel(name: str, new: NewName, operator: Acting) -> None:
    """It keeps what it is owed."""
    Setup(operator).rename_channel(name, new.name)


@router.delete("/{name:path}", status_code=204)
def remove_channel(name: str, operator: Acting) -> None:
    Setup(operator).remove_channel(name)
