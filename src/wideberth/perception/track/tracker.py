"""Detections in, tracks out."""

import itertools
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from wideberth.core.card import ScoreCalibration
from wideberth.core.detections import Detections
from wideberth.core.track import MIN_CONFIDENCE, PERSON, WORKER, Track
from wideberth.geometry.boxes import are_wider, grown, intersections, longest_sides, pairwise_iou, shares_within
from wideberth.geometry.matching import match
from wideberth.perception.track.appearance import APPEARANCE_SIZE, differences
from wideberth.perception.track.kalman import BOTTOM, VX, VY, KalmanFilter
from wideberth.perception.track.merges import are_one_person, part_shares, span_others, split_merged
from wideberth.perception.track.perspective import Perspective
from wideberth.perception.track.realness import Fitted, bundled_fit
from wideberth.perception.track.reunion import lost_self
from wideberth.perception.track.settings import TrackerSettings
from wideberth.perception.track.tracklet import UNCHANGED_SHARE, Sighting, Tracklet

CUT_OFF_SHARE = 0.02
"""A box this near the picture's border, in body heights, is taken to be cut by it."""
UNBELIEVED_NOISE, MERGED_NOISE = 30.0, 2.0
EAGER_SIGHTINGS, SOUGHT_CONFIDENCE = 3, 0.1
"""A tentative track is hurried and followed for this many, and then while it is that likely. Otherwise
only scans and movement keep it."""
SMALL_PX = 48.0
AT_REST_SPEED = 0.05
"""Body heights a second."""
RESHAPED_SHARE, WIDE_ASPECT, SURE_SCORE = 0.4, 0.8, 0.55
WEAK_BOX_IOU = 0.2
SQUAT_ASPECT = 0.42
"""Width over height. A slimmer box is of a whole person."""
WORKER_LOG_ODDS, RIDER_LOG_ODDS = 1.5, 0.5


@dataclass(frozen=True)
class Cues:
    """What the picture says of each box."""

    appearances: np.ndarray
    foreground: np.ndarray
    absurd: np.ndarray

    @classmethod
    def none(cls, count: int) -> Cues:
        alike = np.full((count, APPEARANCE_SIZE), APPEARANCE_SIZE**-0.5)
        return cls(alike, np.full(count, np.nan), np.zeros(count, bool))


@dataclass(frozen=True)
class Expected:
    """Where to look for those who were seen of late."""

    tracklets: list[Tracklet]
    xyxy: np.ndarray
    errors_px: np.ndarray
    """How far off each box may be in x and y."""


