"""`wideberth watch` and `wideberth demo`."""

import logging
import shlex
import signal
import threading
import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from wideberth.cli.options import Cluster, Engine, Model, Target, Threads, Workers
from wideberth.cli.serve import DEFAULT_PORT, Port
from wideberth.cli.serve import serve as serve_site

if TYPE_CHECKING:
    from wideberth.core.event import Event
    from wideberth.runtime.run import Run

DEMO_SITE = Path(__file__).parent.parent / "bundled" / "demo" / "site.yaml"
DEMO_OUT = Path("wideberth-demo")
STYLES = {"intrusion": "bold red", "approach": "yellow", "too_close": "magenta", "exit": "dim", "offline": "red"}


def watch(
    target: Target,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the results.")] = Path("wideberth-out"),
    model: Model = None,
    tracks: Annotated[bool, typer.Option("--tracks", help="Also write tracks, in MOTChallenge form.")] = False,
    video: Annotated[bool, typer.Option("--video", help="Also write an annotated video.")] = False,
    clips: Annotated[bool, typer.Option(help="Keep snapshots and a clip of each incident, for `review`.")] = True,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the results that --out holds.")] = False,
    threads: Threads = 1,
    engine: Engine = None,
    workers: Workers = None,
    cluster: Cluster = None,
    quiet: Annotated[bool, typer.Option("--quiet", help="Do not print each event.")] = False,
) -> None:
    """Watch a site's cameras, and write their events to DIR/events.jsonl."""
    from wideberth.runtime.run import RecordingWarning, watch

    run = watch(
        target,
        out=out,
        overwrite=overwrite,
        tracks=tracks,
        video=video,
        clips=clips,
        model=model,
        threads=threads,
        engine=engine,
        workers=workers,
        cluster=cluster,
    )
    # A live run ends only by a signal, and must then close its files as it does on Ctrl-C.
    on_terminate = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with _showing_warnings(), warnings.catch_warnings(action="ignore", category=RecordingWarning):
            _follow(run, quiet=quiet)
    finally:
        signal.signal(signal.SIGTERM, on_terminate)
        _summarise(run, out, tracks=tracks, video=video)


def demo(
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The folder for the results.", show_default=str(DEMO_OUT))
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the results that --out holds.")] = False,
    serve: Annotated[bool, typer.Option("--serve", help="Play it as a live camera, with the console.")] = False,
    port: Port = DEFAULT_PORT,
) -> None:
    """Watch the bundled clip, and leave its events and an annotated video."""
    from wideberth.cli.terminal import stdout

    stdout.print("Footage: PETS 2009, University of Reading, under its own terms (research use, with credit).")
    if serve:
        _serve_demo(out or DEMO_OUT, port)
        return
    watch(str(DEMO_SITE), out or DEMO_OUT, video=True, overwrite=overwrite or out is None or _holds_demo(out))
    stdout.print(f"To watch your own camera, start from a copy of {DEMO_SITE}")


def _serve_demo(out: Path, port: int) -> None:
    """From a copy, since the console edits the site file."""
    from shutil import copyfile

    out.mkdir(parents=True, exist_ok=True)
    if not (out / DEMO_SITE.name).exists():
        for path in sorted(DEMO_SITE.parent.iterdir()):
            copyfile(path, out / path.name)
    serve_site(out / DEMO_SITE.name, data=out / "data", port=port, open_link=True)


def _holds_demo(out: Path) -> bool:
    return [path.name for path in out.glob("video/*")] == ["pets-demo.mp4"]


class _Warnings(logging.Handler):
    """Through the console that draws the progress bar, which then keeps out of their way."""

    def emit(self, record: logging.LogRecord) -> None:
        from wideberth.cli.terminal import stderr

        stderr.print(f"warning: {self.format(record)}", style="yellow")


