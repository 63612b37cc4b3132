"""All that a worker needs to watch one camera, wherever it runs."""

from dataclasses import dataclass
from pathlib import Path

import cv2

from wideberth.perception.detect.detector import Detector
from wideberth.runtime.job import Context, NotHereError
from wideberth.site.camera import Camera
from wideberth.site.variables import is_url
from wideberth.video.live import LiveSource
from wideberth.video.recording import Recording
from wideberth.video.sources import Origin, open_origin


@dataclass(frozen=True)
class Located:
    """A source as the driver found it."""

    origin: Origin
    size: int | None
    """A file's bytes or a folder's entries, by which another machine's copy is recognised."""

    @classmethod
    def of(cls, origin: Origin) -> "Located":
        return cls(origin.absolute(), _size(origin)) if isinstance(origin, Path) else cls(origin, None)

    def reach(self, context: Context) -> Origin:
        origin = self.origin
        if not context.is_remote:
            return origin
        if isinstance(origin, Path):
            if _size(origin) != self.size:
                raise NotHereError(f"that machine does not have the same {origin}")
        elif not is_url(origin.shown):
            raise NotHereError("its source is a device")
        return origin


@dataclass(frozen=True)
class CameraPlan:
    name: str
    camera: Camera
    source: Located
    detector: Detector
    threads: int

    def open(self, context: Context) -> Recording | LiveSource:
        cv2.setNumThreads(self.threads)
        return open_origin(self.source.reach(context), self.camera, self.threads)


def _size(path: Path) -> int | None:
    try:
        return len(list(path.iterdir())) if path.is_dir() else path.stat().st_size
    except OSError:
        return None
