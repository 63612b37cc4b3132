"""False tamper events on real footage, with the whole picture as the zone, and what the watch on the view costs."""

import time
from dataclasses import replace

import av
import cv2
from footage import VIDEO

from wideberth.site.camera import Camera
from wideberth.site.scene import Scene
from wideberth.video.convert import Converter, Layout
from wideberth.video.flaws import Damage, Flaws
from wideberth.video.series import VIDEO_SUFFIXES
from wideberth.video.visibility import ViewWatch


def main():
    cv2.setNumThreads(1)
    paths = sorted(path for path in VIDEO.glob("*/*") if path.suffix in VIDEO_SUFFIXES)
    events, video_s, cpu_s = 0, 0.0, 0.0
    for path in paths:  # each is judged as HEVC is, which has one more test
        watch, flaws, converter, scene = ViewWatch(), Flaws(), Converter(Layout()), None
        with av.open(path) as container:
            for number, picture in enumerate(container.decode(video=0), 1):
                frame = converter.frame(picture, 1.0, number, picture.time)
                scene = scene or Scene.fit(Camera(source=path.name), frame.size_px)
                started_s = time.process_time()
                flaw = flaws.update(picture, frame.time_s, "hevc", Damage())
                if watch.update(replace(frame, flaw=flaw), scene) and watch.reason:
                    print(f"{path.relative_to(VIDEO)}: {watch.reason} at {frame.time_s:.0f} s")
                    events += 1
                cpu_s += time.process_time() - started_s
        video_s += frame.time_s
    print(
        f"{events} events in {len(paths)} clips, {video_s / 60:.1f} minutes; {1000 * cpu_s / video_s:.1f} ms a second"
    )


if __name__ == "__main__":
    main()