@contextmanager
def _showing_warnings() -> Iterator[None]:
    log, handler = logging.getLogger("wideberth"), _Warnings(logging.WARNING)
    log.addHandler(handler)
    try:
        yield
    finally:
        log.removeHandler(handler)


def _follow(run: Run, *, quiet: bool) -> None:
    from wideberth.cli.terminal import progress_bar, stdout

    done = threading.Event()
    with progress_bar() as bar, closing(run):
        summaries = [camera.summary for camera in run.cameras.values()]
        total_s = sum(summary.duration_s or 0 for summary in summaries)
        task = bar.add_task("Watching", total=total_s or None)

        def keep_bar_moving() -> None:
            while not done.wait(0.25):
                bar.update(task, completed=sum(summary.watched_s for summary in summaries))

        threading.Thread(target=keep_bar_moving, daemon=True).start()
        try:
            for event in run:
                if quiet:
                    continue
                if stdout.is_terminal:
                    stdout.print(describe(event), style=STYLES.get(event.kind))
                else:
                    print(describe(event), flush=True)
        finally:
            done.set()


def describe(event: Event) -> str:
    details = [
        event.zone or event.line,
        event.tracks and f"{event.label} {', '.join(map(str, event.tracks))}",
        event.seconds_to_entry is not None and f"enters in {event.seconds_to_entry:.1f} s",
        event.direction,
        event.distance_m is not None and f"{event.distance_m:.1f} m apart",
        event.duration_s is not None and f"for {event.duration_s:.1f} s",
        event.reason != "left" and event.reason,
    ]
    return f"{event.time_s:8.1f} s  {event.camera}  {event.kind:<10} {'  '.join(str(d) for d in details if d)}"


def _summarise(run: Run, out: Path, *, tracks: bool, video: bool) -> None:
    from wideberth.cli.terminal import stderr, stdout
    from wideberth.runtime.run_folder import EVENTS_FILE, TRACKS_FOLDER, VIDEO_FOLDER
    from wideberth.runtime.run_incidents import INCIDENTS_FOLDER

    summaries = {name: camera.summary for name, camera in run.cameras.items()}
    for name, summary in summaries.items():
        if summary.finished is False:
            stdout.print(f"{name}: unwatched" + (f" after {summary.watched_s:.1f} s" if summary.frames else ""))
            continue
        counts = ", ".join(f"{count} {kind}" for kind, count in summary.events.most_common()) or "no events"
        skipped = f" and {summary.skipped} skipped" if summary.skipped else ""
        stdout.print(f"{name}: {summary.footage_s:.1f} s, {summary.frames} frames{skipped}: {counts}", style="bold")
        if summary.fault:
            stderr.print(
                f"warning: camera '{name}': the recording {summary.fault}; its events are kept", style="yellow"
            )
    if overloaded := sum(summary.overloaded_s > 0 for summary in summaries.values()):
        stderr.print(
            f"warning: {overloaded} of {len(summaries)} cameras were overloaded, so alarms may have been late or "
            "missed; use more cores, fewer cameras or smaller streams",
            style="yellow",
        )
    if unwatched := sum(summary.finished is False for summary in summaries.values()):
        can_go_on = all(summary.finished is not None for summary in summaries.values())
        advice = "; run the same command again, without --overwrite, to go on" if can_go_on else ""
        stderr.print(f"warning: {unwatched} of {len(summaries)} recordings are unwatched{advice}", style="yellow")
    if watched_s := run.watched_s:
        stdout.print(f"CPU: {1000 * run.cpu_s / watched_s:.0f} ms per second of video")
    for label, name, written in (
        ("Events", EVENTS_FILE, True),
        ("Tracks", TRACKS_FOLDER, tracks),
        ("Video", VIDEO_FOLDER, video),
    ):
        if written:
            stdout.print(f"{label}: {out / name}")
    if any((out / INCIDENTS_FOLDER).glob("*")):
        stdout.print(f"To go through its incidents: wideberth review {shlex.quote(str(out))}")
