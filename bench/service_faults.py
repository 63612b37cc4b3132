"""A seeded soak: faults are injected at random into a running site, while someone walks into an armed zone.

The invariant: whenever a person stands in the zone, it is never shown as clear for more than LIMIT_S, and every channel
hears of an alarm or of the blindness within LIMIT_S, or that long after its own outage. Afterwards the site must
recover by itself. People are the tests' red figures, so that the detector's accuracy plays no part. Linux only.
"""

import argparse
import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
from fractions import Fraction
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import av
import cv2
import httpx
import numpy as np
from service_rig import load, parts, running

from service import errands, stage  # isort: skip

LIMIT_S, RECOVERY_S = 30.0, 90.0
REPEAT_LIMIT_S = 135.0
"""For a stream that repeats itself. Until it has shown motion, it is given two minutes, as a still scene may need."""
WALK_S, DISK_MB = 1.5, 64

Pixels = np.ndarray
CLOTH = stage.yard(seed=1)
PICTURE_FAULTS: dict[str, Callable[[Pixels, float], Pixels]] = {
    "night falls": lambda pixels, age_s: pixels * max(1 - age_s / 4, 0.03),
    "blur": lambda pixels, age_s: cv2.GaussianBlur(pixels, (0, 0), min(0.1 + 2 * age_s, 8)),
    "the zone is covered": lambda pixels, _: np.where(np.arange(stage.WIDTH)[:, None] > 140, 90, pixels),
    "a cloth": lambda *_: CLOTH,
    "turned": lambda pixels, age_s: np.roll(pixels, -min(round(40 * age_s), 130), axis=1),
}
STAMP_FAULTS: dict[str, Callable[[float], float]] = {
    "timestamps stop": lambda _: 1e-4,
    "timestamps run fast": lambda step_s: 1.25 * step_s,
    "timestamps jump": lambda step_s: step_s + 3 * (int(10 * time.monotonic()) % 40 == 0),
}
REPEATS = {"one frame repeats", "two seconds repeat"}
STREAM_FAULTS = (*REPEATS, "corrupt bytes", "silence")


class Camera(parts.HttpServer):
    """H.264 in MPEG-TS, with a sensor's noise, and with whichever faults are switched on."""

    def __init__(self, seed: int) -> None:
        super().__init__()
        self.faults: dict[str, float] = {}
        self.entered_s: float | None = None
        self._random = np.random.default_rng(seed)
        self._recent: deque[Pixels] = deque(maxlen=2 * stage.FPS)

    @contextmanager
    def having(self, fault: str) -> Iterator[None]:
        self.faults = self.faults | {fault: time.monotonic()}
        yield
        self.faults = {name: since_s for name, since_s in self.faults.items() if name != fault}

    def answer(self, handler) -> None:
        handler.send_response(200)
        handler.end_headers()
        stopping, stamp_s, sent_s = self.stopping, 0.0, time.monotonic()
        sink = SimpleNamespace(write=partial(self._send, handler.wfile))
        with suppress(av.FFmpegError), av.open(sink, "w", "mpegts", options={"flush_packets": "1"}) as container:
            options = {"preset": "ultrafast", "tune": "zerolatency", "g": str(stage.FPS), "qp": "20"}
            stream = container.add_stream("libx264", stage.FPS, options=options)
            stream.codec_context.width, stream.codec_context.height = stage.SIZE_PX
            stream.codec_context.time_base = Fraction(1, 90_000)
            while not stopping.wait(1 / stage.FPS):
                step_s, sent_s = time.monotonic() - sent_s, time.monotonic()
                for fault in self.faults.keys() & STAMP_FAULTS.keys():
                    step_s = STAMP_FAULTS[fault](step_s)
                stamp_s += step_s
                if "silence" not in self.faults:
                    frame = av.VideoFrame.from_ndarray(self._next_picture(), format="rgb24")
                    frame.pts, frame.time_base = round(90_000 * stamp_s), Fraction(1, 90_000)
                    container.mux(stream.encode(frame))

    def _next_picture(self) -> Pixels:
        if self._recent and self.faults.keys() & REPEATS:
            self._recent.rotate(0 if "one frame repeats" in self.faults else -1)
            return self._recent[-1]
        feet = []
        if (entered_s := self.entered_s) is not None:
            share = min(1 + (time.monotonic() - entered_s) / WALK_S, 1.3)
            feet = [(round(60 + 120 * share), stage.INSIDE[1])]
        pixels = stage.picture(*feet)
        for fault, since_s in self.faults.items():
            if fault in PICTURE_FAULTS:
                pixels = PICTURE_FAULTS[fault](pixels, time.monotonic() - since_s)
        noise = self._random.integers(-3, 4, (stage.HEIGHT, stage.WIDTH, 1))
        self._recent.append((pixels + noise).clip(0, 255).astype(np.uint8))
        return self._recent[-1]

    def _send(self, file, data: bytes) -> int:
        sent = np.frombuffer(data, np.uint8).copy()
        if "corrupt bytes" in self.faults:
            sent[self._random.random(len(sent)) < 1 / 800] ^= 0x5A
        file.write(sent.tobytes())
        return len(data)


