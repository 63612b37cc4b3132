import numpy as np
import torch

from wideberth.core.verdict import QUESTIONS
from wideberth.workshop.models.base import to_images
from wideberth.workshop.training import crops
from wideberth.workshop.training.checkpoint import load_network
from wideberth.workshop.training.trainer import train


def test_a_verifier_learns_to_tell_people_from_cones_on_crops_that_are_mined_once(
    recipe_for, trained, tmp_path, monkeypatch
):
    monkeypatch.setattr(crops, "SCENES_AT_ONCE", 6)
    keys = {"architecture": "verifier", "options": {}, "crops": 40, "batch": 12, "steps": 30, "learning_rate": 0.003}
    recipe = recipe_for("berth").model_copy(update=keys | {"teacher": trained("berth")})
    network, _ = load_network(train(recipe, tmp_path))
    rows = np.load(tmp_path / crops.CROPS_FILE)
    with torch.no_grad():
        person = network(to_images(torch.from_numpy(rows["pixels"].copy())))[1][:, QUESTIONS.index("person")].numpy()
    assert person[rows["answers"][:, 0] == 1].mean() > person[rows["answers"][:, 0] == 0].mean() + 1
    assert rows["seen"].any(1).mean() < 0.5 and rows["seen"][0].any()

    monkeypatch.delattr(crops, "mine")
    train(recipe.model_copy(update={"steps": 31}), tmp_path)
