"""Vehicles from look to look.

The detector's boxes of vehicles are loose, and it misses many. So whatever moves is taken up, the optical flow carries
each box, and the detector only says what it is and corrects its outline.
"""

import math
from collections.abc import Iterator

import numpy as np

from wideberth.core.detections import Detections
from wideberth.core.track import VEHICLE, Track
from wideberth.geometry.boxes import areas, intersections, pairwise_iou, shares_within
from wideberth.geometry.matching import match
from wideberth.perception.traffic.doubles import PART_SHARE, SAME_IOU, at_feet_of, without_doubles
from wideberth.perception.traffic.flow import follow, points_xy
from wideberth.perception.traffic.foreground import Foreground
from wideberth.perception.traffic.vehicle import Vehicle, with_margin

MAX_VEHICLES, MAX_UNBOXED = 150, 12
"""The detector could not get round to more of the second. The largest are kept."""
LEAST_PX, LEAST_ONCOMING_PX = 12, 9
"""A box's longer side, in the foreground's picture. Smaller ones matter only if they may be bound for someone."""
RESTING_SHARE, PASSING_SHARE = 0.04, 0.15
"""Of a box, that is foreground: less than the first has not moved, and less than the second holds nothing that does."""
MIN_POINTS = 5
MAX_JUMP = 1.5
COAST_S, TENTATIVE_S, MAX_MISSES = 0.8, 0.25, 3
MIN_IOU, LOOSE_IOU = 0.3, 0.08
START_SCORE = 0.3
BOXED_S = 0.5
"""For so long the detector's outline is preferred to the foreground's, which has shadows and neighbours in it."""
BLOB_GAIN, FIRST_BLOB_GAIN = 0.4, 0.7
LEAST_NEIGHBOUR = 0.3
"""A blob with less of the area of a vehicle that it touches is its shadow, or a part that its box left out."""
REPORTED_SIZES, NEAR_SHARE = 0.5, 0.12
"""A doubtful one is reported once it has travelled so far, or at once if it spans this much of the picture."""
BORDER_PX = 2
SPEED_ERROR = 0.1


