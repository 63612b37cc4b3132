"""The track logs of the cameras of `watch` or `serve`."""

import time
from pathlib import Path

from wideberth.core.files import OWNER_ONLY_FILE, OWNER_ONLY_FOLDER
from wideberth.runtime.handle import CameraHandle
from wideberth.runtime.messages import Progress
from wideberth.store.track_log import LOG_SUFFIX, TrackLogWriter, log_files, log_folder

FILE_S = 3600.0
"""A live camera begins a new file this often, so that old tracks can be removed a file at a time."""


class TrackLogs:
    """One thread uses it."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._open: dict[CameraHandle, tuple[TrackLogWriter, float]] = {}
        self._last_ms = 0

    def write(self, camera: CameraHandle, progress: Progress) -> None:
        writer, opened_s = self._open.get(camera, (None, 0.0))
        is_full = camera.spec.is_live and time.monotonic() - opened_s >= FILE_S
        if writer is None or is_full or not writer.path.exists():
            self.close(camera)
            writer = TrackLogWriter(self._new_file(camera.name))
            self._open[camera] = writer, time.monotonic()
        for _, seen in progress.observations:
            writer.write(seen, progress.scene_px)

    def close(self, camera: CameraHandle) -> None:
        if (found := self._open.pop(camera, None)) and found[0].path.exists():
            found[0].close()

    def rename(self, old: str, new: str) -> None:
        before, after = log_folder(self._root, old), log_folder(self._root, new)
        for camera in [camera for camera, (writer, _) in self._open.items() if writer.path.parent == before]:
            self.close(camera)
        if not before.exists():
            return
        if not after.exists() or after.samefile(before):  # some disks take no notice of a name's case
            before.rename(after)
            return
        for path in log_files(before):
            path.rename(after / path.name)
        before.rmdir()

    def _new_file(self, camera: str) -> Path:
        self._last_ms = max(round(1000 * time.time()), self._last_ms + 1)
        folder = log_folder(self._root, camera)
        for each in (folder.parent, folder):
            each.mkdir(OWNER_ONLY_FOLDER, exist_ok=True)
        (path := folder / f"{self._last_ms:013}{LOG_SUFFIX}").touch(OWNER_ONLY_FILE)
        return path
