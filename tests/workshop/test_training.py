import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from wideberth.core.documents import load_document
from wideberth.core.errors import InputError
from wideberth.workshop.experiment import Experiment
from wideberth.workshop.pruning.prune import prune_weights
from wideberth.workshop.training.batches import example_images
from wideberth.workshop.training.checkpoint import load_network, load_tensors
from wideberth.workshop.training.distill import Distillation
from wideberth.workshop.training.log import read_log
from wideberth.workshop.training.optimizer import Muon
from wideberth.workshop.training.recipe import Recipe, Slimming
from wideberth.workshop.training.start import first_network
from wideberth.workshop.training.trainer import MAX_BAD_STEPS, Trainer, train

RECIPES = Path(__file__).parents[2] / "recipes"
ONE_THREAD = os.environ | {"OMP_NUM_THREADS": "1"}
EXPORT_THEN_DIE_AT_STEP_3 = """
import os, signal
from pathlib import Path
from wideberth.cli.workshop import export, load_recipe
from wideberth.workshop.training import trainer
export(Path("pruned.safetensors"), Path("pruned.onnx"))
trainer.SAVE_EVERY_S = 0
run = trainer.Trainer(load_recipe(Path("recipe.yaml")), Path("killed"), "cpu")
run.run(lambda step, _: step == 3 and os.kill(os.getpid(), signal.SIGKILL))
"""


def test_pruned_weights_train_and_export_in_a_new_process_and_resume_after_kill(
    cli, trained, recipe_for, recipe_file, tmp_path
):
    pruned = prune_weights(trained("yolov2"), recipe_for(), tmp_path / "pruned.safetensors", Slimming(share=0.5))
    recipe = recipe_file(steps=6, start_from="pruned.safetensors")
    child = subprocess.run([sys.executable, "-c", EXPORT_THEN_DIE_AT_STEP_3], env=ONE_THREAD, check=False)
    assert child.returncode == -signal.SIGKILL
    assert (tmp_path / "pruned.onnx").stat().st_size < trained("yolov2").stat().st_size / 2
    assert "resuming at step 3" in cli("train", recipe, "--out", "killed", "--device", "cpu").out
    cli("train", recipe, "--out", "whole", "--device", "cpu")
    resumed, whole = (load_tensors(tmp_path / name / "weights.safetensors")[0] for name in ("killed", "whole"))
    torch.testing.assert_close(resumed, whole, rtol=0, atol=0)
    assert all(resumed[name].shape == tensor.shape for name, tensor in pruned.state_dict().items())
    assert [row["step"] for row in read_log(tmp_path / "killed")] == [1, 2, 3, 4, 5, 6]


