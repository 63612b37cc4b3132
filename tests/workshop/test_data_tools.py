from pathlib import Path

import cv2
import numpy as np
import pytest

from wideberth.core.documents import load_document
from wideberth.core.errors import InputError
from wideberth.core.pictures import read_picture
from wideberth.perception.detect.detector import BUNDLED
from wideberth.workshop.data.anchors import cluster_anchors
from wideberth.workshop.data.dataset import Dataset
from wideberth.workshop.data.split import split_dataset
from wideberth.workshop.data.videos import group_by_video
from wideberth.workshop.training.batches import Batches, read_source
from wideberth.workshop.training.recipe import Recipe


def test_a_split_keeps_videos_whole_and_holds_the_ratio():
    groups = np.repeat(np.arange(40), [30, 20, 9, 7] + [2] * 18 + [1] * 18)
    parts = split_dataset(Dataset(("a",), tuple(groups)), groups)
    assert [len(part.pictures) for part in parts.values()] == [96, 12, 12]
    assert sum(len(set(part.pictures)) for part in parts.values()) == 40


def test_too_few_videos_are_refused_and_three_give_one_each():
    with pytest.raises(InputError, match="2 videos, too few"):
        split_dataset(Dataset(("a",), (0, 0, 1)), np.array([0, 0, 1]))
    assert all(part.pictures for part in split_dataset(Dataset(("a",), (0, 1, 2)), np.arange(3)).values())


@pytest.mark.parametrize(
    ("first", "second", "same"),
    [
        ("gate_0001.jpg", "gate_0950.jpg", True),
        ("cam1_0001.jpg", "cam2_0001.jpg", False),
        ("IMG_07_mp4-12_jpg.rf.0a1b.jpg", "IMG_07_mp4-40_jpg.rf.9f3c.jpg", True),
        ("IMG_0001_jpg.rf.0a1b.jpg", "IMG_0001_jpg.rf.9f3c.jpg", True),
        ("IMG_0001.jpg", "IMG_0002.jpg", False),
        ("2007_000027.jpg", "2007_000032.jpg", False),
        ("a/frame_1.jpg", "a/frame_2.jpg", True),
        ("a/frame_1.jpg", "b/frame_2.jpg", False),
    ],
)
def test_names_tell_videos_apart(first, second, same):
    a, b = group_by_video([Path(first), Path(second)], "name")
    assert (a == b) == same


def test_frames_with_hashed_names_are_joined_by_their_looks(tmp_path):
    rng, paths = np.random.default_rng(0), [tmp_path / f"{name * 10}.png" for name in "abc"]
    street, yard = (cv2.resize(rng.integers(0, 200, (6, 8, 3), np.uint8), (160, 120)) for _ in range(2))
    for path, pixels in zip(paths, (street, yard, np.roll(street, 2, 1) + 30), strict=True):
        cv2.imwrite(str(path), pixels)
    first, other, later = group_by_video(paths)
    assert first == later != other


def test_a_split_leaves_a_recipe_that_finds_its_pictures(scenes, tmp_path, data_cli):
    assert data_cli("split", scenes, "site", "--classes", "cone", "--to", "voc", "--ratio", "1:0:0").code == 0
    recipe = load_document(Recipe, tmp_path / "site/recipe.yaml")
    assert sum(len(picture.class_ids) for picture in read_source(recipe.train[0], recipe.classes).pictures) == 3
    assert recipe.start_from == BUNDLED / "person.safetensors" and not recipe.compress.share


def test_one_cameras_frames_are_cut_into_stretches_in_counting_order():
    numbers = np.random.default_rng(0).permutation(200)
    groups = group_by_video([Path(f"gate_{number}.jpg") for number in numbers], "stretch")
    assert len(set(groups)) == len(set(zip(groups, numbers // 20, strict=True))) == 10


def test_k_means_finds_shapes_whatever_their_size():
    shapes = np.array([[3, 8], [12, 30], [90, 40]])
    sizes = np.repeat(shapes, 50, 0) * np.random.default_rng(0).uniform(0.9, 1.1, (150, 2))
    assert cluster_anchors(sizes, 3) == pytest.approx(shapes, rel=0.04)


def test_anchors_are_printed_for_a_recipe_and_plotted(scenes, tmp_path, data_cli):
    outcome = data_cli("anchors", scenes, "--plot", "anchors.png")
    assert outcome.code == 0 and "anchors: [[" in outcome.out
    assert read_picture(tmp_path / "anchors.png").std() > 0
    assert "9 anchors need" in data_cli("anchors", scenes, "--architecture", "yolov5").err


@pytest.mark.parametrize("layout", [{}, {"unbroken_share": 1}, {"mosaic": "four"}, {"mosaic": "none"}], ids=str)
def test_boxes_follow_their_objects_into_a_sample(recipe_for, layout):
    augment = layout | {"degrade": False, "occlusion_share": 0, "heights_px": [16, 60]}
    pixels, targets = Batches(recipe_for(augment=augment, size_px=96, batch=16))[0]
    people = [(image, row) for image, rows in zip(pixels, targets, strict=True) for row in rows if row[4] == 0]
    assert len(people) > 8
    for image, row in people:
        x1, y1, x2, y2 = row[:4].round().int()
        assert (image[y1:y2, x1:x2, 0] > 170).float().mean() > 0.7


def test_an_unbroken_sample_is_one_picture_from_edge_to_edge(recipe_for):
    augment = {"unbroken_share": 1, "occlusion_share": 0}
    pixels, targets = Batches(recipe_for(augment=augment, size_px=192, batch=16))[0]
    assert (pixels == 114).all(3).float().mean() < 0.1  # one that is squeezed leaves a strip, as a letterbox does
    assert (targets[..., 4] >= 0).sum(1).max() == 2


def test_background_tiles_follow_the_weights_of_the_sources(recipe_for, scenes):
    swapped = {"labels": scenes, "rename": {"cone": "person"}}
    sources = [swapped | {"weight": 1e6}, {"labels": scenes}]
    class_ids = Batches(recipe_for(train=sources, augment={"background_share": 1}, batch=40))[0][1][..., 4]
    assert class_ids.max() == 0


def test_small_objects_reach_the_wanted_height_only_if_they_may_be_enlarged(recipe_for):
    def tallest_px(**augment):
        targets = Batches(recipe_for(augment={"heights_px": [90, 100]} | augment, size_px=192))[0][1]
        return (targets[..., 3] - targets[..., 1]).max()

    assert tallest_px() < 1.45 * 40 < 90 <= tallest_px(max_enlargement=3)


def test_class_weights_choose_what_the_tiles_show(recipe_for):
    shares = []
    for weights in ({"person": 50}, {"cone": 50}):
        recipe = recipe_for(augment={"class_weights": weights, "heights_px": [28, 40]}, batch=40)
        class_ids = Batches(recipe)[0][1][..., 4]
        shares.append((class_ids == 1).sum() / (class_ids >= 0).sum())
    assert shares[1] > shares[0] + 0.3
    with pytest.raises(ValueError, match="cones"):
        recipe_for(augment={"class_weights": {"cones": 2}})