class Tracker:
    def __init__(
        self,
        size_px: tuple[int, int],
        classes: Sequence[str] = ("person",),
        settings: TrackerSettings | None = None,
        fitted: Fitted | None = None,
        ids: Iterator[int] | None = None,
    ) -> None:
        self.settings, self.fitted = settings or TrackerSettings(), fitted or bundled_fit()
        self.tracklets: list[Tracklet] = []
        self.time_s, self.calibration, self.small_px = 0.0, ScoreCalibration(), SMALL_PX
        self._size_px, self.classes, self._ids = size_px, classes, ids or itertools.count(1)
        self._filter, self._perspective = KalmanFilter(self.fitted.noise), Perspective(size_px[1])

    def update(
        self,
        found: Detections,
        time_s: float,
        cues: Cues | None = None,
        verify: Callable[[], bool] = lambda: False,
        resting: Collection[Tracklet] = (),
    ) -> None:
        """Take one look, which left out those who are `resting`.

        `verify` may give tracklets a verdict, and says whether they need one to be confirmed.
        """
        if self.tracklets:
            self._drop_stale(time_s)
            coasting = np.array([not it.is_seen for it in self.tracklets], bool)
            self._filter.predict(time_s - self.time_s, self._perspective.growth, coasting)
            cut = np.array([it.last.feet_cut_off for it in self.tracklets], bool) & ~coasting
            if cut.any():
                self._filter.loosen_shape(cut, time_s - self.time_s)
        self.time_s = time_s
        for tracklet in self.tracklets:
            if tracklet not in resting:
                tracklet.looked_s = time_s
        if len(found):
            self._observe(found, cues or Cues.none(len(found)))
        if not self.tracklets:
            return
        self._note_cover()
        awaits_verdict = verify()
        for tracklet in [it for it in self.tracklets if it.seen_s == time_s]:
            tracklet.weigh(self.fitted, awaits_verdict=awaits_verdict)
            if tracklet.has_just_convinced and (known := lost_self(tracklet, self.tracklets)):
                self._reunite(known, tracklet)
            elif not tracklet.id and tracklet.confidence >= MIN_CONFIDENCE["high"]:
                tracklet.id = next(self._ids)
            elif tracklet.is_denied:
                tracklet.id = 0

    def boxes(self) -> np.ndarray:
        """Each tracklet's, at the latest look."""
        return self._filter.boxes()

    def tracks(self, time_s: float) -> list[Track]:
        """Those confirmed, moved on from the latest look to `time_s`."""
        if not self.tracklets:
            return []
        boxes, velocities = self._filter.boxes(time_s - self.time_s).tolist(), self._filter.means[:, VX:].tolist()
        errors = np.sqrt(self._filter.covariances[:, [VX, VY], [VX, VY]]).tolist()
        return [
            self._track(tracklet, box, velocity, error)
            for tracklet, box, velocity, error in zip(self.tracklets, boxes, velocities, errors, strict=True)
            if tracklet.is_shown and 0 < (box[0] + box[2]) / 2 < self._size_px[0]
        ]

    def expect(self, time_s: float) -> Expected:
        rows = [row for row, tracklet in enumerate(self.tracklets) if self._is_sought(tracklet)]
        if not rows:
            return Expected([], np.zeros((0, 4)), np.zeros((0, 2)))
        ahead_s = time_s - self.time_s
        places = self._filter.boxes(ahead_s)[rows], self._filter.errors_px(ahead_s)[rows]
        return Expected([self.tracklets[row] for row in rows], *places)

    @property
    def is_unsure(self) -> bool:
        """Whether someone awaits confirmation, or people overlap, which is where identities are lost."""
        return any(it.hidden and it.is_shown if it.id else it.is_seen and self._is_sought(it) for it in self.tracklets)

    @property
    def is_at_rest(self) -> bool:
        """Whether all who are sought are confirmed, were seen at the latest look, and stand still."""
        speeds = np.abs(self._filter.means[:, VX:]).max(1, initial=0.0).tolist()
        return all(
            it.id and it.is_seen and speed < AT_REST_SPEED * it.last.size_px and it.sightings > 10
            for it, speed in zip(self.tracklets, speeds, strict=True)
            if self._is_sought(it)
        )

    def hold(self, row: int, xyxy: np.ndarray) -> None:
        """The detector has lost this person, who is known to lie or stand here."""
        tracklet = self.tracklets[row]
        tracklet.seen_s, tracklet.xyxy = self.time_s, xyxy.tolist()
        self._filter.reset(np.array([row]), xyxy[None])

    def use_classes(self, classes: Sequence[str], person_id: int) -> None:
        """Go on with another model, whose classes are voted on afresh."""
        if classes != self.classes:
            self.classes = classes
            for tracklet in self.tracklets:
                tracklet.forget_class(len(classes), person_id)

    def forget(self) -> None:
        """Drop everyone, as after a break in the video. Ids are never used twice."""
        self._keep(np.zeros(len(self.tracklets), bool))

    def _reunite(self, known: Tracklet, newcomer: Tracklet) -> None:
        """The known one takes the newcomer's place, and its filter."""
        known.sight(newcomer.last)
        self._keep(np.array([it is not known for it in self.tracklets]))
        self.tracklets[self.tracklets.index(newcomer)] = known

    def _track(self, tracklet: Tracklet, box: list, velocity: list, error: list) -> Track:
        label, verdict = self.classes[tracklet.class_id], tracklet.verdict if tracklet.verdicts else None
        if tracklet.opinions and label == PERSON and min(it.worker for it in tracklet.opinions) > WORKER_LOG_ODDS:
            label = WORKER
        return Track(
            id=tracklet.id,
            xyxy=tuple(box),
            velocity_px_s=tuple(velocity),
            speed_error_px_s=tuple(error),
            score=tracklet.last.score,
            label=label,
            label_held_s=tracklet.seen_s - tracklet.label_since_s,
            unseen_s=tracklet.looked_s - tracklet.seen_s,
            feet_cut_off=tracklet.last.feet_cut_off,
            confidence=tracklet.confidence,
            lying=tracklet.is_lying,
            riding=bool(verdict and verdict.rider > RIDER_LOG_ODDS),
            fixture=tracklet.is_fixture,
        )

    def _is_sought(self, tracklet: Tracklet) -> bool:
        unseen_s = self.time_s - max(tracklet.seen_s, tracklet.merged_s)
        if tracklet.id:
            return unseen_s <= self.settings.sought_s
        in_doubt = tracklet.sightings < EAGER_SIGHTINGS or (
            tracklet.confidence > SOUGHT_CONFIDENCE and not tracklet.is_fixture
        )
        return in_doubt and unseen_s <= self.settings.tentative_s

    def _observe(self, found: Detections, cues: Cues) -> None:
        settings = self.settings
        parts = part_shares(found.xyxy, found.scores >= settings.start_score)
        odds = found.scores / (1 - found.scores + 1e-6) * np.exp(-settings.part_log_odds * parts)
        found = Detections(found.xyxy, odds / (1 + odds), found.class_ids)
        covered = _covered_shares(found.xyxy, found.scores >= settings.start_score)
        noisiness = self.fitted.noise.of_boxes(found.scores, covered)
        # What was always there is nobody who has walked in, unless the detector is sure.
        walkers = np.array([it.stands_out for it in self.tracklets], bool)
        still = np.array([it.lies_still for it in self.tracklets], bool)
        barred = still[:, None] | (walkers[:, None] & (cues.foreground < UNCHANGED_SHARE / 2))
        barred = (barred & (found.scores < 0.7)) | (found.scores < settings.min_score)
        rows, columns = self._associate(found, cues, noisiness, covered, barred)
        if len(rows):
            covered[columns[self._correct(rows, found.xyxy[columns], noisiness[columns])]] = 1.0
        fresh = found.scores >= settings.start_score
        fresh[columns] = False
        if fresh.any():
            rivals = found.scores > found.scores[:, None]
            rivals[:, columns] = True
            fresh &= ~(rivals & are_one_person(found.xyxy, settings.start_iou)).any(1)
            fresh[fresh] = ~span_others(found.xyxy[fresh], found.xyxy[columns])
            reshaped = self._reshape(found, barred | ~fresh | (covered > settings.hidden_cover), rows)
            rows, columns = np.append(rows, reshaped[0]), np.append(columns, reshaped[1])
            fresh[columns] = False
        cut_off = found.xyxy[:, 3] > self._size_px[1] - CUT_OFF_SHARE * found.heights_px
        log_odds = map(self.calibration.log_odds, found.scores.tolist())
        fields = found.xyxy.tolist(), found.scores.tolist(), log_odds, found.class_ids.tolist(), cues.appearances
        small = np.log(self.small_px / longest_sides(found.xyxy)).clip(0)
        flags = (
            covered.tolist(),
            parts.tolist(),
            small.tolist(),
            cues.foreground.tolist(),
            cues.absurd.tolist(),
            cut_off.tolist(),
        )
        sightings = [Sighting(self.time_s, *row) for row in zip(*fields, *flags, strict=True)]
        for row, column in zip(rows.tolist(), columns.tolist(), strict=True):
            self.tracklets[row].sight(sightings[column])
        self._perspective.learn(found.xyxy[(found.scores > 0.6) & (covered < 0.1) & ~cut_off])
        if fresh.any():
            self._filter.add(found.xyxy[fresh])
            self.tracklets += [Tracklet(settings, len(self.classes), sightings[i]) for i in np.flatnonzero(fresh)]

    def _associate(
        self, found: Detections, cues: Cues, noisiness: np.ndarray, covered: np.ndarray, barred: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        settings = self.settings
        known = np.array([it.appearance for it in self.tracklets]).reshape(-1, APPEARANCE_SIZE)
        costs = self._filter.negative_log_likelihoods(found.xyxy, noisiness)
        costs -= settings.weak_weight * np.log(found.scores)
        unlike = np.maximum(differences(known, cues.appearances) - settings.usual_difference, 0)
        costs += settings.appearance_weight * unlike * (1 - 0.5 * covered)
        # A tentative track must not take a box from a confirmed one that fits about as well.
        confirmed = np.array([it.id > 0 for it in self.tracklets], bool)
        costs += settings.tentative_cost * ~confirmed[:, None]
        # A weak box is too often a chair or someone else's limb to move a known person far, or to bring back the lost.
        lost = np.array([self.time_s - it.seen_s > settings.sought_s for it in self.tracklets], bool)
        astray = lost[:, None] | (confirmed[:, None] & (pairwise_iou(self.boxes(), found.xyxy) < WEAK_BOX_IOU))
        costs[barred | (astray & (found.scores < settings.start_score))] = settings.max_cost
        return match(costs, settings.max_cost)

    def _reshape(self, found: Detections, barred: np.ndarray, matched: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Someone who falls or gets up changes shape faster than a filter believes. A box in their place is theirs."""
        lost = np.array([it.id > 0 and not (it.hidden or it.is_seen) for it in self.tracklets], bool)
        lost[matched] = False
        if not lost.any():
            return np.zeros(0, np.intp), np.zeros(0, np.intp)
        last_xyxy = np.array([it.xyxy for it in self.tracklets])
        shared = np.maximum(shares_within(last_xyxy, found.xyxy), shares_within(found.xyxy, last_xyxy).T)
        alike = np.abs(np.log(longest_sides(found.xyxy) / longest_sides(last_xyxy)[:, None])) < 1
        # With nobody else about, a sure box can only be theirs, however they came nearer or turned.
        known = np.array([it.id > 0 and it.is_shown for it in self.tracklets], bool)
        alone = (found.scores > SURE_SCORE) & (
            (intersections(grown(found.xyxy, 0.1), last_xyxy) > 0) @ known.astype(int) == 1
        )
        alike &= (
            are_wider(last_xyxy, WIDE_ASPECT)[:, None] | are_wider(found.xyxy, WIDE_ASPECT) | (alone & known[:, None])
        )
        rows, columns = match(1 - shared * (lost[:, None] & alike & ~barred), 1 - RESHAPED_SHARE)
        self._filter.reset(rows, found.xyxy[columns])
        return rows, columns

    def _correct(self, rows: np.ndarray, xyxy: np.ndarray, noisiness: np.ndarray) -> list[int]:
        """Believe each side of a box only as far as it is the person's own. Returns which boxes held two people."""
        settings, expected, matched = self.settings, self._filter.boxes(), set(rows.tolist())
        missing = [i for i, it in enumerate(self.tracklets) if i not in matched and not it.is_seen and it.is_shown]
        splits = split_merged(expected[rows], xyxy, expected[missing], settings.merge_gain) if missing else []
        for index, other, (own_xyxy, other_xyxy) in splits:
            xyxy[index] = own_xyxy
            noisiness[index] *= MERGED_NOISE
            rows, xyxy = np.append(rows, missing[other]), np.vstack([xyxy, other_xyxy])
            noisiness = np.append(noisiness, noisiness[index])
            self.tracklets[missing[other]].merged_s = self.time_s
        expected = expected[rows]
        heights = expected[:, 3] - expected[:, 1]
        sunk, risen = (xyxy[:, 1] - expected[:, 1]) / heights, (expected[:, 3] - xyxy[:, 3]) / heights
        noise = np.repeat(noisiness[:, None], 4, axis=1)
        # Shorter from below, with the head where it should be: something hides the feet.
        feet_hidden = (risen > settings.hidden_feet_share) & (risen > 2 * np.abs(sunk))
        feet_hidden &= are_wider(xyxy, SQUAT_ASPECT)
        for index, (row, hidden) in enumerate(zip(rows.tolist(), feet_hidden.tolist(), strict=True)):
            if self.tracklets[row].doubts_feet(self.time_s, hidden):
                noise[index, BOTTOM] *= UNBELIEVED_NOISE
        self._filter.correct(rows, xyxy, noise)
        return [index for index, _, _ in splits]

    def _note_cover(self) -> None:
        confirmed = np.array([it.is_probable and it.is_seen for it in self.tracklets], bool)
        for tracklet, cover in zip(self.tracklets, _covered_shares(self.boxes(), confirmed).tolist(), strict=True):
            tracklet.cover, tracklet.hidden = cover, cover > self.settings.hidden_cover

    def _drop_stale(self, time_s: float) -> None:
        width, height = self._size_px
        keep = []
        for tracklet, (x1, y1, x2, y2) in zip(self.tracklets, self.boxes().tolist(), strict=True):
            in_picture = 0 < (x1 + x2) / 2 < width and y1 < height and y2 > 0
            # A fall throws the prediction far off, and the body may be slow to come to rest.
            may_have_fallen = tracklet.is_wide and tracklet.is_plain
            missed = not tracklet.is_seen
            # A look-alike that stays put is remembered from scan to scan, and so is not verified anew each time.
            fleeting = missed and not tracklet.id and not (tracklet.verdicts and not tracklet.has_moved)
            patience_s = self.settings.tentative_s if fleeting else self.settings.memory_s
            keep.append(time_s - tracklet.seen_s <= patience_s and (in_picture or may_have_fallen or not missed))
        if not all(keep):
            self._keep(np.array(keep))

    def _keep(self, rows: np.ndarray) -> None:
        self._filter.keep(rows)
        self.tracklets = [tracklet for tracklet, kept in zip(self.tracklets, rows, strict=True) if kept]


def _covered_shares(xyxy: np.ndarray, covering: np.ndarray) -> np.ndarray:
    """The largest share of each box that another covers, of those that `covering` marks."""
    shares = shares_within(xyxy, xyxy) * covering
    np.fill_diagonal(shares, 0)
    return np.asarray(shares.max(1))
