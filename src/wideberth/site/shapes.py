"""What is drawn on a camera's picture: points, polygons and the ground."""

from typing import Annotated

import numpy as np
import shapely
from pydantic import AfterValidator, Field, PositiveFloat, model_validator

from wideberth.core.documents import Section
from wideberth.geometry.ground import GroundPlane

MAX_POLYGON_POINTS = 1000
MAX_GROUND_POINTS = 50

Coordinate = Annotated[float, Field(ge=-1e8, le=1e8)]
Point = tuple[Coordinate, Coordinate]


def _check_polygon(points: list[Point]) -> list[Point]:
    if len(set(points)) < 3:
        raise ValueError(f"a polygon needs three or more different points, and this has {len(set(points))}")
    polygon = shapely.Polygon(points)
    if polygon.convex_hull.area == 0:
        raise ValueError("the polygon has no area: its points lie on one line")
    if not polygon.is_valid:
        at = shapely.is_valid_reason(polygon).partition("[")[2].rstrip("]").split()
        near = ", ".join(f"{float(value):.0f}" for value in at)
        raise ValueError(f"the polygon crosses itself near [{near}]; its points must go round it in order")
    if max(polygon.bounds) <= 1:
        raise ValueError("the polygon is smaller than a pixel; give pixels, not fractions of the picture")
    return points


Polygon = Annotated[list[Point], Field(max_length=MAX_POLYGON_POINTS), AfterValidator(_check_polygon)]


class GroundPoint(Section):
    pixel: Point
    metres: Point


def fit_ground(points: list[GroundPoint]) -> GroundPlane:
    return GroundPlane.from_points(np.array([p.pixel for p in points]), np.array([p.metres for p in points]))


def _check_ground(points: list[GroundPoint]) -> list[GroundPoint]:
    fit_ground(points)
    return points


GroundPoints = Annotated[list[GroundPoint], Field(max_length=MAX_GROUND_POINTS), AfterValidator(_check_ground)]


class GroundRectangle(Section):
    corners: tuple[Point, Point, Point, Point]
    marks: tuple[Point, Point, Point]
    metres: PositiveFloat

    def fit(self) -> GroundPlane:
        return GroundPlane.from_rectangle(np.array(self.corners), np.array(self.marks), self.metres)

    @model_validator(mode="after")
    def _fits(self) -> GroundRectangle:
        self.fit()
        return self
