"""The Python interface."""

import warnings
from collections.abc import Iterator
from pathlib import Path

from wideberth.core.event import Event
from wideberth.pipeline.run import Run
from wideberth.site.load import load_site


def watch(
    target: str | Path,
    *,
    out: str | Path | None = None,
    overwrite: bool = False,
    tracks: bool = False,
    video: bool = False,
    model: str | Path | None = None,
    threads: int = 1,
    engine: str | None = None,
    workers: int | None = None,
    cluster: str | None = None,
) -> Iterator[Event]:
    """The events of a site file or a bare source, as they happen. The options are those of `wideberth watch`.

    Nothing is written without `out`. Faulty input raises InputError at once; a damaged recording gives its
    events and then a warning. A live camera has no end: it gives `offline` and `online` events, and reconnects.
    """
    run = Run(
        load_site(target),
        out=None if out is None else Path(out),
        overwrite=overwrite,
        tracks=tracks,
        video=video,
        model=model,
        threads=threads,
        engine=engine,
        workers=workers,
        cluster=cluster,
    )

    def events() -> Iterator[Event]:
        yield from run
        for name, summary in run.summaries.items():
            if summary.fault:
                warnings.warn(f"camera '{name}': the recording {summary.fault}", stacklevel=2)

    return events()
