"""Pictures of which an operator said "not a person", kept for `wideberth adapt`."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from wideberth.core.event import Event
from wideberth.core.files import OWNER_ONLY_FILE, OWNER_ONLY_FOLDER, write_atomically
from wideberth.core.track import Box

FEEDBACK_FOLDER, MAX_PICTURES = "feedback", 1000


class Note(BaseModel):
    """The JSON beside each picture."""

    version: Literal[1] = 1
    verdict: Literal["not_a_person"] = "not_a_person"
    camera: str
    picture: str
    frame_size: tuple[int, int]
    """The size in which `box` is given. The picture may be smaller."""
    box: Box


class Feedback:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def add(self, event: Event, size_px: tuple[int, int], snapshot: Path) -> None:
        note = Note(camera=event.camera, picture=f"{event.id}.jpg", frame_size=size_px, box=event.box)
        self.folder.mkdir(OWNER_ONLY_FOLDER, exist_ok=True)
        write_atomically(self.folder / note.picture, snapshot.read_bytes(), OWNER_ONLY_FILE)
        write_atomically(self.folder / f"{event.id}.json", note.model_dump_json().encode(), OWNER_ONLY_FILE)
        for old in self._oldest_first()[:-MAX_PICTURES]:
            self.remove(old.stem)

    def notes(self) -> Iterator[tuple[str, Note]]:
        """With their events' ids, newest first. A damaged one is passed over."""
        for path in reversed(self._oldest_first()):
            with suppress(OSError, ValidationError):
                yield path.stem, Note.model_validate_json(path.read_bytes())

    def remove(self, event_id: str) -> None:
        for suffix in (".json", ".jpg"):
            (self.folder / f"{event_id}{suffix}").unlink(missing_ok=True)

    def _oldest_first(self) -> list[Path]:
        return sorted(self.folder.glob("*.json"), key=lambda path: path.lstat().st_mtime)
