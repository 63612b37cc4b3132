"""The commands that the driver sends to a worker, and the messages that come back.

Each travels with the number of the camera that it is about, or 0 for the worker itself. Frames never leave a worker,
and times cross as ages, since two machines' clocks differ. Within one process nothing is pickled.
"""

import pickle
import traceback
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from wideberth.core.errors import InputError
from wideberth.core.event import Event, ZoneState
from wideberth.core.lesson import CloseUp, Lesson
from wideberth.core.observation import Observation
from wideberth.rules.rule import Renames
from wideberth.runtime.spec import CameraSpec, NotHereError
from wideberth.store.incident import Incident


@dataclass(frozen=True)
class Payload:
    """A spec, unpickled by its camera's thread: loading a model takes time, and a failure is that camera's alone."""

    open: Callable[[], CameraSpec]

    @classmethod
    def of(cls, spec: CameraSpec) -> Payload:
        return cls(lambda: spec)

    def __reduce__(self) -> tuple[Any, ...]:
        return Payload, (partial(pickle.loads, pickle.dumps(self.open())),)


@dataclass(frozen=True)
class Configure:
    spec: Payload
    revision: int
    renames: Renames
    disarmed_for_s: Mapping[str, float]


@dataclass(frozen=True)
class Start:
    """With how far any earlier worker got."""

    settings: Configure
    time_s: float
    frame_number: int
    frames_heard: int
    """A recording is judged again from its start, which gives the same, and these frames go unreported."""
    first_id: int
    view: bytes | None
    lessons: tuple[Lesson, ...] = ()


@dataclass(frozen=True)
class Disarm:
    for_s: Mapping[str, float]
    """These zones, and no others."""


@dataclass(frozen=True)
class Teach:
    lessons: tuple[Lesson, ...]
    """These, and no others."""


@dataclass(frozen=True)
class AcceptView:
    """An operator says that the camera points where it should."""


@dataclass(frozen=True)
class Record:
    """Keep a snapshot and a clip for an event that the driver raised."""

    event: Event


@dataclass(frozen=True)
class RenderPreview:
    request: int
    side_px: int
    after: int | None
    with_map: bool
    unknown_zones: frozenset[str]


@dataclass(frozen=True)
class Stop:
    pass


@dataclass(frozen=True)
class ShareCores:
    at_once: int
    """How many of the worker's cameras may judge a frame at the same moment."""


Command = Start | Configure | Disarm | Teach | AcceptView | Record | RenderPreview | Stop | ShareCores


@dataclass(frozen=True)
class Reading:
    """The facts about a camera at one moment. What they mean for its status is for its handle to say."""

    time_s: float = 0.0
    """The source's clock, which for a live one also runs between frames."""
    frame_number: int = 0
    size_px: tuple[int, int] | None = None
    picture_age_s: float | None = None
    zones: tuple[ZoneState, ...] | None = None
    """At the newest frame; None if that could not be judged."""
    tamper: str | None = None
    """Why some zone, line or distancing area cannot be seen."""
    blind_zones: frozenset[str] = frozenset()
    is_view_checked: bool = True
    """False while the pictures are still being compared with the confirmed view."""
    fault: str | None = None
    awaits_keyframe: bool = False
    delay_s: float = 0.0
    """How old a frame already is when it arrives, as with HLS."""
    lag_s: float = 0.0
    """From a frame's arrival to the end of its judging, smoothed."""
    missed_share: float = 0.0
    overloaded: bool = False
    clip_fault: str | None = None
    gaps_s: float = 0.0
    """Of `time_s`, between a recording's files."""
    lessons: int = 0
    """How many "not a person" lessons are in force."""


@dataclass
class Progress:
    """What has happened since the last one. The driver hears it whole or not at all, so a restart can be exact."""

    revision: int = 0
    """Of the settings by which its zones and lines are named."""
    reading: Reading = field(default_factory=Reading)
    events: list[Event] = field(default_factory=list)
    incidents: list[Incident] = field(default_factory=list)
    observations: list[tuple[int, Observation]] = field(default_factory=list)
    """With their frames' numbers."""
    scene_px: tuple[int, int] = (0, 0)
    """The size of the picture in which the observations lie."""
    frames: int = 0
    looks: int = 0
    skipped: int = 0
    connections: int = 0
    view: bytes | None = None
    """The confirmed view, if it has changed."""
    seen: list[CloseUp] = field(default_factory=list)
    """People who have plainly walked by."""
    held: list[str] = field(default_factory=list)
    """A lesson's id for each track that it has begun to doubt."""
    is_last: bool = False


@dataclass(frozen=True)
class Snapshot:
    events: tuple[Event, ...]
    data: bytes | None
    """None if it was given up."""


@dataclass(frozen=True)
class Clip:
    incident: str
    first_event: str
    start_unix_s: float
    data: bytes | None
    is_draft: bool = False
    """A few seconds of a clip that is still open, kept in case it is never finished."""
    shared_with: tuple[str, ...] = ()
    """The other incidents that it shows."""


@dataclass(frozen=True)
class VideoPiece:
    offset: int
    data: bytes


@dataclass(frozen=True)
class Preview:
    number: int
    size_px: tuple[int, int]
    age_s: float
    jpeg: bytes
    map_jpeg: bytes | None
    contents: dict[str, Any]
    """The shapes and the people in it, in pixels of the source frame."""


@dataclass(frozen=True)
class PreviewRendered:
    request: int
    preview: Preview | None


@dataclass(frozen=True)
class Ended:
    error: Exception | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        """Not every library's errors survive pickling."""
        error = self.error
        for kind in (InputError, NotHereError, OSError):
            if isinstance(error, kind):
                return Ended, (kind(str(error)),)
        return Ended, (error and RuntimeError(f"a worker failed:\n{''.join(traceback.format_exception(error))}"),)


@dataclass(frozen=True)
class Heartbeat:
    cpu_s: float


@dataclass(frozen=True)
class Logged:
    logger: str
    level: int
    text: str


Output = Progress | Snapshot | Clip | VideoPiece | Ended
"""What a camera's sinks are given."""
Message = Output | PreviewRendered | Heartbeat | Logged
