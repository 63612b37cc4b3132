"""The files that `watch` leaves, and going on from those of a run that was interrupted."""

import hashlib
import json
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from wideberth.core.errors import InputError
from wideberth.core.files import write_atomically
from wideberth.core.observation import Observation
from wideberth.runtime.handle import CameraHandle, Summary
from wideberth.runtime.messages import Ended, Output, Progress, VideoPiece
from wideberth.runtime.run_incidents import RunIncidents
from wideberth.runtime.spec import CameraSpec, PortableDetector
from wideberth.runtime.track_logs import FILE_S, TrackLogs
from wideberth.site.schema import Storage
from wideberth.store.media import track_logs, trim
from wideberth.store.track_log import log_files, log_folder

EVENTS_FILE, SUMMARY_FILE, TRACKS_FOLDER, VIDEO_FOLDER = "events.jsonl", "summary.json", "tracks", "video"
SUMMARY_EVERY_S = 1.0


def video_path(folder: Path, camera: str) -> Path:
    return folder / VIDEO_FOLDER / f"{camera}.mp4"


def read_summaries(folder: Path) -> dict[str, dict[str, Any]]:
    """Each camera's, or none if the folder has no summary that can be read."""
    try:
        return {
            name: dict(found) for name, found in json.loads((folder / SUMMARY_FILE).read_bytes())["cameras"].items()
        }
    except OSError, ValueError, KeyError, TypeError, AttributeError:
        return {}


def is_unwatched(summary: dict[str, Any]) -> bool:
    """Whether it is of a recording that its run did not get through."""
    return summary.get("finished") is False


class RunFolder:
    """The sink for `watch`'s cameras. Those that an interrupted run has finished are given their old summaries."""

    def __init__(self, path: Path, cameras: Sequence[CameraHandle], limits: Storage, *, overwrite: bool) -> None:
        self._path, self._cameras, self._limits = path.absolute(), cameras, limits
        self._track_logs, self._trim_at_s = TrackLogs(self._path), time.monotonic() + FILE_S
        self._incidents = RunIncidents(self._path)
        self._digests = {camera.name: _digest(camera.spec) for camera in cameras}
        planned = {file.resolve() for camera in cameras for file in self._files_of(camera.name)}
        for source in (file.resolve() for camera in cameras for file in camera.spec.source.files):
            if source in planned:
                raise InputError(f"{source} is a source, and the results would overwrite it; choose another --out")
        kept = None if overwrite else self._to_keep()
        names = [camera.name for camera in cameras if camera.name not in (kept or ())]
        redone = [file for name in names for file in (*self._files_of(name), *log_files(log_folder(path, name)))]
        if kept is None and not overwrite and any(map(Path.exists, (path / EVENTS_FILE, path / SUMMARY_FILE, *redone))):
            raise InputError(f"{path} already holds results; choose another --out, or add --overwrite to replace them")
        for camera in cameras:
            if kept and (old := kept.get(camera.name)):
                camera.summary = Summary(**{key: old[key] for key in vars(camera.summary).keys() & old})
                camera.summary.events = Counter(old["events"])
        try:
            path.mkdir(parents=True, exist_ok=True)
            events = "".join(self._events_of(kept)) if kept else ""
            self._write_summary()
            for file in redone:
                file.unlink(missing_ok=True)
            self._incidents.keep_only(kept or ())
            write_atomically(path / EVENTS_FILE, events.encode())
            self._events = (path / EVENTS_FILE).open("a", encoding="utf-8", buffering=1)
        except OSError as error:
            raise InputError(f"{path}: cannot hold the results: {error.strerror}") from None

    def write(self, camera: CameraHandle, output: Output) -> None:
        self._incidents.write(camera, output)
        if isinstance(output, Progress):
            if camera.spec.every_frame and output.frames:
                rows_path = self._files_of(camera.name)[0]
                rows_path.parent.mkdir(exist_ok=True)
                with rows_path.open("a", encoding="utf-8") as rows:
                    rows.writelines(row for number, seen in output.observations for row in _mot_rows(number, seen))
            self._events.write("".join(event.to_json() + "\n" for event in output.events))
            if output.observations:
                self._track_logs.write(camera, output)
            if time.monotonic() >= self._trim_at_s:
                self._trim_live()
        elif isinstance(output, VideoPiece):  # they come in order, and start again if their worker is lost
            video = video_path(self._path, camera.name)
            video.parent.mkdir(exist_ok=True)
            with video.open("ab" if output.offset else "wb") as file:
                file.write(output.data)
        elif isinstance(output, Ended):
            self._track_logs.close(camera)
            if time.monotonic() >= self._summary_at_s:
                self._write_summary()  # so that even a run that is killed can go on

    def close(self, cpu_s: float) -> None:
        self._events.close()
        self._write_summary(cpu_s)

    def _trim_live(self) -> None:
        self._trim_at_s = time.monotonic() + FILE_S
        live = {camera.name for camera in self._cameras if camera.spec.is_live}
        logs = [log for log in track_logs(self._path) if log.path.parent.name in live]
        trim(
            logs + self._incidents.stored(live),
            time.time() - 86_400 * self._limits.keep_days,
            1e9 * self._limits.max_gigabytes,
        )

    def _to_keep(self) -> dict[str, dict[str, Any]] | None:
        """None unless the folder holds an interrupted run over these recordings, with these settings."""
        old = read_summaries(self._path)
        is_same_run = all(found.get("digest") == self._digests.get(name) is not None for name, found in old.items())
        if not (is_same_run and any(map(is_unwatched, old.values()))):
            return None
        return {name: found for name, found in old.items() if not is_unwatched(found)}

    def _events_of(self, cameras: dict[str, Any]) -> Iterator[str]:
        with (self._path / EVENTS_FILE).open(encoding="utf-8") as lines:
            yield from (line for line in lines if line.endswith("\n") and json.loads(line)["camera"] in cameras)

    def _write_summary(self, cpu_s: float = 0.0) -> None:
        self._summary_at_s = time.monotonic() + SUMMARY_EVERY_S
        cameras = {
            camera.name: vars(camera.summary) | {"digest": self._digests[camera.name]} for camera in self._cameras
        }
        text = json.dumps({"version": 1, "cpu_s": round(cpu_s, 3), "cameras": cameras}, indent=2)
        write_atomically(self._path / SUMMARY_FILE, f"{text}\n".encode())

    def _files_of(self, camera: str) -> tuple[Path, Path]:
        return self._path / TRACKS_FOLDER / f"{camera}.txt", video_path(self._path, camera)


def _digest(spec: CameraSpec) -> str | None:
    """Of all that a recording's results depend on. A live camera's cannot be had again, so it has none."""
    if spec.is_live:
        return None
    model = spec.detector.digest if isinstance(spec.detector, PortableDetector) else spec.detector.card.name
    parts = spec.camera.source, spec.camera, spec.source.sizes, model, spec.every_frame, bool(spec.video), spec.storage
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def _mot_rows(number: int, seen: Observation) -> Iterator[str]:
    for track in seen.people:
        (x1, y1, x2, y2), (x_m, y_m) = track.xyxy, track.metres or (-1, -1)
        box = f"{x1:.2f},{y1:.2f},{x2 - x1:.2f},{y2 - y1:.2f}"
        yield f"{number},{track.id},{box},{track.score:.3f},{x_m:.3f},{y_m:.3f},0\n"