class Site(ExitStack):
    """`wideberth serve` with one camera, a webhook and a broker, and the ways in which each can fail."""

    def __init__(self, seed: int) -> None:
        super().__init__()
        self.folder = folder = Path(self.enter_context(tempfile.TemporaryDirectory()))
        self.camera, self.receiver = self.enter_context(Camera(seed)), self.enter_context(parts.Receiver())
        self.broker = self.enter_context(parts.Broker(folder))
        self.subscriber = self.enter_context(closing(parts.Subscriber(self.broker.port)))
        (folder / "disk").mkdir()
        mount = ["mount", "-t", "tmpfs", "-o", f"size={DISK_MB}m", "tmpfs", folder / "disk"]
        self.has_own_disk = subprocess.run(mount, capture_output=True, check=False).returncode == 0
        if self.has_own_disk:
            self.callback(subprocess.run, ["umount", "--lazy", folder / "disk"], check=True)
        cameras = {"gate": running.camera_keys(self.camera.url, offline_seconds=5)}
        notify = {"hook": running.webhook(self.receiver), "home": {"mqtt": self.broker.url}}
        self.file = running.write_site(folder, cameras, notify=notify, storage={"max_gigabytes": 0.015})
        self.port, self.log = parts.free_port(), self.enter_context((folder / "log").open("w"))
        self.api = self.enter_context(running.Api(f"http://127.0.0.1:{self.port}"))
        self._start()
        self.callback(lambda: (self.process.terminate(), self.process.wait()))

    def faults(self) -> dict[str, Callable[[], AbstractContextManager]]:
        of_camera = (*PICTURE_FAULTS, *STAMP_FAULTS, *STREAM_FAULTS)
        return {name: partial(self.camera.having, name) for name in of_camera} | {
            "the camera refuses": partial(_during, self.camera.stop, self.camera.start),
            "the worker is killed": partial(_during, partial(self._signal_workers, signal.SIGKILL)),
            "the worker is frozen": partial(_during, partial(self._signal_workers, signal.SIGSTOP)),
            "the detector blocks": partial(_during, (self.folder / "block").touch),
            "the service is killed": partial(_during, self._crash),
            "site.yaml is emptied": self._emptied,
            "the zone is renamed": partial(_during, self._rename),
            "the data folder is removed": partial(_during, partial(shutil.rmtree, self.folder / "disk/data", True)),
            "the webhook is down": partial(_during, self.receiver.stop, self.receiver.start),
            **({"the disk is full": self._full_disk} if self.has_own_disk else {}),
        }

    def zone_status(self) -> str:
        """As the console shows it, which is `unknown` when the service does not answer."""
        try:
            return self.api.camera()["zones"][0]["status"]
        except httpx.TransportError:
            return "unknown"

    def heard(self) -> dict[str, list[dict]]:
        return {
            "webhook": self.receiver.events(),
            "broker": self.subscriber.values("wideberth/events", "wideberth/late"),
        }

    def _start(self) -> None:
        options = "--data", self.folder / "disk/data", "--port", self.port
        variables = os.environ | {"WIDEBERTH_PASSWORD": running.PASSWORD}
        self.process = parts.spawn(
            sys.executable, __file__, "serve", self.file, *options, env=variables, stderr=self.log
        )

    def _crash(self) -> None:
        self._signal_workers(signal.SIGCONT)  # a frozen one could not notice that its parent has gone
        parts.end(self.process)
        if self.file.stat().st_size == 0:
            self.file.write_text(self._saved)
        self._start()

    def _signal_workers(self, number: int) -> None:
        for children in Path(f"/proc/{self.process.pid}/task").glob("*/children"):
            with suppress(OSError):
                for pid in children.read_text().split():
                    os.kill(int(pid), number)

    def _rename(self) -> None:
        with suppress(httpx.TransportError):
            name = self.api.camera()["zones"][0]["name"]
            self.api.post(f"/api/cameras/gate/zones/{name}/rename", json={"name": "hole" if name == "pit" else "pit"})

    @contextmanager
    def _emptied(self) -> Iterator[None]:
        self._saved = self.file.read_text()
        self.file.write_text("")
        yield
        self.file.write_text(self._saved)

    @contextmanager
    def _full_disk(self) -> Iterator[None]:
        with suppress(OSError):
            (self.folder / "disk/filler").write_bytes(bytes(DISK_MB << 20))
        yield
        (self.folder / "disk/filler").unlink()


@contextmanager
def _during(begin: Callable[[], object], end: Callable[[], object] = lambda: None) -> Iterator[None]:
    begin()
    yield
    end()


