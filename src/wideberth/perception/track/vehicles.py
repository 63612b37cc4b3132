"""The same tracker for vehicles, which are faster than people, keep their shape, and get no second look."""

from collections.abc import Iterator, Sequence

from wideberth.perception.track.realness import Evidence, Fitted
from wideberth.perception.track.settings import Noise, TrackerSettings
from wideberth.perception.track.tracker import Tracker

# No labelled tracks of vehicles were at hand, so these are set and not fitted.
NOISE = Noise(
    side=0.05, end=0.05, width=0.08, crowded=1.0, weak=0.3, first_speed=4.0, first_depth_speed=4.0,
    side_acceleration=1.3, depth_acceleration=1.5, height_drift=0.2, width_drift=0.3,
)  # fmt: skip
WEIGHTS = Evidence(one=-0.3, score=1, sightings=0.5, foreground=0, walked=2, small=0, covered=-4, person=0, part=0)
SETTINGS = TrackerSettings(
    start_score=0.28, start_iou=0.45, sought_s=0.6, hidden_shown_s=0.6, max_cost=16, merge_gain=1, hidden_feet_share=1
)


def vehicle_tracker(size_px: tuple[int, int], classes: Sequence[str], ids: Iterator[int]) -> Tracker:
    return Tracker(size_px, classes, SETTINGS, Fitted(NOISE, WEIGHTS, WEIGHTS), ids)
