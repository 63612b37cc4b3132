"""`wideberth data`: labelled pictures."""

import re
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from wideberth.cli.workshop_options import Labels, Overwrite, Pictures, Split, check_new_file, require_extra
from wideberth.core.errors import InputError, suggest

if TYPE_CHECKING:
    from wideberth.workshop.data.dataset import Dataset

data = typer.Typer(name="data", no_args_is_help=True, help="Check, convert and split labels, and cluster anchors.")
Format = Annotated[str, typer.Option("--to", help="coco, voc, yolo or cvat.")]
NewFolder = Annotated[Path, typer.Argument(help="A new folder, for the labels and copies of the pictures.")]
Classes = Annotated[str | None, typer.Option(metavar="A,B", help="Keep these, in this order.", show_default="all")]


@data.command()
def check(
    labels: Labels,
    pictures: Pictures = None,
    split: Split = None,
    sheet: Annotated[Path | None, typer.Option(metavar="FILE.png", help="Draw some pictures with boxes.")] = None,
    overwrite: Overwrite = False,
) -> None:
    """Count pictures and boxes, and list every fault by file and line."""
    require_extra()
    from wideberth.workshop.data.labels import inspect_labels

    if sheet:
        check_new_file(sheet, ".png", overwrite)
    dataset, faults = inspect_labels(labels, pictures, split, decode=True)
    print(_describe(dataset))
    counts = Counter(class_id for picture in dataset.pictures for class_id in picture.class_ids.tolist())
    for class_id, name in enumerate(dataset.classes):
        print(f"{counts[class_id]:>9,}  {name}")
    for fault in faults:
        print(f"{'error' if fault.is_error else 'warning'}: {fault}")
    if sheet and dataset.pictures:
        from wideberth.workshop.data.contact_sheet import draw_contact_sheet

        draw_contact_sheet(dataset, sheet)
        print(f"Contact sheet: {sheet}")
    if errors := [fault for fault in faults if fault.is_error]:
        raise InputError(f"{len(errors)} errors, the first being {errors[0]}" if errors[1:] else str(errors[0]))


@data.command()
def convert(
    labels: Labels, out: NewFolder, to: Format, pictures: Pictures = None, split: Split = None, classes: Classes = None
) -> None:
    """Write the labels in another format."""
    dataset = _read(labels, pictures, split, classes)
    from wideberth.workshop.data.write import write_dataset

    write_dataset(dataset, out, to)
    print(f"{out}: {_describe(dataset, to)}")


@data.command()
def split(
    labels: Labels,
    out: NewFolder,
    to: Format = "coco",
    ratio: Annotated[str, typer.Option(help="train:val:test.")] = "8:1:1",
    group_by: Annotated[
        str, typer.Option(help="What makes one video: auto, name, folder, looks, stretch or picture.")
    ] = "auto",
    seed: Annotated[int, typer.Option(min=0)] = 0,
    pictures: Pictures = None,
    classes: Classes = None,
) -> None:
    """Split into train, val and test, keeping each video whole, and write a recipe for them."""
    if not re.fullmatch(r"(\d{1,9}(\.\d+)?:){2}\d{1,9}(\.\d+)?", ratio) or not float(ratio.split(":")[0]):
        raise InputError(f"--ratio {ratio}: give three numbers such as 8:1:1, the first above 0")
    dataset = _read(labels, pictures, None, classes)
    from wideberth.workshop.data.split import split_dataset
    from wideberth.workshop.data.videos import group_by_video
    from wideberth.workshop.data.write import write_splits

    groups = group_by_video([picture.path for picture in dataset.pictures], group_by)
    parts = split_dataset(dataset, groups, [float(part) for part in ratio.split(":")], seed)
    recipe = write_splits(parts, out, to)
    sizes = Counter(groups.tolist())
    print(f"{len(sizes):,} videos or single pictures, the largest of {max(sizes.values()):,}")
    for name, part in parts.items():
        print(f"{out / name}: {_describe(part, to)}")
    print(f"Next: wideberth compress {recipe}")


@data.command()
def anchors(
    labels: Labels,
    architecture: Annotated[str, typer.Option(help="Whose anchors to replace: yolov2 or yolov5.")] = "yolov2",
    side_px: Annotated[int | None, typer.Option(min=32, help="The input.", show_default="128 or 640")] = None,
    min_side_px: Annotated[float, typer.Option(min=0, help="Leave out boxes too small to be found.")] = 8,
    plot: Annotated[Path | None, typer.Option(metavar="FILE.png", help="Draw the old against the new.")] = None,
    pictures: Pictures = None,
    split: Split = None,
    classes: Classes = None,
    overwrite: Overwrite = False,
) -> None:
    """Cluster the boxes' sizes by k-means on IoU, and print the anchors for a recipe."""
    if plot:
        check_new_file(plot, ".png", overwrite)
    dataset = _read(labels, pictures, split, classes)
    import numpy as np

    from wideberth.workshop.data import anchors as clustering
    from wideberth.workshop.models import yolov2, yolov5

    known = {"yolov2": yolov2, "yolov5": yolov5}
    if (model := known.get(architecture)) is None:
        raise InputError(f"'{architecture}' has no anchors; {suggest(architecture, known)}")
    side_px = side_px or model.SIDE_PX
    sizes_px = clustering.box_sizes_px(dataset, side_px, min_side_px)
    old_px = np.array(model.COCO_ANCHORS_PX) * side_px / model.SIDE_PX
    new_px = clustering.cluster_anchors(sizes_px, len(old_px))
    old_iou, new_iou = (clustering.mean_best_iou(sizes_px, anchors_px) for anchors_px in (old_px, new_px))
    print(f"# Mean IoU of {len(sizes_px):,} boxes with their best anchor: {old_iou:.3f} before, {new_iou:.3f} now")
    print(f"options:\n  anchors: {new_px.astype(float).round(1).clip(min=0.1).tolist()}")
    if plot:
        clustering.plot_anchors(sizes_px, old_px, new_px, plot)


def _read(labels: Path, pictures: Path | None, split: str | None, classes: str | None) -> Dataset:
    require_extra()
    from wideberth.workshop.data.dataset import plain_name
    from wideberth.workshop.data.labels import read_labels

    dataset = read_labels(labels, pictures, split)
    if classes is None:
        return dataset
    names = list(dict.fromkeys(plain_name(name) for name in classes.split(",")))
    for name in set(names) - set(dataset.classes):
        raise InputError(f"--classes: the labels have no '{name}'; {suggest(name, dataset.classes)}")
    return dataset.with_classes(names)


def _describe(dataset: Dataset, label_format: str = "") -> str:
    boxes = [len(picture.class_ids) for picture in dataset.pictures]
    text = f"{len(boxes):,} pictures ({boxes.count(0):,} of nothing), {sum(boxes):,} boxes"
    if ignored := sum(int(picture.ignored.sum()) for picture in dataset.pictures):
        text += f" ({ignored:,} to ignore{', which YOLO cannot mark and are left out' * (label_format == 'yolo')})"
    return text
