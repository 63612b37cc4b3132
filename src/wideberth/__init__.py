"""Early warnings, intrusion alarms and distances in metres from fixed cameras."""

import os
import sys
from importlib import import_module
from typing import TYPE_CHECKING, Any

# Several dependencies report usage to their makers unless told not to before they are imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
os.environ.setdefault("OPENCV_IO_MAX_IMAGE_PIXELS", "178000000")  # read as OpenCV loads; its own limit takes 3 GB
sys.modules.setdefault("openvino_telemetry", None)  # type: ignore[arg-type]  # OpenVINO then uses its silent stub

if TYPE_CHECKING:
    from wideberth.core.errors import InputError
    from wideberth.core.event import Event, ZoneState
    from wideberth.core.result import FrameResult
    from wideberth.core.track import Track
    from wideberth.perception.detect.detector import Detector
    from wideberth.pipeline.camera import Pipeline, draw
    from wideberth.runtime.run import watch

__all__ = ["Detector", "Event", "FrameResult", "InputError", "Pipeline", "Track", "ZoneState", "draw", "watch"]
_HOMES = {
    "Detector": "perception.detect.detector",
    "Event": "core.event",
    "FrameResult": "core.result",
    "InputError": "core.errors",
    "Pipeline": "pipeline.camera",
    "Track": "core.track",
    "ZoneState": "core.event",
    "draw": "pipeline.camera",
    "watch": "runtime.run",
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that `wideberth --help` does not wait for NumPy and FFmpeg."""
    if name not in _HOMES:
        raise AttributeError(f"module 'wideberth' has no attribute '{name}'")
    return getattr(import_module(f"wideberth.{_HOMES[name]}"), name)
