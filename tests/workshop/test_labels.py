import json
from contextlib import suppress

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from wideberth.core.errors import InputError
from wideberth.core.pictures import read_picture
from wideberth.workshop.data.dataset import Dataset, Picture
from wideberth.workshop.data.labels import inspect_labels, read_labels
from wideberth.workshop.data.write import WRITERS, write_dataset

BOX = [10, 10, 30, 50]


def voc(width=100, height=60, box=BOX, name="person"):
    corners = "".join(
        f"<{tag}>{value}</{tag}>" for tag, value in zip(("xmin", "ymin", "xmax", "ymax"), box, strict=True)
    )
    return (
        f"<annotation>\n<filename>a.jpg</filename><size><width>{width}</width><height>{height}</height></size>\n"
        f"<object><name>{name}</name><bndbox>{corners}</bndbox></object>\n</annotation>"
    )


def boxes_by_name(dataset):
    return {
        picture.path.name: sorted(
            (dataset.classes[class_id], *box)
            for class_id, box in zip(picture.class_ids, picture.boxes_xyxy.astype(float).round(1).tolist(), strict=True)
        )
        for picture in dataset.pictures
    }


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "set").mkdir()
    cv2.imwrite(str(tmp_path / "set" / "a.jpg"), np.zeros((60, 100, 3), np.uint8))
    return tmp_path / "set"


def yolo(folder, rows):
    (folder / "classes.txt").write_text("person\ncone\n")
    (folder / "a.txt").write_bytes(rows.encode())
    return folder


@pytest.mark.parametrize("form", ["coco_format_v1", "coco_format_v2", "cvat_format", "imagenet_format", "yolo_format"])
def test_every_reader_agrees_on_the_same_boxes(shared, form):
    folder = shared / "data/label-exports/voc2012-100-cvat-multiformat/gts"
    expected = boxes_by_name(read_labels(folder / "pascalvoc_format"))
    assert sum(map(len, expected.values())) == 273
    assert expected["2007_000027.jpg"] == [("person", 174, 101, 349, 351)]
    assert boxes_by_name(read_labels(folder / form)) == expected


@pytest.mark.parametrize(
    ("export", "pictures", "boxes", "first_class"),
    [
        ("labelimg-voc", 3, 4, "person"),
        ("labelimg-yolo", 4, 18, "car"),
        ("label-studio-coco", 11, 11, "drape comm"),
        ("roboflow-coco", 14, 37, "Apple"),
    ],
)
def test_exports_read_as_their_tools_saved_them(shared, export, pictures, boxes, first_class):
    dataset, faults = inspect_labels(shared / "data/label-exports" / export)
    found = len(dataset.pictures), sum(len(picture.class_ids) for picture in dataset.pictures), dataset.classes[0]
    assert (found, faults) == ((pictures, boxes, first_class), [])


def test_voc_of_size_zero_takes_the_size_from_the_picture(folder):
    (folder / "a.xml").write_text(voc(0, 0))
    [picture] = read_labels(folder).pictures
    assert (picture.width_px, picture.height_px, picture.boxes_xyxy.tolist()) == (100, 60, [BOX])


@pytest.mark.parametrize(
    ("orientation", "drawn_on"), [(5, "stored"), (6, "stored"), (7, "stored"), (8, "stored"), (6, "upright")]
)
def test_boxes_lie_on_the_person_in_a_turned_picture(folder, orientation, drawn_on):
    pixels, exif = np.zeros((60, 100, 3), np.uint8), Image.Exif()
    pixels[5:45, 10:30], exif[0x0112] = 255, orientation
    Image.fromarray(pixels).save(folder / "a.jpg", exif=exif, quality=100)
    rows, columns = np.nonzero(read_picture(folder / "a.jpg")[..., 0] > 128)
    person = [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]
    (folder / "a.xml").write_text(voc(100, 60, [10, 5, 30, 45]) if drawn_on == "stored" else voc(60, 100, person))
    [picture] = read_labels(folder).pictures
    assert (picture.width_px, picture.height_px, picture.boxes_xyxy.tolist()) == (60, 100, [person])


def test_a_resized_picture_scales_its_boxes_and_another_shape_is_refused(folder):
    (folder / "a.xml").write_text(voc(200, 120, [20, 20, 60, 100]))
    dataset, [fault] = inspect_labels(folder)
    assert dataset.pictures[0].boxes_xyxy.tolist() == [BOX] and not fault.is_error
    (folder / "a.xml").write_text(voc(100, 100))
    with pytest.raises(InputError, match="100x100 pixels and the picture has 100x60"):
        read_labels(folder)


