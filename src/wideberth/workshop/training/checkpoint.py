"""Weights on disk: safetensors, with the model card as JSON in the header. The tensors' shapes give the widths."""

from collections.abc import Mapping
from pathlib import Path

import torch
from pydantic import ValidationError
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from wideberth.core.card import CARD_KEY, ModelCard
from wideberth.core.errors import InputError
from wideberth.core.files import write_atomically
from wideberth.workshop.models import build_network
from wideberth.workshop.models.base import Network
from wideberth.workshop.models.widths import load_at_own_widths


def save_tensors(path: Path, tensors: Mapping[str, Tensor], card: ModelCard) -> None:
    plain = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    write_atomically(path, save(plain, {CARD_KEY: card.model_dump_json()}))


def load_tensors(path: Path) -> tuple[dict[str, Tensor], ModelCard]:
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    try:
        with safe_open(path, "pt") as file:
            card = ModelCard.model_validate_json((file.metadata() or {}).get(CARD_KEY, ""))
            return {name: file.get_tensor(name) for name in file.keys()}, card  # noqa: SIM118
    except SafetensorError, ValidationError:
        raise InputError(f"{path}: not weights that this version of `wideberth train` can read") from None


def load_network(path: Path) -> tuple[Network, ModelCard]:
    tensors, card = load_tensors(path)
    network = build_network(card.architecture, len(card.classes), card.options)
    if tensors.keys() != network.state_dict().keys():
        raise InputError(f"{path}: not the weights of a {card.architecture} model; use a run's weights.safetensors")
    try:
        load_at_own_widths(network, tensors)
        with torch.no_grad():
            network.eval().decode(network(torch.zeros(1, network.channels, *(network.fixed_size_px or (32, 32))[::-1])))
    except RuntimeError, IndexError:
        raise InputError(f"{path}: the widths of its layers do not fit together") from None
    return network, card
