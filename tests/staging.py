"""Made-up scenes: people who walk as told, and clips whose "people" are red boxes."""

from dataclasses import replace
from fractions import Fraction

import av
import cv2
import numpy as np

from wideberth.core.card import ModelCard
from wideberth.core.detections import Detections
from wideberth.core.observation import Observation
from wideberth.core.track import Track
from wideberth.perception.detect.detector import Detector
from wideberth.perception.detection_filter import DetectionFilter
from wideberth.perception.track.tracker import Cues, Tracker
from wideberth.rules.rulebook import Rulebook
from wideberth.site.camera import Camera
from wideberth.site.scene import Scene

SIZE = (1000, 800)
SQUARE = [[400, 300], [700, 300], [700, 600], [400, 600]]
# Seen from above, at 50 pixels a metre.
FLAT_GROUND = [{"pixel": [x, y], "metres": [x / 50, y / 50]} for x, y in [(0, 0), (1000, 0), (1000, 800), (0, 800)]]
# Seen at a slant, with the horizon at y = 200.
SLANTED_GROUND = [
    {"pixel": [x, y], "metres": [3 * (x - 500) / (y - 200), 3000 / (y - 200)]}
    for x, y in [(200, 400), (800, 400), (900, 750), (100, 750)]
]


def box_at(x, y, height=100, width=None):
    width = width or 0.4 * height
    return (x - width / 2, y - height, x + width / 2, y)


def person(x, y, id=1, **details):
    return Track(id, box_at(x, y), **details)


def lying(x, y, id=1, **details):
    """120 pixels long, with the middle of the body at the point."""
    return Track(id, (x - 60, y - 20, x + 60, y + 20), lying=True, **details)


def vehicle(x, y, id=1, **details):
    return Track(id, box_at(x, y, 80, 160), label="vehicle", is_vehicle=True, **details)


def scene_of(**camera):
    return Scene.fit(Camera.model_validate({"source": "none", **camera}), SIZE)


def kinds(events, *wanted):
    return [event.kind for event in events if not wanted or event.kind in wanted]


class Stage:
    """A camera's tracker and rules, fed by functions of time."""

    def __init__(self, classes=("person",), fps=10, **camera):
        self.scene, self.fps, self.time_s = scene_of(**camera), fps, 0.0
        self.tracker, self.rules = Tracker(SIZE, classes), Rulebook(self.scene)
        self.admission, self.tracks = DetectionFilter(self.scene), []
        self._after_break = False

    def restart(self):
        self.tracker.forget()
        self._after_break = True

    def edit(self, renames=None, **camera):
        self.scene = scene_of(**camera)
        return self.rules.configure(self.scene, renames or {}).events

    def judge(self, tracks_at, seconds, clock=lambda t: None, disarmed=()):
        """Give tracks straight to the rules."""
        events = []
        for _ in range(round(seconds * self.fps)):
            self.tracks = self.admission.place(tracks_at(self.time_s))
            seen = Observation(self.time_s, self.tracks, True, clock(self.time_s), self._after_break, disarmed)
            events, self._after_break = events + self.rules.update(seen).events, False
            self.time_s = round(self.time_s + 1 / self.fps, 6)
        return events

    def play(self, boxes_at, seconds, score=0.8, class_at=lambda t: 0, **details):
        """Give boxes to the tracker, and its tracks to the rules."""

        def tracks_at(time_s):
            boxes = np.array(boxes_at(time_s), float).reshape(-1, 4)
            found = Detections(boxes, np.full(len(boxes), score), np.full(len(boxes), class_at(time_s)))
            found = self.admission.unmasked(found)
            self.tracker.update(found, time_s, replace(Cues.none(len(found)), absurd=self.admission.is_absurd(found)))
            return self.tracker.tracks(time_s)

        return self.judge(tracks_at, seconds, **details)


def red_box_detector(upright_only=False, **card):
    """Finds whatever is redder than it is green, however dim, if it is 12 input pixels tall or more."""

    def run(batch):
        red = (batch[0, ..., 0].astype(int) - batch[0, ..., 1] > 3).astype(np.uint8)
        stats = cv2.connectedComponentsWithStats(red)[2][1:]
        stats = stats[stats[:, 3] > stats[:, 2]] if upright_only else stats
        boxes = np.array([(x, y, x + w, y + h) for x, y, w, h, _ in stats if h >= 12 and w > 2], np.float32).reshape(
            1, -1, 4
        )
        detector.pixels_seen += red.size
        return boxes, np.full((1, boxes.shape[1], 1), 0.8, np.float32)

    detector = Detector(run, ModelCard(name="red", architecture="none", classes=["person"], people=["person"], **card))
    detector.pixels_seen = 0
    return detector


def paint(boxes, size=SIZE, ground=90, colour=(220, 40, 40)):
    rgb = np.full((size[1], size[0], 3), ground, np.uint8)
    for x1, y1, x2, y2 in np.rint(boxes).astype(int).reshape(-1, 4).clip(0):
        rgb[y1:y2, x1:x2] = colour
    return rgb


def write_clip(path, pictures, times_s, rate=10, rotation=0, codec="libx264", options=None):
    with av.open(str(path), "w", options=options) as container:
        stream = container.add_stream(codec, rate, options={"preset": "ultrafast"} if codec == "libx264" else {})
        stream.codec_context.time_base = Fraction(1, 1000)
        if rotation:
            stream.set_display_rotation(rotation)
        for index, (rgb, time_s) in enumerate(zip(pictures, times_s, strict=True)):
            if index == 0:
                stream.codec_context.height, stream.codec_context.width = rgb.shape[:2]
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(rgb), format="rgb24")
            frame.pts, frame.time_base = round(1000 * time_s), Fraction(1, 1000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path
