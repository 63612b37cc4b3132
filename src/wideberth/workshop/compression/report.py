"""Stages as a table for the terminal, a page with plots, and JSON."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from pathlib import Path

from wideberth.core.files import write_atomically
from wideberth.workshop.bootstrap import interval
from wideberth.workshop.compression.plots import PLOTS
from wideberth.workshop.compression.stage import Stage

HEADINGS = (
    "Stage",
    "Precision",
    "Recall",
    "mAP50",
    "95% interval",
    "Against the first",
    "mAP",
    "Parameters",
    "Bytes",
    "Latency ms",
    "Training CPU s",
)
METHOD = (
    "Accuracy is in per cent, by COCO's rules; precision and recall are at each class's best F1. The intervals, of "
    "mAP50 and of its change from the first row, are from resampling runs of neighbouring pictures. Bytes are those of "
    "the ONNX file, or of the weights for fixed-point and two-stage models. Latency is CPU time on one thread of the "
    "machine that made this report, for one picture from pixels to boxes."
)
STYLE = (
    "body{font:15px/1.5 system-ui,sans-serif;max-width:1100px;margin:2em auto;padding:0 1em;color:#1b1f24}"
    "table{border-collapse:collapse;display:block;overflow-x:auto;font-variant-numeric:tabular-nums}"
    "td,th{padding:.3em .8em;text-align:right;border-bottom:1px solid #d5d9de;white-space:nowrap}"
    "td:first-child,th:first-child{text-align:left}img{max-width:100%}"
)


@dataclass(frozen=True)
class Table:
    title: str
    split: str
    stages: list[Stage]

    def rows(self) -> list[tuple[str, ...]]:
        rows: list[tuple[str, ...]] = []
        for stage in self.stages:
            accuracy, cost = stage.accuracy, stage.cost
            *shares, ap = (
                f"{100 * share:.1f}" for share in (accuracy.precision, accuracy.recall, accuracy.ap50, accuracy.ap)
            )
            change = interval(accuracy.ap50_draws, less=self.stages[0].accuracy.ap50_draws) if rows else None
            shares += [_points(interval(accuracy.ap50_draws), ".1f"), _points(change, "+.1f"), ap]
            costs = f"{cost.parameters:,}", f"{cost.size_bytes:,}", f"{cost.latency_ms:.2f}"
            rows.append((stage.name, *shares, *costs, f"{stage.training_cpu_s:.0f}"))
        return rows

    def as_text(self) -> str:
        rows = [HEADINGS, *self.rows()]
        first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
        lines = ("  ".join([name.ljust(first), *map(str.rjust, cells, widths, strict=False)]) for name, *cells in rows)
        return "\n".join([f"{self.title}, on the {self.split} pictures", *lines])


def write_report(folder: Path, title: str, tables: Sequence[Table], notes: Sequence[str]) -> Path:
    """Writes report.html, its plots and report.json, and returns the first."""
    parts = [f"<!doctype html><html lang=en><meta charset=utf-8><title>{escape(title)}</title>"]
    parts += [f"<meta name=viewport content='width=device-width'><style>{STYLE}</style><h1>{escape(title)}</h1>"]
    parts += [f"<p>{escape(note)}</p>" for note in (*notes, METHOD)]
    for number, table in enumerate(tables, 1):
        heading = f"{table.title}, on" if table.title != title else "On"
        parts += [f"<h2>{escape(heading)} the {table.split} pictures</h2><table>", _row("th", HEADINGS)]
        parts += [*(_row("td", row) for row in table.rows()), "</table>"]
        for name, (caption, plot, shows) in PLOTS.items():
            if stages := list(filter(shows, table.stages)):
                plot(stages, folder / "plots" / f"{number}-{name}.png")
                parts.append(f"<h3>{caption}</h3><img src='plots/{number}-{name}.png' alt='{caption}'>")
    stored = [vars(table) | {"stages": [stage.model_dump() for stage in table.stages]} for table in tables]
    document = {"version": 1, "title": title, "notes": list(notes), "tables": stored}
    write_atomically(folder / "report.json", json.dumps(document).encode())
    write_atomically(folder / "report.html", "\n".join(parts).encode())
    return folder / "report.html"


def _points(bounds: tuple[float, float] | None, form: str) -> str:
    return " to ".join(format(100 * bound, form) for bound in bounds or ())


def _row(tag: str, cells: Sequence[str]) -> str:
    return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"
