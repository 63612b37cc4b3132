import json
import os

import cv2
import numpy as np
import pytest
import torch
from filelock import FileLock

import wideberth.cli
from wideberth.cli.workshop_data import data
from wideberth.workshop.training.recipe import Recipe
from wideberth.workshop.training.trainer import WEIGHTS_FILE, train

torch.set_num_threads(1)

SIDE_PX = 64
COLOURS_BGR = [(30, 30, 230), (230, 200, 30)]
SCENES = [  # rows of x, y, width, height and class
    [(4, 8, 16, 40, 0), (38, 30, 20, 22, 1)],
    [(6, 14, 16, 38, 0), (38, 12, 16, 40, 0)],
    [(8, 6, 22, 20, 1), (40, 20, 15, 36, 0)],
    [(22, 18, 24, 24, 1)],
]
SMALL_MODELS = {  # options, and the steps in which each learns the scenes
    "berth": ({"width": 32, "deep_blocks": 1}, 70),
    "fast-rcnn": ({"backbone": "test_resnet", "hidden": 32, "search": "single"}, 70),
    "ssd": ({"backbone": "test_resnet"}, 100),
    "yolov2": ({"side_px": SIDE_PX, "filters": [16, 16, 32, 32, 32, 32], "anchors": [[16, 38], [22, 22]]}, 200),
    "yolov5": ({"width": 0.125, "depth": 0.1}, 110),
}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Whatever has a recipe to train by is slow."""
    for item in items:
        if "recipe_for" in item.fixturenames:
            item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="session")
def scenes(tmp_path_factory):
    """COCO labels of four small pictures: tall red boxes for people, and square blue ones for cones."""
    folder = tmp_path_factory.mktemp("scenes")
    images, annotations = [], []
    for number, rows in enumerate(SCENES):
        pixels = np.random.default_rng(number).integers(100, 120, (SIDE_PX, SIDE_PX, 3), np.uint8)
        for x, y, width, height, class_id in rows:
            pixels[y : y + height, x : x + width] = COLOURS_BGR[class_id]
            annotations.append({"image_id": number, "category_id": class_id, "bbox": [x, y, width, height]})
        cv2.imwrite(str(folder / f"{number}.png"), pixels)
        images.append({"id": number, "file_name": f"{number}.png", "width": SIDE_PX, "height": SIDE_PX})
    categories = [{"id": 0, "name": "person"}, {"id": 1, "name": "cone"}]
    (folder / "labels.json").write_text(
        json.dumps({"images": images, "annotations": annotations, "categories": categories})
    )
    return folder / "labels.json"


@pytest.fixture(scope="session")
def recipe_for(scenes):
    def make(architecture="yolov2", **changes):
        options, steps = SMALL_MODELS[architecture]
        keys = {
            "name": architecture,
            "architecture": architecture,
            "options": options,
            "pretrained": False,
            "classes": ["person", "cone"],
            "train": [{"labels": scenes}],
            "val": {"labels": scenes},
            "augment": {"mosaic": "none", "zoom": [1, 1], "degrade": False, "occlusion_share": 0},
            "size_px": SIDE_PX,
            "picture_side_px": SIDE_PX,
            "batch": 6,
            "steps": steps,
            "warmup_steps": 3,
            "learning_rate": 0.015,
            "backbone_rate_share": 1,
            "ema_steps": 3,
        }
        return Recipe.model_validate(keys | changes)

    return make


@pytest.fixture
def recipe_file(recipe_for, tmp_path):
    def write(architecture="yolov2", **changes):
        (tmp_path / "recipe.yaml").write_text(recipe_for(architecture, **changes).model_dump_json(exclude_unset=True))
        return tmp_path / "recipe.yaml"

    return write


@pytest.fixture(scope="session")
def trained(recipe_for, tmp_path_factory):
    """The weights of an architecture that has learnt the scenes. Each is trained once, for all of xdist's workers."""
    own = tmp_path_factory.getbasetemp()
    folder = (own.parent if "PYTEST_XDIST_WORKER" in os.environ else own) / "trained"
    folder.mkdir(exist_ok=True)

    def weights(architecture):
        run, done = folder / architecture, folder / f"{architecture}.done"
        with FileLock(folder / f"{architecture}.lock"):
            if not done.exists():
                train(recipe_for(architecture), run)
                done.touch()
        return run / WEIGHTS_FILE

    return weights


@pytest.fixture
def pair_site(scenes, tmp_path):
    """Three seconds of two people who stand 1.6 metres apart."""
    (tmp_path / "frames").mkdir()
    for number in range(15):
        (tmp_path / "frames" / f"{number}.png").write_bytes(scenes.with_name("1.png").read_bytes())
    ground = [{"pixel": [x, y], "metres": [x / 20, -y / 20]} for x, y in [(0, 0), (64, 0), (64, 64), (0, 64)]]
    camera = {"source": "frames", "fps": 5, "frame_size": [64, 64], "ground": ground, "distancing": {"min_metres": 2}}
    (tmp_path / "site.yaml").write_text(json.dumps({"cameras": {"hall": camera}}))
    return tmp_path / "site.yaml"


@pytest.fixture
def data_cli(cli, monkeypatch):
    """Runs `wideberth data ARGUMENTS`."""
    monkeypatch.setattr(wideberth.cli, "app", data)
    return cli
