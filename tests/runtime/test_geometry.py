import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment

from wideberth.geometry.boxes import intersections, nms, pairwise_iou
from wideberth.geometry.ground import GroundPlane
from wideberth.geometry.matching import match
from wideberth.geometry.polygons import Polygons
from wideberth.perception.detect.mosaic import pack

seeds = st.integers(0, 2**32 - 1).map(np.random.default_rng)


def star(rng):
    count = rng.integers(4, 12)
    angles = (np.arange(count) + rng.uniform(-0.4, 0.4, count)) * 2 * np.pi / count
    points = 500 + rng.uniform(40, 400, (count, 1)) * np.column_stack([np.cos(angles), np.sin(angles)])
    return points.round()[:: rng.choice([1, -1])]


@given(seeds)
def test_depths_agree_with_shapely(rng):
    outlines, points = [star(rng) for _ in range(3)], rng.integers(1, 999, (50, 2)).astype(float)
    points[:3, 1] = outlines[0][:3, 1]  # level with a corner, where ray casting goes wrong
    depths = Polygons(outlines, (1000, 1000)).depths_px(points)
    for column, polygon in zip(depths.T, map(shapely.Polygon, outlines), strict=True):
        signs = np.where(shapely.contains_xy(polygon, points), 1, -1)
        assert column == pytest.approx(signs * shapely.distance(polygon.exterior, shapely.points(points)), abs=1e-6)


@given(seeds)
def test_steps_reach_an_edge_when_shapely_says_so(rng):
    outlines, which = [star(rng) for _ in range(3)], rng.integers(3, size=20)
    starts, steps = rng.uniform(1, 999, (20, 2)), rng.normal(0, 300, (20, 1, 2))
    shares = Polygons(outlines, (1000, 1000)).steps_to_edge(which, starts, steps)[:, 0]
    for share, index, start, step in zip(shares, which, starts, steps[:, 0], strict=True):
        assert (share <= 1) == shapely.LineString([start, start + step]).intersects(shapely.LinearRing(outlines[index]))


@pytest.mark.parametrize("lower_edge", [800, 796, 900])
def test_an_edge_on_the_border_is_no_edge(lower_edge):
    zone = Polygons([[[100, 400], [900, 400], [900, lower_edge], [100, lower_edge]]], (1000, 800))
    assert (zone.depths_px(np.array([[500.0, 799], [500, 800], [500, 950]])) > 390).all()


def test_a_zone_within_the_border_strip_keeps_its_area():
    assert Polygons([[[100, 790], [300, 790], [300, 800], [100, 800]]], (1000, 800)).contain(np.array([[200.0, 795]]))


@given(seeds)
def test_suppression_leaves_no_overlap_and_drops_nothing_else(rng):
    corners = rng.uniform(0, 60, (30, 2))
    boxes, scores, groups = (
        np.hstack([corners, corners + rng.uniform(20, 40, (30, 2))]),
        rng.random(30),
        rng.integers(2, size=30),
    )
    kept = nms(boxes, scores, groups, 0.4)
    beaten = (
        (pairwise_iou(boxes, boxes[kept]) > 0.4) & (groups[:, None] == groups[kept]) & (scores[:, None] < scores[kept])
    )
    assert set(np.flatnonzero(~beaten.any(1))) == set(kept)


@given(seeds)
def test_matching_is_the_cheapest(rng):
    costs = rng.uniform(0, 2, rng.integers(0, 7, 2))
    gains = np.minimum(costs - 1, 0)
    assert gains[match(costs, 1)].sum() == pytest.approx(gains[linear_sum_assignment(gains)].sum())


@given(st.lists(st.tuples(st.integers(1, 300), st.integers(1, 300)), min_size=1, max_size=30), st.booleans())
def test_packed_patches_fit_and_do_not_overlap(sizes, few_sizes):
    corners, canvas = pack(sizes, 32, few_sizes=few_sizes)
    boxes = np.hstack([corners, np.add(corners, sizes)])
    assert (boxes[:, 2:] <= canvas).all() and canvas[0] % 32 == canvas[1] % 32 == 0
    assert not np.triu(intersections(boxes, boxes), 1).any()


