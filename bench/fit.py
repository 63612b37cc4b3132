"""Fits what the tracker takes from data: the model's score calibration, the filter's noise, and which tracks are real.

`record` follows the footage and keeps what was seen. `fit` writes bundled/fitted.json and the model's card from that.
What is seen depends on the fit, so after a change of model do both twice. `bench/accuracy.py --left-out` fits again for
each camera, without it.
"""

import argparse
import json
import pickle
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict, astuple, dataclass, field, replace
from pathlib import Path

import numpy as np
import onnx
from scipy.optimize import minimize
from scipy.special import expit
from trials import LABELLED, Trial, deserted, labelled

from wideberth import Detector
from wideberth.core.card import ScoreCalibration
from wideberth.geometry.boxes import pairwise_iou
from wideberth.geometry.matching import match
from wideberth.perception.detect.detector import find_model
from wideberth.perception.perception import Perception
from wideberth.perception.track.kalman import KalmanFilter
from wideberth.perception.track.perspective import Perspective
from wideberth.perception.track.realness import FITTED_FILE, Evidence, Fitted
from wideberth.perception.track.settings import Noise
from wideberth.site.camera import Camera
from wideberth.site.scene import Scene

RECORDS = Path(__file__).parents[1] / "runs" / "fit.pickle"
SAME_IOU, OTHER_IOU = 0.45, 0.3
EVERY_ID = range(1, 2**31)
"""Awaiting them all spaces the looks evenly, which lets the filter take all of a camera's people at once."""
STRETCH_LOOKS = 12
STRIDE_LOOKS = 3
"""A box's error lasts for a few looks. Fitted on every look, the filter would learn to trust boxes too much."""
ALIKE_LOOKS = 2
"""The tracker does take every look, so each error is widened as if this many were worth one."""
RIDGE = 40.0
GUESS = Evidence(
    one=0,
    score=0.6,
    waited=-0.4,
    foreground=1,
    walked=1,
    fixture=-0.7,
    small=-1.5,
    covered=-1.5,
    person=1.3,
    part=-0.7,
    dissent=0.7,
)
DESERTED_WEIGHT = 4.0
"""Of a track in a clip with nobody. A real camera sees far more such time for each arrival than the footage has."""
MISS_COST = 1.4
"""Of a real track that is not believed, against 1 for a false one that is."""


@dataclass
class Record:
    source: str
    scores: list[tuple[float, float, bool]] = field(default_factory=list)
    """The log-odds of each box's own score, how like a part of another it is, and whether it is a person."""
    evidence: list[tuple[Evidence, bool, bool, float]] = field(default_factory=list)
    """Of tracks that were still in doubt: whether they had a verdict, whether they were real, and their weight."""
    paths: dict[float, dict[int, list[float]]] = field(default_factory=dict)
    """For each labelled person and look: the box, its score, and how covered it was."""
    step_s: float = 0.0
    growth: float = 0.0


