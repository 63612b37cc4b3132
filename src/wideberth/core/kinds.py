"""The one table of event kinds. Channels, incidents, the terminal and the console all read it."""

from dataclasses import dataclass
from typing import Literal

Severity = Literal["info", "warning", "alarm", "grave"]
Group = Literal["alarm", "traffic", "health", "operator", "channel"]

MACHINES = ("webhook", "mqtt")
PEOPLE = (*MACHINES, "apprise")
EVERY_CHANNEL = (*PEOPLE, "command")


@dataclass(frozen=True, slots=True)
class Kind:
    group: Group
    """`alarm` is danger now, and `traffic` is what else the rules see. A `channel` message is never stored."""
    severity: Severity
    channels: tuple[str, ...]
    """The ways of notifying that send it unless told otherwise."""
    sentence: str
    """`wording.sentence` fills it in."""
    opens_incident: bool = False
    """Or calls for attention to an open one again. Other events only join one."""
    title: str | None = None
    """A plural for charts, if it is worth counting."""
    ended_by: str | None = None
    """The kind that ends its incident."""


EVENT_KINDS = {
    # Alarms run from the least grave to the gravest, which leads its incident.
    "approach": Kind("alarm", "warning", EVERY_CHANNEL, "{who} is heading into {zone}", True, "Warnings"),
    "overcrowded": Kind("alarm", "alarm", EVERY_CHANNEL, "{count} {crowd} are in {zone}", True, "Crowds"),
    "loitering": Kind("alarm", "alarm", EVERY_CHANNEL, "{who} has stayed in {zone} for {duration}", True, "Long stays"),
    "forbidden_crossing": Kind(
        "alarm", "alarm", EVERY_CHANNEL, "{who} crossed {line}, which is forbidden", True, "Forbidden crossings"
    ),
    "intrusion": Kind("alarm", "alarm", EVERY_CHANNEL, "{who} entered {zone}{refusal}{oncoming}", True, "Entries"),
    "collision_warning": Kind(
        "alarm", "alarm", EVERY_CHANNEL, "A vehicle at {speed} is {ttc} from someone", True, "Collision warnings"
    ),
    "near_miss": Kind(
        "alarm",
        "grave",
        EVERY_CHANNEL,
        "Near miss: a vehicle at {speed} came within {distance} of someone",
        True,
        "Near misses",
    ),
    "person_down": Kind(
        "alarm", "grave", EVERY_CHANNEL, "Someone has been lying in {zone} for {duration}", True, "People down"
    ),
    "exit": Kind("traffic", "info", MACHINES, "A visit to {zone} ended"),
    "allowed_entry": Kind("traffic", "info", MACHINES, "An allowed {label} entered {zone}", title="Allowed entries"),
    "crossing": Kind("traffic", "info", MACHINES, "{who} crossed {line}, {direction}", title="Crossings"),
    "too_close": Kind("traffic", "warning", PEOPLE, "People are {distance} apart", True, "Close contacts"),
    "offline": Kind("health", "alarm", PEOPLE, "The camera is offline: {reason}", True, "Outages", "online"),
    "online": Kind("health", "info", PEOPLE, "The camera is back"),
    "tamper": Kind(
        "health", "alarm", PEOPLE, "The camera's view is {reason_words}", True, "Spoilt views", "tamper_cleared"
    ),
    "tamper_cleared": Kind("health", "info", PEOPLE, "The camera's view is back to normal"),
    "calibration_fault": Kind(
        "health", "alarm", PEOPLE, "The calibration is wrong, and so are all metres: {reason}", True
    ),
    "storage_fault": Kind("health", "alarm", PEOPLE, "Recording is failing, but alarms still go out: {reason}"),
    "site_fault": Kind(
        "health", "alarm", PEOPLE, "The site file was refused, and the site as it was goes on: {reason}"
    ),
    "started": Kind("health", "info", PEOPLE, "Wideberth has started"),
    "stopped": Kind("health", "alarm", PEOPLE, "Wideberth has stopped, and nothing is being watched"),
    "armed": Kind("operator", "info", PEOPLE, "Armed {zone}"),
    "disarmed": Kind("operator", "warning", PEOPLE, "Disarmed {zone} for {duration}"),
    "acknowledged": Kind("operator", "info", MACHINES, "Marked as {reason_words}"),
    "reopened": Kind("operator", "info", MACHINES, "A verdict was undone"),
    "edited": Kind("operator", "info", MACHINES, "The site was edited: {reason}"),
    "test": Kind("channel", "info", (), "This is a test, and it has arrived"),
    "heartbeat": Kind("channel", "info", (), "Wideberth is running: {reason}"),
}


def kinds_of(*groups: Group) -> tuple[str, ...]:
    return tuple(name for name, kind in EVENT_KINDS.items() if kind.group in groups)


def kinds_sent_by(way: str) -> tuple[str, ...]:
    """What a channel sends when it has no `kinds` of its own."""
    return tuple(name for name, kind in EVENT_KINDS.items() if way in kind.channels)
