"""From footage to folders of pictures with LabelImg files."""

import shutil
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from pydantic import ValidationError

from wideberth.core.errors import InputError
from wideberth.core.files import OWNER_ONLY_FOLDER, write_atomically
from wideberth.core.pictures import encode_picture, read_picture
from wideberth.core.track import Box
from wideberth.perception.detect.detector import Detector
from wideberth.pipeline.camera import Pipeline
from wideberth.site.camera import Camera
from wideberth.store.feedback import Note
from wideberth.video.recording import Recording
from wideberth.workshop.adapt.cleaning import Evidence, clean
from wideberth.workshop.adapt.frames import choose_frames, lead_ups
from wideberth.workshop.adapt.teacher import Teacher
from wideberth.workshop.data.dataset import Picture
from wideberth.workshop.data.formats.voc import write_voc_file

TRAIN, ASIDE = "train", "aside"
MARK = "model-labelled"
LEAD_S = 1.5
MIN_PEOPLE = {TRAIN: 100, ASIDE: 20}
"""Sure boxes. With fewer, the model would learn the background, and the comparison would prove nothing."""
NO_BOXES = np.zeros((0, 4))


def label_footage(
    footage: Recording,
    folder: Path,
    count: int,
    detector: Detector,
    teacher: Teacher,
    feedback: Path | None = None,
    on_frame: Callable[[], None] = lambda: None,
) -> None:
    """Fill `folder`, which appears only once it is whole."""
    dismissals = list(_read_feedback(feedback)) if feedback else []
    choice = choose_frames(footage, count)
    partial = folder.with_name(f".{folder.name}.partial")
    shutil.rmtree(partial, ignore_errors=True)
    partial.mkdir(OWNER_ONLY_FOLDER, parents=True)
    pictures: list[tuple[Path, int, int]] = []
    evidence = []

    def add(path: Path, rgb: np.ndarray, tracked_xyxy: np.ndarray, dismissed_xyxy: np.ndarray) -> None:
        write_atomically(path, encode_picture(rgb, ".jpg"))
        pictures.append((path, rgb.shape[1], rgb.shape[0]))
        evidence.append(Evidence(teacher(rgb), tracked_xyxy, dismissed_xyxy))
        on_frame()

    pipeline = Pipeline(Camera(source=str(footage.path)), "footage", model=detector, size_px=footage.size_px)
    for frame, chosen in lead_ups(footage, choice.train + choice.aside, LEAD_S):
        tracks = pipeline.process(frame).tracks
        if chosen:
            path = partial / (ASIDE if frame.time_s in choice.aside else TRAIN) / f"frame-{frame.number:07}.jpg"
            add(path, frame.rgb(frame.size_px), np.array([t.xyxy for t in tracks]).reshape(-1, 4), NO_BOXES)
    for path, size_px, box in dismissals:
        rgb = read_picture(path)
        add(
            partial / TRAIN / path.name,
            rgb,
            NO_BOXES,
            np.array([box]) * np.tile(np.divide(rgb.shape[1::-1], size_px), 2),
        )
    people = dict.fromkeys(MIN_PEOPLE, 0)
    for (path, width, height), (xyxy, doubtful) in zip(pictures, clean(evidence), strict=True):
        picture = Picture(path, width, height, xyxy.clip(0, [width, height] * 2), np.zeros(len(xyxy), int), doubtful)
        write_voc_file(picture, ["person"], path.with_suffix(".xml"), source=MARK)
        people[path.parent.name] += int((~doubtful).sum())
    if any(people[part] < least for part, least in MIN_PEOPLE.items()):
        shutil.rmtree(partial)
        raise InputError(
            f"{footage.path}: too few people: {people[TRAIN]} to learn from and {people[ASIDE]} in the last fifth to "
            f"check on, where {MIN_PEOPLE[TRAIN]} and {MIN_PEOPLE[ASIDE]} are needed; use longer or busier footage"
        )
    partial.rename(folder)


def _read_feedback(folder: Path) -> Iterator[tuple[Path, tuple[int, int], Box]]:
    if not folder.is_dir():
        raise InputError(f"--feedback {folder}: no such folder")
    for path in sorted(folder.glob("*.json")):
        try:
            note = Note.model_validate_json(path.read_bytes())
        except ValidationError:
            raise InputError(f"{path}: not a note that this version of the console writes") from None
        yield folder / Path(note.picture).name, note.frame_size, note.box
