"""An hls4ml project for the Pynq-Z2, written only if its simulation gives the quantized model's very numbers."""

import hashlib
import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import torch
from pydantic import TypeAdapter

from wideberth.core.card import ModelCard
from wideberth.core.errors import InputError
from wideberth.core.files import write_atomically
from wideberth.core.frame import Frame
from wideberth.core.pictures import read_picture
from wideberth.perception.detect.board import Description, answer_sha256, check_tile
from wideberth.perception.detect.detector import letterbox
from wideberth.workshop.folders import claim_folder
from wideberth.workshop.fpga import board
from wideberth.workshop.fpga.estimate import BOARD_MULTIPLIERS, BOARD_RAM_BLOCKS, CLOCK_HZ, Estimate, estimate
from wideberth.workshop.fpga.hls import compile_accelerator
from wideberth.workshop.models import yolov2
from wideberth.workshop.models.base import to_images
from wideberth.workshop.models.fixed_point import fixed_point_layers
from wideberth.workshop.training.checkpoint import load_network

CHECKED_PICTURES = 4
SUMMARY_FILE, DESCRIPTION_FILE = "estimate.json", "accelerator.json"


@dataclass(frozen=True)
class Summary:
    estimate: Estimate
    checked_values: int
    version: Literal[1] = 1

    def lines(self) -> list[str]:
        plan = self.estimate
        return [
            f"The C++ simulation equals the quantized model in all {self.checked_values:,} values checked.",
            f"By the estimate it {'fits' if plan.fits else 'does NOT fit'} a Pynq-Z2: {plan.multipliers} of "
            f"{BOARD_MULTIPLIERS} multipliers and {plan.ram_blocks} of {BOARD_RAM_BLOCKS} RAM blocks.",
            f"A frame takes {plan.cycles:,} cycles: {plan.frames_per_s:.0f} a second at {CLOCK_HZ / 1e6:g} MHz.",
            "No bitstream was built and no board was tried.",
        ]


def export_project(weights: Path, folder: Path, pictures: Sequence[Path] = ()) -> Summary:
    """The simulation is checked on noise, which drives every layer hard, and on the first of `pictures`."""
    network, card = load_network(weights)
    if not isinstance(network, yolov2.YoloV2) or not network.bits:
        raise InputError(
            f"{weights} is a {card.precision} {card.architecture}, and the board takes a fixed-point yolov2, which "
            "`compress` makes when the recipe has compress.bits; for ONNX, give an --out that ends in .onnx"
        )
    if not shutil.which("g++"):
        raise InputError("the C++ simulation needs g++, which is not installed")
    description, stored = describe(network, card), TypeAdapter(Summary)
    side_px, layers = description.side_px, fixed_point_layers(network)
    frames = [Frame.from_pixels(1, 0.0, read_picture(path)) for path in pictures[:CHECKED_PICTURES]]
    pixels = np.concatenate([check_tile(side_px), *(letterbox(frame, None, card.preprocessing)[0] for frame in frames)])
    claim_folder(folder, {"weights": hashlib.sha256(weights.read_bytes()).hexdigest(), "version": description.version})
    if (folder / SUMMARY_FILE).exists():  # it is written last, and the project may have been edited since
        return stored.validate_json((folder / SUMMARY_FILE).read_bytes())
    plan = estimate(layers, side_px)
    expected = _answers(network, pixels)
    # Built elsewhere, since hls4ml also deletes and writes an archive beside its folder.
    with tempfile.TemporaryDirectory() as scratch:
        project = Path(scratch, "project")
        simulated = compile_accelerator(layers, side_px, plan, project).predict(pixels.astype(np.float32) / 256)
        if (gap := np.abs(simulated.reshape(expected.shape) - expected).max()) > 0:
            raise InputError(f"export refused: the C++ simulation differs from the quantized model by up to {gap:g}")
        shutil.copytree(project, folder, ignore=shutil.ignore_patterns("*.so"), dirs_exist_ok=True)
    shutil.copyfile(board.__file__, folder / "board.py")
    write_atomically(folder / DESCRIPTION_FILE, description.model_dump_json(indent=1).encode())
    summary = Summary(plan, expected.size)
    write_atomically(folder / SUMMARY_FILE, stored.dump_json(summary, indent=1))
    return summary


def describe(network: yolov2.YoloV2, card: ModelCard) -> Description:
    """Its card's budget is no more than the estimate allows."""
    assert network.fixed_size_px is not None
    side_px, card = network.fixed_size_px[0], card.model_copy(deep=True)
    estimated_per_s = max(int(estimate(fixed_point_layers(network), side_px).frames_per_s), 1)
    card.preprocessing.passes_per_s = min(card.preprocessing.passes_per_s or estimated_per_s, estimated_per_s)
    cells = side_px // yolov2.CELL_PX
    return Description(
        card=card,
        side_px=side_px,
        output_shape=(cells, cells, len(network.anchors_px), 5 + network.classes),
        anchors_px=network.anchors_px.tolist(),
        span_cells=network.span_cells,
        max_log_ratio=yolov2.MAX_LOG_RATIO,
        check_sha256=answer_sha256(_answers(network, check_tile(side_px))),
    )


@torch.no_grad()
def _answers(network: yolov2.YoloV2, pixels: np.ndarray) -> np.ndarray:
    """The last layer's values, channels last."""
    return np.asarray(network(to_images(torch.tensor(pixels))).permute(0, 2, 3, 1))
