"""Where the picture has changed: plainly since the last look, or faintly since it was last searched."""

import math

import cv2
import numpy as np

from wideberth.core.frame import Frame
from wideberth.perception.roi.thumbnail import Thumbnail

CHANGE_SHARE = 0.1
"""Of the picture's mean brightness, so that a dark scene is watched as keenly as a bright one."""
MIN_CHANGE = 5
FAINT_SHARE, MIN_FAINT_CHANGE = 0.035, 2
"""In any one colour. The detector finds nobody who differs less from the ground."""
DRIFT_PX = 21
STIRRED_S = 1.0
STILL_SHARE = 0.05
MIN_AREA_PX = 3
_JOIN = np.ones((5, 3), np.uint8)


class MotionDetector:
    """Boxes in and out are in the frame's pixels."""

    def __init__(self, size_px: tuple[int, int]) -> None:
        self.thumbnail = Thumbnail(size_px)
        self.grey, self.moving = self.thumbnail.blank(), self.thumbnail.blank()
        self.brightness = 0.0
        self.least_change = float(MIN_CHANGE)
        self._searched: np.ndarray | None = None
        self._has_seen, self._moved_s = False, -math.inf

    def see(self, frame: Frame) -> None:
        before, self.grey = self.grey, frame.grey(self.thumbnail.size_px)
        self.brightness = cv2.mean(self.grey[::4])[0]
        self.least_change = max(MIN_CHANGE, CHANGE_SHARE * self.brightness)
        if self._has_seen:
            self.moving = cv2.threshold(cv2.absdiff(self.grey, before), self.least_change, 1, cv2.THRESH_BINARY)[1]
            if cv2.countNonZero(self.moving) >= MIN_AREA_PX:
                self._moved_s = frame.time_s
        self._has_seen = True

    def is_stirred(self, time_s: float) -> bool:
        """Whether anything has moved of late."""
        return time_s - self._moved_s <= STIRRED_S

    def movement(self, explained_xyxy: np.ndarray, also: np.ndarray | None = None) -> np.ndarray:
        """Boxes around what has changed since the last look, or is marked in `also`."""
        changed = self.moving.copy() if also is None else self.moving | also
        return self._boxes(self.thumbnail.without(changed, explained_xyxy))

    def still(self, foreground: np.ndarray, explained_xyxy: np.ndarray) -> np.ndarray:
        """Boxes around what stands out from the background, and hardly moves."""
        boxes = self._boxes(self.thumbnail.without(foreground.copy(), explained_xyxy))
        return boxes[[cv2.mean(self.moving[part])[0] < STILL_SHARE for part in self.thumbnail.parts(boxes)]]

    def faint_change(self, frame: Frame, people_xyxy: np.ndarray) -> np.ndarray | None:
        """Boxes around all that differs at all from the last call, but for these people. None at the first."""
        colours = cv2.blur(frame.crop((0, 0, *frame.size_px), self.thumbnail.size_px), (3, 3))
        if self._searched is None:
            self._searched = colours
            return None
        least = max(MIN_FAINT_CHANGE, FAINT_SHARE * self.brightness)
        # Daylight drifts over wide areas, and a person has an outline.
        unfollowed = self.thumbnail.without(np.ones_like(self.grey), people_xyxy)
        steps = cv2.subtract(colours, self._searched, None, unfollowed, cv2.CV_16S)
        steps = cv2.absdiff(steps, cv2.blur(steps, (DRIFT_PX, DRIFT_PX)))
        changed = cv2.bitwise_not(cv2.inRange(steps, (0, 0, 0), (least, least, least))) & unfollowed
        # The ground behind people is kept as it was, so that it is no change when they leave.
        cv2.copyTo(colours, unfollowed, self._searched)
        return self._boxes(changed)

    def _boxes(self, changed: np.ndarray) -> np.ndarray:
        if cv2.countNonZero(changed) < MIN_AREA_PX:
            return np.zeros((0, 4))
        outlines = cv2.findContours(cv2.dilate(changed, _JOIN), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
        boxes = [
            (x, y, x + width, y + height)
            for x, y, width, height in map(cv2.boundingRect, outlines)
            if width * height > _JOIN.size and cv2.countNonZero(changed[y : y + height, x : x + width]) >= MIN_AREA_PX
        ]
        return np.array(boxes, float).reshape(-1, 4) * self.thumbnail.factor
