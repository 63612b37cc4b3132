"""Things that look like a person, on and off, and were always there: a post, a coat on a hook."""

from collections import deque

import numpy as np

from wideberth.core.track import Box, Track
from wideberth.geometry.boxes import pairwise_iou

SAME_PLACE_IOU = 0.5
MAX_SPOTS = 256


class Fixtures:
    """The spots in one zone where a fixture has had its alarm.

    The first is never spared: someone who has been still since the camera started looks just the same.
    """

    def __init__(self) -> None:
        self._spots: deque[Box] = deque(maxlen=MAX_SPOTS)

    def remember(self, track: Track) -> None:
        if track.fixture and not self.is_known(track):
            self._spots.append(track.xyxy)

    def is_known(self, track: Track) -> bool:
        return track.fixture and is_in_place(track.xyxy, list(self._spots))

    def forget(self) -> None:
        self._spots.clear()


def is_in_place(xyxy: Box, places: list[Box]) -> bool:
    return bool(places) and bool(pairwise_iou(np.array([xyxy]), np.array(places)).max() > SAME_PLACE_IOU)
