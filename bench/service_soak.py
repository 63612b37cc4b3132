"""The service's memory over half an hour, with a steady, a flapping and a dead camera. Linux only."""

import argparse
import subprocess
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import numpy as np
from service_rig import DEMO_CLIP, demo_camera, load, parts, running, serving

SAMPLE_S = 5
FLAP_SAMPLES, UP_SAMPLES = 5, 3


def usage(pid: int) -> np.ndarray:
    """Resident megabytes, threads and open files, of a process and its workers together."""
    folder = Path(f"/proc/{pid}")
    status = dict(line.split(":", 1) for line in (folder / "status").read_text().splitlines())
    own = int(status["VmRSS"].split()[0]) / 1024, int(status["Threads"]), len(list((folder / "fd").iterdir()))
    children = []
    for path in folder.glob("task/*/children"):
        with suppress(OSError):  # the thread has just ended
            children += path.read_text().split()
    return np.sum([own, *(usage(int(child)) for child in children)], axis=0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=30)
    count = round(60 * parser.parse_args().minutes / SAMPLE_S)
    with (
        tempfile.TemporaryDirectory() as name,
        parts.RtspServer(folder := Path(name)) as rtsp,
        parts.Broker(folder) as broker,
        parts.Receiver() as receiver,
    ):
        clip = folder / "small.mp4"
        shrink = ["-vf", "scale=384:288", "-g", "7", "-preset", "veryfast"]
        subprocess.run([parts.program("ffmpeg"), "-v", "error", "-i", DEMO_CLIP, *shrink, clip], check=True)
        rtsp.feed("open-steady", clip)
        cameras = {name: demo_camera(rtsp.url(f"open-{name}")) for name in ("steady", "flapping")}
        cameras["dead"] = demo_camera(f"rtsp://127.0.0.1:{parts.free_port()}/dead")
        notify = {"hook": running.webhook(receiver), "home": {"mqtt": broker.url}}
        site, samples = running.write_site(folder, cameras, notify=notify, storage={"max_gigabytes": 0.02}), []
        with serving(site, folder / "data") as (process, api):
            started_s = time.monotonic()
            for step in range(count):
                if step % FLAP_SAMPLES == 0:
                    feed = rtsp.feed("open-flapping", clip)
                elif step % FLAP_SAMPLES == UP_SAMPLES:
                    parts.end(feed)
                for path in ("/api/cameras/steady/view?with_map=true", "/api/incidents", "/metrics"):
                    api.get(path)
                time.sleep(max(started_s + (step + 1) * SAMPLE_S - time.monotonic(), 0))
                samples.append(usage(process.pid))
                if len(samples) % (count // 6) == 0:
                    memory, threads, files = np.median(samples[-count // 6 :], axis=0)
                    print(
                        f"to minute {len(samples) * SAMPLE_S / 60:4.1f}: {memory:.1f} MB, {threads:.0f} threads,",
                        f"{files:.0f} open files; {load()}",
                        flush=True,
                    )
            health = api.health()
    sixths = [np.median(part) for part in np.array_split(np.array(samples)[:, 0], 6)]
    print(f"The last sixth's median against the first's: {100 * (sixths[-1] / sixths[0] - 1):+.1f}%")
    print(f"The last sixth's median against the second's: {100 * (sixths[-1] / sixths[1] - 1):+.1f}%")
    print("Connections:", {camera["name"]: camera["connections"] for camera in health["cameras"]})
    print("Delivered:", dict(Counter(event["kind"] for event in receiver.events())))
    print("Storage:", health["storage"])


if __name__ == "__main__":
    main()
