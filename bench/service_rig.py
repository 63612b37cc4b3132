"""`wideberth serve` as a process of its own, with the real servers that the tests use."""

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from subprocess import Popen

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from service import parts, running

from wideberth.cli.watch import DEMO_SITE

__all__ = ["DEMO_CLIP", "demo_camera", "load", "parts", "running", "serving"]
DEMO_CLIP = DEMO_SITE.with_name("pets-demo.mp4")


def demo_camera(source: str) -> dict:
    from wideberth.core.documents import read_yaml
    from wideberth.site.rewrite import plain

    return plain(read_yaml(DEMO_SITE))["cameras"]["pets-demo"] | {"source": source}


@contextmanager
def serving(site: Path, data: Path) -> Iterator[tuple[Popen, running.Api]]:
    port = parts.free_port()
    command = sys.executable, "-m", "wideberth", "serve", site, "--data", data, "--port", port
    process = parts.spawn(*command, env=os.environ | {"WIDEBERTH_PASSWORD": running.PASSWORD})
    try:
        with running.Api(f"http://127.0.0.1:{port}") as api:
            parts.wait_for(lambda: parts.is_listening(port), "the service")
            yield process, api
    finally:
        process.send_signal(signal.SIGTERM)
        process.wait()


def load() -> str:
    return f"load average {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores"