@pytest.mark.parametrize(
    "row",
    [
        "0,0.2,0.5,0.2,0.6",
        "0, 0.2, 0.5, 0.2, 0.6",
        "0 0,2 0,5 0,2 0,6",
        "0;0,2;0,5;0,2;0,6",
        "\ufeff0\t0.2\t.5\t2e-1\t0.6\r\n\r\n",
        "0.0 0.2 0.5 0.2 0.6 0.93",
        "0 0.1 0.2 0.3 0.2 0.2 0.8",
    ],
)
def test_yolo_rows_as_people_save_them(folder, row):
    assert boxes_by_name(read_labels(yolo(folder, row))) == {"a.jpg": [("person", 10, 12, 30, 48)]}


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("0 20 30 20 40", "not a share"),
        ("0 0.2 0.5 0.2", "4 values"),
        ("person 0.2 0.5 0.2 0.6", "'person' is not a number"),
        ("0 nan 0.5 0.2 0.6", "'nan' is not a number"),
        ("0,0,2,0,5,0,2,0,6", "not a share"),
    ],
)
def test_a_bad_yolo_row_is_refused_by_file_and_line(folder, row, cause):
    with pytest.raises(InputError, match=f"a.txt, line 2: .*{cause}"):
        read_labels(yolo(folder, f"1 0.5 0.5 0.1 0.1\n{row}"))


def test_check_lists_every_fault_and_draws_the_rest(folder, data_cli):
    yolo(folder, "0 0.2 0.5 0.2 0.6\n7 0.5 0.5 0.1 0.1\n0 0.5 0.5 0 0\n0 1 2")
    (folder / "gone.txt").write_text("")
    outcome = data_cli("check", folder, "--sheet", "sheet.png")
    assert outcome.code == 2 and "2 errors" in outcome.err
    for text in (
        "2 boxes",
        "line 2: class 7",
        "line 3: the box covers nothing",
        "line 4: expected",
        "'gone' is missing",
    ):
        assert text in outcome.out
    assert read_picture(folder.parent / "sheet.png").std() > 0
    assert "exists" in data_cli("check", folder, "--sheet", "sheet.png").err


def test_a_data_yaml_gives_one_split_or_all(scenes, tmp_path, data_cli):
    assert data_cli("split", scenes, "out", "--to", "yolo", "--ratio", "2:1:1").code == 0
    assert [len(read_labels(tmp_path / "out/data.yaml", split=split).pictures) for split in ("train", "val", None)] == [
        2,
        1,
        4,
    ]
    assert boxes_by_name(read_labels(tmp_path / "out")) == boxes_by_name(read_labels(scenes))


def test_cvat_tracks_polygons_and_turned_boxes(folder):
    (folder / "a.jpg").rename(folder / "frame_000002.jpg")
    (folder / "cvat.xml").write_text(
        '<annotations><track label="person"><box frame="2" xtl="0" ytl="20" xbr="40" ybr="40" rotation="90"/>'
        '<box frame="3" outside="1"/></track><track label="cone"><polygon frame="2" points="1,2;9,3;5,8"/></track>'
        "</annotations>"
    )
    assert boxes_by_name(read_labels(folder)) == {"frame_000002.jpg": [("cone", 1, 2, 9, 8), ("person", *BOX)]}


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.xml", voc()[:-5], "not valid XML.*line 4"),
        ("a.xml", voc(box=[1, 2, "", 4]), "line 3: <bndbox/xmax> is missing"),
        ("a.xml", '<!DOCTYPE a [<!ENTITY b "c">]><annotation/>', "entities"),
        ("a.xml", voc(box=[0.1, 0.2, 0.3, 0.8]), "in pixels, not shares"),
        ("a.json", '{"images": [], "annotations": [], "categories": [{"id": 1, "name": null}]}', "has no name"),
        ("data.yaml", "names: {0: person, 1: }", "data.yaml: a class has no name"),
        ("data.yaml", 'names: ["person\\0"]', "control character"),
        ("data.yaml", "names: [person]\ntrain: .", "no picture has a label file"),
        ("a.json", "[]", "not COCO"),
        ("a.json", "{", "not valid JSON"),
        ("a.txt", "0 0.5 0.5 0.1 0.1", "need a classes.txt"),
        ("a.csv", "", "no label files"),
    ],
)
def test_unreadable_labels_name_the_cause(folder, name, text, cause):
    (folder / name).write_text(text)
    with pytest.raises(InputError, match=cause):
        read_labels(folder)


