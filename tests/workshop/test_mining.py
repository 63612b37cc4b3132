import cv2
import numpy as np
import pytest
import torch

from wideberth.core.frame import Frame
from wideberth.core.verdict import QUESTIONS
from wideberth.perception.second_look import square_around
from wideberth.workshop.models.base import to_images
from wideberth.workshop.models.verifier import TEACHER_WIDTH
from wideberth.workshop.training.crops import FreshCrops
from wideberth.workshop.training.mining import squares_around


@pytest.mark.parametrize("xyxy", [(100, 60, 140, 160), (0, 0, 40, 100), (150, 170, 250, 200)])
def test_training_sees_the_crops_that_the_runtime_makes(xyxy):
    noise = np.random.default_rng(0).integers(0, 256, (5, 6, 3), np.uint8)
    rgb = cv2.resize(noise, (256, 200), interpolation=cv2.INTER_CUBIC)
    learnt = squares_around(to_images(torch.from_numpy(rgb[None])), torch.tensor([xyxy], dtype=torch.float32))
    seen = square_around(Frame.from_pixels(1, 0, rgb), np.array(xyxy, float))
    assert np.abs(255 * learnt[0].permute(1, 2, 0).numpy() - seen).mean((0, 1)).max() < 5


def test_fresh_crops_come_with_their_answers_and_the_teachers_features(recipe_for, trained):
    recipe = recipe_for("berth").model_copy(update={"batch": 18, "teacher": trained("berth")})
    crops = FreshCrops(recipe, torch.device("cpu"), 0, 1, 0)
    images, targets = crops.examples(*crops[0])
    assert images.shape[1:] == (4, 112, 112) and len(images) == pytest.approx(18, abs=2)
    assert targets.shape == (len(images), len(QUESTIONS) + TEACHER_WIDTH)
    assert {0, 1} <= set(targets[:, 0].tolist())
