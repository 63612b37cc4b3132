"""Pictures that keep coming but cannot be believed: a stream that repeats itself, and one that is corrupt."""

from collections import deque
from dataclasses import dataclass

import av
import cv2
import numpy as np

SAMPLES_ACROSS, SAMPLES_DOWN = 96, 54
CELLS = 6
CHECK_EVERY_S = 0.5
MAX_LOOP_S = 5.0
MAX_KEPT = 320
REPEATED_S, KEYLESS_REPEATED_S = 6.0, 20.0
ALWAYS_STILL_S = 120.0
"""Allowed to a stream that has shown neither noise nor motion. No sensor gives the same keyframes for this long."""
LIVELY_FRAMES = 8
MOTION_LEVELS, MIN_MOVING_SAMPLES = 16, 6

JUMP_LEVELS, JUMP_SHARE = 48, 0.05
"""A starved encoder's keyframes jump too, but by fewer levels."""
DAMAGE_WINDOW_S = 4.0
MIN_ERRORS, ERROR_SHARE, SPOILT_SHARE = 3, 0.1, 0.5
"""Decoders notice only about a quarter of the packets that are damaged."""


@dataclass(frozen=True, slots=True)
class _Sample:
    time_s: float
    pixels: np.ndarray
    step: int
    """How many of them moved since the frame before."""


class Flaws:
    """Of one source. Its connection tells `damage` of each packet, and its reader tells this of each picture."""

    def __init__(self) -> None:
        self._repetition = Repetition()
        self._jumps: deque[bool] = deque(maxlen=3)

    def update(self, picture: av.VideoFrame, time_s: float, codec: str, damage: Damage) -> str | None:
        """For `Frame.flaw`."""
        repeats = self._repetition.update(picture, time_s)
        if picture.key_frame:
            # FFmpeg's HEVC decoder reports no damage. But a keyframe wipes the last garbage out and brings its own.
            self._jumps.append(codec == "hevc" and self._repetition.has_jumped())
        return "corrupt" if damage.is_corrupt or sum(self._jumps) >= 2 else repeats


