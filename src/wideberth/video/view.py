"""The view that a camera was set up with, and what in a picture disagrees with it.

The first look is the confirmed one. Place, focus and detail are judged against it, so that nothing is lost by degrees.
Later looks hold the same view in other light and weather, and only ever show that a place is not covered.
"""

import io
import math
from collections import deque
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import cv2
import numpy as np

from wideberth.video.look import Look, quantile, tile_means

VERSION = 1
MAX_LOOKS = 8
SETTLING_CHECKS = 10
LEARN_EVERY_CHECKS, PLACE_EVERY_CHECKS, STEADINESS_CHECKS = 10, 5, 60

DARK_LEVEL, LIT_LEVEL, DIM_LEVEL = 10, 30, 40
"""Of 255. The detector starts to miss people at the first, and finds none at a third of it."""
FLAT_SPREAD, FLAT_SHARE = 2.0, 0.04
BLANK_CONTRAST, BLANK_SHARE, SOME_CONTRAST = 0.5, 0.15, 1.0
"""A place is blank under that contrast, if that is also under this share of what it had."""
SOME_DETAIL, RICH_DETAIL = 0.3, 0.45
SAME_EDGES, SAME_LAYOUT, CLOSE_LIKENESS = 0.25, 0.6, 0.5
"""Unrelated tiles reach about 0.15 in their edges."""
MIN_HIDDEN_SHARE = 0.3
"""Of the picture. A smaller change that has detail of its own is a part of the scene, such as a parked van."""
MAX_SWAY_SHARE, MAX_LEAN_SHARE, LEAN_CHECKS = 0.035, 0.12, 60
"""Of the picture's longer side. Wind may hold a pole between the two for that long; a knock comes all at once."""
KNOCK_CHECKS, MAX_RESTING_STEP_PX = 5, 0.8
MOVED_TILES_SHARE, MIN_MOVED_TILES = 0.35, 6
SHARPNESS_SHARE, NIGHT_SHARPNESS_SHARE = 0.68, 0.55
"""Of the confirmed view's. At the first, the detector misses half of those a seventh of the picture tall."""
RECOVERY = 0.85
"""A fault ends only once it is this far back under its limit, so that one at the limit does not come and go."""


class Area:
    """A part of the view, from a mask of the look's pixels."""

    def __init__(self, mask: np.ndarray) -> None:
        self.mask, self.pixels = mask, int(np.count_nonzero(mask))
        self.weights = tile_means(mask.astype(np.float32))
        # A small zone's own few tiles change too much as people walk through them.
        self.surroundings = cv2.dilate(self.weights, np.ones((3, 3)))

    def count(self, pixels: np.ndarray) -> int:
        return int(np.count_nonzero(pixels & self.mask))


@dataclass(frozen=True)
class Findings:
    """Of one picture. The maps hold each tile, but `grey`, `dark`, `darkened`, `detailed` and `blank` each pixel."""

    dark: np.ndarray
    darkened: np.ndarray
    """Dark, though lit in the confirmed view."""
    grey: np.ndarray
    is_flat: bool
    is_moved: bool
    """The view is in another place, or another view has taken its place."""
    hidden: np.ndarray
    """Part of a large area that is like none of the looks."""
    is_restless: bool
    """That area is still changing, as when a train passes."""
    detailed: np.ndarray
    """Where the confirmed view has detail to lose."""
    blank: np.ndarray
    """Where that is lost."""
    sharpness: np.ndarray
    """Over the least that will do. NaN where the confirmed view has no detail to lose."""

    @cached_property
    def _totals(self) -> tuple[int, int, bool, float]:
        """Over the whole picture. They rule most faults out for every area at once."""
        blurriest = np.fmin.reduce(self.sharpness, axis=None, initial=np.inf)
        return int(np.count_nonzero(self.dark)), int(np.count_nonzero(self.blank)), bool(self.hidden.any()), blurriest

    @cached_property
    def _is_blurred(self) -> list[bool]:
        """The whole picture: without a fault so far, and with one."""
        return [_is_under(self.sharpness, np.ones_like(self.sharpness), ease**-0.5) for ease in (1.0, RECOVERY)]

    def fault_in(self, area: Area, *, recovering: bool) -> str | None:
        (dark, blank, has_hidden, blurriest), ease = self._totals, RECOVERY if recovering else 1.0
        half = 0.5 * ease * area.pixels
        if dark > half and (area.count(self.darkened) > half or area.count(self.dark) / area.pixels > 1 - 0.08 / ease):
            return "too_dark"
        detailed = area.count(self.detailed) if blank > 0.25 * half else 0
        if self.is_flat or (detailed > 0.25 * area.pixels and area.count(self.blank) > 0.5 * ease * detailed):
            return "too_dark" if quantile(self.grey[area.mask]) < DIM_LEVEL else "covered"
        if self.is_moved:
            return "moved"
        if has_hidden and area.weights[self.hidden].sum() > 0.4 * ease * area.weights.sum():
            return "covered"
        limit = 0.85 * ease**-0.5
        is_blurred_here = blurriest < limit and _is_under(self.sharpness, area.surroundings, limit)
        return "defocused" if is_blurred_here or self._is_blurred[recovering] else None


