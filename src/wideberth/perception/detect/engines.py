"""The two inference engines behind one interface. An engine may be shared by many threads."""

import platform
import threading
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from wideberth.core.card import CARD_KEY
from wideberth.core.errors import InputError
from wideberth.core.parallel import usable_cores

PREPARED_LAYERS = 400
"""OpenVINO keeps about 5 MB of prepared layers for each input size that it meets. This bounds that memory."""


@dataclass(frozen=True)
class Input:
    shape: tuple[int | None, ...]
    dtype: np.dtype


class Engine(ABC):
    inputs: list[Input]
    is_on_gpu = False
    prepares_each_size = True

    @abstractmethod
    def metadata(self, key: str) -> str | None: ...

    @abstractmethod
    def run(self, batch: np.ndarray) -> list[np.ndarray]: ...


@cache
def _openvino_core() -> Any:
    """One for the life of the process. Each installs a signal stack, and two that end out of order leave a freed one
    in place, on which the next Ctrl-C or SIGTERM crashes.
    """
    import openvino

    return openvino.Core()


class OpenVino(Engine):
    def __init__(self, model: bytes | Path, threads: int) -> None:
        self._model = _openvino_core().read_model(model)
        self.inputs = [
            Input(
                tuple(side.get_length() if side.is_static else None for side in port.partial_shape),
                port.element_type.to_dtype(),
            )
            for port in self._model.inputs
        ]
        self._config = {
            "INFERENCE_NUM_THREADS": threads,
            "NUM_STREAMS": 1,
            "CPU_RUNTIME_CACHE_CAPACITY": PREPARED_LAYERS,
            "ENABLE_CPU_PINNING": False,
            "INFERENCE_PRECISION_HINT": "f32",  # newer CPUs default to bfloat16, which rounds a box to 4 pixels
        }
        self._slots = threading.Semaphore(max(usable_cores() // threads, 1))
        self._idle = [self._new_request()]

    def _new_request(self) -> Any:
        return _openvino_core().compile_model(self._model, "CPU", self._config).create_infer_request()

    def metadata(self, key: str) -> str | None:
        where = ["framework", key]
        return self._model.get_rt_info(where).astype(str) if self._model.has_rt_info(where) else None

    def run(self, batch: np.ndarray) -> list[np.ndarray]:
        # A compiled model serves one caller at a time, so another is made when cameras meet and a core is free.
        with self._slots:
            try:
                request = self._idle.pop()
            except IndexError:
                request = self._new_request()
            outputs = list(request.infer(batch, share_inputs=True).to_tuple())
            self._idle.append(request)
        return outputs


class OnnxRuntime(Engine):
    def __init__(self, model: bytes | Path, threads: int) -> None:
        import onnxruntime

        onnxruntime.disable_telemetry_events()  # in case the caller imported it before we set its variable
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = threads, 4
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        options.enable_mem_pattern = False  # it would keep a plan for every input size
        available = onnxruntime.get_available_providers()
        providers = [name for name in ("CUDAExecutionProvider", "CPUExecutionProvider") if name in available]
        self._session = onnxruntime.InferenceSession(model, options, providers)
        self.is_on_gpu = self.prepares_each_size = self._session.get_providers()[0] != "CPUExecutionProvider"
        ports = self._session.get_inputs()
        self._input_name = ports[0].name
        self.inputs = [
            Input(
                tuple(side if isinstance(side, int) else None for side in port.shape),
                np.dtype(port.type.removeprefix("tensor(").replace("float)", "float32").removesuffix(")")),
            )
            for port in ports
        ]

    def metadata(self, key: str) -> str | None:
        return self._session.get_modelmeta().custom_metadata_map.get(key)

    def run(self, batch: np.ndarray) -> list[np.ndarray]:
        return list(self._session.run(None, {self._input_name: batch}))


ENGINES = {"openvino": OpenVino, "onnxruntime": OnnxRuntime}


def _is_faster_in_openvino(engine: Engine) -> bool:
    """OpenVINO fuses more kinds of layer, but spends 1 ms on each change of input size and 15 ms on a new one.

    A berth model has nothing more to fuse, and its input changes at nearly every look.
    """
    is_berth = '"architecture":"berth"' in (engine.metadata(CARD_KEY) or "")
    return platform.machine().lower() in ("x86_64", "amd64") and not is_berth and not engine.is_on_gpu


def open_engine(path: Path, name: str | None = None, threads: int = 1) -> Engine:
    if name is None:
        engine = open_engine(path, "onnxruntime", threads)
        is_better = find_spec("openvino") and _is_faster_in_openvino(engine)
        return open_engine(path, "openvino", threads) if is_better else engine
    if name not in ENGINES:
        raise InputError(f"unknown engine '{name}'; use {' or '.join(ENGINES)}")
    try:
        return ENGINES[name](path.read_bytes(), threads)
    except ImportError:
        raise InputError(f"the {name} engine is not installed: pip install {name}") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except Exception:  # neither library has a common base for its parsing errors
        raise InputError(f"{path}: not an ONNX model that {name} can run") from None
