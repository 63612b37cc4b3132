"""Tracks to calibrate a camera by."""

from collections.abc import Iterator
from pathlib import Path

from wideberth.core.errors import InputError
from wideberth.core.observation import Observation
from wideberth.perception.detect.detector import Detector
from wideberth.perception.perception import Perception
from wideberth.site.camera import Camera
from wideberth.site.scene import Scene
from wideberth.video.recording import Recording
from wideberth.video.sources import open_source

Sighted = tuple[Iterator[Observation], tuple[int, int]]
"""Observations, and the size of the picture in which they were made."""


def observe_recording(camera: Camera, folder: Path, detector: Detector) -> Sighted:
    """Over the whole picture, and with no regard to the camera's present calibration, which may be wrong."""
    source = open_source(camera, folder)
    if not isinstance(source, Recording):
        raise InputError("it is live, so calibrate it from the track log of `serve` or `watch`, with --tracks DIR")
    bare = Camera(source=camera.source, **camera.model_dump(include={"frame_size", "masks", "smallest_person_px"}))
    perception = Perception(Scene.fit(bare, source.size_px), detector)
    return map(perception.observe, source.frames()), source.size_px
