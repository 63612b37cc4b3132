import json

import onnx
import pytest

from wideberth.perception.detect.detector import Detector
from wideberth.workshop import measure, quantize
from wideberth.workshop.compression.goal import Goal
from wideberth.workshop.measure import Cost


@pytest.fixture(autouse=True)
def latency_by_size(monkeypatch):
    """Models this small take microseconds either way, so a millisecond a megabyte stands in for the clock."""
    monkeypatch.setattr(measure, "measure_latency_ms", lambda *_: 0)
    monkeypatch.setattr(measure, "Cost", lambda parameters, size, _: Cost(parameters, size, size / 1e6))


def stages(path):
    return {stage["name"]: stage for table in json.loads(path.read_text())["tables"] for stage in table["stages"]}


@pytest.mark.parametrize("architecture", ["berth", "yolov5"])
def test_int8_keeps_the_boxes_and_records_its_scores(cli, trained, recipe_file, tmp_path, architecture):
    arguments = "quantize", trained(architecture), recipe_file(), "--out", "model.onnx", "--max-ap-loss", "15"
    assert cli(*arguments).code == 0
    card = Detector.load(tmp_path / "model.onnx").card
    assert card.precision == "int8" and card.metrics["ap50"] > 0.9
    assert (tmp_path / "model.onnx").stat().st_size < 0.5 * trained(architecture).stat().st_size
    assert "exists" in cli(*arguments).err


def test_int8_that_loses_the_boxes_is_refused_with_both_measurements(cli, trained, recipe_file, monkeypatch, tmp_path):
    def round_scores_on_the_scale_of_pixels(model, _):
        next(node for node in model.graph.node if "scores" in node.output).output[0] = "exact"
        model.graph.initializer.append(onnx.helper.make_tensor("step", onnx.TensorProto.FLOAT, [], [640 / 255]))
        model.graph.node.append(onnx.helper.make_node("QuantizeLinear", ["exact", "step"], ["rounded"]))
        model.graph.node.append(onnx.helper.make_node("DequantizeLinear", ["rounded", "step"], ["scores"]))
        return model

    monkeypatch.setattr(quantize, "to_int8", round_scores_on_the_scale_of_pixels)
    outcome = cli("quantize", trained("yolov2"), recipe_file(), "--out", "model.onnx")
    assert outcome.code == 2 and "AP 0.0 against" in outcome.err
    assert not (tmp_path / "model.onnx").exists()
    outcome = cli("compress", recipe_file(compress={"share": 0}), "--weights", trained("yolov2"))
    assert outcome.code == 2 and "int8 lost" in outcome.err and "pruning" not in outcome.err


def test_int8_slower_than_float_is_refused_with_both_measurements(cli, trained, recipe_file, monkeypatch, tmp_path):
    times_ms = iter([3.0, 4.5])
    monkeypatch.setattr(measure, "Cost", lambda parameters, size, _: Cost(parameters, size, next(times_ms)))
    outcome = cli("quantize", trained("yolov2"), recipe_file(), "--out", "model.onnx", "--max-ap-loss", "100")
    assert outcome.code == 2 and "4.5 ms against 3.0 ms" in outcome.err
    assert not (tmp_path / "model.onnx").exists()


def test_compress_meets_a_goal_in_rounds_and_reports_each_stage(cli, trained, recipe_file, tmp_path):
    recipe = recipe_file(name="<b>$x^$", compress={"rounds": 2, "sparse_steps": 40, "tune_steps": 40})
    arguments = "compress", recipe, "--weights", trained("yolov2"), "--out", "out", "--max-ap50-loss", "10"
    assert cli(*arguments, "--ratio", "6").code == 0
    rows = stages(tmp_path / "out/report.json")
    assert list(rows)[:7] == [
        "trained",
        *(f"{name} {n}" for n in (1, 2) for name in ("sparse", "pruned", "fine-tuned")),
    ]
    assert rows["trained"]["cost"]["size_bytes"] >= 6 * (tmp_path / "out/model.onnx").stat().st_size
    page = (tmp_path / "out/report.html").read_text()
    assert "<b>" not in page and page.count("<img") == len(list((tmp_path / "out/plots").glob("*.png"))) == 4
    assert "another recipe, weights or goal" in cli(*arguments, "--ratio", "5").err


