"""What vehicles' footprints add to the events of zones and lines."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from wideberth.core.event import Event
from wideberth.core.footprint import Footprint
from wideberth.core.track import VEHICLE
from wideberth.geometry.courses import Course
from wideberth.rules.footprints import as_arrays

ONCOMING_S, ONCOMING_MARGIN_M = 6.0, 2.0
"""A vehicle is on its way to a spot if it will pass this near within this time."""


def with_traffic(event: Event, footprints: Mapping[int, Footprint]) -> Event:
    """Another rule's event, with its vehicle's speed, or with the vehicle that is on its way to an intruder."""
    if event.label == VEHICLE and len(event.tracks) == 1 and (own := footprints.get(event.tracks[0])):
        return replace(event, metres=own.centre_m, speed_km_h=own.speed_km_h or None)
    moving = [footprint for footprint in footprints.values() if footprint.speed_km_h]
    if event.kind != "intrusion" or event.label == VEHICLE or event.metres is None or not moving:
        return event
    centres, motions, headings, sizes = as_arrays(moving)
    course = Course.between(event.metres - centres, -motions, headings, np.add(sizes, [0, 2 * ONCOMING_MARGIN_M]))
    left_s = course.times_to_collision_s()
    if left_s.min() > ONCOMING_S:
        return event
    return replace(event, vehicle_in_s=float(left_s.min()), speed_km_h=moving[left_s.argmin()].speed_km_h)
