"""What is always there, and what stands out from it."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from wideberth.geometry.boxes import grown
from wideberth.perception.roi.motion import MotionDetector

MEMORY_S, LEARN_EVERY_S = 20.0, 0.5
"""What stays for about the first becomes background, unless it is a person."""
NEW_LIGHT_SHARE = 0.5
SETTLED_S = 0.3
FALL_S = 0.5
"""Before the detector loses someone, part of them may have come to rest already."""
SHADOW_CHANGES = 2.1
"""In least changes. A soft shadow darkens most of its ground by less."""
TONE_BANDS, TONE_SAMPLES = 4, 80
Boxes = Sequence[Sequence[float]]
_SQUARE, _LEVELS = np.ones((3, 3), np.uint8), np.arange(256)


class Background:
    """It works on the motion detector's latest thumbnail. Boxes in and out are in the frame's pixels."""

    def __init__(self, motion: MotionDetector) -> None:
        self._motion, self._thumbnail = motion, motion.thumbnail
        self._mean: np.ndarray = self._thumbnail.blank().astype(np.float32)
        self._grey, self._known, self._doubted = (self._thumbnail.blank() for _ in range(3))
        """The mean in bytes; where it has been seen; and where it may hold someone who was there from the start."""
        self._learnt_s: float | None = None
        self._moved_s = np.full(self._grey.shape, -math.inf)
        """When each pixel last changed with someone in view."""
        self._has_doubts = False
        self._samples, self._tones = np.zeros((TONE_BANDS, 1), np.intp), np.zeros(TONE_BANDS)
        self._made: tuple[np.ndarray, np.ndarray, np.ndarray] | None = None

    @property
    def foreground(self) -> np.ndarray:
        """Ones where the latest look differs."""
        return self._compared()[0]

    def _compared(self) -> tuple[np.ndarray, np.ndarray]:
        """The foreground, and each pixel's difference."""
        grey = self._motion.grey
        if self._made is None or self._made[0] is not grey:
            # Cameras change their exposure and their curve. The medians leave out whoever made them do it.
            shifts = np.sort(grey.take(self._samples).astype(int) - self._grey.take(self._samples))
            shifts = np.interp(_LEVELS, self._tones, shifts[:, shifts.shape[1] // 2])
            expected = cv2.LUT(self._grey, cv2.convertScaleAbs(np.maximum(_LEVELS + shifts, 0)))
            least, steps = 1.3 * self._motion.least_change, cv2.absdiff(grey, expected)
            self._made = grey, cv2.threshold(steps, least, 1, cv2.THRESH_BINARY)[1] & self._known, steps
        return self._made[1:]

    def learn(self, time_s: float, people_xyxy: Boxes, doubtful_xyxy: Boxes) -> None:
        """Take in the latest look, but not these people. Doubts are kept for the doubtful ones too."""
        grey, is_due = self._motion.grey, self._learnt_s is None or time_s - self._learnt_s >= LEARN_EVERY_S
        if doubtful_xyxy:
            np.copyto(self._moved_s, time_s, where=self._motion.moving.view(bool))
        if self._has_doubts:
            uncovered = self._thumbnail.without(
                self._doubted & (self._moved_s < time_s - SETTLED_S), grown(np.reshape(doubtful_xyxy, (-1, 4)), 0.06)
            )
            cv2.accumulateWeighted(grey, self._mean, 1.0, uncovered)
            cv2.copyTo(grey, uncovered, self._grey)
            self._doubted ^= uncovered
            self._has_doubts = cv2.hasNonZero(self._doubted)
        if not is_due:
            return
        clear = self._thumbnail.without(np.ones_like(grey), grown(np.reshape(people_xyxy, (-1, 4)), 0.15))
        if cv2.countNonZero(self.foreground & clear) > NEW_LIGHT_SHARE * clear.size:
            self._known[:] = 0
        if self._learnt_s is not None:
            cv2.accumulateWeighted(grey, self._mean, 1 - math.exp((self._learnt_s - time_s) / MEMORY_S), clear)
        cv2.accumulateWeighted(grey, self._mean, 1.0, clear & (self._known ^ 1))
        self._known |= clear
        self._grey, self._learnt_s = cv2.convertScaleAbs(self._mean), time_s
        self._choose_samples(clear)

    def _choose_samples(self, clear: np.ndarray) -> None:
        """Points with nobody on them, in bands from dark to bright."""
        # The golden ratio spreads them evenly, whatever the picture's width.
        places = (np.arange(TONE_BANDS * TONE_SAMPLES) * 0.618034 % 1 * clear.size).astype(np.intp)
        places = places[np.argsort(clear.take(places) ^ 1, kind="stable")[: len(places) * 3 // 4]]
        self._samples = places[self._grey.take(places).argsort()].reshape(TONE_BANDS, -1)
        self._tones = self._grey.take(self._samples[:, self._samples.shape[1] // 2]).astype(float)

    def doubt(self, xyxy: np.ndarray) -> None:
        """Someone has been found here who was taken for background. It is learnt anew as they uncover it."""
        for part in self._thumbnail.parts(grown(xyxy, 0.08)):
            self._doubted[part], self._has_doubts = 1, True

    def foreground_shares(self, xyxy: np.ndarray) -> np.ndarray:
        """The share of each box that differs from the background; NaN where that has not been seen."""
        shares = []
        for part in self._thumbnail.parts(xyxy):
            known = cv2.countNonZero(self._known[part])
            is_known = 2 * known > self._known[part].size
            shares.append(cv2.countNonZero(self.foreground[part]) / known if is_known else math.nan)
        return np.array(shares)

    def has_stayed(self, xyxy: np.ndarray) -> bool:
        """Whether something in the box stands out, and nothing there has moved."""
        (part,) = self._thumbnail.parts(xyxy[None])
        return cv2.mean(self.foreground[part])[0] > 0.1 and cv2.mean(self._motion.moving[part])[0] < 0.02

    def resting_body(
        self, last_xyxy: np.ndarray, size_px: float, last_s: float, others_xyxy: np.ndarray
    ) -> np.ndarray | None:
        """The box of what has come to rest where someone was last seen, if it is about as large as they were."""
        thumbnail, factor = self._thumbnail, self._thumbnail.factor
        (near,), size = thumbnail.parts(last_xyxy[None] + 0.8 * size_px * np.array([-1, -1, 1, 1])), size_px / factor
        least_area = 0.07 * (last_xyxy[2:] - last_xyxy[:2]).prod() / factor**2
        # They are where they were, or where the picture has moved since. Older changes are something else.
        (box,), possible = thumbnail.parts(last_xyxy[None]), thumbnail.blank()
        possible[near], possible[box] = self._moved_s[near] >= last_s - FALL_S, 1
        changed = thumbnail.without(self.foreground & possible, others_xyxy)[near]
        # Opening leaves out the outlines that a shaken camera or a shadow draws, and closing joins the limbs.
        speck, gap = (np.ones((side, side), np.uint8) for side in (np.multiply([0.02, 0.05], size) + 1).astype(int) | 1)
        changed = cv2.morphologyEx(cv2.morphologyEx(changed, cv2.MORPH_OPEN, speck), cv2.MORPH_CLOSE, gap)
        labels: np.ndarray = cv2.connectedComponents(changed)[1]
        corner = np.array([near[1].start, near[0].start] * 2)
        (place,) = thumbnail.parts(grown(last_xyxy[None], 0.15) - corner * factor)
        touching = np.bincount(labels[place].ravel())[1:]
        if not touching.any():
            return None
        body = (labels == 1 + touching.argmax()).astype(np.uint8)
        # Doubted ground joins the parts of a body, but may only show that they have left it.
        sure = cv2.morphologyEx(body & (self._doubted[near] ^ 1), cv2.MORPH_OPEN, speck)
        body = sure if cv2.countNonZero(sure) > least_area else body
        (x, y, width, height), area = cv2.boundingRect(body), cv2.countNonZero(body)
        still = cv2.countNonZero(self._motion.moving[near] & body) < 0.25 * area
        if not (still and least_area < area < size**2 and 0.25 < max(width, height) / size < 2):
            return None
        if self._is_shadow(near, body.view(bool)):
            return None
        # Where something has gone, the outline of the change is in the background and not in the frame.
        outline = cv2.morphologyEx(body, cv2.MORPH_GRADIENT, _SQUARE)
        now, always = (
            cv2.mean(cv2.morphologyEx(grey[near], cv2.MORPH_GRADIENT, _SQUARE), outline)[0]
            for grey in (self._motion.grey, self._grey)
        )
        return (corner + np.array([x, y, x + width, y + height])) * float(factor) if now > 0.7 * always else None

    def _is_shadow(self, part: tuple[slice, slice], mask: np.ndarray) -> bool:
        """People who stand together cast a wide patch that keeps as still as a body."""
        is_faint = np.median(self._compared()[1][part][mask]) < SHADOW_CHANGES * self._motion.least_change
        return bool(is_faint and (self._motion.grey[part] < self._grey[part])[mask].mean() > 0.9)
