"""Opening whatever a camera's `source` names."""

from dataclasses import replace
from pathlib import Path
from zoneinfo import ZoneInfo

from wideberth.core.errors import InputError
from wideberth.core.pictures import list_pictures
from wideberth.site.camera import Camera
from wideberth.site.variables import expand, is_url, refuse_mistyped_url
from wideberth.video.address import Address, device_address, url_address
from wideberth.video.convert import Layout
from wideberth.video.hardware import check_device
from wideberth.video.live import LiveSource
from wideberth.video.recording import FrameFolder, Reading, Recording, VideoFile
from wideberth.video.series import VideoSeries, list_videos

Origin = Address | Path | tuple[Path, ...]
"""Where a source is, with its variables filled in: a live one's address, or the path or paths of a recording."""


def locate(source: str | list[str], folder: Path) -> Origin:
    if isinstance(source, list):
        return tuple(_listed_file(entry, folder) for entry in source)
    source = expand(source, folder)
    if is_url(source):
        return url_address(source, folder)
    path = folder / Path(source).expanduser()
    if path.is_dir() or path.is_file():
        return path
    if device := device_address(source):
        return device
    refuse_mistyped_url(source)
    return path


def _listed_file(entry: str, folder: Path) -> Path:
    origin = locate(entry, folder)
    if not isinstance(origin, Path) or origin.is_dir():
        raise InputError("a list of sources may name only video files; give each live source a camera of its own")
    if not origin.is_file():
        raise InputError(f"{origin}: no such file")
    return origin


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
        return LiveSource(live_address(origin, camera), camera.offline_seconds, threads, camera.hardware_decoding)
    return _open_recording(origin, camera, threads)


def _open_recording(origin: Path | tuple[Path, ...], camera: Camera, threads: int = 1) -> Recording:
    zone = ZoneInfo(camera.time_zone) if camera.time_zone else None
    reading = Reading(camera.fps, camera.start_time, zone, Layout.of(camera), threads, camera.hardware_decoding)
    if isinstance(origin, tuple):
        return VideoSeries(origin[0], origin, reading)
    if not origin.is_dir():
        return VideoSeries(origin, [origin], reading) if zone else VideoFile(origin, reading)
    # A recorder may keep a thumbnail beside each file, and a folder of frames the film that they were cut from.
    videos = list_videos(origin)
    if not videos or (camera.fps and len(list_pictures(origin)) > 2 * len(videos)):
        return FrameFolder(origin, reading)
    return VideoSeries(origin, videos, reading)


def live_address(origin: Origin | Recording, camera: Camera) -> Address:
    """With what the camera's keys say about it. A recording's address plays it in real time."""
    if not isinstance(origin, Address | Recording):
        origin = _open_recording(origin, camera)
    address = origin.address() if isinstance(origin, Recording) else origin
    return replace(address, layout=Layout.of(camera), trust=replace(address.trust, accepted=camera.certificate))


def as_live(source: Recording | LiveSource, camera: Camera, threads: int = 1) -> LiveSource:
    """A source that never ends: a recording plays in real time, over and over."""
    if isinstance(source, Recording):
        source = LiveSource(live_address(source, camera), camera.offline_seconds, threads)
    source.repeat = True
    return source
