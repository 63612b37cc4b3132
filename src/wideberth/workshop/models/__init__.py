"""The architectures that a recipe can name."""

from collections.abc import Callable
from inspect import signature
from typing import Any

from pydantic import TypeAdapter, ValidationError

from wideberth.core.errors import InputError, suggest
from wideberth.workshop.models.base import Network
from wideberth.workshop.models.berth import Berth
from wideberth.workshop.models.fast_rcnn import FastRcnn
from wideberth.workshop.models.ssd import Ssd
from wideberth.workshop.models.verifier import Verifier
from wideberth.workshop.models.yolov2 import YoloV2
from wideberth.workshop.models.yolov5 import YoloV5

ARCHITECTURES: dict[str, Callable[..., Network]] = {
    "berth": Berth,
    "fast-rcnn": FastRcnn,
    "ssd": Ssd,
    "verifier": Verifier,
    "yolov2": YoloV2,
    "yolov5": YoloV5,
}


def build_network(architecture: str, classes: int, options: dict[str, Any], *, pretrained: bool = False) -> Network:
    """The options are checked against the annotations of the architecture's constructor."""
    if architecture not in ARCHITECTURES:
        raise InputError(f"unknown architecture '{architecture}'; {suggest(architecture, ARCHITECTURES)}")
    parameters = signature(ARCHITECTURES[architecture]).parameters
    known, checked = parameters.keys() - {"classes", "pretrained"}, {}
    for option, value in options.items():
        if option not in known:
            raise InputError(f"unknown option '{option}' of {architecture}; {suggest(option, known)}")
        try:
            checked[option] = TypeAdapter(parameters[option].annotation).validate_python(value)
        except ValidationError as error:
            raise InputError(f"option '{option}' of {architecture}: {error.errors()[0]['msg']}") from None
    return ARCHITECTURES[architecture](classes, pretrained=pretrained, **checked)