def record(trial: Trial, detector: Detector | None = None) -> Record:
    detector = detector or Detector.load()
    kept, is_labelled = Record(trial.source), trial.source in LABELLED
    truth = np.loadtxt(trial.path.parent / "gt.txt", delimiter=",") if is_labelled else np.zeros((0, 10))
    truth[:, 4:6] += truth[:, 2:4]
    if is_labelled:
        truth[:, 2:6] = np.sort(trial.moved(truth[:, 2:6]).reshape(-1, 2, 2), axis=1).reshape(-1, 4)
    perception, looks, doubted = None, 0, {}
    for frame in trial.frames():
        if perception is None:
            perception = Perception(Scene.fit(Camera(source="footage"), frame.size_px), detector)
            perspective = Perspective(frame.size_px[1])
        undecided = {it for it in perception.people.tracklets if it.confidence < 0.5}
        if not perception.observe(frame, EVERY_ID if is_labelled else ()).looked:
            continue
        looks, people = looks + 1, truth[truth[:, 0] == frame.number]
        perspective.learn(people[:, 2:6])
        seen = [it for it in perception.people.tracklets if it.last.time_s == frame.time_s]
        overlaps = pairwise_iou(np.reshape([it.last.xyxy for it in seen], (-1, 4)), people[:, 2:6])
        # Of two tracks on one person, the one that is believed already is the real one.
        bonus = np.reshape([0.0 if it in undecided or it.sightings == 1 else 0.5 for it in seen], (-1, 1))
        owners = dict(zip(*match(np.where(overlaps > SAME_IOU, -overlaps - bonus, 0), 0.0), strict=True))
        for row, tracklet in enumerate(seen):
            box, is_real = tracklet.last, row in owners
            if is_real:
                kept.paths.setdefault(people[owners[row], 1], {})[looks] = [*box.xyxy, box.score, box.covered]
            elif np.delete(overlaps[row], list(owners.values())).max(initial=0) > OTHER_IOU:
                continue  # a poor box of someone whom no other track has
            log_odds = np.log(box.score / (1 - box.score)) + perception.people.settings.part_log_odds * box.part
            # The labels leave out some people who are far away or indoors.
            if is_known := is_real or not is_labelled or overlaps[row].max(initial=0) > 0.15:
                kept.scores.append((log_odds, box.part, is_real))
            if tracklet in undecided:
                doubted.setdefault(tracklet, []).append((tracklet.evidence, bool(tracklet.verdicts), is_real, is_known))
    kept.evidence = [(*row, known * len(rows) ** -0.5) for rows in doubted.values() for *row, known in rows]
    kept.step_s, kept.growth = frame.time_s / max(looks - 1, 1), perspective.growth
    return kept


def logistic(rows: np.ndarray, answers: np.ndarray, weights: np.ndarray, guess: np.ndarray) -> np.ndarray:
    """A few cameras can show any correlation, so weights keep the sign of their guess, and are drawn towards it.

    The first column is the intercept, which is free.
    """
    ridge = RIDGE * (np.arange(len(guess)) > 0)

    def cost(fitted: np.ndarray) -> tuple[float, np.ndarray]:
        log_odds, strayed = rows @ fitted, ridge * (fitted - guess)
        errors = weights @ (np.logaddexp(0, log_odds) - answers * log_odds) + strayed @ (fitted - guess) / 2
        return errors, rows.T @ (weights * (expit(log_odds) - answers)) + strayed

    bounds = [(None, None), *((None if it < 0 else 0, None if it > 0 else 0) for it in guess[1:])]
    return minimize(cost, guess, jac=True, bounds=bounds).x.round(3)


def fit_scores(records: list[Record]) -> ScoreCalibration:
    """People and everything else weigh the same, so that 0.5 is a score that speaks for neither."""
    *columns, real = np.array([row for it in records for row in it.scores]).T
    weights = np.where(real, 0.5 / real.mean(), 0.5 / (1 - real.mean()))
    offset, scale, _ = logistic(
        np.column_stack([np.ones(len(real)), *columns]), real, weights, np.array([0, 1, -1])
    ).tolist()
    return ScoreCalibration(scale=scale, offset=offset)


def fit_realness(records: list[Record], *, with_verdict: bool) -> Evidence:
    """The model without a verdict also serves other detectors, so it does not learn to fear this one's look-alikes."""
    blank = {} if with_verdict else {"fixture": 0.0, "person": 0.0, "part": 0.0, "dissent": 0.0}
    rows = [
        (
            evidence._replace(**blank),
            real,
            weight * (DESERTED_WEIGHT if with_verdict and it.source not in LABELLED else 1),
        )
        for it in records
        for evidence, has_verdict, real, weight in it.evidence
        if has_verdict or not with_verdict
    ]
    evidence, real, weights = (np.array(column, float) for column in zip(*rows, strict=True))
    return Evidence(
        *logistic(evidence, real, weights * np.where(real, MISS_COST, 1), np.array(GUESS._replace(**blank))).tolist()
    )


