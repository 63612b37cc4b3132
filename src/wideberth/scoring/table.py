"""Rows of a text table, as scripts and spreadsheets save them."""

import csv
import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

from wideberth.core.errors import InputError

Row = tuple[int, list[str]]
"""A line's number, and its cells up to the last that holds something."""
SAMPLED_LINES = 100
COMMENT = "# "
"""A spreadsheet's #N/A is no comment."""


def read_rows(path: Path) -> Iterator[Row]:
    """Without blank lines and comments."""
    number = 1
    try:
        with path.open(encoding="utf-8-sig") as file:
            lines = ("\n" if line.startswith(COMMENT) else line for line in file)
            first = list(islice(lines, SAMPLED_LINES))
            # Strict, or a stray quote would silently swallow the rows after it.
            reader = csv.reader(chain(first, lines), delimiter=_delimiter(first), skipinitialspace=True, strict=True)
            for row in reader:
                cells = [cell.strip() for cell in row]
                while cells and not cells[-1]:
                    cells.pop()
                if cells:
                    yield number, cells
                number = reader.line_num + 1
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text; save it as CSV UTF-8") from None
    except csv.Error:
        raise InputError(f"{path}, line {number}: not CSV: a quote must close at the end of its cell") from None


def _delimiter(lines: list[str]) -> str:
    """The mark on most lines. On a tie, the comma is a decimal one. Spaces part only rows of numbers."""
    counts = {mark: sum(mark in line for line in lines) for mark in ";\t,"}
    counts[" "] = sum(bool(re.match(r" *([\d.eE+-]+ +){3}", line)) for line in lines)
    return max(counts, key=counts.__getitem__) if any(counts.values()) else ","