class Repetition:
    """A still scene may give the same picture until the next keyframe, but each keyframe has new noise in it."""

    def __init__(self) -> None:
        self._kept: deque[_Sample] = deque(maxlen=MAX_KEPT)
        self._checked: _Sample | None = None
        self._novel_s = self._noisy_s = self._moved_s = -np.inf
        self._keyframes = self._novel_keyframes = 0
        self._liveliness = 0.0
        self._flaw: str | None = None

    def update(self, picture: av.VideoFrame, time_s: float) -> str | None:
        """`frozen`; `unchanged` if nothing new has come but that proves nothing yet; or None."""
        pixels, kept = _sample(picture), self._kept
        if not kept or kept[-1].pixels.shape != pixels.shape:
            kept.clear()
            kept.append(first := _Sample(time_s, pixels, 0))
            self._checked, self._novel_s, self._flaw = first, time_s, "unchanged"
            return self._flaw
        change = cv2.absdiff(pixels, kept[-1].pixels)
        kept.append(sample := _Sample(time_s, pixels, _moving(change)))
        self._keyframes += picture.key_frame
        # An encoder that refines a noiseless picture also changes it everywhere, but briefly, and nothing moves.
        gain = (1 if sample.step else 0.25) if _is_everywhere(change) else -1
        self._liveliness = min(max(self._liveliness + gain, 0), LIVELY_FRAMES)
        if self._liveliness == LIVELY_FRAMES:
            self._noisy_s = time_s
        if self._checked and time_s - self._checked.time_s >= CHECK_EVERY_S:
            self._flaw, self._checked = self._check(sample, self._checked), sample
        return self._flaw

    def _check(self, now: _Sample, checked: _Sample) -> str | None:
        while self._kept[0].time_s < checked.time_s - MAX_LOOP_S:
            self._kept.popleft()
        moved = _moving(cv2.absdiff(now.pixels, checked.pixels))
        if not self._is_repeated(now, checked, moved):
            # An encoder that is fed one picture goes on refining it, so only motion ends a freeze at once.
            self._novel_keyframes += self._keyframes > 0
            self._novel_s, self._keyframes = now.time_s, 0
            is_refining = moved < MIN_MOVING_SAMPLES and self._novel_keyframes < 3
            return "frozen" if self._flaw == "frozen" and is_refining else None
        if max(moved, now.step) >= MIN_MOVING_SAMPLES:
            self._moved_s = now.time_s
        repeated_s = now.time_s - self._novel_s
        is_looping = self._moved_s > self._novel_s + 1
        # With keyframes far apart, only this tells: noise in every frame does not stop all at once.
        has_stopped_dead = self._noisy_s > self._novel_s - MAX_LOOP_S and repeated_s >= KEYLESS_REPEATED_S
        limit_s = REPEATED_S if is_looping or self._noisy_s > -np.inf else ALWAYS_STILL_S
        is_frozen = has_stopped_dead or (repeated_s >= limit_s and (is_looping or self._keyframes >= 2))
        self._novel_keyframes *= not is_frozen
        return "frozen" if is_frozen or self._flaw == "frozen" else "unchanged"

    def has_jumped(self) -> bool:
        """Whether the newest picture differs from the one before far more than is usual here."""
        kept = self._kept
        if len(kept) < 2 or kept[-1].step <= 2 * np.median([sample.step for sample in kept]):
            return False
        return bool((cv2.absdiff(kept[-1].pixels, kept[-2].pixels) > JUMP_LEVELS).mean() > JUMP_SHARE)

    def _is_repeated(self, now: _Sample, checked: _Sample, moved: int) -> bool:
        older = [sample for sample in reversed(self._kept) if sample.time_s <= checked.time_s]
        if any(cv2.norm(now.pixels, sample.pixels, cv2.NORM_INF) <= 1 for sample in older):
            return True
        # A loop that is encoded anew repeats only nearly, as an escalator does. Unlike that, it jumps at its seam.
        steps = sorted(sample.step for sample in self._kept)
        if moved < MIN_MOVING_SAMPLES or not 2 <= steps[len(steps) // 2] <= steps[-1] / 1.8:
            return False
        return any(_moving(cv2.absdiff(now.pixels, sample.pixels)) <= 0.15 * moved for sample in older)


class Damage:
    """An error spoils every picture until the next whole keyframe."""

    def __init__(self) -> None:
        self._recent: deque[tuple[float, bool, bool]] = deque()
        """Each packet's time, whether it had an error, and whether its picture was spoilt."""
        self._is_spoilt = False
        self._errors = self._spoilt = 0
        self.is_corrupt = False

    def note(self, time_s: float, *, is_key: bool, has_error: bool) -> None:
        self._is_spoilt = has_error or (self._is_spoilt and not is_key)
        self._recent.append((time_s, has_error, self._is_spoilt))
        self._errors, self._spoilt = self._errors + has_error, self._spoilt + self._is_spoilt
        while self._recent[0][0] < time_s - DAMAGE_WINDOW_S:
            _, had_error, was_spoilt = self._recent.popleft()
            self._errors, self._spoilt = self._errors - had_error, self._spoilt - was_spoilt
        ease, packets = 0.3 if self.is_corrupt else 1.0, len(self._recent)
        is_widespread = self._errors >= ease * ERROR_SHARE * packets or self._spoilt >= ease * SPOILT_SHARE * packets
        self.is_corrupt = self._errors >= ease * MIN_ERRORS and is_widespread


def _sample(picture: av.VideoFrame) -> np.ndarray:
    """Single pixels, since averaging would wipe the noise out. The top and bottom are left, where the clock runs."""
    plane = picture.planes[0]
    rows = np.frombuffer(plane, np.uint8).reshape(plane.height, -1)
    width = plane.width * (1 if (form := picture.format).is_planar else max(form.padded_bits_per_pixel // 8, 1))
    inner = rows[plane.height // 8 : plane.height - plane.height // 8, :width]
    return cv2.resize(inner, (SAMPLES_ACROSS, SAMPLES_DOWN), interpolation=cv2.INTER_NEAREST)


def _moving(change: np.ndarray) -> int:
    return int(np.count_nonzero(change > MOTION_LEVELS))


def _is_everywhere(change: np.ndarray) -> bool:
    """In most cells of a grid."""
    corners = cv2.integral(change)[:: SAMPLES_DOWN // CELLS, :: SAMPLES_ACROSS // CELLS]
    columns = corners[1:] - corners[:-1]
    return bool(np.count_nonzero(columns[:, 1:] > columns[:, :-1]) >= 0.6 * CELLS**2)