def fit_noise(records: list[Record]) -> Noise:
    """By the likelihood of each box, given the same person's earlier boxes.

    Nobody in the footage runs or rides, so how fast a newcomer may be is not taken from it.
    """
    cameras = []
    for it in (it for it in records if it.paths):
        stretches = []
        for path in it.paths.values():
            start = -np.inf
            for look in path:
                if look >= start + STRETCH_LOOKS * STRIDE_LOOKS / 2:
                    looks = look + STRIDE_LOOKS * np.arange(STRETCH_LOOKS)
                    stretches.append([path.get(later, [np.nan] * 6) for later in looks])
                    start = look
        cameras.append((np.array(stretches), STRIDE_LOOKS * it.step_s, it.growth))

    def cost(logarithms: np.ndarray) -> float:
        noise, means = Noise(*np.exp(logarithms).tolist()), []
        for stretches, step_s, growth in cameras:
            kalman, costs = KalmanFilter(noise), []
            kalman.add(stretches[:, 0, :4])
            for step in range(1, STRETCH_LOOKS):
                boxes, (scores, covered) = stretches[:, step, :4], stretches[:, step, 4:].T
                kalman.predict(step_s, growth, np.isnan(stretches[:, step - 1, 0]))
                rows, noisiness = np.flatnonzero(~np.isnan(scores)), noise.of_boxes(scores, covered)
                costs += kalman.negative_log_likelihoods(boxes[:, None], noisiness[:, None])[rows, 0].tolist()
                kalman.correct(rows, boxes[rows], noisiness[rows, None])
            means.append(np.mean(costs))
        return np.mean(means) + np.log(noise.side * noise.end**2 * noise.width)  # each camera weighs the same

    start = np.log(astuple(Noise()))
    best = minimize(cost, start, bounds=start[:, None] + [-1.5, 1.5], options={"maxiter": 15, "eps": 1e-3})
    noise = Noise(*np.exp(best.x).round(3).tolist())
    errors = {name: round(getattr(noise, name) * ALIKE_LOOKS**0.5, 3) for name in ("side", "end", "width")}
    return replace(noise, first_speed=Noise.first_speed, **errors)


def fit(records: list[Record], noise: Noise | None = None) -> Fitted:
    models = (fit_realness(records, with_verdict=with_verdict) for with_verdict in (False, True))
    return Fitted(noise or fit_noise(records), *models)


def read_records() -> list[Record]:
    return [Record(**fields) for fields in pickle.loads(RECORDS.read_bytes())]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("steps", nargs="+", choices=["record", "fit"])
    for step in parser.parse_args().steps:
        if step == "record":
            # Dark, grey and small copies stand in for the cameras that the labelled sequences lack.
            changes = ({}, {"mirror": True, "gain": 0.2, "scale": 0.45})
            trials = [labelled(name, **change) for name in LABELLED for change in changes] + deserted()
            RECORDS.parent.mkdir(exist_ok=True)
            with ProcessPoolExecutor() as pool:
                RECORDS.write_bytes(pickle.dumps([vars(it) for it in pool.map(record, trials)]))
            continue
        records, card = read_records(), Detector.load().card
        fitted, card.calibration = fit(records), fit_scores(records)
        parts = {
            "first_look": fitted.first_look._asdict(),
            "second_look": fitted.second_look._asdict(),
        }
        FITTED_FILE.write_text(json.dumps({"version": 1, "noise": asdict(fitted.noise), **parts}, indent=2) + "\n")
        model = onnx.load(find_model("person"))
        model.metadata_props[0].value = card.model_dump_json()
        onnx.save(model, find_model("person"))
        print(card.calibration, fitted, sep="\n")


if __name__ == "__main__":
    main()
