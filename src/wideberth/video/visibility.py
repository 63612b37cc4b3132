"""Whether a fixed camera still shows each of its zones."""

import logging
import math
from dataclasses import dataclass

import cv2
import numpy as np

from wideberth.core.frame import Frame
from wideberth.site.scene import Scene
from wideberth.video.look import TILE_PX, Look
from wideberth.video.view import Area, View

CHECK_EVERY_S = 1.0
HOLD_S = 4.0
"""A passing lorry, a flash or an autofocus is over sooner than this."""
RESTLESS_CHECKS = 15
"""What hides a zone but has not come to rest, as a train or a tree in a gale, is given this many checks more."""
STORE_EVERY_S = 300.0
MOVING_REASONS = ("moved", "covered", "defocused")
"""Someone may have handled the camera."""

log = logging.getLogger(__name__)


@dataclass
class _Area:
    """A zone, a line or the distancing area."""

    place: Area
    fault: str | None = None
    agreed_s: float = -math.inf
    """When a picture last bore `fault` out."""
    restless_checks: int = 0


class ViewWatch:
    def __init__(self, stored: bytes | None = None) -> None:
        """Without a stored view, the first picture that shows anything is taken as the confirmed one."""
        self.reason: str | None = None
        """too_dark, covered, defocused, moved, frozen, corrupt or unconfirmed: why some area cannot be seen."""
        self.is_proven = False
        """Whether `reason` rests on pictures yet."""
        self._view, self._is_frozen, self._is_unconfirmed = View(), False, False
        if stored is not None:
            try:
                self._view, self._is_frozen = View.from_bytes(stored)
            except ValueError as error:
                log.warning("a camera's stored view is %s, so its view must be confirmed again", error)
                self._is_unconfirmed = True
        self._areas: dict[tuple[str, str], _Area] = {}
        self._drawn: tuple[Scene, tuple[int, ...]] | None = None
        self._checked_s = self._stored_s = -math.inf
        self._stored = self._view.revision, self._is_frozen
        self._private: np.ndarray = np.zeros(1, bool)
        self._accepting = False

    @property
    def blind_zones(self) -> frozenset[str]:
        return frozenset(name for (kind, name), area in self._areas.items() if kind == "zone" and area.fault)

    @property
    def doubts_calibration(self) -> bool:
        return self.reason in MOVING_REASONS

    def accept(self) -> None:
        """An operator says that the camera shows what it should. The next picture becomes the confirmed view."""
        self._accepting = True

    def take_changed_view(self) -> bytes | None:
        """What to store, and to hand back at the next start, if that has changed."""
        revision, is_frozen = now = self._view.revision, self._is_frozen
        is_due = revision <= 2 or is_frozen != self._stored[1] or self._checked_s - self._stored_s >= STORE_EVERY_S
        if now == self._stored or not is_due:
            return None
        self._stored, self._stored_s = now, self._checked_s
        return self._view.to_bytes(self._private, is_frozen=is_frozen)

    def update(self, frame: Frame, scene: Scene) -> bool:
        """Whether `reason` has changed."""
        if self._accepting:
            self._view, self._areas, self._drawn, self._stored = View(), {}, None, (-1, False)
            self._accepting = self._is_frozen = self._is_unconfirmed = False
        elif frame.time_s - self._checked_s < CHECK_EVERY_S and self._drawn and self._drawn[0] is scene:
            return False
        look = Look.of(frame, self._view.shape)
        self._draw(scene, look.grey.shape, frame.time_s)
        if frame.time_s - self._checked_s > 2 * HOLD_S:  # a break in the video is no evidence either way
            for area in self._areas.values():
                area.agreed_s = frame.time_s
        self._checked_s = frame.time_s
        faults = self._judge(look, frame.flaw)
        for area, fault in zip(self._areas.values(), faults, strict=True):
            # One fault that turns into another is the same trouble, except that darkness hides the others.
            if fault == area.fault or (fault and area.fault in MOVING_REASONS):
                area.agreed_s = frame.time_s
            elif frame.time_s - area.agreed_s >= HOLD_S:
                area.fault, area.agreed_s = fault, frame.time_s
        areas = self._areas.values()
        self.is_proven |= all(
            area.fault or not (fault or area.restless_checks or self._view.is_off)
            for area, fault in zip(areas, faults, strict=True)
        )
        held = [area.fault for area in areas if area.fault]
        before = self.reason
        if not held or before not in held or before == "too_dark":
            self.reason = min(held, key=lambda fault: fault == "too_dark", default=None)
        return self.reason != before

    def _judge(self, look: Look, flaw: str | None) -> list[str | None]:
        areas = self._areas.values()
        self._is_frozen = flaw == "frozen" or (self._is_frozen and flaw == "unchanged")
        if self._is_unconfirmed or flaw == "corrupt":
            return ["unconfirmed" if self._is_unconfirmed else flaw for _ in areas]
        findings = self._view.inspect(look)
        faults = [findings.fault_in(area.place, recovering=area.fault is not None) for area in areas]
        if all(fault in (None, "too_dark") for fault in faults):
            self._view.learn()
        for row, area in enumerate(areas):
            is_passing = findings.is_restless and faults[row] is not None and not area.fault
            area.restless_checks = area.restless_checks + 1 if is_passing else 0
            if 0 < area.restless_checks <= RESTLESS_CHECKS:
                faults[row] = None
        # A black picture repeats itself too, and its own fault is the better reason.
        return [fault or "frozen" for fault in faults] if self._is_frozen else faults

    def _draw(self, scene: Scene, shape: tuple[int, ...], time_s: float) -> None:
        if self._drawn and self._drawn[0] is scene and self._drawn[1] == shape:
            return
        self._drawn, before = (scene, shape), self._areas
        outlines = {("zone", name): xy for name, xy in scene.outlines_xy.items()}
        outlines |= {("line", name): xy for name, xy in scene.lines_xy.items()}
        if scene.distancing_area_xy is not None:
            outlines["area", ""] = scene.distancing_area_xy
        elif scene.distancing or not outlines:
            outlines["area", ""] = np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * scene.size_px
        private = np.zeros(shape, bool)
        for xy in scene.privacy_masks_xy:
            private |= _mask(xy / scene.size_px, shape) > 0
        if (private & ~self._private).any() if private.shape == self._private.shape else private.any():
            self._stored, self._stored_s = (-1, self._is_frozen), -math.inf  # what is stored shows too much
        self._areas, self._private = {}, private
        for key, xy in outlines.items():
            # The people who stand on that ground are a little above it.
            mask = cv2.dilate(_mask(xy / scene.size_px, shape), np.ones((TILE_PX // 2, 1)), anchor=(0, 0)) > 0
            mask |= not mask.any()
            # A zone that is drawn or renamed while the camera has a fault starts with that fault.
            old, place = before.get(key), Area(mask)
            self._areas[key] = (
                _Area(place, old.fault, old.agreed_s) if old else _Area(place, self.reason if before else None, time_s)
            )


def _mask(shares_xy: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    mask = np.zeros(shape, np.uint8)
    corners = [np.rint(shares_xy.clip(-10, 10) * (np.array(shape[::-1]) - 1)).astype(np.int32)]
    cv2.fillPoly(mask, corners, 1)
    return cv2.polylines(mask, corners, True, 1, 3)
