"""The sink that keeps the cameras' pictures, tracks, heat maps and views, without making anyone wait for the disk."""

import logging
import shutil
import threading
import time
from collections import defaultdict, deque
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np

from wideberth.core.files import OWNER_ONLY_FILE, OWNER_ONLY_FOLDER, write_atomically
from wideberth.runtime.evidence import join_clips
from wideberth.runtime.handle import CameraHandle
from wideberth.runtime.messages import Clip, Ended, Output, Progress, Snapshot
from wideberth.runtime.track_logs import TrackLogs
from wideberth.store import statistics
from wideberth.store.store import Store

MAX_WAITING_BYTES = 256_000_000
OBSERVATION_BYTES = 5000
SAVE_HEAT_EVERY_S, MAX_HEAT_STEP_S = 300.0, 1.0
VIEWS_FOLDER, VIEW_SUFFIX = "views", ".view"
ABANDONED_S = 30.0
"""A clip that has had no draft for this long has lost its worker."""

log = logging.getLogger(__name__)


class _Heat:
    """For how long people's feet were in each part of one camera's picture."""

    def __init__(self) -> None:
        self.seconds, self.since_s, self._time_s = np.zeros(statistics.HEAT_SHAPE), time.monotonic(), 0.0

    def add(self, progress: Progress) -> None:
        (rows, columns), (width, height) = self.seconds.shape, progress.scene_px
        for _, seen in progress.observations:
            step_s, self._time_s = min(max(seen.time_s - self._time_s, 0.0), MAX_HEAT_STEP_S), seen.time_s
            for x, y in (track.foot_xy for track in seen.people):
                row, column = int(y * rows / height), int(x * columns / width)
                self.seconds[min(max(row, 0), rows - 1), min(max(column, 0), columns - 1)] += step_s


class Archive:
    def __init__(self, store: Store) -> None:
        self._store, self._media, self._thread = store, store.media, ThreadPoolExecutor(1, "archive")
        self._waiting_bytes, self._lock = 0, threading.Lock()
        self._heat: defaultdict[CameraHandle, _Heat] = defaultdict(_Heat)
        self._drafted_s = dict.fromkeys(self._media.drafted(), -np.inf)
        """When each open clip's folder of drafts was last added to. Those from before a crash come first."""
        self._finished: deque[Path] = deque(maxlen=1000)
        self._track_logs = TrackLogs(store.folder)
        self._views_folder = store.folder / VIEWS_FOLDER
        self._saved_views: dict[str, bytes] = {}
        for path in self._views_folder.glob(f"*{VIEW_SUFFIX}"):
            try:
                self._saved_views[path.stem] = path.read_bytes()
            except OSError:
                self._saved_views[path.stem] = b""  # as with a damaged one, the view must be confirmed again
        self._first_views = dict(self._saved_views)
        self.given_up = 0

    def write(self, camera: CameraHandle, output: Output) -> None:
        match output:
            case Progress(observations=[_, *_]):
                self._later(OBSERVATION_BYTES * len(output.observations), self._add_tracks, camera, output)
            case Ended():
                self._later(0, self._save_heat, camera)
                self._later(0, self._track_logs.close, camera)
            case Snapshot(data=bytes(data)) if self._later(len(data), self._add_snapshot, output, data):
                pass
            case Clip(data=bytes(data)) if self._later(len(data), self._add_clip, output, data):
                pass
            case Snapshot() | Clip(is_draft=False):
                self.given_up += 1

    def unsaved_heat_s(self, camera: CameraHandle) -> np.ndarray:
        return (self._heat.get(camera) or _Heat()).seconds

    def stored_view(self, camera: str) -> bytes | None:
        """From the last run, for a camera that is there at this one's start."""
        return self._first_views.get(camera)

    def keep_views(self, cameras: Mapping[str, CameraHandle]) -> None:
        """Those of these cameras, and no others."""
        self._first_views = {}
        views = {name: view for name, camera in cameras.items() if (view := camera.view) is not None}
        self._later(0, self._save_views, views)

    def rename_camera(self, old: str, new: str) -> None:
        self._later(0, self._track_logs.rename, old, new)

    def rescue_clips(self) -> None:
        """Make clips from the drafts of those that were never finished."""
        self._later(0, self._rescue_clips, ABANDONED_S)

    def close(self) -> None:
        self._later(0, self._rescue_clips, 0.0)
        self._thread.shutdown()

    def _later(self, size_bytes: int, work: Callable[..., None], *arguments: object) -> bool:
        def run() -> None:
            try:
                with suppress(OSError):  # the store's fault is announced once, by the service
                    work(*arguments)
            except Exception:
                log.exception("archiving failed")
            with self._lock:
                self._waiting_bytes -= size_bytes

        with self._lock:
            if size_bytes and self._waiting_bytes > MAX_WAITING_BYTES:
                return False
            self._waiting_bytes += size_bytes
        self._thread.submit(run)
        return True

    def _add_tracks(self, camera: CameraHandle, progress: Progress) -> None:
        heat = self._heat[camera]
        heat.add(progress)
        if time.monotonic() - heat.since_s >= SAVE_HEAT_EVERY_S:
            self._save_heat(camera)
        if not self._media.fault:  # the last of the disk is for the events
            self._track_logs.write(camera, progress)

    def _save_heat(self, camera: CameraHandle) -> None:
        if (heat := self._heat.pop(camera, None)) and heat.seconds.any():
            change = partial(statistics.add_heat, camera=camera.name, unix_s=time.time(), seconds=heat.seconds)
            self._store.writer.write(change)

    def _save_views(self, views: dict[str, bytes]) -> None:
        if not self._views_folder.exists():
            self._saved_views = {}
        for name in self._saved_views.keys() - views.keys():
            (self._views_folder / f"{name}{VIEW_SUFFIX}").unlink(missing_ok=True)
            del self._saved_views[name]
        for name, view in views.items():
            if view is not self._saved_views.get(name):
                self._views_folder.mkdir(OWNER_ONLY_FOLDER, exist_ok=True)
                write_atomically(self._views_folder / f"{name}{VIEW_SUFFIX}", view, OWNER_ONLY_FILE)
                self._saved_views[name] = view

    def _add_snapshot(self, snapshot: Snapshot, data: bytes) -> None:
        for event in snapshot.events:
            self._add_picture(self._media.snapshot(event.incident or event.id, event.id), data)

    def _add_clip(self, clip: Clip, data: bytes) -> None:
        path, drafts = (
            self._media.clip(clip.incident, clip.start_unix_s),
            self._media.drafts(clip.incident, clip.first_event),
        )
        if not clip.is_draft:
            self._finished.append(drafts)
            self._add_picture(path, data)
            self._drafted_s.pop(drafts, None)
            shutil.rmtree(drafts, ignore_errors=True)
        elif drafts not in self._finished:
            self._drafted_s[drafts] = time.monotonic()
            with self._media.writing(drafts / path.name, is_kept=False) as file:
                file.write_bytes(data)

    def _add_picture(self, path: Path, data: bytes) -> None:
        try:
            with self._media.writing(path) as file:
                file.write_bytes(data)
        except OSError:
            self.given_up += 1

    def _rescue_clips(self, idle_s: float) -> None:
        for drafts in [path for path, at_s in self._drafted_s.items() if time.monotonic() - at_s >= idle_s]:
            if pieces := self._media.clips_in(drafts):
                with self._media.writing(self._media.clip(self._media.incident_of(drafts), min(pieces))) as file:
                    join_clips(pieces, file)
            del self._drafted_s[drafts]
            shutil.rmtree(drafts, ignore_errors=True)