class VehicleTracker:
    def __init__(self, size_px: tuple[int, int], ids: Iterator[int]) -> None:
        self.vehicles: list[Vehicle] = []
        self.time_s = -math.inf
        self._size_px, self._limits_px, self._ids = size_px, np.array(size_px * 2), ids

    def boxes(self) -> np.ndarray:
        """As much of each as the picture shows."""
        xyxy = np.array([it.xyxy for it in self.vehicles]).reshape(-1, 4)
        return np.asarray(np.minimum(np.maximum(xyxy, 0), self._limits_px))

    def carry(self, foreground: Foreground, time_s: float, people_xyxy: np.ndarray) -> None:
        """Move everything on to the foreground's latest picture, and take up what else moves in it."""
        before_s, self.time_s = self.time_s, time_s
        least_px = LEAST_ONCOMING_PX if len(people_xyxy) else LEAST_PX
        blobs = foreground.blobs(people_xyxy, least_px)
        if self.vehicles:
            self._flow(foreground, blobs, before_s, people_xyxy)
            sides_px = np.diff(self.boxes().reshape(-1, 2, 2), axis=1)[:, 0] * foreground.scale
            in_view = (sides_px.min(1) > 2) & (sides_px.max(1) > 0.8 * least_px)
            self.vehicles = [it for it, shows in zip(self.vehicles, in_view, strict=True) if shows and self._lasts(it)]
        if len(blobs):
            self._fit_to(blobs)
            self._tighten(foreground)
            self._take_up(foreground, people_xyxy, least_px)
        if len(people_xyxy) and self.vehicles:
            at_feet = at_feet_of(self.boxes(), people_xyxy)
            self.vehicles = [it for it, is_theirs in zip(self.vehicles, at_feet, strict=True) if not is_theirs]

    def correct(self, whole: Detections, cut: Detections, asked: list[Vehicle]) -> None:
        """Take the detector's boxes. It was shown each of `asked`, and perhaps others."""
        # A cut box is of a neighbour that shows in part, unless it fits one that was asked about.
        asked_xyxy = self.boxes()[np.array([it in asked for it in self.vehicles], bool)]
        fits = pairwise_iou(cut.xyxy, asked_xyxy).max(1, initial=0) > MIN_IOU
        found = whole + cut[fits & (pairwise_iou(cut.xyxy, whole.xyxy).max(1, initial=0) < MIN_IOU)]
        rows, columns = self._associate(found)
        for row, column in zip(rows.tolist(), columns.tolist(), strict=True):
            vehicle, score = self.vehicles[row], float(found.scores[column])
            if not vehicle.is_covered:
                self._reshape(vehicle, found.xyxy[column], score / (score + vehicle.outline_weight))
                vehicle.note_score(score, self.time_s)
        for vehicle in asked:
            if vehicle.boxed_s < self.time_s:
                vehicle.note_score(0.0, self.time_s)
        fresh = found.scores >= START_SCORE
        fresh[columns] = fresh[len(whole) :] = False
        for column in np.flatnonzero(fresh)[: MAX_VEHICLES - len(self.vehicles)]:
            self._start(found.xyxy[column], float(found.scores[column]))

    def conclude(self) -> None:
        """End the look. Doubtful ones are reported too, so that their way so far counts once they are believed."""
        self.vehicles = without_doubles(self.vehicles, self.boxes())
        near_px = NEAR_SHARE * max(self._size_px)
        for it in self.vehicles:
            it.was_probable |= it.is_probable
            if not it.id and (it.was_probable or it.size_px > near_px or it.travelled >= REPORTED_SIZES):
                it.id = next(self._ids)

    def tracks(self, time_s: float) -> list[Track]:
        """Moved on from the latest look to `time_s`."""
        return [self._track(it, time_s - self.time_s) for it in self.vehicles if it.id]

    def _track(self, it: Vehicle, ahead_s: float) -> Track:
        (x1, y1, x2, y2), (width, height), velocity = it.ahead(ahead_s), self._size_px, it.velocity_px_s
        return Track(
            id=it.id,
            xyxy=(min(max(x1, 0), width), min(max(y1, 0), height), min(max(x2, 0), width), min(max(y2, 0), height)),
            velocity_px_s=(velocity.real, velocity.imag + it.growth_s * (y2 - y1) / 2),
            speed_error_px_s=(SPEED_ERROR * abs(velocity),) * 2,
            score=it.score,
            label=VEHICLE,
            label_held_s=it.seen_s - it.born_s,
            unseen_s=self.time_s - it.seen_s,
            feet_cut_off=y2 > height - BORDER_PX,
            confidence=it.confidence,
            is_vehicle=True,
        )

    def _flow(self, foreground: Foreground, blobs: np.ndarray, before_s: float, people_xyxy: np.ndarray) -> None:
        step_s, stirred = self.time_s - before_s, []
        shown = self.boxes()
        passing = [it.ahead(step_s) for it in self.vehicles if it.is_moving and it.travelled >= REPORTED_SIZES]
        passed = intersections(shown, with_margin(np.reshape(passing, (-1, 4)))).sum(1) > 0
        for it, share, is_passed in zip(self.vehicles, foreground.shares(shown), passed.tolist(), strict=True):
            it.blob_xyxy, it.is_covered = None, is_passed and it.is_parked
            if (it.is_moving or share >= RESTING_SHARE) and not it.is_covered:
                stirred.append(it)
            else:
                it.rest(step_s)
                it.seen_s = self.time_s if it.boxings else it.seen_s
        if not stirred:
            return
        boxes, expected = np.array([it.xyxy for it in stirred]), np.array([it.ahead(step_s) for it in stirred])
        is_new = np.array([it.born_s == before_s and not it.is_moving for it in stirred])
        if is_new.any() and len(blobs):
            expected[is_new] += self._jumps(boxes[is_new], blobs)
        points, ends = points_xy(boxes), points_xy(expected)
        # What stands lower in the picture is nearer, and hides what is behind it.
        hiders = np.vstack([boxes[[it.boxings > 0 and it.is_moving for it in stirred]], people_xyxy])
        x, y, (left, top, right, bottom) = points[..., :1], points[..., 1:], hiders.T
        hidden = ((x > left) & (x < right) & (y > top) & (y < bottom) & (bottom > boxes[:, None, 3:])).any(2)
        in_view = ((np.minimum(points, ends) > 0) & (np.maximum(points, ends) < self._size_px)).all(2)
        # One that has only just set off shows as foreground at its ends alone.
        on_it = foreground.held(points)
        on_it[(on_it.sum(1) < MIN_POINTS) & ~np.array([it.is_fast for it in stirred])] = True
        scale = foreground.scale
        moved, followed = follow(
            foreground.grey_before, foreground.grey, boxes * scale, expected * scale, in_view & on_it & ~hidden
        )
        shares = np.array(foreground.shares(moved / scale))
        jumped = is_new & (shares > 2 * PASSING_SHARE) & (hidden.mean(1) <= 0.5)
        rows = (moved / scale).tolist(), (followed | jumped).tolist(), (followed & (shares >= PASSING_SHARE)).tolist()
        for it, xyxy, has_moved, is_seen in zip(stirred, *rows, strict=True):
            it.has_changed = True
            if has_moved:
                it.move_to(xyxy, step_s)
            else:
                it.coast(step_s)
            if is_seen or (it.boxings and not it.is_moving):
                it.seen_s = self.time_s

    def _jumps(self, xyxy: np.ndarray, blobs: np.ndarray) -> np.ndarray:
        """A first guess at newcomers' moves, which may be longer than the flow can see: to the likest blob."""
        # Of one that is coming into the picture, only the leading edge shows the move, and it may grow freely.
        free = ~self._on_border(xyxy).reshape(-1, 1, 2, 2)
        moves = ((blobs - xyxy[:, None]).reshape(len(xyxy), -1, 2, 2) * free).sum(2) / np.maximum(free.sum(2), 1)
        growths = np.log(areas(blobs) / areas(xyxy)[:, None])
        costs = np.linalg.norm(moves, axis=2) / (xyxy[:, None, 2:] - xyxy[:, None, :2]).max(2)
        costs += np.abs(growths) * np.where(free.all((2, 3)) | (growths < 0), 1, 0.2)
        return np.tile(moves[np.arange(len(xyxy)), costs.argmin(1)] * (costs.min(1, keepdims=True) < MAX_JUMP), 2)

    def _fit_to(self, blobs: np.ndarray) -> None:
        """A blob that is one vehicle's alone shows that it is there, and gives the outline if the detector does not."""
        boxes = self.boxes()
        ious, held = pairwise_iou(boxes, blobs), shares_within(boxes, blobs) > 0.5
        for row, column in np.argwhere(held & (ious > LOOSE_IOU)).tolist():
            self.vehicles[row].blob_xyxy = blobs[column].tolist()
        is_own, is_entering = held.sum(0) <= held, np.asarray(self._on_border(blobs).any(1))
        for row, column in zip(*match(1 - ious, 1 - MIN_IOU), strict=True):
            it = self.vehicles[row]
            if is_own[row, column] and (it.is_moving or not it.boxings):
                it.seen_s = self.time_s
                if (it.misses and self.time_s - it.boxed_s > BOXED_S) or not it.boxings or is_entering[column]:
                    self._reshape(it, blobs[column], BLOB_GAIN if it.boxings else FIRST_BLOB_GAIN)

    def _tighten(self, foreground: Foreground) -> None:
        """Road that a box has taken in shows as background once the vehicle is fast."""
        fast = np.array([it.is_fast and it.steps > 0 for it in self.vehicles], bool)
        for row, xyxy in zip(np.flatnonzero(fast), foreground.tightened(self.boxes()[fast]), strict=True):
            it = self.vehicles[row]
            if (np.abs(xyxy - it.xyxy) > 0.15 * it.size_px).any():
                self._reshape(it, xyxy, BLOB_GAIN)

    def _take_up(self, foreground: Foreground, people_xyxy: np.ndarray, least_px: int) -> None:
        boxes = self.boxes()
        taken = with_margin(boxes[np.array([it.is_moving or not it.boxings for it in self.vehicles], bool)])
        fresh = foreground.blobs(np.vstack([taken, people_xyxy]), least_px)
        if not len(fresh):
            return
        beside = intersections(with_margin(fresh), taken) > 0
        is_part = (beside & (areas(fresh)[:, None] < LEAST_NEIGHBOUR * areas(taken))).any(1)
        fresh = fresh[~is_part & (pairwise_iou(fresh, boxes).max(1, initial=0) < MIN_IOU)]
        self.vehicles += [Vehicle(xyxy, self.time_s) for xyxy in fresh[: MAX_VEHICLES - len(self.vehicles)].tolist()]
        unboxed = sorted((it for it in self.vehicles if not it.boxings), key=lambda it: -it.size_px / (1 + it.misses))
        self.vehicles = [it for it in self.vehicles if it not in unboxed[MAX_UNBOXED:]]

    def _associate(self, found: Detections) -> tuple[np.ndarray, np.ndarray]:
        boxes = self.boxes()
        ious = pairwise_iou(boxes, found.xyxy)
        # What began as a blob may be several vehicles, or one with its shadow, and takes a much smaller box too.
        is_loose = np.array([it.boxings < 2 or it.misses > 0 for it in self.vehicles], bool)[:, None]
        holds = (shares_within(found.xyxy, boxes).T > PART_SHARE) & (ious > LOOSE_IOU) & (found.scores >= START_SCORE)
        fits = np.where(is_loose & holds, np.maximum(ious, MIN_IOU + 0.1 * ious), ious * (ious > MIN_IOU))
        # A box that is around a likelier vehicle too says nothing of this one.
        standings = np.array([it.standing for it in self.vehicles])[:, None]
        rivals = ((shares_within(boxes, found.xyxy) > PART_SHARE) & (ious > 0.2)) * standings
        fits *= (rivals.max(0, initial=0) <= standings + 0.1) | (ious > SAME_IOU)
        return match(1 - fits * (0.4 + found.scores), 1 - 0.4 * MIN_IOU)

    def _reshape(self, vehicle: Vehicle, xyxy: np.ndarray, gain: float) -> None:
        """An edge on the picture's border says only that the vehicle reaches at least that far."""
        misses = xyxy - vehicle.xyxy
        gains = np.where(self._on_border(xyxy), misses * [-1, -1, 1, 1] > 0, gain)
        vehicle.place((vehicle.xyxy + misses * gains).tolist())

    def _start(self, xyxy: np.ndarray, score: float) -> None:
        boxes = self.boxes()
        inside, around = shares_within(xyxy[None], boxes)[0], shares_within(boxes, xyxy[None])[:, 0]
        nested = (self.vehicles[row] for row in np.flatnonzero(np.maximum(inside, around) > PART_SHARE))
        for it in nested:
            if it.is_covered or (self.time_s - it.boxed_s <= BOXED_S and (it.is_probable or it.score > score)):
                return
        vehicle = Vehicle(xyxy.tolist(), self.time_s)
        vehicle.note_score(score, self.time_s)
        if inside.max(initial=0) > 0.2:  # two that were taken for one have moved alike
            other = self.vehicles[inside.argmax()]
            vehicle.velocity_px_s, vehicle.growth_s = other.velocity_px_s, other.growth_s
        self.vehicles.append(vehicle)

    def _lasts(self, vehicle: Vehicle) -> bool:
        if vehicle.misses >= MAX_MISSES and vehicle.boxings and not vehicle.is_moving:
            return False
        return self.time_s - vehicle.seen_s <= (COAST_S if vehicle.id and vehicle.boxings else TENTATIVE_S)

    def _on_border(self, xyxy: np.ndarray) -> np.ndarray:
        return np.concatenate([xyxy[..., :2], self._limits_px[2:] - xyxy[..., 2:]], axis=-1) <= BORDER_PX