def photograph(metres, height_m=5.0, tilt=0.4):
    """Through a pinhole camera whose horizon is at y = 400 - 900 tan(tilt)."""
    depth = metres[:, 1] * np.cos(tilt) + height_m * np.sin(tilt)
    down = height_m * np.cos(tilt) - metres[:, 1] * np.sin(tilt)
    return np.column_stack([500 + 900 * metres[:, 0] / depth, 400 + 900 * down / depth])


CORNERS_M = np.array([[-3.0, 8], [3, 8], [3, 18], [-3, 18]])


@given(seeds, st.sampled_from([0, 5_400_000]))
def test_ground_recovers_the_metres_of_any_camera(rng, survey_offset):
    view, places = (rng.uniform(2, 12), rng.uniform(0.1, 1.2)), rng.uniform([-5, 5], [5, 25], (10, 2))
    ground = GroundPlane.from_points(photograph(CORNERS_M, *view), CORNERS_M + survey_offset)
    assert ground.to_metres(photograph(places, *view)) - survey_offset == pytest.approx(places, abs=0.01)
    assert ground.fit_error_m is None


def test_no_metres_at_or_above_the_horizon():
    ground, horizon = GroundPlane.from_points(photograph(CORNERS_M), CORNERS_M), 400 - 900 * np.tan(0.4)
    assert np.isnan(ground.to_metres(np.array([[500, horizon + 1], [500, horizon], [500, horizon - 15]]))).all()


def test_fit_error_shows_a_mismeasured_point():
    metres = np.vstack([CORNERS_M, [[0, 11], [1, 15]]])
    assert GroundPlane.from_points(photograph(metres), metres).fit_error_m < 0.001
    assert GroundPlane.from_points(photograph(metres), metres + np.eye(6)[:, 4:]).fit_error_m > 0.2


def test_a_long_thin_strip_is_a_fine_calibration():
    strip = np.array([[-1.5, 8], [1.5, 8], [1.5, 60], [-1.5, 60]])
    assert GroundPlane.from_points(photograph(strip), strip).to_metres(photograph(CORNERS_M)) == pytest.approx(
        CORNERS_M, abs=0.01
    )


@pytest.mark.parametrize(
    ("metres", "message"),
    [
        ([[0, 8], [1, 9], [2, 10]], "four or more"),
        ([[0, 8], [1, 9], [2, 10], [3, 11]], "degenerate"),
        ([[0, 8], [1, 8], [2, 8], [3, 11]], "degenerate"),
        ([[0, 8], [1, 8], [2, 8], [3, 8], [3, 11]], "degenerate"),
        ([[0, 8], [0, 8], [2, 8], [3, 11]], "degenerate"),
    ],
)
def test_degenerate_points_are_refused(metres, message):
    with pytest.raises(ValueError, match=message):
        GroundPlane.from_points(photograph(np.array(metres, float)), np.array(metres, float))


def test_swapped_points_are_refused():
    with pytest.raises(ValueError, match="swapped"):
        GroundPlane.from_points(photograph(CORNERS_M), CORNERS_M[[1, 0, 2, 3]])


@pytest.mark.parametrize("marks", [[[0, 10], [2, 10], [0, 12]], [[0, 10], [0, 12], [-2, 10]]])
def test_a_rectangle_and_three_marks_give_distances(marks):
    ground = GroundPlane.from_rectangle(photograph(CORNERS_M), photograph(np.array(marks, float)), 2.0)
    a, b = ground.to_metres(photograph(np.array([[-1.0, 9], [2, 13]])))
    assert np.hypot(*(a - b)) == pytest.approx(5, abs=0.01)


def test_marks_along_one_side_are_refused():
    with pytest.raises(ValueError, match="along the other"):
        GroundPlane.from_rectangle(photograph(CORNERS_M), photograph(np.array([[0.0, 10], [2, 10], [-2, 10]])), 2.0)
