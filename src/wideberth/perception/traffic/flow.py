"""How boxes have moved between two pictures, by Lucas-Kanade optical flow.

Each box is cut out at one size, before and where it is expected now, so the flow has only the surprise left to find,
and a lorry costs as much as a far car.
"""

import cv2
import numpy as np

BOX_PX, PATCH_PX = 28, 48
WINDOW_PX, LEVELS = 8, 2
_STEPS = np.linspace(-0.36, 0.36, 4)
GRID = np.stack(np.meshgrid(_STEPS, _STEPS), axis=-1).reshape(-1, 2)
"""The points that are followed, from a box's middle, in shares of its sides."""
AGREE_PX, MIN_AGREEING = 1.5, 3
MAX_RESIDUAL = 25.0
"""Grey levels, between a point's window before and after."""
SCALE_PRIOR_PX2 = 60.0
"""Points that lie close together say little of a change in size."""
_STOP = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 0.03


def points_xy(xyxy: np.ndarray) -> np.ndarray:
    """Of shape (boxes, points, 2)."""
    return np.asarray((xyxy[:, None, :2] + xyxy[:, None, 2:]) / 2 + GRID * (xyxy[:, None, 2:] - xyxy[:, None, :2]))


def follow(
    before: np.ndarray, after: np.ndarray, xyxy: np.ndarray, expected_xyxy: np.ndarray, usable: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Where the boxes are in `after`, and whether that was found. `usable` says which of `points_xy` to follow."""
    if not usable.any():
        return expected_xyxy, np.zeros(len(xyxy), bool)
    starts = GRID * BOX_PX
    middles = (PATCH_PX - 1) / 2 + PATCH_PX * np.outer(np.arange(len(xyxy)), [0, 1])
    points = (middles[:, None] + starts)[usable].astype(np.float32)
    ends, found, residuals = cv2.calcOpticalFlowPyrLK(
        _patches(before, xyxy), _patches(after, expected_xyxy), points, points.copy(),
        winSize=(WINDOW_PX, WINDOW_PX), maxLevel=LEVELS, criteria=_STOP,
    )  # fmt: skip
    moves, good = np.zeros((*usable.shape, 2)), usable.copy()
    moves[usable], good[usable] = ends - points, ((found > 0) & (residuals < MAX_RESIDUAL))[:, 0]

    # The largest group of points that move alike is the vehicle. The rest are road, or another vehicle.
    flat = moves[..., 0] + 1j * moves[..., 1]
    alike = (np.abs(flat[:, :, None] - flat[:, None]) < AGREE_PX) & good[:, None] & good[:, :, None]
    agreeing = alike[np.arange(len(xyxy)), (alike.sum(2) - 0.2 * np.abs(flat)).argmax(1)]
    for _ in range(2):
        weights = agreeing[..., None] / np.maximum(agreeing.sum(1), 1)[:, None, None]
        centres, shifts = (weights * starts).sum(1, keepdims=True), (weights * moves).sum(1, keepdims=True)
        arms = (starts - centres) * agreeing[..., None]
        growths = (arms * moves).sum((1, 2), keepdims=True) / ((arms**2).sum((1, 2), keepdims=True) + SCALE_PRIOR_PX2)
        shifts -= growths * centres
        agreeing = good & (((moves - shifts - growths * starts) ** 2).sum(2) < AGREE_PX**2)
    sides = np.tile(expected_xyxy[:, 2:] - expected_xyxy[:, :2], 2)
    surprises = np.tile(shifts[:, 0], 2) / BOX_PX + growths[:, 0] * [-0.5, -0.5, 0.5, 0.5]
    followed = agreeing.sum(1) >= np.maximum(MIN_AGREEING, 0.3 * usable.sum(1))
    return expected_xyxy + sides * surprises * followed[:, None], followed


def _patches(grey: np.ndarray, xyxy: np.ndarray) -> np.ndarray:
    """One below the other."""
    patches = np.empty((len(xyxy), PATCH_PX, PATCH_PX), np.uint8)
    for patch, (x1, y1, x2, y2) in zip(patches, xyxy.tolist(), strict=True):
        across, down, half = (x2 - x1) / BOX_PX, (y2 - y1) / BOX_PX, (PATCH_PX - 1) / 2
        # A large box is sampled twice as finely and then averaged, or its fine detail would alias.
        fine = 2 if max(across, down) > 2 else 1
        left, top = (x1 + x2 - 1) / 2 - across * half, (y1 + y2 - 1) / 2 - down * half
        to_grey = np.array([[across / fine, 0, left], [0, down / fine, top]])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        sampled = cv2.warpAffine(grey, to_grey, (fine * PATCH_PX,) * 2, flags=flags, borderMode=cv2.BORDER_REPLICATE)
        patch[:] = sampled if fine == 1 else cv2.resize(sampled, patch.shape, interpolation=cv2.INTER_AREA)
    return patches.reshape(-1, PATCH_PX)
