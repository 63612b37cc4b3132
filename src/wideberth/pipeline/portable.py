"""A detector that can be sent to another process, on a machine that lacks its file."""

import tempfile
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any, cast

from wideberth.perception.detect.detector import Detector

MAX_MODELS = 16


@dataclass(frozen=True)
class _Packed:
    name: str
    model: bytes = field(repr=False)
    class_names: bytes | None
    """The list that may lie beside a model of another maker."""
    threads: int
    engine: str | None


class PortableDetector(Detector):
    """It is pickled as its file's contents, and loaded once in each process that it reaches."""

    _packed: _Packed

    @classmethod
    def open(cls, path: Path, threads: int, engine: str | None) -> Detector:
        detector, names = cast(PortableDetector, cls.load(path, threads, engine)), path.with_suffix(".txt")
        class_names = names.read_bytes() if names.is_file() else None
        detector._packed = _Packed(path.name, path.read_bytes(), class_names, threads, engine)
        return detector

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpack, (self._packed,)


@lru_cache(MAX_MODELS)
def _unpack(packed: _Packed) -> Detector:
    with tempfile.TemporaryDirectory(prefix="wideberth-") as folder:
        path = Path(folder, packed.name)
        if packed.class_names is not None:
            path.with_suffix(".txt").write_bytes(packed.class_names)
        path.write_bytes(packed.model)
        return Detector.load(path, packed.threads, packed.engine)