def knows(events: list[dict], earlier_ids: set[str]) -> bool:
    """Whether a channel has heard of a new alarm, or last heard that the camera cannot see."""
    blind: set[str] = set()
    for event in sorted(events, key=lambda event: event["time"]):
        kind = event["kind"]
        if kind == "intrusion" and event["id"] not in earlier_ids:
            return True
        blind -= {"online": {"offline"}, "tamper_cleared": {"tamper"}, "started": set(blind)}.get(kind, set())
        blind |= {kind} & {"offline", "tamper"}
    return bool(blind)


def play_round(site: Site, names: list[str], limit_s: float, chance: random.Random) -> tuple[str, float, float]:
    """What the zone showed last, the longest that it was wrongly clear, and how long the slowest channel took."""
    earlier_ids = {event["id"] for events in site.heard().values() for event in events}
    untold, clear_s, told_s = set(site.heard()), 0.0, 0.0

    def follow_channels(since_s: float) -> float:
        untold.difference_update(name for name, events in site.heard().items() if knows(events, earlier_ids))
        return time.monotonic() - since_s

    with ExitStack() as faults:
        for name in names:
            faults.enter_context(site.faults()[name]())
            time.sleep(chance.uniform(0, 3))
        site.camera.entered_s = entered_s = honest_s = time.monotonic() + WALK_S
        time.sleep(WALK_S)
        stay_s, excused = chance.uniform(2, 8), {"webhook"} if "the webhook is down" in names else set()
        while True:
            status, now_s = site.zone_status(), time.monotonic()
            honest_s = now_s if status in ("alarm", "unknown") else honest_s
            clear_s = max(clear_s, now_s - honest_s)
            told_s = follow_channels(entered_s) if untold - excused else told_s
            is_settled = honest_s == now_s and not untold - excused and now_s - entered_s > stay_s
            if is_settled or max(clear_s, told_s) > limit_s:
                break
            time.sleep(0.1)
    mended_s = time.monotonic()
    while untold and told_s <= limit_s:
        told_s = max(told_s, follow_channels(mended_s))
        time.sleep(0.1)
    site.camera.entered_s = None
    return status, clear_s, told_s


def recover(site: Site) -> None:
    def is_steady() -> bool:
        if any(knows(events, {event["id"] for event in events}) for events in site.heard().values()):
            return False  # or the next round would be credited with this one's message
        return all(site.zone_status() == "clear" and not time.sleep(0.2) for _ in range(12))

    parts.wait_for(is_steady, "the site to recover", RECOVERY_S)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", action="append", metavar="FAULT", help="Inject these, one at a time.")
    options = parser.parse_args()
    chance, rounds, deck = random.Random(options.seed), [], []
    with Site(options.seed) as site:
        names, deadline_s = sorted(site.faults()), time.monotonic() + 60 * options.minutes
        try:
            recover(site)
            while time.monotonic() < deadline_s:
                # Each fault has its turn before any has a second, and half of them come with another.
                deck = deck or chance.sample(options.only or names, len(options.only or names))
                chosen = list(dict.fromkeys([deck.pop(), *chance.sample(names, chance.randint(0, not options.only))]))
                limit_s = REPEAT_LIMIT_S if REPEATS & set(chosen) else LIMIT_S
                status, clear_s, told_s = play_round(site, chosen, limit_s, chance)
                rounds.append((limit_s, clear_s, told_s))
                verdict = "  BROKEN" * (max(clear_s, told_s) > limit_s)
                row = f"{' + '.join(chosen):<56}{status:<8} clear for {clear_s:4.1f} s, told after {told_s:4.1f} s"
                print(row + verdict, flush=True)
                recover(site)
        except AssertionError:
            print((site.folder / "log").read_text()[-3000:])
            raise
        tracebacks = (site.folder / "log").read_text().count("Traceback")
        if not site.has_own_disk:
            print("The disk was never filled: that needs the right to mount a tmpfs.")
    broken = sum(max(times_s) > limit_s for limit_s, *times_s in rounds)
    print(f"Seed {options.seed}: {len(rounds)} rounds, {broken} over their limit, {tracebacks} tracebacks; {load()}")
    for limit_s in sorted({row[0] for row in rounds}):
        _, clear_s, told_s = np.max([row for row in rounds if row[0] == limit_s], axis=0)
        print(f"Limit {limit_s:.0f} s: at worst wrongly clear for {clear_s:.1f} s, and told after {told_s:.1f} s")
    return int(bool(broken or tracebacks))


def serve() -> None:
    """The real command, but for a detector of red figures that blocks once when it is told to."""
    import wideberth.cli
    from wideberth.runtime import handle, spec

    find = partial(errands.block_once, Path(sys.argv[2]).with_name("block"))
    spec.Detectors = lambda *_: stage.RedDetectors(find)
    handle.FLAPPING_STEADY_S = 3.0  # every outage here is one of many, and would hold `online` back for a minute
    wideberth.cli.run_as_program()


if __name__ == "__main__":
    sys.exit(serve() if sys.argv[1:2] == ["serve"] else main())
