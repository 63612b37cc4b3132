"""Training samples: a canvas packed with crops, each scaled around one chosen object.

A four-picture mosaic leaves much of the canvas blank once people are scaled down to the size at which
cameras see them. Packing tiles of any size fills it, so each step of a CPU-bound run sees more people.
The four-picture mosaic and the plain letterbox are here too, for the papers' models.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from wideberth.core.frame import resize
from wideberth.core.parallel import map_in_order
from wideberth.core.pictures import read_picture
from wideberth.workshop.data.dataset import Picture
from wideberth.workshop.training.recipe import Augmentation, DataSource

IGNORED = -1
"""The class of a region where nothing is rewarded or punished. With `IGNORED - 1 - id`, nothing of that class is."""
MIN_TILE_PX = 28
MIN_VISIBLE_SHARE = 0.3
MIN_OBJECT_PX = 12
MAX_UNBROKEN_ZOOM = 1.4


@dataclass(frozen=True)
class Sample:
    pixels: np.ndarray
    targets: np.ndarray
    """Rows of x1, y1, x2, y2, class."""


class MosaicSampler:
    def __init__(
        self,
        pictures: Sequence[tuple[Picture, DataSource]],
        augment: Augmentation,
        size_px: int,
        cache_bytes: float,
        classes: Sequence[str],
    ) -> None:
        self._pictures, self._augment, self._size_px = pictures, augment, size_px
        self._classes = classes
        self._cache: dict[int, np.ndarray] = {}
        self._cache_room_bytes = cache_bytes
        self._objects: list[tuple[int, np.ndarray]] = []
        weights, are_small = [], []
        for index, (picture, source) in enumerate(pictures):
            boxes, filling = picture.boxes_xyxy[~picture.ignored], self._filling_scale(index)
            for box, class_id in zip(boxes, picture.class_ids[~picture.ignored], strict=True):
                width, height = (box[2] - box[0]) * source.widen, box[3] - box[1]
                if min(width, height) < 2:
                    continue
                upright = height > 1.8 * width and box[3] < picture.height_px - 2
                self._objects.append((index, box))
                # The root keeps crowded pictures from taking over, and tiny boxes hold little to learn from.
                worth = min(1.0, max(width, height) * augment.max_enlargement / (3 * augment.heights_px[0])) ** 2
                weight = source.weight / np.sqrt(len(boxes)) * worth
                weight *= augment.class_weights.get(classes[class_id], 1.0)
                weights.append(weight * (augment.upright_weight if upright else 1.0))
                are_small.append(max(width, height) * filling < augment.heights_px[1] / 2)
        self._cumulative, self._cumulative_small = np.cumsum(weights), np.cumsum(np.multiply(weights, are_small))
        """The second is of those that stay small when their picture fills a sample."""
        self._cumulative_pictures = np.cumsum([source.weight for _, source in pictures])

    def fill_cache(self) -> None:
        """Before a loader's workers are forked, so that they share one copy. None of them then adds its own."""
        sizes = np.cumsum([3 * picture.width_px * picture.height_px for picture, _ in self._pictures])
        count = int(np.searchsorted(sizes, self._cache_room_bytes))
        paths = [picture.path for picture, _ in self._pictures[:count]]
        self._cache, self._cache_room_bytes = dict(enumerate(map_in_order(read_picture, paths))), 0

    def sample(self, rng: np.random.Generator) -> Sample:
        size = self._size_px
        canvas: np.ndarray = np.full((size, size, 3), 114, np.uint8)
        targets = [np.zeros((0, 5), np.float32)]
        layout = {"packed": self._packed, "four": self._four, "none": self._letterboxed}[self._augment.mosaic]
        for x, y, tile in layout(rng):
            canvas[y : y + tile.pixels.shape[0], x : x + tile.pixels.shape[1]] = tile.pixels
            targets.append(tile.targets + np.array([x, y, x, y, 0], np.float32))
        rows = np.concatenate(targets)
        self._occlude(canvas, rows, rng)
        if rng.random() < 0.5:
            canvas = cv2.flip(canvas, 1)
            rows[:, [0, 2]] = size - rows[:, [2, 0]]
        return Sample(canvas, rows)

    def _packed(self, rng: np.random.Generator) -> Iterator[tuple[int, int, Sample]]:
        if self._augment.unbroken_share and rng.random() < self._augment.unbroken_share:
            yield 0, 0, self._unbroken(rng)
            return
        free = [(0, 0, self._size_px, self._size_px)]
        while free:
            x, y, width, height = free.pop()
            tile = self._tile(width, height, rng)
            yield x, y, tile
            used_height, used_width = tile.pixels.shape[:2]
            right, below = width - used_width, height - used_height
            parts = [
                (x + used_width, y, right, height if right > below else used_height),
                (x, y + used_height, used_width if right > below else width, below),
            ]
            free += [part for part in parts if min(part[2:]) >= MIN_TILE_PX / 2]

    def _unbroken(self, rng: np.random.Generator) -> Sample:
        """One picture from edge to edge, as a camera's whole picture is searched."""
        if self._objects and self._cumulative_small[-1]:
            index, box = self._objects[_draw(self._cumulative_small, rng)]
        else:
            index = _draw(self._cumulative_pictures, rng)
            box = self._any_point(index, rng)
        filling, side_px = self._filling_scale(index), (box[2:] - box[:2]).max()
        # A large picture is not shrunk until its object is too small to learn from.
        wanted = max(filling, self._augment.heights_px[0] / side_px if side_px else 0)
        scale = max(min(wanted * rng.uniform(1, MAX_UNBROKEN_ZOOM), self._augment.max_enlargement), filling)
        return self._crop(index, box, scale, np.full(2, self._size_px), rng)

    def _filling_scale(self, index: int) -> float:
        picture, source = self._pictures[index]
        return self._size_px / min(picture.width_px * source.widen, picture.height_px)

    def _four(self, rng: np.random.Generator) -> Iterator[tuple[int, int, Sample]]:
        x, y = (rng.uniform(0.25, 0.75, 2) * self._size_px).astype(int).tolist()
        for left, above in np.ndindex(2, 2):
            tile = self._zoomed(x if left else self._size_px - x, y if above else self._size_px - y, rng)
            yield x - left * tile.pixels.shape[1], y - above * tile.pixels.shape[0], tile

    def _letterboxed(self, rng: np.random.Generator) -> Iterator[tuple[int, int, Sample]]:
        yield 0, 0, self._zoomed(self._size_px, self._size_px, rng)

    def _zoomed(self, room_width: int, room_height: int, rng: np.random.Generator) -> Sample:
        """As much of a random picture as fits."""
        index = _draw(self._cumulative_pictures, rng)
        side_px = max(self._pictures[index][0].width_px, self._pictures[index][0].height_px)
        scale = rng.uniform(min(self._augment.zoom), max(self._augment.zoom)) * self._size_px / side_px
        return self._crop(index, self._any_point(index, rng), scale, np.array([room_width, room_height]), rng)

    def _any_point(self, index: int, rng: np.random.Generator) -> np.ndarray:
        """As a box."""
        picture = self._pictures[index][0]
        return np.tile(rng.random(2) * [picture.width_px, picture.height_px], 2)

    def _tile(self, room_width: int, room_height: int, rng: np.random.Generator) -> Sample:
        room = np.array([room_width, room_height])
        low, high = self._augment.heights_px
        high = min(high, room_height, 3 * room_width)
        if high <= low or not self._objects or rng.random() < self._augment.background_share:
            index = _draw(self._cumulative_pictures, rng)
            scale, box = np.exp(rng.uniform(np.log(0.3), np.log(1.1))), self._any_point(index, rng)
            wanted = rng.uniform(0.4, 0.8, 2) * self._size_px
        else:
            index, box = self._objects[_draw(self._cumulative, rng)]
            height_px = np.exp(rng.uniform(np.log(low), np.log(high)))
            sides = (box[2:] - box[:2]) * [self._pictures[index][1].widen, 1]
            scale = min(height_px / sides.max(), self._augment.max_enlargement)
            wanted = (scale * np.array([sides.max(), sides[1]]) + 24) * rng.uniform([1.0, 1.2], [2.4, 2.2])
        wanted *= self._augment.context
        # A strip too thin for another tile goes to this one.
        return self._crop(index, box, scale, np.where(wanted > room - MIN_TILE_PX, room, wanted), rng)

    def _crop(self, index: int, box: np.ndarray, scale: float, wanted: np.ndarray, rng: np.random.Generator) -> Sample:
        picture, source = self._pictures[index]
        pixels = self._pixels(index)
        whole = np.array(pixels.shape[1::-1])
        scale_xy = scale * np.array([source.widen * np.exp(rng.uniform(-0.15, 0.15)), 1.0])
        span = np.clip(wanted / scale_xy, 1, whole).astype(int)
        origin = box[:2] - rng.uniform(0.05, 0.95, 2) * (span - (box[2:] - box[:2]))
        left, top = origin = np.clip(origin, 0, whole - span).astype(int)
        size = np.clip(np.rint(span * scale_xy), 1, wanted).astype(int)
        crop = pixels[top : top + span[1], left : left + span[0]]
        crop = resize(crop, (int(size[0]), int(size[1])))
        boxes = (picture.boxes_xyxy - np.tile(origin, 2)) * np.tile(size / span, 2)
        seen = boxes.clip(0, np.tile(size, 2))
        seen_sides = seen[:, 2:] - seen[:, :2]
        doubtful = seen_sides.prod(1) < MIN_VISIBLE_SHARE * (boxes[:, 2:] - boxes[:, :2]).prod(1)
        smallest_px = min(MIN_OBJECT_PX, self._augment.heights_px[0])
        doubtful |= picture.ignored | (seen_sides.max(1) < smallest_px) | (seen_sides.min(1) < smallest_px / 4)
        rows = np.column_stack([seen, np.where(doubtful, IGNORED, picture.class_ids)])
        unsaid = [
            (0, 0, *size, IGNORED - 1 - index) for index, name in enumerate(self._classes) if name in source.unlabelled
        ]
        return Sample(crop, np.vstack([rows[seen_sides.min(1) > 1], *unsaid]).astype(np.float32))

    def _occlude(self, canvas: np.ndarray, rows: np.ndarray, rng: np.random.Generator) -> None:
        """Put a post or a sign in front of some objects and keep their boxes, so that neither cuts a person in two."""
        for x1, y1, x2, y2, _ in rows[
            (rng.random(len(rows)) < self._augment.occlusion_share) & (rows[:, 4] >= IGNORED)
        ]:
            shares = (
                rng.uniform([0.15, 0.8], [0.4, 1.2]) if rng.random() < 0.5 else rng.uniform([0.6, 0.15], [1.5, 0.35])
            )
            sides = np.clip(shares * [x2 - x1, y2 - y1], 1, self._size_px - 1).astype(int)
            centre = np.array([x1, y1]) + rng.uniform([0, 0.35], [1, 0.9]) * [x2 - x1, y2 - y1]
            x, y = np.clip(centre - sides / 2, 0, self._size_px - sides).astype(int)
            from_x, from_y = rng.integers(self._size_px - sides)
            patch = canvas[from_y : from_y + sides[1], from_x : from_x + sides[0]]
            canvas[y : y + sides[1], x : x + sides[0]] = patch[::-1].copy()  # upside down, it adds no person

    def _pixels(self, index: int) -> np.ndarray:
        pixels = self._cache.get(index)
        if pixels is None:
            pixels = read_picture(self._pictures[index][0].path)
            if pixels.nbytes <= self._cache_room_bytes:
                self._cache[index] = pixels
                self._cache_room_bytes -= pixels.nbytes
        return pixels


def _draw(cumulative_weights: np.ndarray, rng: np.random.Generator) -> int:
    return int(np.searchsorted(cumulative_weights, rng.random() * cumulative_weights[-1]))