class _Place:
    """Whether the view is where it was confirmed."""

    def __init__(self) -> None:
        self.is_moved = False
        self._off_from: Look | None = None
        """The look against which it was found out of place. Only that one, or the confirmed one, can find it back."""
        self._checks = self._off_checks = 0
        self._shifts_px = deque([np.zeros(2)], maxlen=KNOCK_CHECKS)
        self._knocked_checks = 0

    @property
    def is_off(self) -> bool:
        return self._off_from is not None

    def update(self, look: Look, shift_px: np.ndarray, confirmed: Look, like: Look, steady: np.ndarray) -> None:
        """`shift_px` is that of the picture as a whole, and `like` the oldest look that it resembles."""
        side_px, distance_px = max(look.grey.shape), np.hypot(*shift_px)
        limit_px = MAX_SWAY_SHARE * side_px * (RECOVERY if self.is_off else 1)
        steps_px = np.hypot(*(shift_px - np.array(self._shifts_px)).T)
        self._shifts_px.append(shift_px)
        if distance_px > limit_px:
            self._off_from = self._off_from or like
        elif self.is_off or self._checks % PLACE_EVERY_CHECKS == 0:
            other = self._off_from or like
            self._search(look, [confirmed] if other is confirmed else [confirmed, other], steady, limit_px)
        self._checks += 1
        self._off_checks = self._off_checks + 1 if self.is_off else 0
        is_knocked = self.is_off and steps_px[-1] < MAX_RESTING_STEP_PX and steps_px.max() > limit_px
        has_stayed = self.is_off and (self._knocked_checks >= 3 or self._off_checks > LEAN_CHECKS)
        self._knocked_checks = self._knocked_checks + 1 if is_knocked or has_stayed else 0
        self.is_moved = bool(is_knocked or has_stayed or distance_px > MAX_LEAN_SHARE * side_px)

    def _search(self, look: Look, references: list[Look], steady: np.ndarray, limit_px: float) -> None:
        """By the first reference that can be found in the picture. If none can, the last verdict stands."""
        for reference in references:
            tiles = (reference.detail > SOME_DETAIL) & steady
            shifts_px = look.tile_shifts_from(reference, tiles)
            found_px = shifts_px[np.isfinite(shifts_px)]
            if len(found_px) < 2 * MIN_MOVED_TILES:
                continue
            if (found_px > limit_px).sum() >= max(MOVED_TILES_SHARE * len(found_px), MIN_MOVED_TILES):
                self._off_from = self._off_from or reference
                return
            # The middle of a view that has turned or zoomed is still in its place.
            if not self.is_off or (found_px <= limit_px).sum() > 0.4 * tiles.sum():
                self._off_from = None
                return


