"""The labelled sequences and the reference scorer. They lie in ../shared."""

import importlib.util
from collections.abc import Callable
from fractions import Fraction
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

import av
import numpy as np
import shapely

SHARED = Path(__file__).parents[2] / "shared"
VIDEO = SHARED / "data" / "video"
SEQUENCES = ("pets09-s2l1", "kitti-17", "tud-campus")


@cache
def reference_scorer() -> ModuleType:
    spec = importlib.util.spec_from_file_location("reference_score", SHARED / "tools" / "score.py")
    assert spec and spec.loader
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def pooled(scores: list[dict[str, Any]]) -> dict[str, float]:
    due, missed, false = (sum(score[key] for score in scores) for key in ("intrusions", "missed", "false_alarms"))
    f1 = 2 * (due - missed) / (2 * due - missed + false)
    return {"intrusions": due, "missed": missed, "false_alarms": false, "intrusion_f1": round(f1, 3)}


def draw_zones(truth: np.ndarray, size_px: list[int], count: int, seed: int) -> dict[str, Any]:
    """Random polygons, some concave, around places where people stood."""
    rng, zones = np.random.default_rng(seed), {}
    while len(zones) < count:
        _, _, left, top, width, height = rng.choice(truth[truth[:, 6] > 0])[:6]
        corners = int(rng.integers(4, 8))
        angles = (np.arange(corners) + rng.uniform(-0.3, 0.3, corners)) * 2 * np.pi / corners + rng.uniform(0, 6)
        radii = height * rng.uniform(0.8, 1.5) * rng.uniform(0.5, 1.2, (corners, 1))
        points = [left + width / 2, top + height] + radii * np.column_stack([np.cos(angles), 0.6 * np.sin(angles)])
        polygon = shapely.Polygon(points.round()) & shapely.box(4, 4, size_px[0] - 4, size_px[1] - 4)
        if polygon.geom_type == "Polygon" and not polygon.is_empty:
            zones[f"z{len(zones):02}"] = {"polygon": shapely.get_coordinates(polygon)[:-1].round(1).tolist()}
    return zones


def recode(source: Path, target: Path, rate: Fraction, every: int, repaint: Callable[[np.ndarray], np.ndarray]) -> None:
    with av.open(source) as reader, av.open(target, "w") as writer:
        stream = writer.add_stream("libx264", rate, options={"preset": "ultrafast", "crf": "20", "threads": "1"})
        for index, picture in enumerate(reader.decode(video=0)):
            if index % every == 0:
                rgb = repaint(picture.to_ndarray(format="rgb24"))
                if index == 0:
                    stream.codec_context.height, stream.codec_context.width = rgb.shape[:2]
                writer.mux(stream.encode(av.VideoFrame.from_ndarray(rgb, format="rgb24")))
        writer.mux(stream.encode())
