"""Runs on the Pynq-Z2: frames go through the accelerator, and Wideberth's tracker and rules make events of its output.

    python3 board.py SITE.yaml detector.bit

`wideberth export` copies this file into the project, beside accelerator.json and hls4ml's driver. It needs
Wideberth's runtime, but neither torch nor an inference engine.
"""

import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import BaseModel

from wideberth.core.card import ModelCard
from wideberth.core.errors import InputError
from wideberth.core.event import Event
from wideberth.perception.detect.detector import Detector
from wideberth.runtime import run
from wideberth.site.load import load_site

DESCRIPTION_FILE = "accelerator.json"
Predict = Callable[[np.ndarray], np.ndarray]
"""Pixels in 256ths as float32 (1, side, side, 3) in, and the last layer's values out, channels last."""


class Description(BaseModel):
    version: Literal[1] = 1
    card: ModelCard
    side_px: int
    cell_px: int
    anchors_px: list[tuple[float, float]]
    max_log_ratio: float

    @property
    def output_shape(self) -> tuple[int, int, int, int]:
        cells = self.side_px // self.cell_px
        return cells, cells, len(self.anchors_px), 5 + len(self.card.classes)


def accelerator_detector(predict: Predict, description: Description) -> Detector:
    """The accelerator ends at the last convolution, so its boxes are decoded here."""
    corners = np.indices(description.output_shape[:2])[::-1].transpose(1, 2, 0)[:, :, None]

    def run(pixels: np.ndarray) -> list[np.ndarray]:
        raw = np.array(predict(pixels.astype(np.float32) / 256)).reshape(description.output_shape)
        shares, limit = (1 + np.tanh(raw / 2)) / 2, description.max_log_ratio
        centres = (shares[..., :2] + corners) * description.cell_px
        reach = np.exp(raw[..., 2:4].clip(-limit, limit)) * description.anchors_px / 2
        odds = np.exp(raw[..., 5:] - raw[..., 5:].max(-1, keepdims=True))
        scores = shares[..., 4:5] * odds / odds.sum(-1, keepdims=True)
        boxes = np.concatenate([centres - reach, centres + reach], -1)
        return [boxes.reshape(1, -1, 4), scores.reshape(1, -1, scores.shape[-1])]

    return Detector(run, description.card)


def watch(site_file: Path, detector: Detector) -> Iterator[Event]:
    site = load_site(site_file)
    if len(site.cameras) != 1:
        raise InputError(f"{site_file}: one board watches one camera, and this site has {len(site.cameras)}")
    return run.watch(site_file, model=detector)


def main(arguments: list[str]) -> int:
    if len(arguments) != 2:
        print("usage: python3 board.py SITE.yaml detector.bit", file=sys.stderr)
        return 2
    from axi_stream_driver import NeuralNetworkOverlay  # it imports pynq, which only the board has

    description = Description.model_validate_json(Path(__file__).with_name(DESCRIPTION_FILE).read_bytes())
    side_px = description.side_px
    overlay = NeuralNetworkOverlay(arguments[1], (1, side_px, side_px, 3), description.output_shape)
    try:
        for event in watch(Path(arguments[0]), accelerator_detector(overlay.predict, description)):
            print(event.to_json(), flush=True)
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
