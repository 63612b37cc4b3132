"""A camera's shapes in the pixels that it really sends."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import shapely

from wideberth.core.errors import InputError
from wideberth.geometry.ground import GroundPlane
from wideberth.geometry.pinhole import Pinhole
from wideberth.geometry.polygons import Polygons
from wideberth.site.camera import Camera
from wideberth.site.rules import Distancing, Line, NearMiss, Zone

WHOLE_PICTURE = "picture"
"""The one zone of a camera that has no rules."""
MAX_ASPECT_CHANGE = 0.02
SQUEEZED_SIZES_PX = frozenset(
    {
        *((width, height) for width in (704, 720, 928, 944, 960) for height in (480, 576)),
        *((width, height) for width in (352, 704) for height in (240, 288)),
        *((176, 120), (176, 144), (640, 720), (944, 1080), (960, 1080), (1280, 1440), (1296, 1944)),
    }
)
"""CIF, D1, 960H and the recorders' "lite" modes. No sensor has these shapes: the whole view is squeezed into them."""
SENSOR_ASPECTS = 1.2, 1.9


def is_same_shape(first_px: tuple[int, int], second_px: tuple[int, int]) -> bool:
    return abs(first_px[0] * second_px[1] / (first_px[1] * second_px[0]) - 1) <= MAX_ASPECT_CHANGE


def is_squeezed_from(size_px: tuple[int, int], view_px: tuple[int, int]) -> bool:
    """Whether pictures of this size are known to hold the whole of a view of that shape, on its side or not."""
    return any(
        size_px[::step] in SQUEEZED_SIZES_PX and SENSOR_ASPECTS[0] < view[0] / view[1] < SENSOR_ASPECTS[1]
        for step, view in ((1, view_px), (-1, view_px[::-1]))
    )


def _check_same_view(camera: Camera, drawn_px: tuple[int, int], size_px: tuple[int, int]) -> None:
    """Another shape mostly means a cropped view, and then no scaling puts the zones in their place."""
    squeezed = camera.squeezed or is_squeezed_from(size_px, drawn_px) or is_squeezed_from(drawn_px, size_px)
    if squeezed or is_same_shape(size_px, drawn_px):
        return
    on_its_side = is_same_shape(size_px, (drawn_px[1], drawn_px[0]))
    raise InputError(
        f"frame_size is {drawn_px[0]}x{drawn_px[1]} but the source is {size_px[0]}x{size_px[1]}: "
        "the aspect ratio differs, so the zones would land in the wrong place; "
        + (
            "if the camera is on its side, set `rotate`"
            if on_its_side
            else "if it shows the same view, set `squeezed: true`"
        )
    )


@dataclass(frozen=True)
class Scene:
    size_px: tuple[int, int]
    zones: dict[str, Zone]
    outlines_xy: dict[str, np.ndarray]
    """Each zone's corners. The zones' own `polygon` is in the pixels on which it was drawn."""
    lines: dict[str, Line]
    lines_xy: dict[str, np.ndarray]
    masks_xy: list[np.ndarray]
    privacy_masks_xy: list[np.ndarray]
    ground: GroundPlane | None
    distancing: Distancing | None
    distancing_area_xy: np.ndarray | None
    near_miss: NearMiss | None
    smallest_person_px: float | None
    wants_vehicles: bool

    @classmethod
    def fit(cls, camera: Camera, size_px: tuple[int, int]) -> Scene:
        drawn_px = camera.frame_size or size_px
        factors = np.array(size_px) / drawn_px
        _check_same_view(camera, drawn_px, size_px)
        zones = camera.zones
        if not (zones or camera.lines or camera.distancing or camera.near_miss):
            width, height = drawn_px
            zones = {WHOLE_PICTURE: Zone(polygon=[(0, 0), (width, 0), (width, height), (0, height)])}
        outlines = {name: np.array(zone.polygon) * factors for name, zone in zones.items()}
        lines = {name: np.array([line.start, line.end]) * factors for name, line in camera.lines.items()}
        area = camera.distancing.area if camera.distancing else None
        area_xy = np.array(area) * factors if area else None
        shapes = {f"zone '{name}'": shapely.Polygon(outline) for name, outline in outlines.items()}
        shapes |= {f"line '{name}'": shapely.LineString(ends) for name, ends in lines.items()}
        shapes |= {"the distancing area": shapely.Polygon(area_xy)} if area else {}
        _check_in_picture(shapes, size_px, stated=camera.frame_size is not None)
        ground = camera.ground_plane()
        return cls(
            size_px=size_px,
            zones=zones,
            outlines_xy=outlines,
            lines=camera.lines,
            lines_xy=lines,
            masks_xy=[np.array(mask) * factors for mask in camera.masks.values()],
            privacy_masks_xy=[np.array(mask) * factors for mask in camera.privacy_masks.values()],
            ground=ground.rescaled(factors) if ground else None,
            distancing=camera.distancing,
            distancing_area_xy=area_xy,
            near_miss=camera.near_miss,
            smallest_person_px=camera.smallest_person_px and camera.smallest_person_px * factors[1],
            wants_vehicles=camera.wants_vehicles,
        )

    @cached_property
    def pinhole(self) -> Pinhole | None:
        return Pinhole.from_ground(self.ground, self.size_px) if self.ground else None

    def ruled_xyxy(self) -> np.ndarray:
        """The box around all the ground on which a rule can fire."""
        shapes = [*self.outlines_xy.values(), *self.lines_xy.values()]
        whole = np.array([(0, 0), self.size_px])
        if self.near_miss:
            shapes.append(whole)
        if self.distancing:
            shapes.append(whole if self.distancing_area_xy is None else self.distancing_area_xy)
        corners = np.concatenate(shapes)
        return np.concatenate([corners.min(0), corners.max(0)])

    def zone_polygons(self) -> Polygons:
        return Polygons(list(self.outlines_xy.values()), self.size_px)


def _check_in_picture(shapes: dict[str, shapely.Geometry], size_px: tuple[int, int], *, stated: bool) -> None:
    picture = shapely.box(0, 0, *size_px)
    # Without a stated size, a shape that reaches far past the border was most likely drawn on a larger picture.
    generous = picture.buffer(0.1 * max(size_px), join_style="mitre")
    for name, shape in shapes.items():
        if not picture.intersects(shape) or picture.touches(shape) or not (stated or generous.contains(shape)):
            raise InputError(
                f"{name} lies outside the {size_px[0]}x{size_px[1]} picture; "
                "set frame_size to the size of the picture on which it was drawn"
            )
