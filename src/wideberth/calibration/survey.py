"""From a camera's tracks to `ground` points for its site file, or to the reason why they give none."""

from collections.abc import Iterable
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BaseModel, Field, model_validator

from wideberth.calibration.fit import HEIGHT_SPREADS, Fit, Known, KnownCameraHeight, KnownLength, fit_camera
from wideberth.calibration.walks import Walks
from wideberth.core.documents import Section
from wideberth.core.observation import Observation
from wideberth.geometry.boxes import feet_xy
from wideberth.geometry.ground import GroundPlane
from wideberth.geometry.pinhole import SANE_STATURES_M, STATURE_M, Pinhole
from wideberth.site.camera import Camera
from wideberth.site.shapes import GroundPoint, Point, Polygon

MIN_PEOPLE, MIN_STEPS = 8, 40
MIN_PEOPLE_TO_CHECK = 2
MIN_PATH_WIDTH = 0.6
"""In the picture, in body heights."""
MAX_UNCERTAINTY = 0.25
MAX_STATURE_MISS = 0.15
MAX_JUMP = 0.04
"""The share by which people may seem to grow as they cross a line on the ground. A kerb stays under it."""
MIN_MEASURED_PX = 10

Metres = Annotated[float, Field(ge=0.1, le=1000)]


class Measured(Section):
    start: Point = Field(alias="from")
    end: Point = Field(alias="to")
    metres: Metres

    @model_validator(mode="after")
    def _has_length(self) -> Measured:
        if np.hypot(*np.subtract(self.end, self.start)) < MIN_MEASURED_PX:
            raise ValueError(f"its two ends must be {MIN_MEASURED_PX} pixels or more apart")
        return self


class Hints(Section):
    """What the user knows. Pixels are those of the camera's `frame_size`."""

    length: Measured | None = Field(None, description="Between two points on the ground.")
    height: Measured | None = Field(None, description="From the foot of something upright to its top.")
    camera_height_m: Metres | None = None
    stature_m: float = Field(STATURE_M, ge=0.8, le=2.2, description="The mean height of the people who walk here.")
    area: Polygon | None = Field(None, description="Only people who walk in it count.")

    def known(self) -> dict[str, Known]:
        measured = {"length": self.length, "height": self.height}
        known: dict[str, Known] = {
            name: KnownLength(m.start, m.end, m.metres, upright=name == "height") for name, m in measured.items() if m
        }
        return known | ({"camera's height": KnownCameraHeight(self.camera_height_m)} if self.camera_height_m else {})


class GroundCheck(BaseModel):
    """What a calibration makes of the people who were seen."""

    stature_m: float | None
    """Their median height. None if most stand above its horizon."""
    verdict: Literal["plausible", "doubtful", "absurd"]

    @property
    def sentence(self) -> str:
        if self.stature_m is None:
            return "people walk above its horizon, which is absurd"
        return f"people are {self.stature_m:.2f} m tall, which is {self.verdict}"


class Survey(BaseModel):
    frame_size: tuple[int, int]
    people: int
    """Tracks of walking people. One person may give several."""
    ground: list[GroundPoint] | None = None
    uncertainty: float | None = None
    """Nine in ten distances of a few metres, where people walked, are right to within this share."""
    camera_height_m: float | None = None
    problem: str | None = None
    """Why there is no `ground`."""
    present: GroundCheck | None = None
    """The calibration that the camera has now, if it has one and enough people were seen."""

    def patch(self) -> dict[str, Any]:
        """The change to the camera's keys that puts it to use."""
        return self.model_dump(mode="json", include={"frame_size", "ground"}) | {"ground_rectangle": None}


def survey(camera: Camera, observations: Iterable[Observation], size_px: tuple[int, int], hints: Hints) -> Survey:
    """`size_px` is that of the picture in which the tracks were found."""
    drawn_px = camera.frame_size or size_px
    area_xy = np.array(hints.area) * size_px / drawn_px if hints.area else None
    walks, present = Walks.gather(observations, size_px, area_xy).resized(drawn_px), camera.ground_plane()
    result = Survey(frame_size=drawn_px, people=walks.people)
    result.present = (
        check_ground(present, drawn_px, walks.ends_xyxy, walks.walkers, hints.stature_m) if present else None
    )
    try:
        fit = _trusted_fit(walks, hints)
    except _TooLittleError as problem:
        result.problem = str(problem)
    else:
        result.ground = _corners(fit.camera.ground, walks)
        result.uncertainty, result.camera_height_m = round(fit.uncertainty, 3), round(fit.camera.height_m, 1)
    return result


def check_ground(
    ground: GroundPlane, size_px: tuple[int, int], xyxy: np.ndarray, people: np.ndarray, expected_m: float = STATURE_M
) -> GroundCheck | None:
    """`people` says whose each box is. None if too few of them show their height."""
    camera = Pinhole.from_ground(ground, size_px)
    telling = ~camera.looks_down_on(xyxy)
    if len(np.unique(people[telling])) < MIN_PEOPLE_TO_CHECK:
        return None
    statures_m = camera.statures_m(xyxy[telling])
    stature_m = float(np.median(_medians(np.where(np.isnan(statures_m), np.inf, statures_m), people[telling])))
    if not SANE_STATURES_M[0] <= stature_m <= SANE_STATURES_M[1]:
        return GroundCheck(stature_m=round(stature_m, 2) if np.isfinite(stature_m) else None, verdict="absurd")
    near = abs(stature_m / expected_m - 1) <= MAX_STATURE_MISS
    return GroundCheck(stature_m=round(stature_m, 2), verdict="plausible" if near else "doubtful")


