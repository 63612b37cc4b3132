"""Snapshots and clips: one folder for each incident. And, beside them, the drafts of clips that are still open."""

import errno
import os
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import av

from wideberth.core.event import Event
from wideberth.core.files import OWNER_ONLY_FILE, OWNER_ONLY_FOLDER, replacing
from wideberth.core.kinds import EVENT_KINDS
from wideberth.store.track_log import LOG_FOLDER, LOG_SUFFIX

RESERVE_BYTES = 32_000_000
"""Pictures leave this much of the disk free, for the events."""
CLIP_SLACK_S = 0.5


@dataclass(frozen=True, order=True)
class Stored:
    """A file or a folder that expires as one."""

    written_unix_s: float
    size_bytes: int
    path: Path


def track_logs(root: Path) -> list[Stored]:
    found = []
    for path in (root / LOG_FOLDER).glob(f"*/*{LOG_SUFFIX}"):
        with suppress(OSError):
            found.append(Stored((status := path.stat()).st_mtime, status.st_size, path))
    return found


def trim(stored: list[Stored], oldest_unix_s: float, max_bytes: float) -> int:
    """Remove what is too old, and then the oldest until the rest fits. Gives the bytes that are left."""
    size_bytes = sum(item.size_bytes for item in stored)
    for item in sorted(stored):
        # Trimmed a little below the limit, so that each new clip does not start another search.
        if item.written_unix_s >= oldest_unix_s and size_bytes <= 0.95 * max_bytes:
            break
        with suppress(OSError):
            shutil.rmtree(item.path) if item.path.is_dir() else item.path.unlink()
        size_bytes -= item.size_bytes
    return size_bytes


class Media:
    def __init__(self, folder: Path) -> None:
        self.folder, self._drafts = folder, folder.with_name("drafts")
        self.fault: str | None = None
        self.free_bytes: int | None = None
        self.written_bytes = 0

    def snapshot(self, incident_id: str, event_id: str) -> Path:
        return self.folder / incident_id / f"{event_id}.jpg"

    def clip(self, incident_id: str, start_unix_s: float) -> Path:
        return self.folder / incident_id / f"{max(round(1000 * start_unix_s), 0)}.mp4"

    def clips(self, incident_id: str) -> dict[float, Path]:
        return self.clips_in(self.folder / incident_id)

    def clips_in(self, folder: Path) -> dict[float, Path]:
        """By the time at which each starts."""
        return {int(path.stem) / 1000: path for path in sorted(folder.glob("[0-9]*.mp4"))}

    def named(self, incident_id: str, name: str) -> Path | None:
        """One of the incident's snapshots or clips, if it has one of that name."""
        path = self.folder / incident_id / name
        return path if re.fullmatch(r"[0-9a-f]+\.(jpg|mp4)", name) and path.is_file() else None

    def clips_showing(self, incident_id: str, events: Sequence[Event]) -> list[tuple[Path, float] | None]:
        """For each event, the clip that shows most of both sides of it, and how far into that it happens."""
        clips = [(path, start_s, _length_s(path)) for start_s, path in self.clips(incident_id).items()]

        def best(event: Event) -> tuple[Path, float] | None:
            ago_s = event.seconds_ago or 0.0  # a near miss is told once it is over
            places = [(event.unix_s - ago_s - start_s, length_s, path) for path, start_s, length_s in clips]
            at_s, length_s, path = max(places, key=lambda place: min(place[0], place[1] - place[0]))
            # An outage is announced some time after the last picture, which is what its clip shows.
            if -CLIP_SLACK_S - ago_s <= at_s <= length_s + CLIP_SLACK_S or EVENT_KINDS[event.kind].ended_by:
                return path, min(at_s, length_s)
            return None

        return [best(event) if clips else None for event in events]

    def drafts(self, incident_id: str, first_event_id: str) -> Path:
        return self._drafts / f"{incident_id}-{first_event_id}"

    def drafted(self) -> list[Path]:
        return list(self._drafts.glob("*-*"))

    def incident_of(self, drafts: Path) -> str:
        return drafts.name.partition("-")[0]

    @contextmanager
    def writing(self, path: Path, *, is_kept: bool = True) -> Iterator[Path]:
        """A file to fill. If the disk fails, the picture is given up and `fault` says why."""
        try:
            self.check_room()
            path.parent.parent.mkdir(OWNER_ONLY_FOLDER, exist_ok=True)
            path.parent.mkdir(OWNER_ONLY_FOLDER, exist_ok=True)
            with replacing(path, OWNER_ONLY_FILE) as partial:
                yield partial
            self.written_bytes += path.stat().st_size if is_kept else 0
            self.fault = None
        except OSError as error:
            self.fault = str(error.strerror)
            raise

    def check(self) -> None:
        """Keep `fault` true between pictures: a full disk shows before one is lost, and so does a mended one."""
        try:
            self.check_room()
        except OSError as error:
            self.fault = str(error.strerror)
            return
        if self.fault:
            with suppress(OSError):
                with self.writing(probe := self.folder / "probe" / "probe", is_kept=False) as file:
                    file.write_bytes(b"?")
                shutil.rmtree(probe.parent)

    def folders(self) -> list[Stored]:
        """Oldest first."""
        found = []
        with suppress(FileNotFoundError):
            for entry in list(os.scandir(self.folder)):
                with suppress(OSError):
                    size_bytes = sum(file.stat().st_size for file in list(os.scandir(entry)))
                    found.append(Stored(entry.stat().st_mtime, size_bytes, Path(entry)))
        return sorted(found)

    def check_room(self) -> None:
        self.free_bytes = shutil.disk_usage(self.folder.parent).free
        if self.free_bytes < RESERVE_BYTES:
            raise OSError(errno.ENOSPC, "the disk is full")


def _length_s(clip: Path) -> float:
    try:
        return _read_length_s(clip, clip.stat().st_size)
    except OSError, av.FFmpegError:  # it has just made way for newer ones, or is damaged
        return 0.0


@lru_cache(4096)
def _read_length_s(clip: Path, size_bytes: int) -> float:
    with av.open(f"file:{clip}") as container:
        return (container.duration or 0) / av.time_base
