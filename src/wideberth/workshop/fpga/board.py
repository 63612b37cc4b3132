"""Runs on the Pynq-Z2, and serves its accelerator to a Wideberth on the network.

    sudo -i python3 /home/xilinx/pynq-z2/board.py /home/xilinx/pynq-z2/detector.bit

`wideberth export` copies this file into the project, beside accelerator.json and hls4ml's driver. It must keep to what
the board's image has: Python 3.10, NumPy 1.21 and pynq.

A pass is `POST /v1/pass` with `Authorization: Bearer TOKEN` and one tile's RGB bytes. The answer is the last layer's
values as little-endian float32, channels last.
"""

import argparse
import hmac
import json
import os
import re
import secrets
import sys
import threading
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import numpy as np

FOLDER = Path(__file__).resolve().parent
PORT = 8470
IDLE_S = 30.0
BUSY_S = 1.0
"""A hundred passes. An accelerator that is not free by then has hung."""


class Server(ThreadingHTTPServer):
    def __init__(self, address: tuple[str, int], token: str, overlay: Any, input_shape: tuple[int, ...]) -> None:
        super().__init__(address, Handler)
        self.authorization, self.input_bytes = f"Bearer {token}".encode(), int(np.prod(input_shape))
        self._overlay, self._input_shape, self._lock = overlay, input_shape, threading.Lock()

    def run_pass(self, pixels: bytes) -> bytes | None:
        values = np.frombuffer(pixels, np.uint8).reshape(self._input_shape) * np.float32(1 / 256)
        if not self._lock.acquire(timeout=BUSY_S):
            return None
        try:
            return np.asarray(self._overlay.predict(values), "<f4").tobytes()  # the driver reuses its buffer
        finally:
            self._lock.release()

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exc_info()[1], ConnectionError):
            super().handle_error(request, client_address)


class Handler(BaseHTTPRequestHandler):
    server: Server
    protocol_version, timeout, disable_nagle_algorithm = "HTTP/1.1", IDLE_S, True

    def do_POST(self) -> None:
        length = self.headers.get("Content-Length", "")
        # A tile is read even if it is refused, or the sender might see a broken connection and not the reason.
        pixels = self.rfile.read(self.server.input_bytes) if length == str(self.server.input_bytes) else b""
        if not hmac.compare_digest(self.headers.get("Authorization", "").encode(), self.server.authorization):
            self.send_error(HTTPStatus.UNAUTHORIZED)
        elif self.path != "/v1/pass":
            self.send_error(HTTPStatus.NOT_FOUND)
        elif len(pixels) != self.server.input_bytes:
            self.send_error(HTTPStatus.BAD_REQUEST)
        elif (answer := self.server.run_pass(pixels)) is None:
            self.send_error(HTTPStatus.SERVICE_UNAVAILABLE)
        else:
            self.send_response_only(HTTPStatus.OK)
            self.send_header("Content-Length", str(len(answer)))
            self.end_headers()
            self.wfile.write(answer)

    def log_message(self, format: str, *args: Any) -> None:
        """Nothing that a caller sent is printed."""


def read_token(path: Path) -> str:
    """The first start makes one up."""
    if not path.exists():
        with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w") as file:
            file.write(secrets.token_hex(24) + "\n")
    token = path.read_text("utf-8-sig", "replace").strip()
    if not re.fullmatch(r"[!-~]{16,200}", token):
        raise ValueError(f"{path}: a token is 16 to 200 ASCII characters without spaces; delete it to get a new one")
    return token


def main() -> int:
    parser = argparse.ArgumentParser(description="Serve the accelerator to a Wideberth on the network.")
    parser.add_argument("bitstream", type=Path, help="with its .hwh file beside it")
    parser.add_argument("--host", default="0.0.0.0", help="the address to listen on; all by default")
    parser.add_argument("--port", type=int, default=PORT)
    parser.add_argument("--token-file", type=Path, default=FOLDER / "token.txt")
    arguments = parser.parse_args()
    try:
        from axi_stream_driver import NeuralNetworkOverlay  # it imports pynq, which only the board has

        description = json.loads((FOLDER / "accelerator.json").read_bytes())
        token, input_shape = read_token(arguments.token_file), (1, description["side_px"], description["side_px"], 3)
        overlay = NeuralNetworkOverlay(str(arguments.bitstream), input_shape, tuple(description["output_shape"]))
        server = Server((arguments.host, arguments.port), token, overlay, input_shape)
    except (ImportError, OSError, OverflowError, ValueError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    print(f"Serving on port {server.server_address[1]}. The token is in {arguments.token_file}", flush=True)
    try:
        server.serve_forever()
    except KeyboardInterrupt:
        server.server_close()
    return 0


if __name__ == "__main__":
    sys.exit(main())