def test_torchrun_trains_on_two_cpu_processes(cli, recipe_file, scenes, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    launch = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1", f"--master-port={port}"]
    command = ["-m", "wideberth", "train", recipe_file(steps=100, batch=8), "--out", "run", "--device", "cpu"]
    loopback = {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"}
    run = subprocess.run([sys.executable, *launch, *command], env=ONE_THREAD | loopback, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    assert run.stdout.count("Weights:") == 1
    # Each process saw only half of the pictures, so knowing them all shows that gradients were shared.
    assert '"recall": 1.0' in cli("evaluate", "run/weights.safetensors", scenes).out


def test_other_classes_keep_the_pruned_trunk(trained, recipe_for, tmp_path):
    pruned = prune_weights(trained("berth"), recipe_for(), tmp_path / "pruned.safetensors", Slimming(share=0.5))
    recipe = recipe_for().continuing(tmp_path / "pruned.safetensors", classes=["cone", "worker", "fence"], steps=1)
    network, card = first_network(recipe, pretrained=False)
    assert (card.architecture, card.people) == ("berth", ["worker"])
    torch.testing.assert_close(network.backbone.state_dict(), pruned.backbone.state_dict())
    network = load_network(train(recipe, tmp_path / "run"))[0]
    assert network.decode(network(torch.zeros(1, 3, 64, 64)))[1].shape[-1] == 3


@pytest.mark.parametrize("architecture", ["berth", "yolov5"])
@pytest.mark.parametrize(
    ("classes", "sources"),
    [(["cone", "person"], [1, 0]), (["cone"], [1]), (["Worker", "cone", "person"], [0, 1, 0]), (["a", "b"], [0, 1])],
)
def test_a_class_starts_from_its_namesake_or_its_kind(trained, recipe_for, architecture, classes, sources):
    start, images = load_network(trained(architecture))[0], example_images(recipe_for())[:2]
    network = first_network(recipe_for().continuing(trained(architecture), classes=classes), pretrained=False)[0].eval()
    torch.testing.assert_close(network.decode(network(images))[1], start.decode(start(images))[1][..., sources])


def test_a_teacher_of_more_classes_is_imitated_in_the_recipes_own(trained, recipe_for, tmp_path):
    recipe = recipe_for().continuing(trained("berth"), classes=["cone"], teacher=trained("berth"), imitate=1, steps=1)
    teacher, images = load_network(trained("berth"))[0], example_images(recipe)[:2]
    narrowed = Trainer(recipe, tmp_path / "first", "cpu")._distillation._teacher
    torch.testing.assert_close(narrowed.decode(narrowed(images))[1], teacher.decode(teacher(images))[1][..., 1:])
    train(recipe, tmp_path / "run")
    assert read_log(tmp_path / "run")[0]["imitation"] > 0


def test_a_recipe_names_the_bundled_weights(tmp_path):
    text = "name: a\nclasses: [car]\ntrain: [{labels: a}]\nteacher: person.safetensors\nstart_from: "
    (tmp_path / "a.yaml").write_text(text + "person")
    recipe = load_document(Recipe, tmp_path / "a.yaml")
    assert (load_tensors(recipe.start_from)[1].name, recipe.teacher) == ("person", tmp_path / "person.safetensors")
    (tmp_path / "a.yaml").write_text(text + "road-work")
    with pytest.raises(InputError, match=r"weights/road-work\.safetensors"):
        load_document(Recipe, tmp_path / "a.yaml")


def test_frozen_parts_stay_and_a_teacher_is_learnt_from(trained, recipe_for, tmp_path):
    recipe = recipe_for("yolov5", steps=10, teacher=trained("berth"), freeze=["backbone.0"], size_px=96)
    trainer = Trainer(recipe, tmp_path, "cpu")
    before = {name: tensor.clone() for name, tensor in trainer.network.backbone[0].state_dict().items()}
    trainer.run()
    torch.testing.assert_close(trainer.network.backbone[0].state_dict(), before)
    log = read_log(tmp_path)
    assert log[-1]["teacher"] < 0.9 * log[0]["teacher"]


def test_frozen_statistics_stay_while_their_scales_learn(recipe_for, tmp_path):
    trainer = Trainer(recipe_for(steps=3, freeze_statistics=True), tmp_path, "cpu")
    trainer.run()
    norm = next(it for it in trainer.network.modules() if isinstance(it, torch.nn.BatchNorm2d))
    assert not norm.running_mean.any() and (norm.weight != 1).any()


def test_only_a_teacher_that_answers_in_the_same_form_is_imitated(trained, recipe_for, tmp_path):
    with pytest.raises(InputError, match="imitate: the teacher must"):
        Trainer(recipe_for("yolov5", teacher=trained("berth"), imitate=1), tmp_path, "cpu")
    with pytest.raises(ValueError, match="imitate needs a teacher"):
        recipe_for(imitate=1)


def test_imitation_is_least_for_the_teacher_s_own_answers(trained, recipe_for):
    student, teacher = (load_network(trained("berth"))[0] for _ in range(2))
    distillation, images = Distillation(student, teacher, 1.0), example_images(recipe_for("berth"))[:8]
    raw = student(images)
    changes = [(0, 0), (0.5, 0), (0, 0.5), (0, -0.5)]
    same, *others = (
        distillation.losses(images, [(sides + wider, logits + surer) for sides, logits in raw])["imitation"]
        for wider, surer in changes
    )
    assert all(same < other for other in others)


def test_a_folder_with_other_weights_is_left_alone(trained, recipe_for, tmp_path):
    with pytest.raises(InputError, match="another name"):
        Trainer(recipe_for(name="other"), trained("yolov2").parent)
    (tmp_path / "weights.safetensors").write_text("mine")
    with pytest.raises(InputError, match="already holds weights"):
        Trainer(recipe_for(), tmp_path)
    with pytest.raises(InputError, match="not weights"):
        load_network(tmp_path / "weights.safetensors")


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"freeze": ["neck"]}, "no part called 'neck'"),
        ({"people": ["cat"]}, "not among"),
        ({"learning_rate": 1e30}, "diverged"),
        ({"train": [{"labels": "gone.json"}]}, "no such file"),
    ],
)
def test_a_faulty_recipe_exits_2_with_its_cause(cli, recipe_file, changes, cause):
    outcome = cli("train", recipe_file(**changes))
    assert outcome.code == 2 and cause in outcome.err