@pytest.mark.parametrize(
    ("name", "text"),
    [("CLASSES.TXT", "007"), ("_darknet.labels", "007"), ("Dataset.yml", "names: [007]\ntrain: train.txt")],
)
def test_a_yolo_set_from_windows(folder, name, text):
    (folder / name).write_text(text)
    (folder / "train.txt").write_bytes(b".\\a.jpg\r\n")
    (folder / "A.TXT").write_text("0 0.2 0.5 0.2 0.6")
    assert boxes_by_name(read_labels(folder)) == {"a.jpg": [("007", 10, 12, 30, 48)]}


def test_copies_in_hidden_folders_are_not_labels(folder):
    for path in (folder / "a.xml", folder / ".ipynb_checkpoints/a-checkpoint.xml", folder / "@eaDir/a.xml"):
        path.parent.mkdir(exist_ok=True)
        path.write_text(voc())
    assert boxes_by_name(read_labels(folder)) == {"a.jpg": [("person", *BOX)]}


def test_coco_from_pandas_with_a_class_in_two_spellings(folder):
    categories = [{"id": 1, "name": "person"}, {"id": 2, "name": "Person"}]
    boxes = [{"image_id": 1.0, "category_id": 1.0, "bbox": [10, 10, 20, 40]}]
    document = {"images": [{"id": 1, "file_name": "a.jpg"}], "categories": categories, "annotations": boxes}
    (folder / "a.json").write_text(json.dumps(document))
    dataset, [fault] = inspect_labels(folder)
    assert boxes_by_name(dataset) == {"a.jpg": [("person", *BOX)]}
    assert "'person' and 'Person' are two classes" in fault.message and not fault.is_error


def test_check_finds_a_picture_that_training_could_not_read(folder, data_cli):
    (folder / "a.xml").write_text(voc())
    (folder / "a.jpg").write_bytes((folder / "a.jpg").read_bytes()[:-30])
    outcome = data_cli("check", folder)
    assert outcome.code == 2 and "a.jpg: the picture is damaged" in outcome.err


def test_converting_never_writes_into_a_used_folder(scenes, folder, data_cli):
    outcome = data_cli("convert", scenes, folder, "--to", "voc")
    assert outcome.code == 2 and "not empty" in outcome.err
    assert [path.name for path in folder.iterdir()] == ["a.jpg"]


sides = st.lists(st.integers(0, 64), min_size=2, max_size=2, unique=True).map(sorted)


@given(
    label_format=st.sampled_from(sorted(WRITERS)),
    rows=st.lists(st.tuples(sides, sides, st.integers(0, 2)), max_size=5, unique_by=str),
)
def test_any_boxes_survive_any_format(scenes, tmp_path_factory, label_format, rows):
    table = np.array([(x[0], y[0], x[1], y[1], class_id) for x, y, class_id in rows]).reshape(-1, 5)
    picture = Picture(scenes.with_name("0.png"), 64, 64, table[:, :4].astype("f4"), table[:, 4], table[:, 4] < 0)
    dataset, out = Dataset(("road block", "<b>&", "Fußgänger"), (picture,)), tmp_path_factory.mktemp("out")
    write_dataset(dataset, out, label_format)
    assert boxes_by_name(read_labels(out)) == boxes_by_name(dataset)


@given(
    label_format=st.sampled_from(sorted(WRITERS)), at=st.floats(0, 1), cut=st.integers(0, 6), junk=st.binary(max_size=3)
)
def test_damaged_files_never_crash_a_reader(scenes, tmp_path_factory, label_format, at, cut, junk):
    dataset, out = read_labels(scenes), tmp_path_factory.mktemp("out")
    write_dataset(Dataset(dataset.classes, dataset.pictures[:1]), out, label_format)
    path = min(file for file in out.rglob("*.*") if file.suffix != ".png")
    data = path.read_bytes()
    path.write_bytes(data[: int(at * len(data))] + junk + data[int(at * len(data)) + cut :])
    with suppress(InputError):
        assert all(np.isfinite(picture.boxes_xyxy).all() for picture in inspect_labels(out)[0].pictures)


@given(
    part=st.sampled_from(["images", "annotations", "categories"]),
    key=st.sampled_from(["id", "name", "bbox", "width", "file_name", "image_id", "category_id", "iscrowd"]),
    value=st.recursive(st.none() | st.floats() | st.integers() | st.text(max_size=3), st.lists, max_leaves=5),
)
def test_coco_values_of_any_type_never_crash_the_reader(scenes, tmp_path_factory, part, key, value):
    document, path = json.loads(scenes.read_text()), tmp_path_factory.mktemp("out") / "labels.json"
    document[part][0][key] = value
    path.write_text(json.dumps(document))
    assert len(inspect_labels(path, scenes.parent)[0].pictures) >= 3
