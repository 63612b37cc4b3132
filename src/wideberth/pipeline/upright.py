"""Whether a camera is on its side, which costs most of its alarms and shows no other sign."""

from collections.abc import Iterable

import numpy as np

from wideberth.core.frame import Frame
from wideberth.perception.detect.detector import Detector
from wideberth.video.convert import Layout

SAMPLED_S, SIDE_PX = 8.0, 640
MIN_SCORE, MIN_EVIDENCE, MIN_GAIN = 0.55, 0.5, 2.5
"""Evidence is the scores' excess over the first, since much that lies about passes weakly for a person on end."""


def missing_rotation(frames: Iterable[Frame], detector: Detector) -> int:
    """The degrees clockwise by which the first seconds show far more people than they do as they are; or 0."""
    evidence, due_s = dict.fromkeys((0, 90, 180, 270), 0.0), 0.0
    for frame in frames:
        if frame.time_s > SAMPLED_S:
            break
        if frame.time_s >= due_s:
            due_s = frame.time_s + 2
            rgb = frame.rgb(frame.scaled_size_px(min(1.0, SIDE_PX / max(frame.size_px))))
            for degrees in evidence:
                found = detector.detect(Layout(degrees).frame(1, 0.0, rgb), 1.0, MIN_SCORE)
                evidence[degrees] += float(np.sum(found.scores[detector.is_person[found.class_ids]] - MIN_SCORE))
    best = max(evidence, key=evidence.__getitem__)
    return best if evidence[best] >= max(MIN_EVIDENCE, MIN_GAIN * evidence[0]) else 0