class View:
    def __init__(self, looks: list[Look] | None = None, steadiness: np.ndarray | None = None) -> None:
        self.looks = looks or []
        self._steadiness = np.ones(1) if steadiness is None else steadiness
        """How often each tile is as it was a check before. Water, leaves and traffic say nothing of the camera."""
        self._checks = self._learnt_at = SETTLING_CHECKS if looks else 0
        self._last: Look | None = None
        self._place, self._was_restless = _Place(), False
        self._at_rest: np.ndarray = np.ones(1, bool)
        self._novel = False
        self.revision = 0
        """It rises whenever there is something new to store."""

    @property
    def is_off(self) -> bool:
        """Out of place, if perhaps only for a gust."""
        return self._place.is_off

    @property
    def shape(self) -> tuple[int, ...] | None:
        return self.looks[0].grey.shape if self.looks else None

    def inspect(self, look: Look) -> Findings:
        dark, is_flat = look.grey < DARK_LEVEL, _is_flat(look.grey)
        if not self.looks and not is_flat and dark.mean() < 0.92:
            self.looks, self._last, self.revision = [look], None, self.revision + 1
        looks = self.looks or [look]
        nearest = max(looks, key=lambda other: look.layout.likeness(other.layout).mean())
        shift_px, placed = np.zeros(2), look
        if quantile(look.edges.likeness(nearest.edges)) < 0.6:  # a pole sways
            placed = look.shifted(-(shift_px := look.shift_from(nearest)))
        self._note_rest(placed)

        levels, confirmed = tile_means(look.grey.astype(np.float32)), looks[0]
        telling = (self._steadiness > 0.5) & (levels >= DARK_LEVEL)
        like = next((other for other in looks if quantile(placed.layout.likeness(other.layout)) > 0.5), confirmed)
        self._place.update(look, shift_px, confirmed, like, self._steadiness > 0.5)
        hidden = self._hidden(placed, looks, telling & (nearest.detail > SOME_DETAIL))
        close = (placed.edges.likeness(nearest.edges) > CLOSE_LIKENESS)[telling]
        self._novel = bool(close.sum() < 0.75 * telling.sum())
        has_detail = quantile(look.detail) > 0.8 * quantile(confirmed.detail)
        self._checks += 1
        steady = np.atleast_2d(self._steadiness > 0.5).astype(np.uint8)
        detailed = cv2.resize(steady, look.grey.shape[::-1], interpolation=cv2.INTER_NEAREST).view(bool)
        detailed &= confirmed.contrast > SOME_CONTRAST
        return Findings(
            dark=dark,
            darkened=dark & (confirmed.grey >= LIT_LEVEL),
            grey=look.grey,
            is_flat=is_flat,
            is_moved=self._place.is_moved or bool(hidden.mean() > (0.5 if self._place.is_off else 0.75) and has_detail),
            hidden=hidden,
            is_restless=bool(hidden.any() and self._at_rest[hidden].mean() < 0.6),
            detailed=detailed,
            blank=_blank(placed, confirmed, nearest) & detailed,
            sharpness=np.where(telling & (like.detail > RICH_DETAIL), _sharpness(placed, like), np.nan),
        )

    def learn(self) -> None:
        """The picture that was inspected last has no fault, but perhaps for dark places."""
        if not self.looks or self._last is None or self._place.is_off or _is_flat(self._last.grey):
            return
        if self._checks > SETTLING_CHECKS:
            self._steadiness += (self._at_rest - self._steadiness) / min(self._checks, STEADINESS_CHECKS)
        if self._novel and self._checks - self._learnt_at >= LEARN_EVERY_CHECKS:
            looks = self.looks = [*self.looks, Look(self._last.grey, self._last.colourfulness)]
            self._learnt_at, self.revision = self._checks, self.revision + 1
            if len(looks) > MAX_LOOKS:  # the older of the two most alike goes, so the night's look outlasts a busy day
                pairs = combinations(range(1, len(looks)), 2)
                del looks[max(pairs, key=lambda pair: looks[pair[0]].layout.likeness(looks[pair[1]].layout).mean())[0]]

    def _note_rest(self, look: Look) -> None:
        last, self._last = self._last, look
        if last is None or last.grey.shape != look.grey.shape:
            self._at_rest = np.zeros(look.detail.shape, bool)
            self._steadiness = np.broadcast_to(self._steadiness, look.detail.shape).copy() if self.looks else np.ones(1)
            return
        change = tile_means(cv2.absdiff(look.grey, last.grey).astype(np.float32))
        self._at_rest = (look.edges.likeness(last.edges) > CLOSE_LIKENESS) | (change < 3)
        if not self.looks:
            self._checks = 0
        elif self._checks < SETTLING_CHECKS:
            self._steadiness += (self._at_rest - self._steadiness) / (self._checks + 1)
            is_restless = bool(self._at_rest.mean() < 0.5)
            if is_restless and self._was_restless:  # what was first seen was something passing
                self.looks[0] = look
            self._was_restless = is_restless
            self.revision += self._checks == SETTLING_CHECKS - 1

    @staticmethod
    def _hidden(look: Look, looks: list[Look], telling: np.ndarray) -> np.ndarray:
        changed = telling.copy()
        for other in looks:
            changed &= (look.edges.likeness(other.edges) < SAME_EDGES) & (
                look.layout.likeness(other.layout) < SAME_LAYOUT
            )
            if changed.mean() < MIN_HIDDEN_SHARE / 2:
                return np.zeros_like(changed)
        if not any(_is_lit_alike(look, other) for other in looks):
            # Infrared or a floodlight leaves few edges as they were. It is enough that they lie all over the picture.
            same = telling & ~changed
            halves = *np.array_split(same, 2), *np.array_split(same, 2, axis=1)
            if all(half.sum() >= 0.06 * telling.sum() for half in halves):
                return np.zeros_like(changed)
        # A bare tile goes with its neighbours.
        votes, voters = (cv2.GaussianBlur(tiles.astype(np.float32), (5, 5), 0.9) for tiles in (changed, telling))
        _, labels, stats, _ = cv2.connectedComponentsWithStats(
            (votes > 0.55 * voters + 1e-3).astype(np.uint8), None, None, None, 4
        )
        return np.isin(labels, 1 + np.flatnonzero(stats[1:, cv2.CC_STAT_AREA] >= MIN_HIDDEN_SHARE * labels.size))

    def to_bytes(self, private: np.ndarray, *, is_frozen: bool) -> bytes:
        """`private` is a mask of the pixels that may not be stored."""
        np.savez(
            buffer := io.BytesIO(),
            version=VERSION,
            greys=[np.where(private, np.uint8(look.grey.mean()), look.grey) for look in self.looks],
            colourfulness=[look.colourfulness for look in self.looks],
            steadiness=self._steadiness,
            is_frozen=is_frozen,
        )
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> tuple[View, bool]:
        """With `is_frozen`. It raises ValueError for a damaged one, or one from a newer Wideberth."""
        try:
            with np.load(io.BytesIO(data)) as stored:
                if stored["version"] == VERSION:
                    looks = [Look(*pair) for pair in zip(stored["greys"], stored["colourfulness"], strict=True)]
                    return cls(looks, stored["steadiness"]), bool(stored["is_frozen"])
        except Exception as error:  # NumPy and zipfile have no common base for their errors
            raise ValueError("damaged") from error
        raise ValueError("of another version")


