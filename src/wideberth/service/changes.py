"""What it takes to go from the running site to another, worked out in full before anything is touched."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from wideberth.notify.base import Sender
from wideberth.notify.channels import open_channel
from wideberth.perception.detect.detector import Detector
from wideberth.pipeline.camera import check_model_fits
from wideberth.pipeline.opening import Detectors, faults_of_camera
from wideberth.pipeline.plan import CameraPlan, Located
from wideberth.service.camera_job import CameraOrder
from wideberth.service.camera_task import CameraTask
from wideberth.site.camera import Camera
from wideberth.site.scene import Scene
from wideberth.site.schema import Site
from wideberth.video.recording import Recording
from wideberth.video.sources import locate, locate_clips, open_origin

CONNECTION_KEYS = ("source", "fps", "clip_source", "hardware_decoding")


@dataclass
class Changes:
    site: Site
    new_cameras: dict[str, CameraOrder] = field(default_factory=dict)
    """Also those whose source has changed."""
    new_rules: dict[str, Detector] = field(default_factory=dict)
    """Cameras that keep their connection."""
    senders: dict[str, Sender] = field(default_factory=dict)


def plan_changes(site: Site, old: Site, running: Mapping[str, CameraTask], detectors: Detectors) -> Changes:
    """Raises InputError if the site cannot run."""
    changes = Changes(site)
    for name, camera in site.cameras.items():
        before = old.cameras.get(name)
        if camera == before:
            continue
        with faults_of_camera(name):
            detector = detectors.for_camera(camera, site.folder)
            check_model_fits(camera, detector.card)
            if before and all(getattr(before, key) == getattr(camera, key) for key in CONNECTION_KEYS):
                if size_px := running[name].reading.size_px:
                    Scene.fit(camera, size_px)
                changes.new_rules[name] = detector
                continue
            source = open_origin(origin := locate(camera.source, site.folder), camera, detectors.threads)
            if isinstance(source, Recording):
                Scene.fit(camera, source.size_px)
            plan = CameraPlan(name, camera, Located.of(origin), detector, detectors.threads)
            changes.new_cameras[name] = CameraOrder(plan, _clip_source(camera, site.folder), site.storage)
    for name, channel in site.notify.items():
        if channel != old.notify.get(name):
            changes.senders[name] = open_channel(name, channel, site.folder)
    return changes


def _clip_source(camera: Camera, folder: Path) -> Located | None:
    origin = locate_clips(camera, folder)
    return Located.of(origin) if origin else None
