"""From a site's cameras to their sources and models."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from wideberth.core.errors import InputError
from wideberth.perception.detect.detector import Detector, find_model
from wideberth.pipeline.camera import CameraPipeline
from wideberth.pipeline.live import LiveCamera
from wideberth.pipeline.portable import PortableDetector
from wideberth.pipeline.privacy import Privacy
from wideberth.site.camera import Camera
from wideberth.site.schema import Site
from wideberth.video.recording import Recording
from wideberth.video.sources import open_source


class Detectors:
    """Loads each model once, however many cameras use it. `model` overrides every camera's own."""

    def __init__(self, model: str | Path | None = None, threads: int = 1, engine: str | None = None) -> None:
        self._model, self.threads, self._engine = model, threads, engine
        self._loaded: dict[Path, Detector] = {}

    def for_camera(self, camera: Camera, folder: Path) -> Detector:
        path = find_model(self._model) if self._model else find_model(camera.model, folder)
        if path not in self._loaded:
            self._loaded[path] = PortableDetector.open(path, self.threads, self._engine)
        return self._loaded[path]


@dataclass(frozen=True)
class RecordedCamera:
    source: Recording
    pipeline: CameraPipeline
    privacy: Privacy


@contextmanager
def faults_of_camera(name: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"camera '{name}': {error}") from None


def open_cameras(site: Site, detectors: Detectors) -> dict[str, RecordedCamera | LiveCamera]:
    """Open every recording and model, so that a fault shows before anything is written."""
    if not site.cameras:
        raise InputError("the site has no cameras")
    cameras: dict[str, RecordedCamera | LiveCamera] = {}
    for name, camera in site.cameras.items():
        with faults_of_camera(name):
            source = open_source(camera, site.folder, detectors.threads)
            detector = detectors.for_camera(camera, site.folder)
            if isinstance(source, Recording):
                pipeline = CameraPipeline(name, camera, detector, source.size_px)
                cameras[name] = RecordedCamera(source, pipeline, Privacy(camera, detector))
            else:
                cameras[name] = LiveCamera(name, camera, source, detector)
    return cameras
