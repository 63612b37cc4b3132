"""An event as a sentence for people."""

from collections import defaultdict

from wideberth.core.event import Event
from wideberth.core.kinds import EVENT_KINDS
from wideberth.core.track import VEHICLE

REFUSALS = {
    "unconfirmed": ", and was not seen as a {label} steadily enough to be let in",
    "not_allowed": ", and was not recognised as anyone who is allowed there",
}
"""By the `reason` of an intrusion into a zone that lets some people in."""


def sentence(event: Event) -> str:
    words = defaultdict(str, event.to_dict())
    words["who"], words["crowd"] = ("A vehicle", "vehicles") if event.label == VEHICLE else ("Someone", "people")
    words["direction"], words["reason_words"] = (words[key].replace("_", " ") for key in ("direction", "reason"))
    words["refusal"] = REFUSALS.get(words["reason"], "").format_map(words)
    words["duration"], words["distance"] = duration_text(event.duration_s or 0), f"{event.distance_m or 0:.1f} m"
    words["speed"], words["ttc"] = f"{event.speed_km_h or 0:.0f} km/h", f"{event.ttc_s or 0:.1f} s"
    if event.vehicle_in_s is not None:
        words["oncoming"] = f", and a vehicle at {words['speed']} is {event.vehicle_in_s:.1f} s away"
    return EVENT_KINDS[event.kind].sentence.format_map(words) if event.kind in EVENT_KINDS else event.kind


def duration_text(seconds: float) -> str:
    for unit, unit_s in (("days", 86_400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * unit_s:
            return f"{seconds / unit_s:.0f} {unit}"
    return f"{seconds:.0f} s"
