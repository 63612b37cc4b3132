"""Decoding on a graphics device. Each picture is copied back to memory."""

import av
from av.codec.hwaccel import HWAccel, hwdevices_available

from wideberth.core.errors import InputError


def accelerator(device: str | None) -> HWAccel | None:
    """For PyAV's `hwaccel`. A stream that the device cannot decode is decoded in software."""
    return HWAccel(device) if device else None


def check_device(device: str) -> None:
    if device not in (known := hwdevices_available()):
        raise InputError(
            f"hardware_decoding: this build of PyAV has no '{device}'; it has {', '.join(known) or 'none'}"
        )
    try:
        opened = av.CodecContext.create("h264", "r", hwaccel=accelerator(device)).is_hwaccel
    except av.FFmpegError:
        raise InputError(f"hardware_decoding: no '{device}' device could be opened on this machine") from None
    if not opened:
        raise InputError(f"hardware_decoding: this build of PyAV cannot decode H.264 through '{device}'")
