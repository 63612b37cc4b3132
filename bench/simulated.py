"""Simulated cameras, and the boxes that a detector and a tracker would give for bodies in front of them.

It shares no geometry with the product: bodies are clouds of points, and lenses distort.
"""

from dataclasses import dataclass

import cv2
import numpy as np


@dataclass(frozen=True)
class SimulatedCamera:
    """Above the origin, facing along y."""

    height_m: float
    tilt: float
    focal_px: float
    size_px: tuple[int, int] = (1280, 720)
    centre_xy: tuple[float, float] = (640, 360)
    roll: float = 0.0
    barrel: float = 0.0

    @classmethod
    def random(cls, rng: np.random.Generator, *, cropped: bool = False) -> SimulatedCamera:
        height_m = rng.uniform(2.5, 12)
        aim_m = height_m * rng.uniform(1.3, 3) + rng.uniform(2, 8)
        half_view = np.radians(rng.uniform(35, 90)) / 2
        shift = rng.uniform(-0.25, 0.25, 2) if cropped else rng.normal(0, 0.015, 2)
        return cls(
            height_m,
            np.arctan2(height_m, aim_m),
            640 / np.tan(half_view),
            centre_xy=tuple((0.5 + shift) * (1280, 720)),
            roll=rng.normal(0, 0.04),
            barrel=rng.uniform(0, 0.04),
        )

    def photograph(self, xyz: np.ndarray) -> np.ndarray:
        turn = cv2.Rodrigues(np.array([0, 0, self.roll]))[0] @ cv2.Rodrigues(np.array([np.pi / 2 + self.tilt, 0, 0]))[0]
        seen = (xyz - [0, 0, self.height_m]) @ turn.T
        flat = seen[..., :2] / np.where(seen[..., 2:] > 0.3, seen[..., 2:], np.nan)
        return self.centre_xy + self.focal_px * flat / (
            1 + self.barrel * np.minimum((flat**2).sum(-1, keepdims=True), 4)
        )

    def on_ground(self, xy: np.ndarray) -> np.ndarray:
        return self.photograph(np.concatenate([xy, np.zeros((*xy.shape[:-1], 1))], axis=-1))

    def shows(self, pixels_xy: np.ndarray) -> np.ndarray:
        return ((pixels_xy > 0) & (pixels_xy < self.size_px)).all(-1)

    def boxes(self, clouds_xyz: np.ndarray) -> np.ndarray:
        pixels = self.photograph(clouds_xyz)
        return np.concatenate([pixels.min(-2), pixels.max(-2)], axis=-1)

    def visible_ground(self, rng: np.random.Generator, min_person_px: float = 35) -> np.ndarray:
        """Random places where a whole person shows."""
        places = rng.uniform([-50, 0], [50, 90], (20_000, 2))
        feet, heads = self.on_ground(places), self.photograph(np.column_stack([places, np.full(len(places), 1.8)]))
        return places[self.shows(feet) & self.shows(heads) & (feet[:, 1] - heads[:, 1] > min_person_px)]


def people_clouds(path_xyz: np.ndarray, stature_m: float) -> np.ndarray:
    """For each place on a path: two striding feet, shoulders and a head."""
    steps = np.gradient(path_xyz[:, :2], axis=0)
    lengths = np.hypot(*steps.T)[:, None]
    strides = 0.33 * np.sin(np.cumsum(lengths)[:, None] * np.pi / 0.7) * steps / np.maximum(lengths, 1e-3)
    turns = np.linspace(0, 2 * np.pi, 8, endpoint=False)
    ring = np.column_stack([np.cos(turns), np.sin(turns), 0 * turns])
    feet = np.pad(strides, [(0, 0), (0, 1)])[:, None]
    trunk = np.concatenate([0.23 * ring + [0, 0, 0.75], 0.06 * ring + [0, 0, 1]])
    trunk[:, 2] *= stature_m
    parts = [0.11 * ring + feet, 0.11 * ring - feet, np.broadcast_to(trunk, (len(feet), 16, 3))]
    return path_xyz[:, None] + np.concatenate(parts, axis=1)


def drifting(rng: np.random.Generator, shape: tuple[int, ...], kept: float) -> np.ndarray:
    """Noise of unit variance along the first axis, in which each value keeps this share of the last."""
    noise = rng.normal(size=shape)
    for index in range(1, shape[0]):
        noise[index] = kept * noise[index - 1] + np.sqrt(1 - kept**2) * noise[index]
    return noise
