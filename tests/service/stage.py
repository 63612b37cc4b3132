"""A yard in which people are red rectangles, a detector that finds them, and cameras that show it."""

import time

import av
import cv2
import numpy as np
from service.parts import HttpServer

from wideberth.core.card import ModelCard
from wideberth.perception.detect.detector import Detector
from wideberth.runtime.spec import Detectors

SIZE_PX = WIDTH, HEIGHT = 320, 240
ZONE = [[160, 100], [310, 100], [310, 230], [160, 230]]
INSIDE, ALSO_INSIDE, OUTSIDE = (200, 180), (270, 200), (50, 180)
FPS = 10
STILL_FOR_S = 60


def yard(seed=0):
    random = np.random.default_rng(seed)
    pixels = np.full((HEIGHT, WIDTH, 3), 120, np.uint8)
    for _ in range(150):
        (x, y), (width, height) = random.integers(0, SIZE_PX), random.integers(3, 40, 2)
        pixels[y : y + height, x : x + width] = random.integers(50, 200)
    return pixels


YARD = yard()


def picture(*feet, background=YARD):
    pixels = background.copy()
    for x, y in feet:
        pixels[y - 56 : y, max(x - 10, 0) : x + 10] = (230, 20, 20)
        pixels[y - 50 : y - 6 : 4, max(x - 6, 0) : x + 6] = (130, 0, 0)  # stripes, for blurring to wipe out
    return pixels


def find_red(batch):
    red = (batch[0, ..., 0].astype(np.int16) - batch[0, ..., 1] > 60).astype(np.uint8)
    stats = cv2.connectedComponentsWithStats(red)[2][1:]
    boxes = [(x, y, x + width, y + height) for x, y, width, height, area in stats if area > 40]
    return np.array(boxes, np.float32).reshape(1, -1, 4), np.full((1, len(boxes), 1), 0.9, np.float32)


class RedDetectors(Detectors):
    def __init__(self, run=find_red):
        super().__init__()
        card = ModelCard(name="red", architecture="red", classes=["person", "vehicle"], people=["person"])
        self.detector = Detector(run, card)

    def for_camera(self, camera, folder):
        return self.detector


def film(path, pictures, codec="libx264", rotation=0, keyframe_s=1):
    """As H.264 it has B-frames."""
    with av.open(str(path), "w") as container:
        options = {"bf": "2", "preset": "veryfast", "sc_threshold": "0"} if codec == "libx264" else {}
        stream = container.add_stream(codec, FPS, options=options | {"g": str(FPS * keyframe_s)})
        stream.codec_context.height, stream.codec_context.width = pictures[0].shape[:2]
        if rotation:
            stream.set_display_rotation(rotation)
        for pixels in pictures:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), format="rgb24")))
        container.mux(stream.encode())
    return path


def walk(empty_s, standing_s=1.0):
    """Nobody, and then someone who walks into the zone and stands."""
    steps = [picture((x, INSIDE[1])) for x in range(80, INSIDE[0] + 1, 8)]
    return [picture()] * round(empty_s * FPS) + steps + steps[-1:] * round(standing_s * FPS)


class MjpegCamera(HttpServer):
    """Sends `pixels` over and over, or nothing while that is None."""

    def __init__(self, fps=FPS):
        super().__init__()
        self.pixels, self.fps, self.connections = picture(), fps, 0
        self._made_s = time.monotonic()

    def show(self, *feet):
        self.pixels = picture(*feet)

    def answer(self, handler):
        self.connections += 1
        handler.send_response(200)
        handler.send_header("content-type", "multipart/x-mixed-replace; boundary=frame")
        handler.end_headers()
        stopping = self.stopping
        while not stopping.wait(1 / self.fps):
            if (pixels := self.pixels) is not None:
                if time.monotonic() - self._made_s > STILL_FOR_S:  # or a long test's camera would count as frozen
                    pixels = cv2.add(pixels, np.random.default_rng().integers(0, 4, pixels.shape, np.uint8))
                jpeg = cv2.imencode(".jpg", pixels[..., ::-1])[1].tobytes()
                head = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {len(jpeg)}\r\n\r\n"
                handler.wfile.write(head.encode() + jpeg + b"\r\n")
