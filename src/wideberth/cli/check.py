"""`wideberth check`."""

from pathlib import Path
from typing import Annotated

import typer

from wideberth.cli.options import Model, Target
from wideberth.core.errors import InputError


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
    from wideberth.drawing.overlay import Overlay
    from wideberth.notify.channels import open_channel
    from wideberth.pipeline.camera import Pipeline
    from wideberth.pipeline.privacy import Privacy
    from wideberth.pipeline.surveying import check_on_picture
    from wideberth.pipeline.upright import missing_rotation
    from wideberth.runtime.spec import Detectors, faults_of_camera, make_spec
    from wideberth.site.load import load_site
    from wideberth.video.live import LiveSource
    from wideberth.video.sources import live_address, open_origin

    site, detectors = load_site(target), Detectors(model)
    channels = {name: open_channel(name, settings, site.folder) for name, settings in site.notify.items()}
    if not site.cameras:
        raise InputError("the site has no cameras")
    specs = [make_spec(*named, site.folder, detectors, storage=site.storage) for named in site.cameras.items()]
    absurd: list[str] = []
    for spec in specs:
        name, camera, duration_s = spec.name, spec.camera, spec.duration_s
        with faults_of_camera(name):
            if spec.clip_source and not spec.clip_source.is_recording:
                LiveSource(live_address(spec.clip_source.origin, camera), camera.offline_seconds).first_frame()
            source = open_origin(spec.source.origin, camera)
            first = source.first_frame() if isinstance(source, LiveSource) else next(source.frames())
            pipeline = Pipeline(camera, name, model=spec.detector, size_px=first.size_px)
        scene = pipeline.scene
        length = f", {duration_s:.1f} s" if duration_s else ""
        stdout.print(f"{name}: {scene.size_px[0]}x{scene.size_px[1]}{length}", style="bold")
        stdout.print(f"  zones: {', '.join(scene.zones) or 'none'}\n  lines: {', '.join(scene.lines_xy) or 'none'}")
        stdout.print(f"  distancing: {f'{scene.distancing.min_metres:g} m' if scene.distancing else 'off'}")
        stdout.print(f"  near misses: {'on' if scene.near_miss else 'off'}")
        if degrees := missing_rotation([first] if isinstance(source, LiveSource) else source.frames(), spec.detector):
            advice = f"if it is not upright, set `rotate: {(camera.rotate + degrees) % 360}`"
            stdout.print(f"  people seem to lie or hang in the picture: {advice}", style="yellow")
        if scene.ground is None:
            stdout.print("  ground: not calibrated, so no metres")
        elif scene.ground.fit_error_m is None:
            stdout.print("  ground: calibrated; five or more `ground` points would also give its fit error")
        else:
            stdout.print(f"  ground: calibrated, with a fit error of {scene.ground.fit_error_m:.2f} m")
        if scene.pinhole:
            stdout.print(f"    by it the camera is about {scene.pinhole.height_m:.1f} m above the ground")
        if scene.ground and (people := check_on_picture(scene.ground, first, spec.detector)):
            stdout.print(f"    by it, in the first frame, {people.sentence}")
            absurd += [name] * (people.verdict == "absurd")
        if first.time is None and any(zone.schedule for zone in scene.zones.values()):
            stdout.print("  schedules: with no `start_time` or `time_zone`, the zones are armed throughout")
        if pictures:
            view = Privacy(camera, spec.detector).view(pipeline.process(first))
            drawn = Overlay(scene).draw(view)
            write_atomically(path := pictures / f"{name}-zones.png", encode_picture(drawn, ".png"))
            stdout.print(f"  picture: {path}")
    for name, channel in channels.items():
        stdout.print(f"notify {name}: {channel.shown}")
    if absurd:
        raise InputError(
            f"camera '{absurd[0]}': its calibration makes people absurd; check its metres, or run `wideberth calibrate`"
        )
    stdout.print("No faults found.", style="green")
