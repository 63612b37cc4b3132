"""A newcomer who is someone lost a moment ago: they turned, sped up or came near faster than the filter believes."""

import math
from collections.abc import Sequence

from wideberth.perception.track.appearance import differences
from wideberth.perception.track.tracklet import Tracklet

MAX_GAP_S = 1.2
MAX_DISTANCE, MAX_SIZE_RATIO = 0.8, 2.0
"""The first is in body heights, between the last box and the newcomer's first."""
MAX_DIFFERENCE = 0.25


def lost_self(newcomer: Tracklet, tracklets: Sequence[Tracklet]) -> Tracklet | None:
    """The only one whom they can be. Whoever is behind someone else is not lost."""
    others = [it for it in tracklets if it.is_probable and it is not newcomer]
    # Colours change with the pose and the light, so they count only where there is someone to confuse them with.
    alike = [it for it in others if _is_near(it, newcomer) and (len(others) == 1 or _looks_like(it, newcomer))]
    return alike[0] if len(alike) == 1 and not (alike[0].is_seen or alike[0].hidden) else None


def _looks_like(known: Tracklet, newcomer: Tracklet) -> bool:
    return bool(differences(known.appearance[None], newcomer.last.appearance[None]).item() < MAX_DIFFERENCE)


def _is_near(known: Tracklet, newcomer: Tracklet) -> bool:
    before, after = known.last, newcomer.first
    (x1, y1, x2, y2), (left, top, right, bottom) = before.xyxy, after.xyxy
    distance_px = math.hypot(left + right - x1 - x2, top + bottom - y1 - y2) / 2
    smaller_px, larger_px = sorted((before.size_px, after.size_px))
    return (
        after.time_s - before.time_s <= MAX_GAP_S
        and distance_px < MAX_DISTANCE * larger_px
        and larger_px < MAX_SIZE_RATIO * smaller_px
    )
