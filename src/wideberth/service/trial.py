"""What a zone or a line would have raised, by replaying a camera's track log, newest first."""

import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from wideberth.core.errors import InputError
from wideberth.core.event import Event
from wideberth.core.kinds import EVENT_KINDS
from wideberth.pipeline.replay import replay
from wideberth.site.camera import Camera
from wideberth.site.rules import Line, Zone
from wideberth.store.track_log import log_files, read_logs, span_unix_s

LEAD_IN_S = 60.0
"""Each piece starts this long before its file, so that someone who is inside as it begins is not counted again."""
MAX_LISTED = 200

_replaying = threading.Lock()
"""However many trials are asked for, they share one core."""


@dataclass
class Piece:
    since_unix_s: float
    until_unix_s: float
    counts: Counter[str] = field(default_factory=Counter)
    events: list[Event] = field(default_factory=list)
    """The newest of those counted, newest first, with boxes in the pixels in which the shape was drawn."""
    fault: str | None = None


def with_only(camera: Camera, name: str, shape: Zone | Line, drawn_px: tuple[int, int]) -> Camera:
    """The camera with its masks, and this as its one rule. A zone keeps its saved schedule."""
    if camera.frame_size not in (None, drawn_px):
        raise InputError("the picture's size has changed since the camera's shapes were drawn; save them first")
    rules: dict[str, object] = {"zones": {}, "lines": {}, "distancing": None, "near_miss": None}
    rules |= {"ground": None, "ground_rectangle": None}  # neither kind of rule needs metres, and they are slow
    if isinstance(shape, Zone) and name in camera.zones and "schedule" not in shape.model_fields_set:
        shape = shape.model_copy(update={"schedule": camera.zones[name].schedule})
    rules["zones" if isinstance(shape, Zone) else "lines"] = {name: shape}
    return camera.model_copy(update={"frame_size": drawn_px, **rules})


def trial(camera: Camera, name: str, folder: Path, since_unix_s: float) -> Iterator[Piece]:
    """A piece for each file of the log, which holds an hour at most."""
    paths = log_files(folder) if folder.is_dir() else []
    for index in reversed(range(len(paths))):
        piece = None
        with _replaying, suppress(FileNotFoundError):  # it has just expired
            if (span_s := span_unix_s(paths[index])) and span_s[1] >= since_unix_s:
                piece = Piece(max(span_s[0], since_unix_s), span_s[1])
                _fill(piece, camera, name, paths[max(index - 1, 0) : index + 1])
        if piece:
            yield piece


def _fill(piece: Piece, camera: Camera, name: str, paths: list[Path]) -> None:
    stay_s = max((zone.loiter_seconds or 0 for zone in camera.zones.values()), default=0)
    looks, found = read_logs(paths, since_unix_s=piece.since_unix_s - LEAD_IN_S - stay_s), []
    try:
        for event, size_px in replay(camera, name, looks):
            if event.unix_s >= piece.since_unix_s - 1e-3 and EVENT_KINDS[event.kind].title:
                found.append((event, size_px))
    except InputError as error:  # the camera gave a picture of another shape then
        piece.fault = str(error)
    piece.counts.update(event.kind for event, _ in found)
    for event, size_px in reversed(found[-MAX_LISTED:]):
        scale = np.tile(np.divide(camera.frame_size or size_px, size_px), 2)
        box = event.box and tuple(np.multiply(event.box, scale).tolist())
        piece.events.append(replace(event, box=box, boxes=None))
