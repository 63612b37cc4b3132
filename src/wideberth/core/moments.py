"""A moment as a person types it, on the command line or in a URL."""

import re
import time
from datetime import datetime

from wideberth.core.errors import InputError

UNITS_S = {"s": 1, "m": 60, "h": 3600, "d": 86_400}
NUMBER = r"\d{1,15}(?:\.\d+)?"
MILLISECONDS_FROM = 2e10
"""As seconds, this would be in the year 2603."""


def parse_moment(text: str | None, name: str) -> float | None:
    """Unix seconds, from ISO 8601, an age such as 12h, or Unix time. `name` is the option's, for a fault."""
    if text is None:
        return None
    text = text.strip()
    if ago := re.fullmatch(f"({NUMBER})([smhd])", text):
        return time.time() - float(ago[1]) * UNITS_S[ago[2]]
    if re.fullmatch(f"-?{NUMBER}", text) and not re.fullmatch(r"20\d{6}", text):  # 20270301 is a date
        return float(text) / (1000 if float(text) > MILLISECONDS_FROM else 1)
    try:
        moment = datetime.fromisoformat(text.upper())
    except ValueError:
        raise InputError(f"{name} {text}: give a date such as 2027-03-01T07:30, or an age such as 12h") from None
    return moment.replace(year=min(max(moment.year, 4), 9996)).timestamp()  # the very ends have no local time
