"""What must be hidden from every picture that is stored or shown. The detector still sees everything."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from wideberth.core.detections import MAX_IOU
from wideberth.core.frame import Frame
from wideberth.core.region import Region
from wideberth.core.result import FrameResult
from wideberth.core.track import Track
from wideberth.perception.detect.detector import Detector
from wideberth.perception.detect.mosaic import detect_in_regions
from wideberth.perception.roi.passes import Passes
from wideberth.perception.roi.scales import Scales
from wideberth.site.camera import Camera

MAX_SHOWN_SIDE_PX = 1280
MIN_BLUR_SCORE = 0.1
"""Far under what raises an alarm: a blurred post costs nothing."""
BLUR_MARGIN_SHARE = 0.15
BLOCKS_ACROSS = 3


class Privacy:
    def __init__(self, camera: Camera, detector: Detector) -> None:
        self._camera, self._detector = camera, detector
        self._masks = [np.divide(mask, camera.frame_size or 1) for mask in camera.privacy_masks.values()]
        self._tiles: dict[tuple[int, int], list[Region]] = {}
        """For a model of one size, by the frame's size. Planning them takes tens of milliseconds at 4K."""
        self.blurs = camera.blur_people
        self.hides_anything = self.blurs or bool(self._masks)

    def picture(self, frame: Frame, tracks: Sequence[Track] = (), side_px: int = MAX_SHOWN_SIDE_PX) -> np.ndarray:
        return self._hide(frame, tracks, frame.scaled_size_px(min(1.0, side_px / max(frame.size_px))))

    def view(self, view: FrameResult) -> FrameResult:
        """The same view, with a frame that gives only what may be seen."""
        if not self.hides_anything:
            return view
        hidden = replace(view.frame, rgb=lambda size: self._hide(view.frame, view.tracks, size), luma=None, part=None)
        return replace(view, frame=hidden)

    def _hide(self, frame: Frame, tracks: Sequence[Track], size_px: tuple[int, int]) -> np.ndarray:
        if not self.hides_anything:
            return frame.rgb(size_px)
        pixels = frame.rgb(size_px).copy()
        if self.blurs:
            boxes = np.concatenate([self._people(frame), np.reshape([track.xyxy for track in tracks], (-1, 4))])
            for box in boxes * np.tile(np.divide(size_px, frame.size_px), 2):
                _pixelate(pixels, box)
        for mask in self._masks:
            corners = [np.rint(mask * size_px).astype(np.int32)]
            cv2.fillPoly(pixels, corners, (0, 0, 0))
            cv2.polylines(pixels, corners, True, (0, 0, 0), 3)  # scaling smears what is inside over the edge
        return pixels

    def _people(self, frame: Frame) -> np.ndarray:
        """A search of the whole frame, near and far, whatever the rules chose to look at."""
        scales, detector = Scales(frame.size_px, self._camera.smallest_person_px), self._detector
        finest = max(scales.finest, min(1.0, MAX_SHOWN_SIDE_PX / max(frame.size_px)))
        if not detector.card.preprocessing.fixed_size_px:
            near = detector.detect(frame, scales.coarse, MIN_BLUR_SCORE, people_only=True)
            return (detector.detect(frame, finest, MIN_BLUR_SCORE, people_only=True) + near).xyxy
        if frame.size_px not in self._tiles:
            passes = Passes(detector.card.preprocessing, frame.size_px)
            self._tiles[frame.size_px] = passes.pyramid(Region(passes.whole.xyxy, passes.affordable(finest)))
        tiles = self._tiles[frame.size_px]
        return detect_in_regions(detector, frame, tiles, MIN_BLUR_SCORE, MAX_IOU, people_only=True)[0].xyxy


def _pixelate(pixels: np.ndarray, xyxy: np.ndarray) -> None:
    margin = BLUR_MARGIN_SHARE * (xyxy[2:] - xyxy[:2]) + 2
    left, top = (xyxy[:2] - margin).clip(0).astype(int)
    right, bottom = (xyxy[2:] + margin).clip(0).astype(int)
    region = pixels[top:bottom, left:right]
    if region.size:
        height, width = region.shape[:2]
        block_px = max(min(width, height) / BLOCKS_ACROSS, 1)
        blocks = cv2.resize(region, (round(width / block_px), round(height / block_px)), interpolation=cv2.INTER_AREA)
        region[:] = cv2.resize(blocks, (width, height))
