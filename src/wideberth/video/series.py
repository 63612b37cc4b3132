"""A recorder's consecutive files, as one recording."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta, tzinfo
from itertools import pairwise
from pathlib import Path

from wideberth.core.errors import InputError
from wideberth.core.files import list_files
from wideberth.core.frame import Frame
from wideberth.core.pictures import counting_order
from wideberth.site.scene import is_same_shape
from wideberth.video.address import Address, playlist_address
from wideberth.video.recording import NoRateError, Reading, Recording, VideoFile

VIDEO_SUFFIXES = frozenset(
    {
        *(".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".ts", ".mts", ".m2ts", ".ps", ".mpg", ".mpeg", ".flv"),
        *(".wmv", ".asf", ".3gp", ".ogv", ".dav", ".264", ".h264", ".265", ".h265", ".hevc", ".mjpeg", ".mjpg"),
    }
)
MAX_FILES = 20_000
JOIN_S = 1.5
"""Names and metadata give whole seconds, so files that seem this far apart follow each other without a break."""
NAMED_TIME = re.compile(
    r"(?<!\d)(20\d\d)\D?(\d\d)\D?(\d\d)\D{0,4}(\d\d)\D?(\d\d)\D?(\d\d)(?:\.?\d{3})?(?!\d)"
    r"(Z(?![a-zA-Z])|\+[01]\d:?[034][05](?!\d)|(?<=T\d{6})-[01]\d[034][05](?!\d))?"
)
NAMED_UNIX_TIME = re.compile(r"(?<!\d)(1[4-9]\d{8})(?:\d{3})?(?!\d)")


def list_videos(folder: Path) -> list[Path]:
    """Those in the folder, or if it has none, in the folders for days and hours within it."""
    for recursive in (False, True):
        if found := [path for path in list_files(folder, recursive=recursive) if path.suffix.lower() in VIDEO_SUFFIXES]:
            return sorted(found, key=counting_order)
    return []


class VideoSeries(Recording):
    """A file that cannot be read, as the one that a recorder is still writing, is left out and named in `fault`."""

    def __init__(self, path: Path, paths: Sequence[Path], reading: Reading) -> None:
        """`path` is the folder, or the first of a list."""
        super().__init__(path, reading)
        if len(paths) > MAX_FILES:
            raise InputError(f"{path}: more than the limit of {MAX_FILES:,} files")
        files, self._unread = [], []
        for each in dict.fromkeys(paths):
            try:
                files.append(VideoFile(each, replace(reading, start_time=None)))
            except NoRateError:
                raise
            except InputError as error:
                self._unread.append(str(error))
        if not files:
            raise InputError(self._unread[0])
        self.size_px = files[0].size_px
        for other in (file for file in files if not is_same_shape(file.size_px, self.size_px)):
            raise InputError(
                f"{other.path} has pictures of another shape than {files[0].path}; give one camera's files"
            )
        starts = _start_times(files, reading.time_zone)
        self._parts: list[tuple[VideoFile, float | None]] = [(file, None) for file in files]
        """Each with its start, in seconds after the first's, where that is known."""
        if starts:
            first = min(starts)
            self._parts = [(files[row], (start - first).total_seconds()) for start, row in _in_order(starts)]
            self.start_time = reading.start_time or (first if first.tzinfo else None)
            if self.start_time and not reading.start_time and reading.time_zone:
                self.start_time = self.start_time.astimezone(reading.time_zone)
        if all(file.duration_s for file in files):
            self.duration_s = 0.0
            for file, start_s in self._parts:
                self.duration_s = _joined_s(start_s, self.duration_s) + (file.duration_s or 0.0)

    def frames(self) -> Iterator[Frame]:
        faults, number, end_s, self.gaps_s = list(self._unread), 0, 0.0, 0.0
        for file, start_s in self._parts:
            offset_s = _joined_s(start_s, end_s)
            self.gaps_s += max(offset_s - end_s, 0.0)
            try:
                for frame in file.frames_from(offset_s, self.tape, self.cores):
                    # A recorder that starts each file with the last seconds of the one before shows those once.
                    if (time_s := offset_s + frame.time_s) >= end_s - 1e-3:
                        number += 1
                        yield replace(frame, number=number, time_s=time_s, time=self._time(time_s))
            except InputError as error:  # a recorder deletes its oldest files
                faults.append(str(error))
            end_s = max(end_s, offset_s + file.end_s)
            faults += [f"{file.path} {file.fault}"] if file.fault else []
        more = f" (and {len(faults) - 1} more)" if len(faults) > 1 else ""
        self.fault = f"is damaged: {faults[0]}{more}" if faults else None

    def address(self) -> Address:
        files = [file for file, _ in self._parts]
        return playlist_address(self.path.name, (file.path for file in files), files[0].raw_fps)


def _joined_s(start_s: float | None, end_s: float) -> float:
    return end_s if start_s is None or abs(start_s - end_s) <= JOIN_S else start_s


def _in_order(starts: Sequence[datetime]) -> list[tuple[datetime, int]]:
    return sorted((start, row) for row, start in enumerate(starts))


def _start_times(files: Sequence[VideoFile], zone: tzinfo | None) -> list[datetime] | None:
    """From the names or the metadata, whichever every file has and the files' lengths bear out.

    They are in UTC, or have no zone, in which case they give the order and the gaps but no time of day.
    """
    names = [_named_time(file.path, zone) for file in files]
    named = _if_consecutive([name and name[1] for name in names], files)
    if not named and all(names) and len({name[0] for name in names if name}) > 1 and len(files) > 1:
        raise InputError(
            f"{files[0].path.parent}: the files overlap in time, as several cameras' do; give one camera's"
        )
    if named and named[0].tzinfo:
        return named
    # One file's creation time may as well be that of its export. Those of several exports do not fit their lengths.
    created = _if_consecutive([file.created for file in files], files) if len(files) > 1 else None
    if named and created:
        offsets_s = [
            (name.replace(tzinfo=UTC) - made).total_seconds() for name, made in zip(named, created, strict=True)
        ]
        zone_s = 900 * round(offsets_s[0] / 900)
        agree = abs(zone_s) <= 14 * 3600 and all(abs(offset_s - zone_s) <= JOIN_S for offset_s in offsets_s)
        return created if agree else named
    return named or created


def _if_consecutive(found: Sequence[datetime | None], files: Sequence[VideoFile]) -> list[datetime] | None:
    starts = [start for start in found if start]
    if len(starts) < len(files) or len({start.tzinfo for start in starts}) > 1:
        return None
    for (start, row), (following, _) in pairwise(_in_order(starts)):
        if following - start <= timedelta(seconds=(files[row].duration_s or 0.0) / 2):
            return None
    return starts


def _named_time(path: Path, zone: tzinfo | None) -> tuple[str, datetime] | None:
    """What comes before the time in the file's name, and the time. Its date and hour may be the names of folders."""
    for name in (path.stem, "/".join([*path.absolute().parts[-5:-1], path.stem])):
        if found := NAMED_TIME.search(name):
            with suppress(ValueError):
                time = datetime.fromisoformat("{}-{}-{}T{}:{}:{}{}".format(*found.groups("")))
                time = time if time.tzinfo else time.replace(tzinfo=zone)
                return name[: found.start()], time.astimezone(UTC) if time.tzinfo else time
    if found := NAMED_UNIX_TIME.search(path.stem):
        return path.stem[: found.start()], datetime.fromtimestamp(int(found[1]), UTC)
    return None
