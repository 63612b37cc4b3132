"""What the second look makes of people whom it was not trained on: by night, in infrared, and at road works."""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from footage import SHARED

from wideberth import Detector
from wideberth.core.frame import Frame
from wideberth.core.pictures import read_picture
from wideberth.core.verdict import Verdict
from wideberth.geometry.boxes import pairwise_iou
from wideberth.perception.detect.mosaic import detect_in_regions
from wideberth.perception.region_detector import DARK_LEVEL
from wideberth.perception.roi.regions import around_people
from wideberth.perception.roi.scales import Scales
from wideberth.perception.second_look import bundled_second_look
from wideberth.perception.track.realness import bundled_fit
from wideberth.perception.track.settings import TrackerSettings
from wideberth.perception.track.tracker import WORKER_LOG_ODDS
from wideberth.perception.track.tracklet import Sighting, Tracklet
from wideberth.perception.verification import is_in_doubt
from wideberth.workshop.data.dataset import Picture
from wideberth.workshop.data.labels import inspect_labels


def found_people(pictures: list[Picture], detector: Detector) -> Iterator[tuple[int, Verdict, float]]:
    """For each labelled person whom the detector finds: the class, the verdict, and a newcomer's confidence.

    The newcomer is taken to stand out from the background, and not to move.
    """
    for picture in pictures:
        frame = Frame.from_pixels(1, 0.0, read_picture(picture.path))
        for xyxy, class_id in zip(picture.boxes_xyxy, picture.class_ids.tolist(), strict=True):
            regions = around_people(np.array([xyxy]), np.zeros((1, 2)), Scales((768, 576)), frame.size_px)
            if not regions or np.ptp(xyxy[1::2]) < 30:
                continue
            found = detect_in_regions(
                detector, frame, regions, 0.35, 0.6, is_dark=frame.grey((64, 64)).mean() < DARK_LEVEL
            )[0]
            found = found[detector.is_person[found.class_ids] & (pairwise_iou(found.xyxy, xyxy[None])[:, 0] > 0.5)]
            if len(found):
                box, score = found.xyxy[0], float(found.scores[0])
                log_odds = detector.card.calibration.log_odds(score)
                sighting = Sighting(0, box.tolist(), score, log_odds, 0, np.zeros(1), 0, 0, 0, 0.4, False, False)
                tracklet = Tracklet(TrackerSettings(), 1, sighting)
                tracklet.verdicts.append(bundled_second_look().judge(frame, box))
                opinion = bundled_second_look().opinion(frame, box)
                if is_in_doubt(tracklet.evidence, bundled_fit()):
                    tracklet.opinions.append(opinion)
                both = opinion._replace(person=(tracklet.verdict.person + opinion.person) / 2)
                yield class_id, both, bundled_fit().chance(tracklet.evidence, has_verdict=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--llvip", type=Path)
    arguments, detector = parser.parse_args(), Detector.load()
    for folder in ("visible", "train/infa") if arguments.llvip else ():
        pictures = inspect_labels(arguments.llvip / "Annotations", arguments.llvip / folder)[0].pictures
        people = list(found_people(list(pictures), detector))
        own, kept = sum(it[1].person > 0 for it in people), sum(it[2] >= 0.5 for it in people)
        print(f"LLVIP {folder}: {len(people)} found, {kept} kept, {own} by the verdict alone")
    for split in ("val", "test"):
        labels = inspect_labels(SHARED / "data" / "images" / "road-work" / f"{split}.json")[0]
        people = list(found_people(list(labels.pictures), detector))
        for name in ("pedestrian", "worker"):
            passes = [it[1].worker > WORKER_LOG_ODDS for it in people if labels.classes[it[0]] == name]
            print(f"road-work {split}: {sum(passes)} of {len(passes)} {name}s pass for workers")


if __name__ == "__main__":
    main()