def spoil_gradients(trainer, steps, value=torch.nan):
    """Of one weight only, and the loss stays finite."""
    weight = next(trainer.network.parameters())
    weight.register_hook(lambda gradient: torch.full_like(gradient, value) if trainer.step in steps else gradient)


@pytest.mark.parametrize("value", [torch.nan, torch.inf])
def test_a_step_whose_gradient_is_not_finite_is_left_out(recipe_for, tmp_path, value):
    trainer, weights = Trainer(recipe_for(steps=3), tmp_path, "cpu"), []
    spoil_gradients(trainer, [1], value)
    trainer.run(lambda *_: weights.append(torch.cat([w.detach().flatten() for w in trainer.network.parameters()])))
    before, spoilt, after = weights
    assert torch.equal(spoilt, before) and not torch.equal(after, spoilt)
    assert all(tensor.isfinite().all() for tensor in load_tensors(tmp_path / "state.safetensors")[0].values())


def test_a_run_whose_gradients_stay_infinite_ends(recipe_for, tmp_path):
    trainer = Trainer(recipe_for(steps=100), tmp_path, "cpu")
    spoil_gradients(trainer, range(100), torch.inf)
    with pytest.raises(InputError, match=f"diverged at step {MAX_BAD_STEPS}"):
        trainer.run()


def test_class_names_match_however_typed_and_a_class_without_boxes_is_named(recipe_for, scenes, tmp_path, caplog):
    (tmp_path / "labels.json").write_text(scenes.read_text().replace("cone", "co\\u0302ne\\u00a0bleu"))
    source = {"labels": tmp_path / "labels.json", "pictures": scenes.parent}
    Trainer(recipe_for(classes=["cône bleu", "persons"], train=[source]), tmp_path / "run")
    assert caplog.messages == ["warning: no training picture has a box of persons"]


def test_a_recipe_extends_another_from_that_ones_folder(tmp_path):
    (tmp_path / "base").mkdir()
    (tmp_path / "base/a.yaml").write_text("name: a\nclasses: [x]\ntrain: [{labels: data.yaml}]\nsteps: 7\nbatch: 4")
    (tmp_path / "b.yaml").write_text("extends: base/a.yaml\nsteps: 9")
    recipe = load_document(Recipe, tmp_path / "b.yaml")
    assert (recipe.steps, recipe.batch, recipe.train[0].split) == (9, 4, "train")
    assert recipe.train[0].labels == tmp_path / "base/data.yaml"
    (tmp_path / "base/a.yaml").write_text("extends: ../b.yaml")
    with pytest.raises(InputError, match="circle"):
        load_document(Recipe, tmp_path / "b.yaml")


@pytest.mark.parametrize("path", sorted(RECIPES.rglob("*.yaml")), ids=lambda path: str(path.relative_to(RECIPES)))
def test_every_shipped_recipe_is_valid(path):
    assert load_document(Experiment if path.name.startswith("experiment") else Recipe, path).name


@pytest.mark.parametrize("shape", [(32, 40), (32, 288), (288, 32)])
def test_muon_steps_are_nearly_orthogonal_whatever_their_shape(shape):
    weight = torch.zeros(shape, requires_grad=True)
    weight.grad = torch.randn(shape, generator=torch.Generator().manual_seed(0)) * torch.logspace(0, -1, shape[1])
    Muon([{"params": [weight], "lr": 1 / (0.2 * max(shape) ** 0.5)}], 0).step()
    assert torch.linalg.svdvals(weight.detach()).numpy() == pytest.approx(0.92, abs=0.3)
