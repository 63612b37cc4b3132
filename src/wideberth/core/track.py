"""A person or a vehicle followed over time."""

from dataclasses import dataclass

Box = tuple[float, float, float, float]
Point = tuple[float, float]

PERSON, VEHICLE, RIDER, WORKER = "person", "vehicle", "rider", "worker"
MIN_CONFIDENCE = {"high": 0.3, "normal": 0.5, "low": 0.9}
"""By sensitivity."""
LYING_ASPECT, UPRIGHT_ASPECT = 1.4, 0.6
"""Width over height."""


@dataclass(frozen=True, slots=True)
class Track:
    """One person or vehicle as known at one moment."""

    id: int
    xyxy: Box
    velocity_px_s: Point = (0.0, 0.0)
    speed_error_px_s: Point = (0.0, 0.0)
    """The standard deviation of each part of the velocity."""
    score: float = 1.0
    label: str = "person"
    label_held_s: float = 0.0
    """For how long the detector has steadily given this label."""
    unseen_s: float = 0.0
    """Time since the detector last found them; 0 if it did when it last looked for them."""
    feet_cut_off: bool = False
    """The picture's border hides the feet, so the place on the ground is unknown."""
    metres: Point | None = None
    confidence: float = 1.0
    """The probability that it is real."""
    is_vehicle: bool = False
    """Its label is then `vehicle`."""
    lying: bool = False
    riding: bool = False
    """On a bicycle or a motorcycle."""
    fixture: bool = False
    """It has never moved, and its pixels match what was always there: a post, or someone still since the start."""

    @property
    def is_probable(self) -> bool:
        return self.confidence >= MIN_CONFIDENCE["normal"]

    @property
    def category(self) -> str:
        """Its name among the `classes` of a zone or a line. A worker is a person too."""
        return VEHICLE if self.is_vehicle else PERSON

    @property
    def foot_xy(self) -> Point:
        return (self.xyxy[0] + self.xyxy[2]) / 2, self.xyxy[3]

    @property
    def height_px(self) -> float:
        """The box's longest side, so that margins also fit someone who is lying down."""
        return max(self.xyxy[3] - self.xyxy[1], self.xyxy[2] - self.xyxy[0], 1.0)
