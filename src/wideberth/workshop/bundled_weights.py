"""The float weights of the bundled models, by name. It needs no torch, so a command's arguments can use it."""

from pathlib import Path

from wideberth.core.errors import InputError
from wideberth.perception.detect.detector import BUNDLED


def find_weights(name: Path) -> Path:
    """A bundled model's name stands for its weights. Any other path stays as it is."""
    if str(name) not in {path.stem for path in BUNDLED.glob("*.onnx")}:
        return name
    if not (path := BUNDLED / f"{name}.safetensors").is_file():
        raise InputError(f"'{name}' is bundled without its weights; the repository has weights/{name}.safetensors")
    return path


def beside_weights(weights: Path, name: str) -> Path:
    """Where a command writes by default, which is never inside the installed package."""
    return Path(name) if weights.parent == BUNDLED else weights.with_name(name)
