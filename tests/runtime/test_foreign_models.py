import json

import cv2
import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from wideberth import Detector, InputError
from wideberth.cli.detect import detect

CELLS = 8 * 8 + 4 * 4 + 2 * 2
# On a 128x96 picture, halved to fit a 64x64 input.
BOX, CENTRE_AND_SIDES = [40, 16, 56, 64], [24, 20, 8, 24]


def export(path, output, full_red, red_channel=0, **metadata):
    """A model that gives `output` for a picture that is red in the units and channel order of its family."""
    box_share = np.ones_like(output)
    scores = np.moveaxis(box_share, 1 if output.shape[1] < output.shape[2] else 2, 0)
    scores[4:] = 0
    weights = np.eye(3)[red_channel].reshape(1, 3, 1, 1) / full_red
    constants = {"weights": weights, "boxes": output * box_share, "scores": output * (1 - box_share)}
    graph = helper.make_graph(
        [
            helper.make_node("Mul", ["images", "weights"], ["red"]),
            helper.make_node("ReduceMax", ["red"], ["redness"], keepdims=0),
            helper.make_node("Mul", ["scores", "redness"], ["scaled"]),
            helper.make_node("Add", ["boxes", "scaled"], ["output0"]),
        ],
        "foreign",
        [helper.make_tensor_value_info("images", TensorProto.FLOAT, [1, 3, 64, 64])],
        [helper.make_tensor_value_info("output0", TensorProto.FLOAT, output.shape)],
        [numpy_helper.from_array(value.astype(np.float32), name) for name, value in constants.items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)
    helper.set_model_props(model, metadata)
    onnx.save(model, path)
    return path


def table(rows, row, values):
    output = np.zeros((1, rows, len(values)))
    output[0, -1, 0] = 0 if values[0] < 1 else 60
    output[0, row] = values
    return output


FAMILIES = {
    "yolov8": lambda path: export(
        path, table(CELLS, 3, [*CENTRE_AND_SIDES, 0, 0.72]).mT, 1, names="{0: 'car', 1: 'person'}"
    ),
    "yolov8 p2": lambda path: export(
        path, table(16 * 16 + CELLS, 3, [*CENTRE_AND_SIDES, 0, 0.72]).mT, 1, names="{0: 'car', 1: 'person'}"
    ),
    "yolov8 p6": lambda path: export(
        path, table(CELLS + 1, 3, [*CENTRE_AND_SIDES, 0, 0.72]).mT, 1, names="{0: 'car', 1: 'person'}"
    ),
    "yolo-end-to-end": lambda path: export(
        path, table(300, 3, [20, 8, 28, 32, 0.72, 1]), 1, names="{0: 'car', 1: 'person'}", task="detect"
    ),
    "yolov5": lambda path: export(
        path, table(3 * CELLS, 3, [*CENTRE_AND_SIDES, 0.9, 0, 0.8]), 1, names="['car', 'person']"
    ),
    "yolox": lambda path: export(
        path, table(CELLS, 2 * 8 + 3, [0, 0.5, 0, np.log(3), 0.9, 0, 0.8]), 255, red_channel=2
    ),
}


@pytest.mark.parametrize("engine", ["openvino", "onnxruntime"])
@pytest.mark.parametrize("family", FAMILIES)
def test_each_family_is_fed_and_decoded_its_own_way(tmp_path, family, engine):
    if family == "yolox":
        (tmp_path / "model.txt").write_bytes(b"\xef\xbb\xbfcar\r\nperson\r\n\r\n")
    detector = Detector.load(FAMILIES[family](tmp_path / "model.onnx"), engine=engine)
    found = detector.detect_picture(np.full((96, 128, 3), [255, 0, 0], np.uint8))
    assert (detector.card.architecture, detector.card.people) == (family.split()[0], ["person"])
    assert (found.xyxy[0], found.scores, found.class_ids) == (
        pytest.approx(BOX, abs=0.01),
        pytest.approx([0.72], abs=0.001),
        [1],
    )


@pytest.mark.parametrize(
    ("output", "metadata", "message"),
    [
        (np.zeros((1, 300, 6)), {}, r"unknown output layout \[\(1, 300, 6\)\]"),
        (table(300, 3, [0.5, 0.5, 0.1, 0.3, 0.9, 0]), {"task": "detect"}, "unknown output layout"),  # RT-DETR
        (table(CELLS, 3, [9.0] * 56).mT, {"task": "pose"}, "unknown output layout"),
        (np.zeros((1, 6, CELLS)), {"names": "['a', 'b']"}, "unknown output layout"),  # boxes as fractions
        (table(CELLS, 3, [0.0] * 8), {}, "gives 3 classes and names 0; list them in model.txt"),
    ],
)
def test_anything_else_is_refused_by_name(tmp_path, output, metadata, message):
    with pytest.raises(InputError, match=message):
        Detector.load(export(tmp_path / "model.onnx", output, 1, **metadata))


def test_an_export_with_nms_is_known_although_it_finds_nothing_in_a_black_picture(tmp_path):
    path = export(tmp_path / "model.onnx", np.zeros((1, 300, 6)), 1, task="detect", args="{'nms': True}")
    assert Detector.load(path).card.architecture == "yolo-end-to-end"


@pytest.fixture
def street(tmp_path):
    """An unnamed model of COCO's classes, which sees a person, a bicycle, and a van that may be a car or a truck."""
    output = np.zeros((1, CELLS, 84))
    for row, (class_id, x, score) in enumerate([(0, 10, 0.9), (1, 25, 0.8), (2, 50, 0.7), (7, 50, 0.6)]):
        output[0, row, [0, 1, 2, 3, 4 + class_id]] = x, 20, 8, 24, score
    output = np.concatenate([output, np.zeros((1, 16 * 16, 84))], 1)
    return export(tmp_path / "model.onnx", output.mT, 1)


@pytest.mark.parametrize(
    ("classes", "labels"),
    [(None, ["person", "bicycle", "car", "truck"]), ("person,vehicle", ["person", "vehicle"]), ("truck", ["truck"])],
)
def test_cocos_classes_have_their_names_and_its_motor_vehicles_are_vehicles(tmp_path, street, classes, labels):
    cv2.imwrite(tmp_path / "red.png", np.full((64, 64, 3), [0, 0, 255], np.uint8))
    detect([tmp_path / "red.png"], tmp_path / "found.json", str(street), classes, engine="onnxruntime")
    assert [row["label"] for row in json.loads((tmp_path / "found.json").read_bytes())] == labels


def test_a_model_with_one_class_of_vehicles_is_left_as_it_is(street):
    pooled = Detector.load(street, engine="onnxruntime").pooling_vehicles
    assert pooled.pooling_vehicles is pooled and len(pooled.card.classes) == 77
