"""As much of pynq as hls4ml's driver uses. The "bitstream" is the project's C++ simulation, as a shared library."""

import ctypes
from types import SimpleNamespace

import numpy as np


def allocate(shape, dtype):
    return np.zeros(shape, dtype)


class Overlay:
    def __init__(self, bitfile_name, **_):
        simulate, buffers = ctypes.CDLL(bitfile_name).detector_float, {}
        send = SimpleNamespace(transfer=lambda buffer: buffers.update(sent=buffer), wait=lambda: None)
        receive = SimpleNamespace(
            transfer=lambda buffer: buffers.update(received=buffer),
            wait=lambda: simulate(buffers["sent"].ctypes, buffers["received"].ctypes),
        )
        self.hier_0 = SimpleNamespace(axi_dma_0=SimpleNamespace(sendchannel=send, recvchannel=receive))
