"""Opening whatever a camera's `source` names."""

from pathlib import Path

from wideberth.core.errors import InputError
from wideberth.site.camera import Camera
from wideberth.site.variables import expand, is_url
from wideberth.video.address import Address, device_address, recording_address, url_address
from wideberth.video.hardware import check_device
from wideberth.video.live import LiveSource
from wideberth.video.recording import FrameFolder, Recording, VideoFile

Origin = Address | Path
"""Where a source is, with its variables filled in: a live one's address, or a recording's path."""


def locate(source: str, folder: Path) -> Origin:
    source = expand(source, folder)
    if is_url(source):
        return url_address(source)
    path = folder / Path(source).expanduser()
    return path if path.is_dir() or path.is_file() else device_address(source) or path


def locate_clips(camera: Camera, folder: Path) -> Origin | None:
    if camera.clip_source is None:
        return None
    try:
        origin = locate(camera.clip_source, folder)
    except InputError as error:
        raise InputError(f"clip_source: {error}") from None
    if isinstance(origin, Path) and not origin.is_file():
        raise InputError(f"clip_source: {origin}: no such file")
    return origin


def open_source(camera: Camera, folder: Path, threads: int = 1) -> Recording | LiveSource:
    return open_origin(locate(camera.source, folder), camera, threads)


def open_origin(origin: Origin, camera: Camera, threads: int = 1) -> Recording | LiveSource:
    """A live source is not contacted until it is started, so a dead camera is no error here."""
    if camera.hardware_decoding:
        check_device(camera.hardware_decoding)
    if isinstance(origin, Address):
        return LiveSource(origin, camera.offline_seconds, threads, camera.hardware_decoding)
    if origin.is_dir():
        return FrameFolder(origin, camera.fps, camera.start_time)
    return VideoFile(origin, camera.start_time, threads, camera.hardware_decoding)


def live_address(origin: Origin, camera: Camera) -> Address:
    """A recording's address plays it in real time."""
    return origin if isinstance(origin, Address) else recording_address(origin, camera.fps)


def as_live(source: Recording | LiveSource, camera: Camera, threads: int = 1) -> LiveSource:
    """A source that never ends: a recording plays in real time, over and over."""
    if isinstance(source, Recording):
        source = LiveSource(live_address(source.path, camera), camera.offline_seconds, threads)
    source.repeat = True
    return source
