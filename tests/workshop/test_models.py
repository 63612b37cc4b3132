import numpy as np
import pytest
import torch

import wideberth
from wideberth.core.errors import InputError
from wideberth.perception.detect.engines import open_engine
from wideberth.workshop.data.labels import read_labels
from wideberth.workshop.evaluate import evaluate, open_detector
from wideberth.workshop.export import Deployed
from wideberth.workshop.models import ARCHITECTURES, build_network
from wideberth.workshop.training.checkpoint import load_network

DETECTORS = [name for name in ARCHITECTURES if name != "verifier"]
ONE_STAGE = [name for name, model in ARCHITECTURES.items() if model.one_stage]


@pytest.mark.parametrize("architecture", DETECTORS)
def test_each_model_overfits_a_few_pictures(trained, scenes, architecture):
    assert evaluate(open_detector(trained(architecture)), read_labels(scenes)).ap50 > 0.9


@pytest.mark.parametrize("architecture", DETECTORS)
def test_a_batch_of_nothing_gives_every_weight_a_finite_gradient(trained, architecture):
    """Several processes would otherwise wait for each other for ever."""
    network = load_network(trained(architecture))[0].train()
    sum(network.loss(network(torch.rand(2, 3, 64, 64)), torch.zeros(2, 0, 5)).values()).backward()
    assert all(weight.grad is not None and weight.grad.isfinite().all() for weight in network.parameters())


@pytest.mark.parametrize("architecture", ONE_STAGE)
def test_onnx_matches_torch_and_runs_in_watch(cli, trained, pair_site, tmp_path, architecture):
    assert cli("export", trained(architecture), "--out", "model.onnx").code == 0
    network = load_network(trained(architecture))[0]
    pixels = np.random.default_rng(0).integers(0, 256, (1, *(network.fixed_size_px or (64, 160)), 3), np.uint8)
    with torch.no_grad():
        boxes, scores = Deployed(network)(torch.from_numpy(pixels))
    found = open_engine(tmp_path / "model.onnx", "onnxruntime").run(pixels)
    np.testing.assert_allclose(found[0], boxes, atol=0.02, rtol=1e-3)
    np.testing.assert_allclose(found[1], scores, atol=1e-3)
    detector = wideberth.Detector.load(tmp_path / "model.onnx")
    detector.card.preprocessing.follow_height_px = 38  # the one size at which it has seen people
    events = list(wideberth.watch(pair_site, model=detector))
    assert [(event.kind, event.distance_m) for event in events] == [("too_close", pytest.approx(1.6, abs=0.25))]


def test_a_two_stage_model_is_refused_an_export(cli, trained):
    outcome = cli("export", trained("fast-rcnn"), "--out", "model.onnx")
    assert outcome.code == 2 and "no ONNX form" in outcome.err


def test_yolov5s_has_the_papers_size_and_grids():
    with torch.device("meta"):
        network = build_network("yolov5", 6, {})
        shapes = [torch.cat(level, 1).shape[1:] for level in network(torch.zeros(1, 3, 640, 640))]
    assert shapes == [(33, 80, 80), (33, 40, 40), (33, 20, 20)]
    assert 7.0e6 < sum(weight.numel() for weight in network.parameters()) < 7.4e6


def test_yolov2_has_seven_3x3_convolutions_and_125_filters_for_20_classes():
    network = build_network("yolov2", 20, {})
    convolutions = [layer for layer in network.modules() if isinstance(layer, torch.nn.Conv2d)]
    assert [layer.out_channels for layer in convolutions] == [16, 32, 64, 128, 128, 128, 125]
    assert {layer.kernel_size for layer in convolutions} == {(3, 3)}
    assert network(torch.zeros(2, 3, 128, 128)).shape == (2, 125, 8, 8)


@pytest.mark.parametrize(
    ("architecture", "options", "cause"),
    [
        ("yolo5", {}, "did you mean 'yolov5'"),
        ("yolov5", {"widht": 1}, "did you mean 'width'"),
        ("yolov5", {"width": "wide"}, "option 'width'"),
        ("yolov5", {"anchors": [[1, 2]]}, "at least 9"),
        ("ssd", {"backbone": "nonet"}, "no model called"),
    ],
)
def test_bad_options_name_the_cause(architecture, options, cause):
    with pytest.raises(InputError, match=cause):
        build_network(architecture, 1, options)
