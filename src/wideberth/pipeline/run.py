"""Watching every camera of a site: recordings to their end, and live ones until stopped."""

import time
import weakref
from collections.abc import Generator
from pathlib import Path
from queue import Empty, SimpleQueue

from wideberth.core.errors import InputError
from wideberth.core.event import Event
from wideberth.pipeline.opening import Detectors, RecordedCamera, faults_of_camera, open_cameras
from wideberth.pipeline.outputs import RunFolder
from wideberth.pipeline.plan import CameraPlan, Located
from wideberth.pipeline.watch_job import WatchOrder
from wideberth.pipeline.watch_task import Summary, WatchTask
from wideberth.runtime.choice import choose_venue
from wideberth.runtime.dispatcher import Dispatcher
from wideberth.site.schema import Site
from wideberth.video.sources import locate

WAKE_EVERY_S = 0.5
"""On Windows, Ctrl-C does not interrupt a wait."""


class Run:
    """Iterate over it, once, for the events. Each camera's come in order; cameras are watched side by side."""

    def __init__(
        self,
        site: Site,
        *,
        out: Path | None = None,
        overwrite: bool = False,
        tracks: bool = False,
        video: bool = False,
        model: str | Path | None = None,
        threads: int = 1,
        engine: str | None = None,
        workers: int | None = None,
        cluster: str | None = None,
    ) -> None:
        if out is None and (tracks or video):
            raise InputError("`tracks` and `video` write files, so they need `out`")
        sources = {}
        for name, camera in site.cameras.items():
            with faults_of_camera(name):
                sources[name] = Located.of(locate(camera.source, site.folder))
        recordings = [source.origin for source in sources.values() if isinstance(source.origin, Path)]
        self._dispatcher = Dispatcher(choose_venue(threads, workers, cluster))
        self._dismiss = weakref.finalize(self, self._dispatcher.close)  # also if it is never iterated over
        try:
            # The workers start while the site is being checked.
            self._dispatcher.prepare(len(sources) - len(recordings), len(recordings), preload=WatchOrder)
            detectors = Detectors(model, threads, engine)
            self.summaries = {
                name: Summary(camera.source.duration_s if isinstance(camera, RecordedCamera) else None)
                for name, camera in open_cameras(site, detectors).items()
            }
            self._folder = folder = RunFolder(out, site.cameras, recordings, overwrite=overwrite) if out else None
        except BaseException:
            self._dismiss()
            raise
        self._news: SimpleQueue[Event | Exception | None] = SimpleQueue()
        self._tasks = []
        # The longest first, so that no core is left with a long one while the others have finished.
        for name, summary in sorted(self.summaries.items(), key=lambda item: -(item[1].duration_s or float("inf"))):
            camera = site.cameras[name]
            plan = CameraPlan(name, camera, sources[name], detectors.for_camera(camera, site.folder), threads)
            order = WatchOrder(plan, tracks, folder.video_path(name) if folder and video else None)
            self._tasks.append(WatchTask(order, summary, folder, self._news.put))
        self.cpu_s = 0.0
        """Spent on watching by this process, and all that its workers spent."""

    def __iter__(self) -> Generator[Event, None, None]:
        started_s, running = time.process_time(), len(self._tasks)
        try:
            self._dispatcher.place(self._tasks)
            while running:
                try:
                    item = self._news.get(timeout=WAKE_EVERY_S)
                except Empty:
                    continue
                if isinstance(item, Event):
                    yield item
                elif item is None:
                    running -= 1
                else:
                    raise item
        finally:
            self._dismiss()
            self.cpu_s = time.process_time() - started_s + self._dispatcher.cpu_s
            if self._folder:
                cameras = {name: vars(summary) for name, summary in self.summaries.items()}
                self._folder.close({"version": 1, "cpu_s": round(self.cpu_s, 3), "cameras": cameras})
