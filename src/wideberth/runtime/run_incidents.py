"""The snapshots and clips that `watch` leaves: a folder for each incident, with a note on how to show them."""

import logging
import shutil
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from wideberth.core.files import OWNER_ONLY_FOLDER
from wideberth.core.track import Point
from wideberth.runtime.handle import CameraHandle
from wideberth.runtime.messages import Clip, Output, Progress, Snapshot
from wideberth.store.media import Media, Stored

INCIDENTS_FOLDER, NOTE_FILE = "incidents", "incident.json"

log = logging.getLogger(__name__)


class Note(BaseModel):
    version: Literal[1] = 1
    camera: str
    frame_size: tuple[int, int]
    """The size in which the events' boxes and `outline` are given."""
    outline: tuple[Point, ...] | None = None
    blurred: bool = False


class RunIncidents:
    def __init__(self, run: Path) -> None:
        self.media = Media(run / INCIDENTS_FOLDER)
        self._has_warned = False

    def notes(self) -> dict[str, Note]:
        """By the incident's id. A folder without one is not ours, and is left alone."""
        found = {}
        for path in self.media.folder.glob(f"*/{NOTE_FILE}"):
            with suppress(OSError, ValidationError):
                found[path.parent.name] = Note.model_validate_json(path.read_bytes())
        return found

    def keep_only(self, cameras: Collection[str]) -> None:
        for incident, note in self.notes().items():
            if note.camera not in cameras:
                shutil.rmtree(self.media.folder / incident)

    def stored(self, cameras: Collection[str]) -> list[Stored]:
        theirs = {incident for incident, note in self.notes().items() if note.camera in cameras}
        return [folder for folder in self.media.folders() if folder.path.name in theirs]

    def write(self, camera: CameraHandle, output: Output) -> None:
        match output:
            case Progress():
                for one in output.incidents:
                    if not (path := self.media.folder / one.id / NOTE_FILE).exists():
                        blurred = camera.spec.camera.blur_people
                        note = Note(camera=camera.name, frame_size=one.size_px, outline=one.outline, blurred=blurred)
                        self._save([path], note.model_dump_json().encode())
            case Snapshot(events, bytes(data)):
                self._save([self.media.snapshot(event.incident or event.id, event.id) for event in events], data)
            case Clip(data=bytes(data)):
                incidents = output.incident, *output.shared_with
                self._save([self.media.clip(incident, output.start_unix_s) for incident in incidents], data)

    def _save(self, paths: Sequence[Path], data: bytes) -> None:
        """Once, with a hard link for each further path where the disk has those. Nothing waits for a flush."""
        try:
            self.media.check_room()
            for path in paths:
                self.media.folder.mkdir(OWNER_ONLY_FOLDER, exist_ok=True)
                path.parent.mkdir(exist_ok=True)
                path.unlink(missing_ok=True)  # a later clip from the same keyframe holds all of the earlier one
                try:
                    path.hardlink_to(paths[0])
                except OSError:
                    path.write_bytes(data)
        except OSError as error:  # the events matter more, and take far less room
            if not self._has_warned:
                log.warning("snapshots and clips are being given up: %s", error.strerror)
            self._has_warned = True
