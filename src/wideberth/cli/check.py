"""`wideberth check`."""

from pathlib import Path
from typing import Annotated

import typer

from wideberth.cli.options import Model, Target


def check(
    target: Target,
    model: Model = None,
    pictures: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Save each camera's first frame with its zones drawn on it.")
    ] = None,
) -> None:
    """Check a site file, its sources, models and channels, without watching."""

    from wideberth.cli.terminal import stdout
    from wideberth.core.files import write_atomically
    from wideberth.core.pictures import encode_picture
    from wideberth.draw.overlay import Overlay
    from wideberth.notify.channels import open_channel
    from wideberth.pipeline.camera import CameraPipeline
    from wideberth.pipeline.opening import Detectors, RecordedCamera, faults_of_camera, open_cameras
    from wideberth.site.load import load_site
    from wideberth.video.address import Address
    from wideberth.video.live import LiveSource
    from wideberth.video.sources import locate_clips

    site, detectors = load_site(target), Detectors(model)
    channels = {name: open_channel(name, settings, site.folder) for name, settings in site.notify.items()}
    for name, camera in open_cameras(site, detectors).items():
        with faults_of_camera(name):
            clips = locate_clips(site.cameras[name], site.folder)
            if isinstance(clips, Address):
                LiveSource(clips, site.cameras[name].offline_seconds).first_frame()
        if isinstance(camera, RecordedCamera):
            first, pipeline, duration_s = next(camera.source.frames()), camera.pipeline, camera.source.duration_s
        else:
            with faults_of_camera(name):
                first, duration_s = camera.source.first_frame(), None
                detector = detectors.for_camera(camera.settings, site.folder)
                pipeline = CameraPipeline(name, camera.settings, detector, first.size_px)
        scene = pipeline.scene
        length = f", {duration_s:.1f} s" if duration_s else ""
        stdout.print(f"{name}: {scene.size_px[0]}x{scene.size_px[1]}{length}", style="bold")
        stdout.print(f"  zones: {', '.join(scene.zones) or 'none'}\n  lines: {', '.join(scene.lines_xy) or 'none'}")
        stdout.print(f"  distancing: {f'{scene.distancing.min_metres:g} m' if scene.distancing else 'off'}")
        if scene.ground is None:
            stdout.print("  ground: not calibrated, so no metres")
        elif scene.ground.fit_error_m is None:
            stdout.print("  ground: calibrated; five or more `ground` points would also give its fit error")
        else:
            stdout.print(f"  ground: calibrated, with a fit error of {scene.ground.fit_error_m:.2f} m")
        if first.time is None and any(zone.schedule for zone in scene.zones.values()):
            stdout.print("  schedules: the recording has no `start_time`, so its zones are armed throughout")
        if pictures:
            view = camera.privacy.view(pipeline.process(first))
            drawn = Overlay(scene).draw(view)
            write_atomically(path := pictures / f"{name}-zones.png", encode_picture(drawn, ".png"))
            stdout.print(f"  picture: {path}")
    for name, channel in channels.items():
        stdout.print(f"notify {name}: {channel.shown}")
    stdout.print("No faults found.", style="green")