def test_compress_by_loss_meets_its_goal_without_sparse_training(cli, trained, recipe_file, tmp_path):
    recipe = recipe_file(compress={"by_loss": True, "tune_steps": 80})
    options = "--out", "out", "--ratio", "6", "--max-ap50-loss", "10"
    assert cli("compress", recipe, "--weights", trained("yolov2"), *options).code == 0
    assert list(stages(tmp_path / "out/report.json")) == ["trained", "pruned", "fine-tuned", "int8"]


def test_compress_refuses_a_loss_and_goes_on_when_it_is_allowed(cli, trained, recipe_file, tmp_path):
    recipe = recipe_file("berth", compress={"share": 0.8, "sparse_steps": 1, "tune_steps": 1})
    arguments = "compress", recipe, "--weights", trained("berth"), "--out", "out"
    outcome = cli(*arguments)
    assert outcome.code == 2 and "a loss of more than 2.5 points" in outcome.err
    assert "pruning lost" in outcome.err and "int8 refused" not in outcome.err and "tune_steps" in outcome.err
    assert (tmp_path / "out/report.html").exists() and not (tmp_path / "out/model.onnx").exists()
    outcome = cli(*arguments, "--max-ap50-loss", "100")
    assert outcome.code == 0 and "starting" not in outcome.out
    assert Detector.load(tmp_path / "out/model.onnx").card.precision == "int8"


def test_a_goal_out_of_reach_is_refused_before_any_training(cli, trained, recipe_file, tmp_path):
    outcome = cli("compress", recipe_file(), "--weights", trained("yolov2"), "--out", "out", "--size-mb", "0.001")
    assert outcome.code == 2 and "out of reach" in outcome.err
    assert not (tmp_path / "out/sparse").exists()


def test_each_kind_of_goal():
    original, cost = Cost(0, 1000, 10), Cost(0, 200, 3)
    assert Goal(5, 200, 3).shortfall(original, cost) is None
    assert all(goal.shortfall(original, cost) for goal in (Goal(ratio=5.1), Goal(size_bytes=199), Goal(latency_ms=2.9)))


def test_an_experiment_pretrains_compares_and_reaches_fixed_point(cli, recipe_file, tmp_path):
    recipe_file(steps=4, compress={"bits": [4, 8]})
    text = (
        "name: trial\npretrain: {extends: recipe.yaml, name: first, classes: [person]}\nmodel: {extends: recipe.yaml}\n"
        "baselines: [{extends: recipe.yaml, name: plain}]"
    )
    (tmp_path / "trial.yaml").write_text(text)
    assert cli("experiment", "trial.yaml").code == 0
    rows = stages(tmp_path / "runs/trial/report.json")
    sizes = [rows[name]["cost"]["size_bytes"] for name in ("plain", "pruned", "8-bit fine-tuned", "4-bit fine-tuned")]
    assert sizes == sorted(set(sizes), reverse=True)
    assert Detector.load(tmp_path / "runs/trial/yolov2/4-bit-fine-tuned/model.onnx").card.samples_seen == 6 * (
        4 + 4 + 3
    )
    (tmp_path / "trial.yaml").write_text(text.replace("name: plain", "name: plain, steps: 9"))
    assert "differ in steps" in cli("experiment", "trial.yaml").err


@pytest.mark.slow
def test_the_bundled_model_is_exported_at_a_fixed_size_into_the_working_folder(cli, tmp_path):
    assert "multiple of 32" in cli("export", "person", "--size", "100x64").err
    assert "such as 640x384" in cli("export", "person", "--size", "big").err
    assert cli("export", "person", "--size", "96 X 64").code == 0
    graph = onnx.load(tmp_path / "float.onnx").graph
    shapes = [[side.dim_value for side in port.type.tensor_type.shape.dim] for port in (*graph.input, *graph.output)]
    assert shapes == [[1, 64, 96, 3], [1, 126, 4], [1, 126, 2]]
    assert not {node.op_type for node in graph.node} & {"Shape", "Range"}
    assert Detector.load(tmp_path / "float.onnx").card.preprocessing.fixed_size_px == (96, 64)


def test_int8_at_a_fixed_size_keeps_the_boxes(cli, trained, recipe_file, tmp_path):
    options = "--out", "model.onnx", "--max-ap-loss", "15", "--size", "64"
    assert cli("quantize", trained("berth"), recipe_file(), *options).code == 0
    card = Detector.load(tmp_path / "model.onnx").card
    assert card.preprocessing.fixed_size_px == (64, 64) and card.metrics["ap50"] > 0.9
    assert "trained for one size, 64x64" in cli("export", trained("yolov2"), "--size", "96", "--out", "a.onnx").err
