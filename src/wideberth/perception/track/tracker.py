"""Detections in, people out."""

from collections.abc import Sequence

import numpy as np

from wideberth.core.detections import Detections
from wideberth.core.track import Track
from wideberth.geometry.boxes import feet_xy, pairwise_iou, shares_within
from wideberth.geometry.matching import match
from wideberth.perception.track.appearance import APPEARANCE_SIZE, differences
from wideberth.perception.track.kalman import BOTTOM, VX, VY, KalmanFilter
from wideberth.perception.track.merges import split_merged, stands_within
from wideberth.perception.track.perspective import Perspective
from wideberth.perception.track.settings import TrackerSettings
from wideberth.perception.track.tracklet import Sighting, Tracklet

CUT_OFF_SHARE = 0.02
"""A box this near the picture's border, in body heights, is taken to be cut by it."""


class Tracker:
    def __init__(
        self,
        size_px: tuple[int, int],
        classes: Sequence[str] = ("person",),
        settings: TrackerSettings | None = None,
        *,
        first_id: int = 1,
    ) -> None:
        self.settings = settings or TrackerSettings()
        self._size_px, self._classes = size_px, classes
        self._motion, self._perspective = KalmanFilter(self.settings), Perspective(size_px[1])
        self._people: list[Tracklet] = []
        self._time_s, self._last_id = 0.0, first_id - 1
        self._overlapping = False

    def update(
        self,
        found: Detections,
        time_s: float,
        appearances: np.ndarray | None = None,
        doubts: np.ndarray | None = None,
    ) -> list[Track]:
        """Take one look. `doubts` come off the scores when a track is begun or confirmed, and never once it is."""
        if appearances is None:
            appearances = np.full((len(found), APPEARANCE_SIZE), APPEARANCE_SIZE**-0.5)
        if self._people:
            self._drop_stale(time_s)
            coasting = np.array([person.seen_s < self._time_s for person in self._people], bool)
            self._motion.predict(time_s - self._time_s, self._perspective.growth, coasting)
            cut = np.array([person.feet_cut_off for person in self._people], bool) & ~coasting
            if cut.any():
                self._motion.loosen_shape(cut, time_s - self._time_s)
        self._time_s, self._overlapping = time_s, False
        if len(found):
            self._observe(found, appearances, np.zeros(len(found)) if doubts is None else doubts)
        if self._people:
            self._review()
        return self.tracks(time_s)

    def tracks(self, time_s: float) -> list[Track]:
        """The confirmed people, moved on from the latest look to `time_s`."""
        if not self._people:
            return []
        motion = self._motion
        boxes, velocities = motion.boxes(time_s - self._time_s).tolist(), motion.means[:, VX:].tolist()
        errors = np.sqrt(motion.covariances[:, [VX, VY], [VX, VY]]).tolist()
        return [
            Track(
                id=person.id,
                xyxy=tuple(box),
                velocity_px_s=tuple(velocity),
                speed_error_px_s=tuple(error),
                score=person.score,
                label=self._classes[person.class_id],
                label_held_s=person.seen_s - person.label_since_s,
                unseen_s=self._time_s - person.seen_s,
                feet_cut_off=person.feet_cut_off,
            )
            for person, box, velocity, error in zip(self._people, boxes, velocities, errors, strict=True)
            if person.is_shown(self._time_s) and 0 < (box[0] + box[2]) / 2 < self._size_px[0]
        ]

    def expect(self, time_s: float) -> np.ndarray:
        """Where to look for those seen of late, confirmed or not: each box, and how far off it may be in x and y."""
        sought = np.array([person.is_sought(self._time_s) for person in self._people], bool)
        if not sought.any():
            return np.zeros((0, 6))
        ahead_s = time_s - self._time_s
        return np.column_stack([self._motion.boxes(ahead_s), self._motion.errors_px(ahead_s)])[sought]

    @property
    def is_unsure(self) -> bool:
        """Whether someone awaits confirmation, or people overlap, which is where identities are lost."""
        return self._overlapping or any(not person.id and person.seen_s == self._time_s for person in self._people)

    def use_classes(self, classes: Sequence[str]) -> None:
        """Go on with another model, whose classes are voted on afresh."""
        if classes != self._classes:
            self._classes = classes
            for person in self._people:
                person.forget_class(len(classes))

    def forget(self) -> None:
        """Drop everyone, as after a break in the video. Ids are never used twice."""
        self._keep(np.zeros(len(self._people), bool))

    def _observe(self, found: Detections, appearances: np.ndarray, doubts: np.ndarray) -> None:
        settings = self.settings
        covered = _covered_shares(found.xyxy, found.scores >= settings.start_score)
        weakness = (0.7 / np.minimum(found.scores, 0.7)) ** settings.weak_noise_power
        noisiness = (1 + (settings.crowded_noise - 1) * covered) * weakness
        rows, columns = self._associate(found, appearances, noisiness, covered)
        if len(rows):
            covered[columns[self._correct(rows, found.xyxy[columns], noisiness[columns])]] = 1.0
        beliefs = found.scores - doubts
        columns_of = found.scores.tolist(), beliefs.tolist(), found.class_ids.tolist(), appearances, covered.tolist()
        cut_off = found.xyxy[:, 3] > self._size_px[1] - CUT_OFF_SHARE * found.heights_px
        places = feet_xy(found.xyxy).tolist(), found.heights_px.tolist(), cut_off.tolist()
        sightings = [Sighting(self._time_s, *row) for row in zip(*columns_of, *places, strict=True)]
        for row, column in zip(rows.tolist(), columns.tolist(), strict=True):
            self._people[row].sight(sightings[column])
        whole = (beliefs > settings.sure_score) & (covered < 0.1) & ~cut_off
        self._perspective.learn(found.xyxy[whole])
        fresh = beliefs >= settings.start_score
        fresh[columns] = False
        if fresh.any():
            rivals = found.scores > found.scores[:, None]
            rivals[:, columns] = True
            fresh &= ~(rivals & (pairwise_iou(found.xyxy, found.xyxy) > settings.start_iou)).any(1)
            self._motion.add(found.xyxy[fresh])
            self._people += [Tracklet(settings, len(self._classes), sightings[i]) for i in np.flatnonzero(fresh)]

    def _associate(
        self, found: Detections, appearances: np.ndarray, noisiness: np.ndarray, covered: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        settings = self.settings
        known = np.array([person.appearance for person in self._people]).reshape(-1, APPEARANCE_SIZE)
        costs = self._motion.surprise(found.xyxy, noisiness) - settings.weak_weight * np.log(found.scores)
        unlike = np.maximum(differences(known, appearances) - settings.usual_difference, 0)
        costs += settings.appearance_weight * unlike * (1 - 0.5 * covered)
        # A track on trial must not take a box from a confirmed one that fits about as well.
        costs += np.array([0.0 if person.id else settings.trial_cost for person in self._people])[:, None]
        # A weak box is too often part of someone else to bring back a track that has been lost for long.
        lost = np.array([self._time_s - person.seen_s > settings.weak_reach_s for person in self._people], bool)
        costs[lost[:, None] & (found.scores < settings.start_score)] = settings.max_cost
        return match(costs, settings.max_cost)

    def _correct(self, rows: np.ndarray, xyxy: np.ndarray, noisiness: np.ndarray) -> list[int]:
        """Believe each side of a box only as far as it is the person's own. Returns which boxes held two people."""
        settings, expected, matched = self.settings, self._motion.boxes(), set(rows.tolist())
        missing = [i for i, p in enumerate(self._people) if i not in matched and p.is_shown(self._time_s)]
        splits = split_merged(expected[rows], xyxy, expected[missing], settings.merge_gain) if missing else []
        for index, other, (own_xyxy, other_xyxy) in splits:
            xyxy[index] = own_xyxy
            noisiness[index] *= settings.merged_noise
            rows, xyxy = np.append(rows, missing[other]), np.vstack([xyxy, other_xyxy])
            noisiness = np.append(noisiness, noisiness[index])
            self._people[missing[other]].merged_s = self._time_s
        expected = expected[rows]
        heights = expected[:, 3] - expected[:, 1]
        sunk, risen = (xyxy[:, 1] - expected[:, 1]) / heights, (expected[:, 3] - xyxy[:, 3]) / heights
        noise = np.repeat(noisiness[:, None], 4, axis=1)
        # Shorter from below, with the head where it should be: something hides the feet.
        feet_hidden = (risen > settings.hidden_share) & (risen > 2 * np.abs(sunk))
        for index, (row, hidden) in enumerate(zip(rows.tolist(), feet_hidden.tolist(), strict=True)):
            if self._people[row].doubts_feet(self._time_s, hidden):
                noise[index, BOTTOM] *= settings.hidden_noise
        self._motion.correct(rows, xyxy, noise)
        return [index for index, _, _ in splits]

    def _review(self) -> None:
        seen = np.array([person.seen_s == self._time_s for person in self._people], bool)
        if len(self._people) > 1 or not seen.all():
            hidden = _covered_shares(self._motion.boxes(), seen) > self.settings.hidden_cover
            for person, is_hidden in zip(self._people, hidden.tolist(), strict=True):
                person.hidden = is_hidden
            self._overlapping = any(person.hidden and person.is_shown(self._time_s) for person in self._people)
        if len(self._people) > 1:
            self._absorb_legs(seen)
        for person in self._people:
            if not person.id and person.has_proved_real:
                self._last_id += 1
                person.id = self._last_id

    def _absorb_legs(self, seen: np.ndarray) -> None:
        """A track of legs alone gives way to one of the whole person who stands on them, which takes its id."""
        pairs = [
            (legs, whole) for legs, whole in np.argwhere(stands_within(self._motion.boxes())).tolist() if seen[whole]
        ]
        keep = np.ones(len(self._people), bool)
        for legs, whole in pairs:
            if not (self._people[legs].id and self._people[whole].id) and keep[legs] and keep[whole]:
                self._people[whole].id = self._people[whole].id or self._people[legs].id
                keep[legs] = False
        if not keep.all():
            self._keep(keep)

    def _drop_stale(self, time_s: float) -> None:
        width, height = self._size_px
        keep = []
        for person, (x1, y1, x2, y2) in zip(self._people, self._motion.boxes().tolist(), strict=True):
            in_picture = 0 < (x1 + x2) / 2 < width and y1 < height and y2 > 0
            missed = person.seen_s < self._time_s
            on_trial = missed and not person.id
            patience_s = self.settings.trial_s if on_trial else self.settings.memory_s
            gone = time_s - person.seen_s > patience_s or (missed and not in_picture)
            keep.append(not (gone or person.has_proved_false))
        if not all(keep):
            self._keep(np.array(keep))

    def _keep(self, rows: np.ndarray) -> None:
        self._motion.keep(rows)
        self._people = [person for person, kept in zip(self._people, rows, strict=True) if kept]


def _covered_shares(xyxy: np.ndarray, covering: np.ndarray) -> np.ndarray:
    """The largest share of each box that another covers, of those that `covering` marks."""
    shares = shares_within(xyxy, xyxy) * covering
    np.fill_diagonal(shares, 0)
    return np.asarray(shares.max(1))
