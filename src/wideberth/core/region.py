"""A part of a picture that the detector is to see."""

from dataclasses import dataclass, replace

from wideberth.core.track import Box

ON_END_TURNS = (1, 3)
"""The networks know people far better upright than lying, and a head may be at either end."""


@dataclass(frozen=True, slots=True)
class Region:
    xyxy: Box
    scale: float
    """Input pixels for each pixel of the frame."""
    quarter_turns: int = 0
    """Anticlockwise. A turned region is only for people who lie across it."""

    @property
    def on_its_sides(self) -> list[Region]:
        return [replace(self, quarter_turns=turns) for turns in ON_END_TURNS]

    @property
    def input_area_px(self) -> float:
        x1, y1, x2, y2 = self.xyxy
        return (x2 - x1) * (y2 - y1) * self.scale**2

    def shows(self, other: Region) -> bool:
        """Whether it holds the other, at about the other's scale."""
        (x1, y1, x2, y2), (left, top, right, bottom) = self.xyxy, other.xyxy
        return x1 <= left and y1 <= top and x2 >= right and y2 >= bottom and 0.8 < self.scale / other.scale < 1.6
