import json
import os
import re
import shutil
import subprocess
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pytest
import torch

import wideberth
from wideberth.core.card import ModelCard
from wideberth.workshop.data.labels import read_labels
from wideberth.workshop.evaluate import evaluate, open_detector
from wideberth.workshop.fpga.convert import to_fixed_point
from wideberth.workshop.fpga.estimate import estimate
from wideberth.workshop.models import build_network
from wideberth.workshop.models.fixed_point import Format, fixed_point_layers
from wideberth.workshop.models.yolov2 import YoloV2
from wideberth.workshop.training.batches import example_images
from wideberth.workshop.training.checkpoint import load_network, save_tensors
from wideberth.workshop.training.trainer import train


@pytest.fixture(scope="module")
def rounded(trained, recipe_for, tmp_path_factory):
    folder = tmp_path_factory.mktemp("rounded")
    for bits in (8, 4):
        network, card = to_fixed_point(*load_network(trained("yolov2")), bits, example_images(recipe_for()))
        save_tensors(folder / f"{bits}.safetensors", network.state_dict(), card)
    return {bits: folder / f"{bits}.safetensors" for bits in (8, 4)}


@pytest.fixture(scope="module")
def tuned(rounded, recipe_for, tmp_path_factory):
    return train(recipe_for().continuing(rounded[4], steps=100, learning_rate=0.002), tmp_path_factory.mktemp("tuned"))


def test_rounding_is_half_up_and_saturates():
    values = torch.tensor([-9.0, -0.25, 0.25, 0.6, 9.0])
    assert Format(4, 1, signed=True).round(values).tolist() == [-4, 0, 0.5, 0.5, 3.5]
    assert Format(4, 1, signed=False).round(values).tolist() == [0, 0, 0.5, 0.5, 7.5]


def test_8_bits_hold_and_4_bits_recover_by_fine_tuning(trained, rounded, tuned, scenes):
    paths = trained("yolov2"), rounded[8], rounded[4], tuned
    original, eight, four, recovered = (evaluate(open_detector(path), read_labels(scenes)).ap for path in paths)
    assert eight > original - 0.05
    assert recovered > four
    assert len(fixed_point_layers(load_network(tuned)[0])[3].rounded()[0].unique()) <= 16


def test_the_estimate_counts_every_product_and_notices_a_model_that_is_too_large():
    def plan(filters):
        return estimate(fixed_point_layers(build_network("yolov2", 1, {"filters": filters, "bits": 8})), 128)

    small = plan([16, 16, 32, 64, 64, 64])
    assert small.fits and not plan([16, 32, 64, 256, 256, 256]).fits
    assert all(layer.multipliers * layer.reuse == 9 * layer.inputs * layer.outputs for layer in small.layers)
    products = sum(9 * layer.inputs * layer.outputs * layer.output_side**2 for layer in small.layers)
    assert small.cycles > products / small.multipliers


def test_a_float_model_is_refused_a_board(cli, trained, tmp_path):
    outcome = cli("export", trained("yolov2"), "--out", "board")
    assert outcome.code == 2 and "compress.bits" in outcome.err and not (tmp_path / "board").exists()


@pytest.fixture
def board_python():
    """The board's own Python and NumPy, with nothing else installed."""
    python = Path(os.environ.get("WIDEBERTH_BOARD_PYTHON", Path(__file__).parents[2] / ".venv-board/bin/python"))
    if not python.exists():
        pytest.skip("needs Python 3.10 with NumPy, as .ci/run installs it")
    return python


@pytest.fixture(scope="module")
def exported(tuned, scenes, tmp_path_factory):
    """The project with its simulation as detector.so, what `export` found, and the simulation's model."""
    if not shutil.which("g++"):
        pytest.skip("needs g++")
    from wideberth.workshop.fpga import project

    folder, built, compile_accelerator = tmp_path_factory.mktemp("exported"), [], project.compile_accelerator

    def compile_and_keep(*given):
        built.append(compile_accelerator(*given[:-1], folder / "kept"))  # it reads its weights from where it was built
        shutil.copytree(folder / "kept", given[-1])
        shutil.copy(next((folder / "kept").rglob("*.so")), folder / "detector.so")
        return built[0]

    with mock.patch.object(project, "compile_accelerator", compile_and_keep):
        summary = project.export_project(tuned, folder / "board", sorted(scenes.parent.glob("*.png")))
    return folder / "board", summary, built[0]


