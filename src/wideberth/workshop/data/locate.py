"""Finding the picture that a label file means. The paths that labelling tools write are those of another machine."""

from collections import defaultdict
from functools import cache, cached_property
from pathlib import Path, PurePosixPath
from unicodedata import normalize

from wideberth.core.pictures import PICTURE_SUFFIXES, list_pictures

USUAL_FOLDERS = ("images", "pictures", "jpegimages", "imgs", "img", "frames")
LEVELS_UP = 3


class Locator:
    def __init__(self, pictures_folder: Path | None) -> None:
        self._given = pictures_folder
        self._listings: dict[Path, dict[str, list[Path]]] = {}
        self._places: dict[Path, list[Path]] = {}
        self._usual_children = cache(_usual_children)

    def find(self, name: str, label_file: Path) -> Path:
        """`name` may lack its suffix. Raises ValueError if no one picture answers to it."""
        written = PurePosixPath(name.strip().replace("\\", "/"))
        if (
            exact := (self._given or label_file.parent) / written
        ).suffix.lower() in PICTURE_SUFFIXES and exact.is_file():
            return exact
        if label_file.parent not in self._places:
            self._places[label_file.parent] = [self._given] if self._given else self._usual_places(label_file.parent)
        stem = _key(written.stem if written.suffix.lower() in PICTURE_SUFFIXES else written.name)
        for place in self._places[label_file.parent]:
            if found := self._listing(place / written.parent).get(stem) or self._listing(place).get(stem):
                break
        else:
            found = self._everywhere.get(stem, [])
        found = [path for path in found if _key(path.name) == _key(written.name)] or found
        if len(found) > 1:
            raise ValueError(f"the picture '{name}' could be {found[0]} or {found[1]}")
        if not found:
            where = f"under {self._given}" if self._given else "near the labels; name the pictures' folder"
            raise ValueError(f"the picture '{name}' is missing {where}")
        return found[0]

    def _usual_places(self, folder: Path) -> list[Path]:
        """Nearest first."""
        whole = folder.resolve()
        near = [child for above in (whole, *whole.parents[:LEVELS_UP]) for child in self._usual_children(above)]
        return [folder, swap_folder(whole, "labels", "images"), *near, whole.parent]

    def _listing(self, folder: Path) -> dict[str, list[Path]]:
        if folder not in self._listings:
            self._listings[folder] = _by_stem(list_pictures(folder))
        return self._listings[folder]

    @cached_property
    def _everywhere(self) -> dict[str, list[Path]]:
        return _by_stem(list_pictures(self._given, recursive=True)) if self._given else {}


def swap_folder(path: Path, old: str, new: str) -> Path:
    """YOLO keeps images/train beside labels/train."""
    parts = list(path.parts)
    if old in parts:
        parts[len(parts) - 1 - parts[::-1].index(old)] = new
    return Path(*parts)


def _usual_children(folder: Path) -> list[Path]:
    return sorted(child for child in folder.glob("*/") if child.name.lower() in USUAL_FOLDERS)


def _by_stem(paths: list[Path]) -> dict[str, list[Path]]:
    found = defaultdict(list)
    for path in paths:
        found[_key(path.stem)].append(path)
    return found


def _key(name: str) -> str:
    """Windows ignores case, and macOS stores accents apart from their letters."""
    return normalize("NFC", name).casefold()
