"""A camera's shapes, moved to a picture that is turned or has another size."""

from collections.abc import Sequence
from typing import Any

from wideberth.site.camera import Camera
from wideberth.site.rewrite import Patch

POINT_KEYS = {"polygon", "from", "to", "pixel", "corners", "marks", "area", "masks", "privacy_masks"}


def reframed(camera: Camera, drawn_px: Sequence[int], size_px: Sequence[int], clockwise_degrees: int = 0) -> Patch:
    """The patch that turns all that is drawn on `drawn_px`, and then stretches it to `size_px`."""

    def moved(points: Any) -> Any:
        if isinstance(points, dict):
            return {name: moved(polygon) for name, polygon in points.items()}
        if isinstance(points[0], list):
            return [moved(point) for point in points]
        x, y = points[0] / drawn_px[0], points[1] / drawn_px[1]
        for _ in range(clockwise_degrees // 90 % 4):
            x, y = 1 - y, x
        return [round(x * size_px[0], 2), round(y * size_px[1], 2)]

    def points_of(keys: dict[str, Any]) -> Patch:
        return {key: moved(value) for key, value in keys.items() if key in POINT_KEYS and value}

    keys = camera.model_dump(mode="json", by_alias=True)
    patch = {
        **points_of(keys),
        **{key: {name: points_of(shape) for name, shape in keys[key].items()} for key in ("zones", "lines")},
        **{key: points_of(keys[key] or {}) for key in ("ground_rectangle", "distancing")},
        "ground": [point | points_of(point) for point in keys["ground"] or ()],
    }
    return {"frame_size": list(size_px)} | {key: value for key, value in patch.items() if value}
