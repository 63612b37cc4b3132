"""Events as lines of text for other programs."""

import codecs
import csv
import io
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import fields
from datetime import UTC, datetime, tzinfo
from itertools import islice
from typing import Any

from wideberth.core.event import Event
from wideberth.store.incident import UNDATED_BEFORE_UNIX_S

VERDICTS_AT_ONCE = 500
FIRST_COLUMNS = ["time", "camera", "kind", "zone", "line"]
COLUMNS = FIRST_COLUMNS + [field.name for field in fields(Event) if field.name not in FIRST_COLUMNS]


def as_jsonl(events: Iterable[Event]) -> Iterator[str]:
    return (event.to_json() + "\n" for event in events)


def as_csv(
    events: Iterable[Event],
    zone: tzinfo | None = None,
    verdicts: Callable[[list[str]], Mapping[str, str]] | None = None,
) -> Iterator[str]:
    """With `zone`, times are given in it. `verdicts` adds a column, from the ids of a few hundred events at a time."""

    def rows(remaining: Iterator[Event]) -> Iterator[dict[str, Any]]:
        while batch := list(islice(remaining, VERDICTS_AT_ONCE)):
            given = verdicts([event.id for event in batch]) if verdicts else {}
            for event in batch:
                time = {"time": time_cell(event.unix_s, zone)} if zone and event.time else {}
                yield event.to_dict() | time | {"verdict": given.get(event.id)}

    return csv_lines(COLUMNS + ["verdict"] * bool(verdicts), rows(iter(events)))


def csv_lines(columns: list[str], rows: Iterable[Mapping[str, Any]]) -> Iterator[str]:
    yield codecs.BOM_UTF8.decode() + _line(columns)  # without the mark, Excel garbles names that are not ASCII
    for row in rows:
        yield _line([_as_text(row.get(column)) for column in columns])


def time_cell(unix_s: float, zone: tzinfo | None) -> str:
    if unix_s < UNDATED_BEFORE_UNIX_S:
        return f"{int(unix_s // 3600)}:{int(unix_s // 60 % 60):02}:{unix_s % 60:06.3f}"
    return datetime.fromtimestamp(unix_s, UTC).astimezone(zone).isoformat(timespec="milliseconds")


def _line(cells: list[Any]) -> str:
    csv.writer(text := io.StringIO()).writerow(cells)
    return text.getvalue()


def _as_text(value: Any) -> Any:
    """A spreadsheet would run a name such as =1+1 as a formula."""
    return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")) else value


EXPORTS: dict[str, Callable[[Iterable[Event]], Iterator[str]]] = {"jsonl": as_jsonl, "csv": as_csv}
