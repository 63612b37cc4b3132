"""Listing a user's files, and writing one so that a crash leaves the old or the new, never a part."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

OWNER_ONLY_FILE, OWNER_ONLY_FOLDER = 0o600, 0o700


def list_files(folder: Path, *, recursive: bool = False) -> Iterator[Path]:
    """Without the hidden files and folders in which macOS, Jupyter, editors and Synology keep copies."""
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if recursive and not name.startswith((".", "@eaDir"))]
        yield from (Path(parent, name) for name in names if not name.startswith("."))


@contextmanager
def replacing(path: Path, mode: int | None = None) -> Iterator[Path]:
    """An empty file to fill, which then takes the place of `path`. Without `mode`, it keeps the old permissions."""
    path = path.resolve()  # a link stays a link
    path.parent.mkdir(parents=True, exist_ok=True)
    if mode is None and path.exists():
        mode = stat.S_IMODE(path.stat().st_mode)
    partial = path.with_name(f".{path.name}.partial")
    try:
        partial.unlink(missing_ok=True)
        partial.touch(0o666 if mode is None else OWNER_ONLY_FILE)
        yield partial
        with partial.open("rb+") as file:
            os.fsync(file.fileno())
        if mode is not None:
            partial.chmod(mode)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_atomically(path: Path, data: bytes, mode: int | None = None) -> None:
    with replacing(path, mode) as partial:
        partial.write_bytes(data)
