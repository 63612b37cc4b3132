"""The network with which a run begins."""

from pathlib import Path

from wideberth.core.card import PEOPLE_NAMES, ModelCard, Preprocessing
from wideberth.core.errors import InputError
from wideberth.perception.detect.class_names import VEHICLE_NAMES
from wideberth.workshop.models import build_network
from wideberth.workshop.models.base import Network
from wideberth.workshop.models.widths import load_at_own_widths
from wideberth.workshop.training.checkpoint import load_network
from wideberth.workshop.training.recipe import Recipe


def first_network(recipe: Recipe, *, pretrained: bool) -> tuple[Network, ModelCard]:
    people = (
        [name for name in recipe.classes if name.lower() in PEOPLE_NAMES] if recipe.people is None else recipe.people
    )
    if strangers := set(people) - set(recipe.classes):
        raise InputError(f"people names {sorted(strangers)}, which are not among the recipe's classes")
    if recipe.when_unsure and recipe.when_unsure not in people:
        raise InputError(f"when_unsure is '{recipe.when_unsure}', which is not among the classes of people: {people}")
    if recipe.start_from is None:
        network = build_network(recipe.architecture, len(recipe.classes), recipe.options, pretrained=pretrained)
        past = ModelCard(name="", architecture=recipe.architecture, options=recipe.options, classes=[""], people=[])
    else:
        network, past = _continued(recipe, recipe.start_from)
    credits = past.data + [source.credit or source.labels.name for source in recipe.train]
    side_px = recipe.picture_side_px or past.preprocessing.picture_side_px
    crops = recipe.augment.mosaic == "packed" and not network.fixed_size_px
    largest_px = max(min(recipe.augment.heights_px[1], recipe.size_px), 32) if crops else None
    preprocessing = Preprocessing(
        fixed_size_px=network.fixed_size_px,
        picture_side_px=side_px,
        largest_object_px=largest_px,
        level_step=recipe.level_step or past.preprocessing.level_step,
    )
    return network, past.model_copy(
        update={
            "name": recipe.name,
            "classes": recipe.classes,
            "people": people,
            "when_unsure": recipe.when_unsure,
            "preprocessing": preprocessing,
            "data": list(dict.fromkeys(credits)),
            "metrics": {},
        }
    )


def _continued(recipe: Recipe, weights: Path) -> tuple[Network, ModelCard]:
    """The weights bring their architecture, options and pruned widths. The recipe need not repeat them."""
    start, card = load_network(weights)
    for key in recipe.model_fields_set & {"architecture", "options"}:
        if getattr(recipe, key) != getattr(card, key):
            raise InputError(f"{weights} is a {card.architecture} with options {card.options}, unlike the recipe")
    return with_classes(start, card, recipe.classes), card


def with_classes(start: Network, card: ModelCard, classes: list[str]) -> Network:
    """Each class begins with what was learnt for its namesake or its kind, and otherwise afresh."""
    sources = _class_sources(card.classes, classes)
    if sources == list(range(len(card.classes))):
        return start
    network = build_network(card.architecture, len(classes), card.options)
    one_more = build_network(card.architecture, len(classes) + 1, card.options).state_dict()
    tensors = start.state_dict()
    for name, fresh in network.state_dict().items():
        if fresh.shape == one_more[name].shape:
            continue
        learnt, per_class = tensors[name], len(one_more[name]) - len(fresh)
        fresh = fresh[:, : learnt.shape[1]].clone() if fresh.ndim > 1 else fresh
        if len(fresh) == per_class * len(classes):  # a row for each anchor and class, and nothing else
            for row, source in enumerate(sources):
                if source is not None:
                    fresh[row :: len(classes)] = learnt[source :: len(card.classes)]
        elif len(fresh) == len(learnt):  # boxes are among its rows, and are worth more than the classes' order
            continue
        tensors[name] = fresh
    load_at_own_widths(network, tensors)
    return network


def _class_sources(learnt: list[str], classes: list[str]) -> list[int | None]:
    def source(name: str) -> int | None:
        kind = next((names for names in (PEOPLE_NAMES, VEHICLE_NAMES) if name.lower() in names), ())
        alike = (index for index, old in enumerate(learnt) if old.lower() in (name.lower(), *kind))
        return learnt.index(name) if name in learnt else next(alike, None)

    sources = [source(name) for name in classes]
    # As many classes under names that say nothing are taken to be the same ones, renamed.
    is_renamed = len(classes) == len(learnt) and all(source is None for source in sources)
    return [*range(len(classes))] if is_renamed else sources
