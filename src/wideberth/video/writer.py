"""H.264 in MP4, as browsers play it."""

from fractions import Fraction
from pathlib import Path

import av
import numpy as np

TIME_BASE = Fraction(1, 90_000)
BT_601, LIMITED_RANGE = 6, 1


class VideoWriter:
    """Each frame keeps its own time, so footage of a variable rate stays in step with its events."""

    def __init__(self, path: Path, threads: int = 1) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        self._container = av.open(f"file:{path}", "w", format="mp4", options={"movflags": "+faststart"})
        self._stream: av.VideoStream | None = None
        self._threads, self._last_stamp = threads, -1

    def write(self, rgb: np.ndarray, time_s: float) -> None:
        if self._stream is None:
            self._stream = self._container.add_stream(
                "libx264", options={"preset": "superfast", "crf": "25", "bf": "0"}
            )
            encoder = self._stream.codec_context
            encoder.height, encoder.width = (side - side % 2 for side in rgb.shape[:2])  # 4:2:0 needs even
            encoder.pix_fmt, encoder.thread_count = "yuv420p", self._threads
            self._stream.time_base = encoder.time_base = TIME_BASE
            # FFmpeg converts by this matrix. Untold, players take large pictures for BT.709, which shifts the colours.
            encoder.colorspace, encoder.color_range = BT_601, LIMITED_RANGE
        picture = av.VideoFrame.from_ndarray(rgb, format="rgb24")
        picture.pts = self._last_stamp = max(round(time_s / TIME_BASE), self._last_stamp + 1)
        picture.time_base = TIME_BASE
        self._container.mux(self._stream.encode(picture))

    def close(self) -> None:
        if self._stream is not None:
            self._container.mux(self._stream.encode())
        self._container.close()