class _TooLittleError(Exception):
    pass


def _trusted_fit(walks: Walks, hints: Hints) -> Fit:
    if walks.people < MIN_PEOPLE or len(walks.walkers) < MIN_STEPS:
        raise _TooLittleError(
            f"too few people: {walks.people} walked in full view for three seconds or more, and it takes {MIN_PEOPLE}, "
            "who walk for about ten seconds each; let the camera watch for longer, or use a longer recording"
        )
    if _path_width(walks) < MIN_PATH_WIDTH:
        raise _TooLittleError("everyone walks along one path; have people walk across it too, all over the picture")
    fit = fit_camera(walks, (), hints.stature_m)
    if fit.camera.looks_down_on(walks.ends_xyxy).mean() > 0.5:
        raise _TooLittleError(
            "the camera looks nearly straight down, so people's heights do not show; measure `ground`"
        )
    if _largest_jump(fit, walks) > MAX_JUMP:
        raise _TooLittleError(
            "people do not walk on one flat ground: there are stairs or a slope, or their feet are hidden; "
            "name an area that is flat and open"
        )
    for name, known in hints.known().items():
        seen_m = known.as_seen_m(fit.camera)
        if np.isnan(seen_m):
            raise _TooLittleError(f"the {name} does not start and end on the ground on which people walk")
        if not abs(np.log(max(seen_m, 1e-6) / known.metres)) <= 2 * (fit.uncertainty + known.error):
            raise _TooLittleError(
                f"the {name} is given as {known.metres:g} m, but beside the people it is about {seen_m:.1f} m; "
                "check its unit and its pixels, or give their stature if they are children"
            )
    if hints.known():
        fit = fit_camera(walks, list(hints.known().values()), hints.stature_m)
    if not fit.uncertainty <= MAX_UNCERTAINTY:
        raise _TooLittleError(
            f"distances could be off by {fit.uncertainty:.0%}; it takes more people, who walk in more directions, "
            "or a known length that runs away from the camera"
        )
    return fit


def _largest_jump(fit: Fit, walks: Walks) -> float:
    """Whoever climbs above the ground seems to grow. Of many lines across the picture, the surest such growth at one.

    The fit tilts the ground to hide a change of level, so only what no smooth trend explains is counted.
    """
    feet, walkers, turns = feet_xy(walks.ends_xyxy), walks.walkers, np.radians(np.arange(0, 180, 15))
    feet = (feet - feet.mean(0)) / feet.std(0)
    across = feet @ [np.cos(turns), np.sin(turns)]
    beyond = across[:, :, None] > np.percentile(across, np.arange(8, 93, 4), axis=0).T
    trends = np.column_stack([np.ones(len(feet)), feet, feet**2])
    columns = np.column_stack([trends, fit.height_misses.clip(-0.4, 0.4), beyond.reshape(len(feet), -1)])

    def by_walker(values: np.ndarray) -> np.ndarray:
        return np.asarray(np.add.reduceat(values, np.flatnonzero(np.diff(walkers, prepend=-1))))

    # Take out most of what each walker's own height accounts for, and then the trends.
    counts, (between, within) = np.bincount(walkers)[:, None], HEIGHT_SPREADS
    columns -= (by_walker(columns) / counts * (1 - within / np.sqrt(within**2 + counts * between**2)))[walkers]
    trends, rest = np.split(columns, [trends.shape[1]], axis=1)
    misses, sides = np.split(rest - trends @ np.linalg.lstsq(trends, rest)[0], [1], axis=1)
    weights = sides / np.maximum((sides**2).sum(0), 1e-9)
    jumps = (weights * misses).sum(0)
    errors = np.linalg.norm(by_walker(weights * (misses - sides * jumps)), axis=0)
    return float((np.abs(jumps) - 2 * errors).max())


def _path_width(walks: Walks) -> float:
    """Of the narrowest straight strip of the picture that holds four steps in five, in body heights."""
    turns = np.radians(np.arange(180))
    across_px = feet_xy(walks.ends_xyxy) @ [np.cos(turns), np.sin(turns)]
    across = (across_px - np.median(across_px, axis=0)) / (walks.ends_xyxy[:, 3:] - walks.ends_xyxy[:, 1:2])
    return float(np.ptp(np.percentile(across, [10, 90], axis=0), axis=0).min())


def _medians(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """For each group, in order."""
    order = np.argsort(groups, kind="stable")
    return np.array([np.median(part) for part in np.split(values[order], np.flatnonzero(np.diff(groups[order])) + 1)])


def _corners(ground: GroundPlane, walks: Walks) -> list[GroundPoint]:
    """Four points around where people walked. More would show a fit error of nought, which would mislead."""
    feet = feet_xy(walks.ends_xyxy)
    (left, top), (right, bottom) = np.percentile(feet, [5, 95], axis=0)
    least_px = 0.1 * min(walks.size_px)
    right, bottom = max(right, left + least_px), max(bottom, top + least_px)
    pixels = np.array([[left, top], [right, top], [right, bottom], [left, bottom]]).round()
    while np.isnan(ground.to_metres(pixels)).any() and pixels[0, 1] < 10 * max(walks.size_px):
        pixels[:, 1] += 10  # a rolled horizon may cut off a corner
    metres = ground.unproject(pixels).round(3)
    return [
        GroundPoint(pixel=pixel, metres=place) for pixel, place in zip(pixels.tolist(), metres.tolist(), strict=True)
    ]
