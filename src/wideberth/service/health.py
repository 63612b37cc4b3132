"""The state of the whole service, as the console and monitors are told it."""

import time
from dataclasses import dataclass

from wideberth.core.status import CameraState
from wideberth.notify.outbox import ChannelHealth
from wideberth.runtime.handle import CameraHandle
from wideberth.service.service import Service


@dataclass(frozen=True)
class ZoneHealth:
    name: str
    status: str
    occupancy: int
    disarmed_until_unix_s: float | None


@dataclass(frozen=True)
class CameraHealth:
    name: str
    source: str
    state: CameraState
    reason: str | None
    calibration_suspect: bool
    picture_age_s: float | None
    size_px: tuple[int, int] | None
    zones: list[ZoneHealth]
    frames: int
    skipped_frames: int
    looks: int
    connections: int
    lag_s: float
    missed_share: float
    overloaded: bool
    clip_fault: str | None
    worker: str | None


@dataclass(frozen=True)
class StorageHealth:
    fault: str | None
    used_bytes: int
    max_bytes: int
    free_bytes: int | None
    keep_days: float
    lost_changes: int
    lost_pictures: int


@dataclass(frozen=True)
class Health:
    ok: bool
    """Every camera can see, every channel's last message arrived, and the store and the site file are sound."""
    unix_s: float
    site_fault: str | None
    cameras: list[CameraHealth]
    channels: list[ChannelHealth]
    storage: StorageHealth


def health(service: Service) -> Health:
    store, limits = service.store, service.site.storage
    cameras = [_camera(service, camera) for camera in service.cameras.values()]
    channels = service.outbox.health()
    storage = StorageHealth(
        fault=store.fault,
        used_bytes=store.retention.used_bytes,
        max_bytes=round(1e9 * limits.max_gigabytes),
        free_bytes=store.media.free_bytes,
        keep_days=limits.keep_days,
        lost_changes=store.writer.lost,
        lost_pictures=service.archive.given_up,
    )
    faults = [service.site_fault, storage.fault, *(channel.fault for channel in channels)]
    ok = all(camera.state == "watching" for camera in cameras) and not any(faults)
    return Health(ok, time.time(), service.site_fault, cameras, channels, storage)


def _camera(service: Service, camera: CameraHandle) -> CameraHealth:
    status, reading, age_s = camera.status(), camera.reading, camera.picture_age_s
    disarmed = {zone: round(time.time() + left_s, 1) for zone, left_s in service.arming.left_s(status.name).items()}
    summary, sees = camera.summary, status.state in ("watching", "tampered")
    return CameraHealth(
        name=status.name,
        source=camera.spec.source.shown,
        state=status.state,
        reason=status.reason,
        calibration_suspect=status.name in service.suspect,
        picture_age_s=None if age_s is None else round(age_s + reading.delay_s, 2),
        size_px=reading.size_px,
        zones=[ZoneHealth(zone.name, zone.status, zone.occupancy, disarmed.get(zone.name)) for zone in status.zones],
        frames=reading.frame_number,
        skipped_frames=summary.skipped,
        looks=summary.looks,
        connections=summary.connections,
        lag_s=round(reading.lag_s, 3),
        missed_share=round(reading.missed_share, 3) if sees else 0.0,
        overloaded=reading.overloaded and sees,
        clip_fault=reading.clip_fault,
        worker=camera.slot,
    )
