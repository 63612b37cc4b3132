"""Weekly schedules."""

import re
from datetime import datetime
from typing import Annotated, Any
from zoneinfo import ZoneInfo, available_timezones

from pydantic import AfterValidator, BeforeValidator, Field, field_serializer, model_validator

from wideberth.core.documents import Section
from wideberth.core.errors import suggest

DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
MINUTES_A_DAY = 24 * 60


def _minute_of_day(text: Any) -> int:
    parts = re.fullmatch(r"(\d{1,2}):([0-5]\d)(?::00)?", str(text).strip())
    if not parts or (minute := int(parts[1]) * 60 + int(parts[2])) > MINUTES_A_DAY:
        raise ValueError(f"'{text}' is not a time on the 24-hour clock, such as 07:30")
    return minute


def _day_number(text: str) -> int:
    for number, day in enumerate(DAYS):
        if len(text.strip()) >= 3 and day.startswith(text.strip().lower()):
            return number
    raise ValueError(f"'{text}' is not a day; {suggest(text, [day[:3] for day in DAYS])}")


def _day_numbers(value: Any) -> set[int]:
    """From `[mon, wed]`, `mon-fri` or `fri-mon`."""
    days = set()
    for part in value if isinstance(value, list) else str(value).split(","):
        first, _, last = str(part).replace("\N{EN DASH}", "-").partition("-")
        start, end = _day_number(first), _day_number(last or first)
        days |= {(start + step) % 7 for step in range((end - start) % 7 + 1)}
    return days


class Period(Section):
    days: Annotated[frozenset[int], BeforeValidator(_day_numbers), Field(min_length=1)] = frozenset(range(7))
    start_minute: Annotated[int, BeforeValidator(_minute_of_day)] = Field(0, alias="from")
    end_minute: Annotated[int, BeforeValidator(_minute_of_day)] = Field(MINUTES_A_DAY, alias="to")

    @model_validator(mode="after")
    def _has_length(self) -> Period:
        if self.start_minute == self.end_minute:
            raise ValueError("`from` and `to` are the same; leave both out for the whole day")
        return self

    @field_serializer("days")
    def _as_names(self, days: frozenset[int]) -> list[str]:
        return [DAYS[day][:3] for day in sorted(days)]

    @field_serializer("start_minute", "end_minute")
    def _as_clock(self, minute: int) -> str:
        return f"{minute // 60:02}:{minute % 60:02}"

    def covers(self, day: int, minute: int) -> bool:
        if self.start_minute < self.end_minute:
            return day in self.days and self.start_minute <= minute < self.end_minute
        # A night belongs to the day on which it starts.
        return (day in self.days and minute >= self.start_minute) or (
            (day - 1) % 7 in self.days and minute < self.end_minute
        )


def _check_time_zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except KeyError, ValueError, OSError:
        hint = suggest(name, available_timezones())
        hint = hint if hint.endswith("?") else "use a name such as Europe/London"
        raise ValueError(f"unknown time zone '{name}'; {hint}") from None
    return name


TimeZone = Annotated[str, AfterValidator(_check_time_zone)]


class Schedule(Section):
    time_zone: TimeZone
    armed: list[Period] = Field(min_length=1, max_length=100)

    def is_armed(self, time: datetime | None) -> bool:
        """Footage whose time of day is unknown is watched throughout."""
        if time is None:
            return True
        local = time.astimezone(ZoneInfo(self.time_zone))
        return any(period.covers(local.weekday(), local.hour * 60 + local.minute) for period in self.armed)