def _is_flat(grey: np.ndarray) -> bool:
    margin = len(grey) // 8  # cameras write the time in a corner, and it stays bright whatever covers the lens
    mean, spread = (value.item() for value in cv2.meanStdDev(grey[margin:-margin]))
    return bool(spread < max(FLAT_SPREAD, FLAT_SHARE * mean))


def _is_lit_alike(look: Look, other: Look) -> bool:
    first, second = look.highlight + 4, other.highlight + 4
    least, most = sorted((look.colourfulness, other.colourfulness))
    return abs(math.log(first / second)) < math.log(2) and most < 3 * least + 2


def _blank(look: Look, confirmed: Look, nearest: Look) -> np.ndarray:
    """Not where it runs on into ground that was always bare: there, a person or a parked car has left."""
    smooth = look.contrast < BLANK_CONTRAST
    blank = smooth & (look.contrast < BLANK_SHARE * confirmed.contrast)
    if blank.any():
        labels: np.ndarray = cv2.connectedComponents(smooth.astype(np.uint8))[1]
        is_same = (cv2.absdiff(look.grey, nearest.grey) < 0.15 * nearest.grey) & (look.grey >= DIM_LEVEL)
        ground = np.bincount(labels.ravel(), (is_same & (confirmed.contrast < SOME_CONTRAST)).ravel())
        blank &= (ground < 0.25 * np.bincount(labels.ravel()).astype(float))[labels]
    return blank


def _sharpness(look: Look, reference: Look) -> np.ndarray:
    """Fine detail over coarse detail, which neither light nor contrast changes."""
    now, before = (each.edges.energy / (each.layout.energy + 1e-6) for each in (look, reference))
    least = SHARPNESS_SHARE if _is_lit_alike(look, reference) else NIGHT_SHARPNESS_SHARE
    return now / (least * before + 1e-6)


def _is_under(values: np.ndarray, weights: np.ndarray, limit: float) -> bool:
    """Over most of the tiles that have a value, if a fair part of the area has one."""
    known = weights[np.isfinite(values)].sum()
    return bool(known > 0.25 * weights.sum() and weights[values < limit].sum() > 0.55 * known)
