"""`watch`: every camera of a site, recordings to their end and live ones until stopped."""

import json
import threading
import warnings
import weakref
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial, wraps
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

import numpy as np

from wideberth.core.documents import validate
from wideberth.core.errors import InputError
from wideberth.core.event import Event
from wideberth.perception.detect.detector import Detector
from wideberth.pipeline.camera import Model
from wideberth.runtime.backends import choose_backend
from wideberth.runtime.handle import CameraHandle, Sink
from wideberth.runtime.messages import Ended, Output, Progress
from wideberth.runtime.run_folder import RunFolder, video_path
from wideberth.runtime.spec import Detectors, Source, faults_of_camera, make_spec
from wideberth.runtime.supervisor import Supervisor
from wideberth.site.load import load_site
from wideberth.site.schema import Site
from wideberth.video.sources import locate

WAKE_EVERY_S = 0.5
"""On Windows, Ctrl-C does not interrupt a wait."""


class RecordingWarning(UserWarning):
    """A recording is damaged. The events of what could be read are kept."""


def watch(
    target: str | Path | Mapping[str, Any],
    *,
    out: str | Path | None = None,
    overwrite: bool = False,
    tracks: bool = False,
    video: bool = False,
    clips: bool = True,
    model: Model | None = None,
    threads: int = 1,
    engine: str | None = None,
    workers: int | None = None,
    cluster: str | None = None,
) -> Run:
    """The events of a site file, a site as a dict, or a bare source. The options are those of `wideberth watch`.

    Nothing is written without `out`. Faulty input raises InputError at once; a damaged recording gives its
    events and then a warning. A live camera has no end: it gives `offline` and `online` events, and reconnects.
    `model` may also be a `Detector`, or a function from a picture to boxes; these run in this process alone.
    """
    site, folder = _as_site(target), None if out is None else Path(out).absolute()  # a worker may be in another folder
    if not site.cameras:
        raise InputError("the site has no cameras")
    if folder is None and (tracks or video):
        raise InputError("`tracks` and `video` write files, so they need `out`")
    if not isinstance(model, str | Path | None):
        if cluster or (workers or 1) > 1:
            raise InputError("a Detector or a function stays in this process; for `workers` or `cluster`, name a file")
        model, workers = model if isinstance(model, Detector) else Detector.from_function(_one_at_a_time(model)), 1
    recordings = 0
    for name, camera in site.cameras.items():
        with faults_of_camera(name):
            recordings += Source(locate(camera.source, site.folder)).is_recording
    supervisor = Supervisor(choose_backend(threads, workers, cluster))
    try:
        supervisor.prepare(len(site.cameras) - recordings, recordings)  # they start while the site is being checked
        make = partial(make_spec, folder=site.folder, detectors=Detectors(model, threads, engine), every_frame=tracks)
        specs = [
            make(name, camera, video=video_path(folder, name) if folder and video else None)
            for name, camera in site.cameras.items()
        ]
        storage = site.storage if folder and clips else None  # set last, since `watch` takes no `clip_source`
        cameras = [CameraHandle(replace(spec, storage=storage)) for spec in specs]
        return Run(
            supervisor,
            cameras,
            RunFolder(Path(out), cameras, site.storage, overwrite=overwrite) if out is not None else None,
        )
    except BaseException:
        supervisor.close()
        raise


class Run(Iterator[Event]):
    """Watching starts with the first `next`. Each camera's events come in order; cameras are watched side by side."""

    def __init__(self, supervisor: Supervisor, cameras: list[CameraHandle], folder: RunFolder | None) -> None:
        self.cameras = {camera.name: camera for camera in cameras}
        self._queue: SimpleQueue[Event | Ended] = SimpleQueue()
        sinks: list[Sink] = [*([folder.write] if folder else []), partial(_enqueue, self._queue)]
        for camera in cameras:
            camera.sinks += sinks
        # The longest first, so that no core is left with a long one while the others have finished.
        unfinished = [camera for camera in cameras if not camera.summary.finished]
        self._unstarted = sorted(unfinished, key=lambda camera: -(camera.spec.duration_s or np.inf))
        self._supervisor, self._running = supervisor, len(unfinished)
        # Nothing but its user refers to a run, so one that is dropped is closed at once.
        self._closer = weakref.finalize(self, _close, supervisor, folder)

    @property
    def cpu_s(self) -> float:
        return self._supervisor.cpu_s

    @property
    def watched_s(self) -> float:
        """Of video, apart from what an earlier run had finished."""
        return sum(camera.summary.footage_s for camera in self.cameras.values() if camera.has_stopped.is_set())

    def __next__(self) -> Event:
        try:
            if self._unstarted:
                self._supervisor.start(self._unstarted)
                self._unstarted = []
            while self._running and self._closer.alive:
                try:
                    item = self._queue.get(timeout=WAKE_EVERY_S)
                except Empty:
                    continue
                if isinstance(item, Event):
                    return item
                if item.error:
                    raise item.error
                self._running -= 1
        except BaseException:
            self.close()
            raise
        if self._closer.alive:
            self.close()
            for name, camera in self.cameras.items():
                if fault := camera.summary.fault:
                    warnings.warn(f"camera '{name}': the recording {fault}", RecordingWarning, stacklevel=2)
        raise StopIteration

    def close(self) -> None:
        """Stop the cameras, and finish the files."""
        self._closer()


def _enqueue(queue: SimpleQueue[Event | Ended], _: CameraHandle, output: Output) -> None:
    for item in output.events if isinstance(output, Progress) else [output] if isinstance(output, Ended) else ():
        queue.put(item)


def _close(supervisor: Supervisor, folder: RunFolder | None) -> None:
    supervisor.close()
    if folder:
        folder.close(supervisor.cpu_s)


def _as_site(target: str | Path | Mapping[str, Any]) -> Site:
    if not isinstance(target, Mapping):
        return load_site(target)

    def as_in_a_file(value: Any) -> Any:
        if isinstance(value, np.ndarray | np.generic):
            return value.tolist()
        return dict(value) if isinstance(value, Mapping) else str(value)

    return validate(Site, json.loads(json.dumps(target, default=as_in_a_file)), Path("site"))


def _one_at_a_time(find: Callable[[np.ndarray], Any]) -> Callable[[np.ndarray], Any]:
    """Each camera has a thread, and few users' detectors expect that."""
    lock = threading.Lock()

    @wraps(find, updated=())
    def find_alone(rgb: np.ndarray) -> Any:
        with lock:
            return find(rgb)

    return find_alone
