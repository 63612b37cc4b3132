"""From a site's camera to all that a worker needs in order to watch it, wherever that worker runs."""

import hashlib
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any, cast

from wideberth.core.errors import InputError
from wideberth.perception.detect.board import open_board
from wideberth.perception.detect.detector import Detector, find_model
from wideberth.pipeline.camera import check_model_fits
from wideberth.site.camera import Camera
from wideberth.site.scene import Scene
from wideberth.site.schema import Storage
from wideberth.site.variables import is_url
from wideberth.video.address import Address
from wideberth.video.recording import Recording
from wideberth.video.sources import Origin, locate, locate_clips, open_origin

MAX_MODELS = 16
CONNECTION_KEYS = {"fps", "hardware_decoding", "rotate", "squeezed", "certificate", "time_zone"}

FileStamp = tuple[int, int, int] | None


class NotHereError(Exception):
    """A camera needs something that only the driver's machine has. It is then watched there."""


@contextmanager
def faults_of_camera(name: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"camera '{name}': {error}") from None


def file_stamp(path: Path) -> FileStamp:
    """It changes when the file is written to or replaced."""
    try:
        found = path.stat()
    except OSError:
        return None
    return found.st_mtime_ns, found.st_size, found.st_ino


@dataclass(frozen=True)
class Source:
    """A source as the driver found it."""

    origin: Origin
    sizes: tuple[int | None, ...] = ()
    """Of its files, by which another machine's copy is recognised."""

    @classmethod
    def of(cls, origin: Origin) -> Source:
        """A worker may have started in another folder."""
        if isinstance(origin, tuple):
            origin = tuple(path.absolute() for path in origin)
        source = cls(origin.absolute() if isinstance(origin, Path) else origin)
        return cls(source.origin, tuple(map(_size, source.files)))

    @property
    def is_recording(self) -> bool:
        return not isinstance(self.origin, Address)

    @property
    def files(self) -> tuple[Path, ...]:
        origin = self.origin
        return () if isinstance(origin, Address) else (origin,) if isinstance(origin, Path) else origin

    @property
    def shown(self) -> str:
        return self.origin.shown if isinstance(self.origin, Address) else self.files[0].name

    def reach(self, *, is_remote: bool) -> Origin:
        if is_remote and not (self.files or is_url(self.shown)):
            raise NotHereError("its source is a device")
        for path, size in zip(self.files, self.sizes, strict=True):
            if is_remote and _size(path) != size:
                raise NotHereError(f"that machine does not have the same {path}")
        return self.origin


def _size(path: Path) -> int | None:
    try:
        return len(list(path.iterdir())) if path.is_dir() else path.stat().st_size
    except OSError:
        return None


@dataclass(frozen=True)
class CameraSpec:
    name: str
    camera: Camera
    source: Source
    detector: Detector
    threads: int = 1
    duration_s: float | None = None
    is_endless: bool = False
    """A recording then plays in real time, over and over, and no fault ends the watching."""
    clip_source: Source | None = None
    storage: Storage | None = None
    """With it, events are grouped into incidents, which get snapshots and clips."""
    every_frame: bool = False
    """Whether tracks are also sent for the frames between looks."""
    video: Path | None = None

    @property
    def is_live(self) -> bool:
        return self.is_endless or not self.source.is_recording

    @property
    def connection(self) -> object:
        """While this stays the same, an edit keeps the camera's connection."""
        origins = self.source.origin, self.clip_source and self.clip_source.origin
        return origins, self.camera.model_dump(include=CONNECTION_KEYS)


def make_spec(name: str, camera: Camera, folder: Path, detectors: Detectors, **options: Any) -> CameraSpec:
    """It opens the model and any recording, so that a fault shows before anything is started or written."""
    with faults_of_camera(name):
        origin = locate(camera.source, folder)
        opened = open_origin(origin, camera, detectors.threads)
        detector = detectors.for_camera(camera, folder)
        check_model_fits(camera, detector.card)
        if isinstance(opened, Recording):
            Scene.fit(camera, opened.size_px)
            options["duration_s"] = opened.duration_s
        if options.get("storage") and (clips := locate_clips(camera, folder)):
            options["clip_source"] = Source.of(clips)
    return CameraSpec(name, camera, Source.of(origin), detector, detectors.threads, **options)


class Detectors:
    """Loads each model once for all cameras, and again if its file is replaced. `model` overrides every camera's."""

    def __init__(self, model: str | Path | Detector | None = None, threads: int = 1, engine: str | None = None) -> None:
        self._model, self.threads, self._engine = model, threads, engine
        self.loaded: dict[Path, tuple[FileStamp, Detector]] = {}

    def for_camera(self, camera: Camera, folder: Path) -> Detector:
        if isinstance(self._model, Detector):
            return self._model
        path = find_model(self._model) if self._model else find_model(camera.model, folder)
        stamp = file_stamp(path)
        if camera.board and not self._model:
            self.loaded[path] = stamp, open_board(camera.board, path, folder)
        elif path not in self.loaded or self.loaded[path][0] != stamp:
            self.loaded[path] = stamp, PortableDetector.open(path, self.threads, self._engine)
        return self.loaded[path][1]


@dataclass(frozen=True)
class _ModelFile:
    name: str
    model: bytes = field(repr=False)
    class_names: bytes | None
    """The list that may lie beside a model of another maker."""
    threads: int
    engine: str | None


class PortableDetector(Detector):
    """It is pickled as its file's contents, and loaded once in each process that it reaches."""

    _file: _ModelFile

    @classmethod
    def open(cls, path: Path, threads: int, engine: str | None) -> Detector:
        detector, names = cast(PortableDetector, cls.load(path, threads, engine)), path.with_suffix(".txt")
        class_names = names.read_bytes() if names.is_file() else None
        detector._file = _ModelFile(path.name, path.read_bytes(), class_names, threads, engine)
        return detector

    @property
    def digest(self) -> str:
        return hashlib.sha256(self._file.model).hexdigest()

    def __reduce__(self) -> tuple[Any, ...]:
        return _load, (self._file,)


_loading = threading.Lock()


def _load(file: _ModelFile) -> Detector:
    with _loading:  # or cameras that start together would each miss the cache, and keep an engine of their own
        return _load_once(file)


@lru_cache(MAX_MODELS)
def _load_once(file: _ModelFile) -> Detector:
    with tempfile.TemporaryDirectory(prefix="wideberth-") as folder:
        path = Path(folder, file.name)
        if file.class_names is not None:
            path.with_suffix(".txt").write_bytes(file.class_names)
        path.write_bytes(file.model)
        return Detector.load(path, file.threads, file.engine)
