"""`wideberth score`."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from wideberth.cli.options import Target
from wideberth.core.errors import InputError, suggest


def score(
    target: Target,
    out: Annotated[Path, typer.Argument(metavar="DIR", help="The results of `wideberth watch`.")],
    truth: Annotated[Path, typer.Argument(metavar="TRUTH", help="MOTChallenge rows, or a list of entry times.")],
    camera: Annotated[str | None, typer.Option(help="Which camera the truth is for, if there are several.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Judge a run's alarms and warnings against what really happened."""
    import numpy as np

    from wideberth.runtime.run_folder import EVENTS_FILE, is_unwatched, read_summaries
    from wideberth.scoring.report import read_events, score_run
    from wideberth.site.load import load_site
    from wideberth.site.scene import Scene
    from wideberth.video.recording import Recording
    from wideberth.video.sources import open_source

    site = load_site(target)
    name = camera or (next(iter(site.cameras)) if len(site.cameras) == 1 else "")
    if name not in site.cameras:
        raise InputError(f"--camera must name one of the site's cameras; {suggest(name, site.cameras)}")
    if is_unwatched(read_summaries(out).get(name, {})):
        raise InputError(f"the run in {out} was stopped before it had watched all of '{name}'; run it again to go on")
    events = read_events(out / EVENTS_FILE)
    ours = [event for event in events if event["camera"] in (None, name)]
    if events and not ours and len(site.cameras) == 1:
        raise InputError(f"{out} holds the events of '{events[0]['camera']}', not of '{name}'")
    source = open_source(site.cameras[name], site.folder)
    if not isinstance(source, Recording):
        raise InputError(f"camera '{name}' is live; only a run over a recording can be scored")
    report = score_run(ours, truth, Scene.fit(site.cameras[name], source.size_px), np.array(source.frame_times_s()))
    print(json.dumps(report, indent=2) if as_json else _as_text(report))


def _as_text(report: dict[str, Any]) -> str:
    def row(label: str, *values: Any) -> str:
        return f"{label:<26}" + "".join(f"{'-' if value is None else value:>10}" for value in values)

    alarms = report["alarms"]
    lines = [row("hours seen", report["hours_seen"]), "", row("Alarms, allowed late by", *alarms)]
    lines += [row(f"  {key}", *(column[key] for column in alarms.values())) for key in next(iter(alarms.values()))]
    for key, title in (("warnings", "Early warnings"), ("too_close", "Too close")):
        if key in report:
            lines += ["", title, *(row(f"  {name}", value) for name, value in report[key].items())]
    return "\n".join(lines)
