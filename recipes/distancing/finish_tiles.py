"""The weights that tiles.yaml trains, in 8-bit fixed point, with what the runtime must know of them on their card."""

import argparse
from pathlib import Path

from wideberth.core.card import ScoreCalibration
from wideberth.core.documents import load_document
from wideberth.workshop.fpga.convert import to_fixed_point
from wideberth.workshop.fpga.project import describe
from wideberth.workshop.training.batches import example_images
from wideberth.workshop.training.checkpoint import load_network, save_tensors
from wideberth.workshop.training.recipe import Recipe

CALIBRATION = ScoreCalibration(scale=1.963, offset=-0.994)
"""From `bench/board.py --only calibration`."""
SEARCH_HEIGHT_PX, FOLLOW_HEIGHT_PX = 44.0, 96.0
MIN_SCORE, MAX_IOU = 0.45, 0.35
"""These four were chosen on PETS."""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("weights", type=Path)
    parser.add_argument("out", type=Path)
    arguments, recipe = parser.parse_args(), load_document(Recipe, Path(__file__).with_name("tiles.yaml"))
    network, card = to_fixed_point(*load_network(arguments.weights), 8, example_images(recipe))
    card.calibration, card.second_look = CALIBRATION, True
    card.min_score, card.max_iou = MIN_SCORE, MAX_IOU
    card.preprocessing.search_height_px, card.preprocessing.follow_height_px = SEARCH_HEIGHT_PX, FOLLOW_HEIGHT_PX
    save_tensors(arguments.out, network.state_dict(), describe(network, card).card)


if __name__ == "__main__":
    main()
