"""Tracks to calibrate a camera by, and a first glance at a calibration."""

import math
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import numpy as np

from wideberth.calibration.survey import GroundCheck, check_ground
from wideberth.core.errors import InputError
from wideberth.core.frame import Frame
from wideberth.core.observation import Observation
from wideberth.geometry.ground import GroundPlane
from wideberth.geometry.pinhole import shows_stature
from wideberth.perception.detect.detector import Detector
from wideberth.perception.perception import Perception
from wideberth.site.camera import Camera
from wideberth.site.scene import Scene
from wideberth.store.track_log import log_files, log_folder, read_logs
from wideberth.video.recording import Recording
from wideberth.video.sources import open_source

SURE_SCORE = 0.5

Sighted = tuple[Iterator[Observation], tuple[int, int]]
"""Observations, and the size of the picture in which they were made."""


def observe_recording(camera: Camera, folder: Path, detector: Detector) -> Sighted:
    """Over the whole picture, and with no regard to the camera's present calibration, which may be wrong."""
    source = open_source(camera, folder)
    if not isinstance(source, Recording):
        raise InputError("it is live, so give --tracks the folder in which `serve` or `watch` has logged its tracks")
    perception = Perception(_bare_scene(camera, source.size_px), detector)
    return map(perception.observe, source.frames()), source.size_px


def read_track_log(camera: Camera, name: str, root: Path, since_unix_s: float | None = None) -> Sighted:
    """The newest file first, since the camera may once have pointed elsewhere, and only at its newest resolution."""
    folder = log_folder(root, name)
    looks = read_logs(reversed(log_files(folder)) if folder.is_dir() else (), since_unix_s=since_unix_s or -math.inf)
    if (first := next(looks, None)) is None:
        raise InputError("no tracks have been logged for it" + " in that time" * bool(since_unix_s))
    size_px = _bare_scene(camera, first[1]).size_px
    return (seen for seen, seen_px in chain([first], looks) if seen_px == size_px), size_px


def check_on_picture(ground: GroundPlane, frame: Frame, detector: Detector) -> GroundCheck | None:
    """What a calibration makes of the people in one picture, if there are enough of them."""
    found, card = detector.detect(frame), detector.card
    people = found[
        np.isin(found.class_ids, [card.classes.index(name) for name in card.people]) & (found.scores >= SURE_SCORE)
    ]
    boxes = np.array([box for box in people.xyxy.tolist() if shows_stature(box, frame.size_px)]).reshape(-1, 4)
    return check_ground(ground, frame.size_px, boxes, np.arange(len(boxes)))


def _bare_scene(camera: Camera, size_px: tuple[int, int]) -> Scene:
    """Refuses a picture of another shape than `frame_size`."""
    kept = camera.model_dump(include={"source", "frame_size", "masks", "smallest_person_px"})
    return Scene.fit(Camera(**kept), size_px)
