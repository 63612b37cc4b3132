"""`wideberth detect`."""

import json
from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from wideberth.cli.options import Engine, Model
from wideberth.core.errors import InputError, suggest


def detect(
    paths: Annotated[
        list[Path], typer.Argument(metavar="PICTURE_OR_FOLDER...", help="Folders are searched throughout.")
    ],
    json_file: Annotated[Path | None, typer.Option("--json", metavar="FILE", help="Write the boxes here.")] = None,
    model: Model = None,
    classes: Annotated[
        str | None, typer.Option(metavar="NAME,...", help="What to find, such as person,vehicle. Without it, people.")
    ] = None,
    min_score: Annotated[float, typer.Option(min=0, max=1, help="Leave out weaker boxes.")] = 0.35,
    side_px: Annotated[
        int | None,
        typer.Option(
            min=32,
            max=4096,
            help="Look at each picture with this longest side. More finds smaller people, and takes longer.",
            show_default="the model's",
        ),
    ] = None,
    threads: Annotated[int, typer.Option(min=1, max=256, help="For each picture. Pictures share all the cores.")] = 1,
    engine: Engine = None,
) -> None:
    """Find people, or whatever the model knows, in pictures."""
    import cv2
    import numpy as np

    from wideberth.cli.terminal import progress_bar, stderr
    from wideberth.core.detections import Detections
    from wideberth.core.files import write_atomically
    from wideberth.core.parallel import map_in_order
    from wideberth.core.pictures import read_picture
    from wideberth.core.track import PERSON, VEHICLE
    from wideberth.geometry.boxes import to_xywh
    from wideberth.perception.detect.detector import Detector

    if json_file and (json_file.is_dir() or (json_file.exists() and json_file.suffix.lower() != ".json")):
        raise InputError(f"--json {json_file}: exists and is not a .json file")
    names = _name_pictures(paths)
    cv2.setNumThreads(threads)
    detector = Detector.load(model or "person", threads, engine)
    if side_px and detector.card.preprocessing.fixed_size_px:
        raise InputError(f"--side-px: the model '{detector.card.name}' takes one size only")
    asked = [name.strip() for name in classes.split(",")] if classes else []
    if VEHICLE in asked:
        detector = detector.pooling_vehicles
    known = detector.card.classes
    # Other models were chosen for their classes, and give them all.
    wanted = asked or ([PERSON] if model in (None, "person") else known)
    for stranger in set(wanted) - set(known):
        raise InputError(f"--classes: the model has no class '{stranger}'; {suggest(stranger, known)}")
    is_wanted = np.isin(known, wanted)

    def look_at(path: Path) -> Detections | InputError:
        try:
            found = detector.detect_picture(read_picture(path), min_score, side_px)
            return found[is_wanted[found.class_ids]]
        except InputError as error:
            return InputError(str(error))  # without the traceback, which holds the file's bytes

    rows, faults = [], []
    results = zip(names.values(), map_in_order(look_at, names, threads), strict=True)
    with progress_bar() as bar:
        for name, found in bar.track(results, len(names), description="Detecting"):
            if isinstance(found, InputError):
                faults.append(found)
                continue
            labels = [detector.card.classes[class_id] for class_id in found.class_ids]
            boxes, scores = to_xywh(found.xyxy).round(2).tolist(), found.scores.round(4).tolist()
            for label, score, box in zip(labels, scores, boxes, strict=True):
                rows.append({"file_name": name, "label": label, "score": score, "bbox": box})
            print(f"{name}: {', '.join(f'{n} {label}' for label, n in Counter(labels).items()) or 'nothing'}")
    if json_file and len(faults) < len(names):
        write_atomically(json_file, json.dumps(rows).encode())
        stderr.print(f"{len(rows)} boxes in {len(names) - len(faults)} pictures: {json_file}")
    if faults:
        raise InputError(f"{faults[0]}" + (f" (and {len(faults) - 1} more)" if len(faults) > 1 else ""))


def _name_pictures(paths: list[Path]) -> dict[Path, str]:
    """Each picture with its `file_name`: its name, or its path within the folder given; whole paths if two clash."""
    from wideberth.core.pictures import list_pictures

    names = {}
    for path in paths:
        if not path.exists():
            raise InputError(f"{path}: no such file or folder")
        if not path.is_dir():
            names[path] = path.name
        elif pictures := list_pictures(path, recursive=True):
            names |= {picture: picture.relative_to(path).as_posix() for picture in pictures}
        else:
            raise InputError(f"{path}: the folder holds no pictures")
    return names if len(set(names.values())) == len(names) else {path: path.as_posix() for path in names}
