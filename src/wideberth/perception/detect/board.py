"""An accelerator on the network as a detector. `workshop/fpga/board.py` is the other end."""

import hashlib
import math
import threading
import time
from contextlib import suppress
from functools import lru_cache
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, ValidationError

from wideberth.core.card import ModelCard
from wideberth.core.errors import InputError
from wideberth.core.redaction import remember_secret
from wideberth.perception.detect.detector import Detector
from wideberth.site.camera import Board, check_token
from wideberth.site.variables import expand

PORT = 8470
TIMEOUT_S = 1.5
RETRY_EVERY_S = 1.0
CHECK_EVERY_S = 2.0
"""An accelerator that has stopped computing may go on answering, with its last result."""
MAX_BOARDS = 256
OTHER_MODEL = "does not compute the model that `model` describes; are its bitstream and that file from one export?"
REFUSALS: dict[int, str] = {
    HTTPStatus.UNAUTHORIZED: "refuses the token",
    HTTPStatus.BAD_REQUEST: OTHER_MODEL,
    HTTPStatus.SERVICE_UNAVAILABLE: "answers, but its accelerator has hung",
}


class Description(BaseModel):
    """What `export` writes as accelerator.json."""

    version: Literal[2] = 2
    card: ModelCard
    side_px: int
    output_shape: tuple[int, int, int, int]
    """Rows, columns, anchors, and the values of a box."""
    anchors_px: list[tuple[float, float]]
    span_cells: float
    max_log_ratio: float
    check_sha256: str
    """Of the model's answer to `check_tile`."""

    def decode(self, raw: np.ndarray) -> list[np.ndarray]:
        """The accelerator ends at the last convolution. These are its boxes and scores."""
        raw, limit = raw.reshape(self.output_shape), self.max_log_ratio
        cells_xy = np.indices(self.output_shape[:2])[::-1].transpose(1, 2, 0)[:, :, None] + 0.5
        shares = (1 + np.tanh(raw / 2)) / 2
        centres = ((shares[..., :2] - 0.5) * self.span_cells + cells_xy) * (self.side_px / len(raw))
        reach = np.exp(raw[..., 2:4].clip(-limit, limit)) * self.anchors_px / 2
        odds = np.exp(raw[..., 5:] - raw[..., 5:].max(-1, keepdims=True))
        scores = shares[..., 4:5] * odds / odds.sum(-1, keepdims=True)
        boxes = np.concatenate([centres - reach, centres + reach], -1)
        return [boxes.reshape(1, -1, 4), scores.reshape(1, -1, scores.shape[-1])]


def check_tile(side_px: int) -> np.ndarray:
    """Noise, which drives every layer hard, and is the same under any version of NumPy."""
    return np.frombuffer(hashlib.shake_128().digest(3 * side_px**2), np.uint8).reshape(1, side_px, side_px, 3)


def answer_sha256(raw: np.ndarray) -> str:
    return hashlib.sha256((raw + 0.0).astype("<f4").tobytes()).hexdigest()  # the sum has no negative zero


class BoardDetector(Detector):
    """It first contacts the board when it is run, so a site starts without one. Any fault is an `InputError`."""

    def __init__(self, description_json: bytes, address: str, token: str, passes_per_s: float | None) -> None:
        remember_secret(token)
        self._arguments = description_json, address, token, passes_per_s
        self._description = description = Description.model_validate_json(description_json)
        spec = description.card.preprocessing
        spec.passes_per_s = passes_per_s or spec.passes_per_s
        super().__init__(self._run_pass, description.card)
        self._address, self._headers = address, {"Authorization": f"Bearer {token}"}
        has_port = ":" in address.rpartition("]")[2]
        self._connection = HTTPConnection(address if has_port else f"{address}:{PORT}", timeout=TIMEOUT_S)
        self._lock = threading.Lock()
        self._fault: str | None = None
        self._checked_s = self._failed_s = -math.inf

    def __reduce__(self) -> tuple[Any, ...]:
        return _detector, self._arguments

    def _run_pass(self, tile: np.ndarray) -> list[np.ndarray]:
        # A dead board is waited for once. It is then tried aside, so that no other camera is kept from its core.
        if fault := self._fault:
            if time.monotonic() - self._failed_s > RETRY_EVERY_S:
                self._failed_s = math.inf
                threading.Thread(target=self._retry, name="board", daemon=True).start()
            raise InputError(fault)
        with self._lock:
            if self._fault:
                raise InputError(self._fault)
            if time.monotonic() - self._checked_s > CHECK_EVERY_S:
                self._check()
            return self._description.decode(self._ask(tile))

    def _retry(self) -> None:
        with self._lock, suppress(InputError):
            self._check()
            self._fault = None

    def _check(self) -> None:
        if answer_sha256(self._ask(check_tile(self._description.side_px))) != self._description.check_sha256:
            raise self._fail(OTHER_MODEL)
        self._checked_s = time.monotonic()

    def _ask(self, tile: np.ndarray) -> np.ndarray:
        connection, wanted_bytes = self._connection, 4 * math.prod(self._description.output_shape)
        was_open = connection.sock is not None
        try:
            connection.request("POST", "/v1/pass", tile.tobytes(), self._headers)
            with connection.getresponse() as response:
                status, answer = response.status, response.read(wanted_bytes + 1)
        except (OSError, HTTPException) as error:
            connection.close()
            if was_open and isinstance(error, ConnectionError):  # it has restarted, or closed an idle connection
                self._checked_s = -math.inf
                return self._ask(tile)
            raise self._fail("does not answer") from None
        if status != HTTPStatus.OK:
            raise self._fail(REFUSALS.get(status, f"is not running board.py: it answers with status {status}"))
        if len(answer) != wanted_bytes or not np.isfinite(raw := np.frombuffer(answer, "<f4")).all():
            raise self._fail(OTHER_MODEL)
        return raw

    def _fail(self, reason: str) -> InputError:
        self._connection.close()
        self._fault, self._failed_s = f"the board at {self._address} {reason}", time.monotonic()
        return InputError(self._fault)


@lru_cache(MAX_BOARDS)
def _detector(description_json: bytes, address: str, token: str, passes_per_s: float | None) -> Detector:
    """A process has one connection to a board, whose passes come one after another anyway."""
    return BoardDetector(description_json, address, token, passes_per_s)


def open_board(board: Board, description: Path, folder: Path = Path()) -> Detector:
    token = check_token(expand(board.token, folder))
    try:
        return _detector(description.read_bytes(), board.address, token, board.passes_per_s)
    except OSError as error:
        raise InputError(f"{description}: {error.strerror}") from None
    except ValidationError:
        raise InputError(f"{description}: not an accelerator.json that this version's `export` wrote") from None
