"""The files that a run leaves."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from wideberth.core.errors import InputError
from wideberth.core.event import Event
from wideberth.core.result import FrameResult

EVENTS_FILE, SUMMARY_FILE, TRACKS_FOLDER, VIDEO_FOLDER = "events.jsonl", "summary.json", "tracks", "video"


class RunFolder:
    def __init__(self, path: Path, cameras: Iterable[str], sources: Iterable[Path], *, overwrite: bool) -> None:
        self.path = path.absolute()  # a worker may have started in another folder
        planned = {file for camera in cameras for file in self._files_of(camera)}
        if clashes := {file.resolve() for file in planned} & {source.resolve() for source in sources}:
            raise InputError(f"{clashes.pop()} is a source, and the results would overwrite it; choose another --out")
        old = [file for file in (path / EVENTS_FILE, path / SUMMARY_FILE, *planned) if file.exists()]
        if old and not overwrite:
            raise InputError(f"{path} already holds results; choose another --out, or add --overwrite to replace them")
        try:
            path.mkdir(parents=True, exist_ok=True)
            for file in old:
                file.unlink()
            self._events = (path / EVENTS_FILE).open("w", encoding="utf-8", buffering=1)
        except OSError as error:
            raise InputError(f"{path}: cannot hold the results: {error.strerror}") from None

    def write_event(self, event: Event) -> None:
        self._events.write(event.to_json() + "\n")

    def write_tracks(self, camera: str, rows: Iterable[str]) -> None:
        path = self._files_of(camera)[0]
        path.parent.mkdir(exist_ok=True)
        with path.open("a", encoding="utf-8") as file:
            file.writelines(rows)

    def video_path(self, camera: str) -> Path:
        return self._files_of(camera)[1]

    def write_video(self, camera: str, offset: int, data: bytes) -> None:
        """The pieces come in order, and start again if their worker is lost."""
        path = self.video_path(camera)
        path.parent.mkdir(exist_ok=True)
        with path.open("ab" if offset else "wb") as file:
            file.write(data)

    def close(self, summary: dict[str, Any]) -> None:
        self._events.close()
        (self.path / SUMMARY_FILE).write_text(json.dumps(summary, indent=2) + "\n", encoding="utf-8")

    def _files_of(self, camera: str) -> tuple[Path, Path]:
        return self.path / TRACKS_FOLDER / f"{camera}.txt", self.path / VIDEO_FOLDER / f"{camera}.mp4"


def track_rows(view: FrameResult) -> Iterator[str]:
    """In MOTChallenge form."""
    for track in view.tracks:
        (x1, y1, x2, y2), (x_m, y_m) = track.xyxy, track.metres or (-1, -1)
        box = f"{x1:.2f},{y1:.2f},{x2 - x1:.2f},{y2 - y1:.2f}"
        yield f"{view.frame.number},{track.id},{box},{track.score:.3f},{x_m:.3f},{y_m:.3f},0\n"
