"""Where the picture has changed: since the last look, and against what is always there."""

import math

import cv2
import numpy as np

from wideberth.core.frame import Frame

THUMBNAIL_SIDE_PX = 320
MAX_SHRINKING = 4
"""Someone 30 pixels tall must still be a few pixels of the thumbnail."""
CHANGE_SHARE = 0.1
"""Of the picture's mean brightness, so that a dark scene is watched as keenly as a bright one."""
MIN_CHANGE = 5
MIN_AREA_PX = 3
BACKGROUND_S, LEARN_EVERY_S = 20.0, 0.5
"""What stays for about the first becomes background, unless it is a person."""
NEW_LIGHT_SHARE = 0.5
_JOIN, _SQUARE = np.ones((5, 3), np.uint8), np.ones((3, 3), np.uint8)


class MotionDetector:
    """It works on a grey thumbnail. Boxes in and out are in the frame's pixels."""

    def __init__(self, size_px: tuple[int, int]) -> None:
        self._factor = min(2 ** max(math.ceil(math.log2(max(size_px) / THUMBNAIL_SIDE_PX)), 0), MAX_SHRINKING)
        self._size_px = max(size_px[0] // self._factor, 1), max(size_px[1] // self._factor, 1)
        blank = np.zeros(self._size_px[::-1], np.uint8)
        self._grey: np.ndarray = blank
        self._moving: np.ndarray = blank
        self._foreground: np.ndarray = blank
        self._background: np.ndarray = blank.astype(np.float32)
        self._known: np.ndarray = blank.copy()
        """Where the background has been seen with nobody in front of it."""
        self._learnt_s: float | None = None
        self.brightness = 0.0

    def see(self, frame: Frame) -> None:
        before, self._grey = self._grey, frame.grey(self._size_px)
        self.brightness = cv2.mean(self._grey)[0]
        if self._learnt_s is None:
            before, self._background, self._learnt_s = self._grey, self._grey.astype(np.float32), frame.time_s
            self._known[:] = 1
        least = max(MIN_CHANGE, CHANGE_SHARE * self.brightness)
        self._moving = cv2.threshold(cv2.absdiff(self._grey, before), least, 1, cv2.THRESH_BINARY)[1]
        # Cameras change their exposure. The median leaves out whoever made them do it.
        sample = np.s_[:: self._size_px[1] // 12 + 1, :: self._size_px[0] // 16 + 1]
        ratios = np.sort((self._grey[sample] + np.float32(4)) / (self._background[sample] + 4), axis=None)
        expected = cv2.convertScaleAbs(self._background, alpha=float(ratios[len(ratios) // 2]))
        changed = cv2.threshold(cv2.absdiff(self._grey, expected), 1.3 * least, 1, cv2.THRESH_BINARY)[1]
        self._foreground = changed & self._known

    def learn(self, time_s: float, people_xyxy: np.ndarray) -> None:
        """Take in the latest frame, but not these people."""
        if self._learnt_s is None or time_s - self._learnt_s < LEARN_EVERY_S:
            return
        rate, self._learnt_s = 1 - math.exp((self._learnt_s - time_s) / BACKGROUND_S), time_s
        clear = self._without(np.ones_like(self._known), _grown(people_xyxy, 0.15))
        if cv2.countNonZero(self._foreground & clear) > NEW_LIGHT_SHARE * clear.size:
            self._known[:] = 0
        cv2.accumulateWeighted(self._grey, self._background, rate, clear)
        cv2.accumulateWeighted(self._grey, self._background, 1.0, clear & (self._known ^ 1))
        self._known |= clear

    def forget(self, xyxy: np.ndarray) -> None:
        """What seemed to have always been here has walked away."""
        self._without(self._known, _grown(xyxy, 0.15))

    def movement(self, explained_xyxy: np.ndarray, *, resting_too: bool = False) -> np.ndarray:
        """Boxes around what has changed since the last look, and perhaps around what has come and stayed."""
        changed = self._without(self._moving | self._foreground if resting_too else self._moving.copy(), explained_xyxy)
        if cv2.countNonZero(changed) < MIN_AREA_PX:
            return np.zeros((0, 4))
        outlines = cv2.findContours(cv2.dilate(changed, _JOIN), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
        boxes = [
            (x, y, x + width, y + height)
            for x, y, width, height in map(cv2.boundingRect, outlines)
            if cv2.countNonZero(changed[y : y + height, x : x + width]) >= MIN_AREA_PX
        ]
        return np.array(boxes, float).reshape(-1, 4) * self._factor

    def foreground_shares(self, xyxy: np.ndarray) -> np.ndarray:
        """The share of each box that differs from the background; NaN where that has not been seen."""
        shares = []
        for part in self._parts(xyxy):
            known = cv2.countNonZero(self._known[part])
            is_known = 2 * known > self._known[part].size
            shares.append(cv2.countNonZero(self._foreground[part]) / known if is_known else math.nan)
        return np.array(shares)

    def resting_body(self, last_xyxy: np.ndarray, others_xyxy: np.ndarray) -> np.ndarray | None:
        """The box of what has come to rest where someone was last seen, if it is about as large as they were."""
        (near,), sides = self._parts(_grown(last_xyxy[None], 0.9)), (last_xyxy[2:] - last_xyxy[:2]) / self._factor
        changed = self._without(self._foreground.copy(), others_xyxy)[near]
        # Opening leaves out the outlines that a shaken camera or a shadow draws, and closing joins the limbs.
        speck, gap = (
            np.ones((side, side), np.uint8) for side in (np.multiply([0.02, 0.05], sides.max()) + 1).astype(int) | 1
        )
        changed = cv2.morphologyEx(cv2.morphologyEx(changed, cv2.MORPH_OPEN, speck), cv2.MORPH_CLOSE, gap)
        _, labels, stats, _ = cv2.connectedComponentsWithStats(changed)
        corner = np.array([near[1].start, near[0].start] * 2)
        (place,) = self._parts(_grown(last_xyxy[None], 0.15) - corner * self._factor)
        shared = np.bincount(labels[place].ravel(), minlength=len(stats))[1:]
        if not shared.any():
            return None
        x, y, width, height, area = stats[1 + shared.argmax()].tolist()
        body = (labels == 1 + shared.argmax()).astype(np.uint8)
        still = cv2.countNonZero(self._moving[near] & body) < 0.15 * area
        if not (still and 0.07 < area / sides.prod() < 2.5 and 0.3 < max(width, height) / sides.max() < 2):
            return None
        # Where something has gone, the outline of the change is in the background and not in the frame.
        outline = cv2.morphologyEx(body, cv2.MORPH_GRADIENT, _SQUARE)
        now, always = (
            cv2.mean(cv2.morphologyEx(grey[near], cv2.MORPH_GRADIENT, _SQUARE), outline)[0]
            for grey in (self._grey, self._background)
        )
        return (corner + np.array([x, y, x + width, y + height])) * float(self._factor) if now > 0.7 * always else None

    def _parts(self, xyxy: np.ndarray) -> list[tuple[slice, slice]]:
        boxes = np.minimum(np.maximum(xyxy / self._factor, 0), np.subtract(self._size_px * 2, 1)).astype(int).tolist()
        return [(slice(y1, y2 + 1), slice(x1, x2 + 1)) for x1, y1, x2, y2 in boxes]

    def _without(self, mask: np.ndarray, xyxy: np.ndarray) -> np.ndarray:
        for part in self._parts(xyxy):
            mask[part] = 0
        return mask


def _grown(xyxy: np.ndarray, share: float) -> np.ndarray:
    return np.asarray(xyxy + share * (xyxy[:, 2:] - xyxy[:, :2]).max(1, keepdims=True, initial=0) * [-1, -1, 1, 1])