def test_only_an_exact_simulation_is_exported(cli, exported, tuned, monkeypatch, tmp_path):
    folder, summary, simulation = exported
    assert summary.checked_values == 1120 and "no board was tried" in cli("export", tuned, "--out", folder).out
    assert "xc7z020" in (folder / "project.tcl").read_text()
    assert not list(folder.rglob("*.pt"))
    wrong = SimpleNamespace(predict=lambda x: simulation.predict(x / 2))
    monkeypatch.setattr("wideberth.workshop.fpga.project.compile_accelerator", lambda *_: wrong)
    assert "simulation differs" in cli("export", tuned, "--out", "wrong").err
    assert not (tmp_path / "wrong/firmware").exists()


def test_the_board_program_under_python_3_10_raises_the_same_events(
    board_python, cli, exported, tuned, pair_site, monkeypatch, tmp_path
):
    folder = exported[0]
    assert subprocess.check_output([board_python, "--version"]).startswith(b"Python 3.10.")
    cli("export", tuned, "--out", "model.onnx")
    [on_cpu] = wideberth.watch(pair_site, model=tmp_path / "model.onnx")
    command = [board_python, folder / "board.py", folder.parent / "detector.so", "--host", "127.0.0.1", "--port", "0"]
    environment = {"PYTHONPATH": str(Path(__file__).with_name("stand_in")), "PYTHONDONTWRITEBYTECODE": "1"}
    with subprocess.Popen(
        command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as board:
        try:
            greeting, site = board.stdout.readline(), json.loads(pair_site.read_text())
            address = "127.0.0.1:" + re.search(r"port (\d+)", greeting)[1]
            keys = {"model": str(folder / "accelerator.json"), "board": {"address": address, "token": "${BOARD}"}}
            site["cameras"]["hall"] |= keys
            pair_site.write_text(json.dumps(site))
            monkeypatch.setenv("BOARD", token := (folder / "token.txt").read_text())
            monkeypatch.setattr("wideberth.perception.detect.board.TIMEOUT_S", 60)  # a simulation is slow
            [on_board] = wideberth.watch(pair_site)
        finally:
            board.terminate()
        assert token.strip() not in greeting + board.stdout.read()
    assert (folder / "token.txt").stat().st_mode & 0o77 == 0
    assert (on_board.kind, on_board.time_s) == ("too_close", pytest.approx(on_cpu.time_s))
    np.testing.assert_allclose(on_board.boxes, on_cpu.boxes, atol=0.01)
    assert on_board.distance_m == pytest.approx(1.6, abs=0.25)


@pytest.mark.parametrize("shared", [False, True])
def test_the_host_decodes_the_accelerators_answer_as_the_network_does(shared):
    pytest.importorskip("hls4ml")
    from wideberth.workshop.fpga.project import describe

    network = build_network("yolov2", 2, {"side_px": 64, "filters": [4] * 6, "bits": 8, "shared": shared})
    description = describe(network, ModelCard(name="", architecture="yolov2", classes=["a", "b"], people=[]))
    raw = torch.randn(1, 35, 4, 4, generator=torch.Generator().manual_seed(0))
    for theirs, ours in zip(description.decode(raw.permute(0, 2, 3, 1).numpy()), network.decode(raw), strict=True):
        np.testing.assert_allclose(theirs, ours, atol=1e-3)


def test_the_tiny_model_learns_boxes_from_a_teacher_alone(trained, recipe_for, scenes, monkeypatch, tmp_path):
    options = recipe_for().options | {"shared": True}
    recipe = recipe_for(options=options, teacher=trained("berth"), imitate=1, steps=120)
    monkeypatch.setattr(YoloV2, "loss", lambda *_: {})
    assert evaluate(open_detector(train(recipe, tmp_path)), read_labels(scenes)).ap50 > 0.9


def test_shared_cells_learn_from_labels(recipe_for, scenes, tmp_path):
    recipe = recipe_for(options=recipe_for().options | {"shared": True}, steps=80)
    assert evaluate(open_detector(train(recipe, tmp_path)), read_labels(scenes)).ap50 > 0.9
