"""Making snapshots and clips, away from the threads that watch. A worker's cameras share one darkroom."""

import logging
import tempfile
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from wideberth.core.pictures import encode_picture
from wideberth.pipeline.live import Sight
from wideberth.pipeline.privacy import Privacy
from wideberth.video import clips
from wideberth.video.packet_buffer import Chunk

MAX_WAITING = 64
MAX_WAITING_TO_ENCODE = 8
JPEG_QUALITY = 82

Deliver = Callable[[bytes | None], None]
"""It is given the file's contents, or None if they could not be made."""

log = logging.getLogger(__name__)


def as_jpeg(rgb: np.ndarray) -> bytes:
    return encode_picture(rgb, ".jpg", cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY)


class Darkroom:
    def __init__(self) -> None:
        # Encoding takes seconds, so it has a queue of its own.
        self._quick = ThreadPoolExecutor(1, "evidence"), threading.Semaphore(MAX_WAITING)
        self._slow = ThreadPoolExecutor(1, "encode"), threading.Semaphore(MAX_WAITING_TO_ENCODE)

    def snapshot(self, sight: Sight, privacy: Privacy, deliver: Deliver) -> Future | None:
        """Nothing is drawn on it, so that it can also teach a model."""
        tracks = sight.view.tracks if sight.view else ()
        return _queue(*self._quick, lambda: as_jpeg(privacy.picture(sight.frame, tracks)), deliver)

    def clip(self, chunks: Sequence[Chunk], privacy: Privacy, deliver: Deliver) -> Future | None:
        if clips.can_remux(chunks) and not privacy.hides_anything:
            return _queue(*self._quick, partial(_filled, partial(clips.remux, chunks)), deliver)
        return _queue(*self._slow, partial(_filled, partial(clips.reencode, chunks, draw=privacy.picture)), deliver)


def _queue(
    pool: ThreadPoolExecutor, room: threading.Semaphore, make: Callable[[], bytes], deliver: Deliver
) -> Future | None:
    def develop() -> None:
        data = None
        try:
            data = make()
        except OSError as error:
            log.warning("a snapshot or clip could not be made: %s", error.strerror)
        except Exception:
            log.exception("a snapshot or clip could not be made")
        room.release()
        deliver(data)

    if room.acquire(blocking=False):
        return pool.submit(develop)
    log.warning("a snapshot or clip was given up: they are being asked for faster than they can be made")
    deliver(None)
    return None


def _filled(fill: Callable[[Path], None]) -> bytes:
    """FFmpeg needs a real file to move an MP4's index to its front."""
    with tempfile.TemporaryDirectory(prefix="wideberth-") as folder:
        fill(path := Path(folder, "clip.mp4"))
        return path.read_bytes()
