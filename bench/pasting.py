"""A real walker, cut out of PETS, for pasting into other footage."""

from functools import cache

import av
import cv2
import numpy as np
from footage import SEQUENCES, VIDEO

WALKER, WALKER_FRAMES = 15, range(1, 200)


@cache
def cutouts():
    """RGBA pictures of one walker, where nobody else is near, by the difference from the empty scene."""
    truth = np.loadtxt(VIDEO / SEQUENCES[0] / "gt.txt", delimiter=",")
    with av.open(VIDEO / SEQUENCES[0] / "video.mp4") as video:
        frames = [frame.to_ndarray(format="rgb24") for _, frame in zip(range(400), video.decode(video=0), strict=False)]
    empty, found = np.median(frames[::20], axis=0), []
    for number in WALKER_FRAMES:
        rows = truth[truth[:, 0] == number]
        for x, y, width, height in rows[rows[:, 1] == WALKER, 2:6].astype(int):
            if (np.abs(rows[:, 2:4] - [x, y]) < [60, 100]).all(1).sum() == 1 and x > 10:
                window = np.s_[y : y + height, x - 6 : x + width + 6]
                alpha = np.clip((np.abs(frames[number - 1][window] - empty[window]).max(2) - 25) / 20, 0, 1)
                found.append(np.dstack([frames[number - 1][window], 255 * alpha]).astype(np.uint8))
    return found


def paste(rgb, cutout, foot_xy, height_px):
    scaled = cv2.resize(
        cutout, None, fx=height_px / len(cutout), fy=height_px / len(cutout), interpolation=cv2.INTER_AREA
    )
    left, top = round(foot_xy[0] - scaled.shape[1] / 2), round(foot_xy[1] - len(scaled))
    rgb, alpha = rgb.copy(), scaled[..., 3:] / 255
    if left >= 0 and left + scaled.shape[1] <= rgb.shape[1]:
        window = rgb[top : top + len(scaled), left : left + scaled.shape[1]]
        window[:] = alpha * scaled[..., :3] + (1 - alpha) * window
    return rgb
