"""Things that look like a person, on and off, and never move: a post, a coat on a hook."""

from collections.abc import Sequence

import numpy as np

from wideberth.core.track import Box, Track
from wideberth.geometry.boxes import pairwise_iou

STILL_IOU = 0.5
MEMORY_S = 24 * 3600.0
MAX_SPOTS = 64


class Fixtures:
    """Remembers where a track appeared from nowhere, raised an alarm, and vanished without having moved.

    Whatever appears on that spot again raises no second alarm until it moves. Someone who walks there does.
    """

    def __init__(self) -> None:
        self._first_boxes: dict[int, Box | None] = {}
        """For each present track, where it began; None once it has moved."""
        self._spots: list[tuple[int, Box, float]] = []
        """The zone, the box, and when it was last seen."""

    def update(self, tracks: Sequence[Track], kept_ids: set[int]) -> None:
        self._first_boxes = {key: box for key, box in self._first_boxes.items() if key in kept_ids}
        for track in tracks:
            first = self._first_boxes.setdefault(track.id, track.xyxy)
            if first is not None and not _same_place(first, track.xyxy):
                self._first_boxes[track.id] = None

    def remember(self, track: Track, zone: int, time_s: float) -> None:
        if self._first_boxes.get(track.id) is not None:
            others = [spot for spot in self._spots if spot[0] != zone or not _same_place(spot[1], track.xyxy)]
            self._spots = [*others[-MAX_SPOTS:], (zone, track.xyxy, time_s)]

    def is_known(self, track: Track, zone: int, time_s: float) -> bool:
        return self._first_boxes.get(track.id) is not None and any(
            spot_zone == zone and time_s - seen_s < MEMORY_S and _same_place(box, track.xyxy)
            for spot_zone, box, seen_s in self._spots
        )

    def renumber(self, zones: dict[int, int]) -> None:
        self._spots = [(zones[zone], box, seen_s) for zone, box, seen_s in self._spots if zone in zones]

    def forget(self, zone: int) -> None:
        self._spots = [spot for spot in self._spots if spot[0] != zone]


def _same_place(a: Box, b: Box) -> bool:
    return bool(pairwise_iou(np.array([a]), np.array([b]))[0, 0] > STILL_IOU)
