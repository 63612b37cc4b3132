"""`wideberth calibrate`."""

import json
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from wideberth.cli.events import Moment
from wideberth.cli.options import Model, Target
from wideberth.core.errors import InputError, suggest
from wideberth.core.moments import parse_moment

if TYPE_CHECKING:
    from wideberth.calibration.survey import Hints, Survey
    from wideberth.site.schema import Site

MEASURED = "X,Y,X,Y,METRES"


def calibrate(
    target: Target,
    camera: Annotated[str | None, typer.Option(metavar="NAME", help="Only this camera.")] = None,
    tracks: Annotated[
        Path | None,
        typer.Option(metavar="RUN_OR_DATA_DIR", help="Use the tracks that `watch` or `serve` logged, and no video."),
    ] = None,
    since: Moment = None,
    length: Annotated[
        str | None, typer.Option(metavar=MEASURED, help="Two pixels on the ground, and how far apart they are.")
    ] = None,
    height: Annotated[
        str | None, typer.Option(metavar=MEASURED, help="The foot and the top of something upright, and its height.")
    ] = None,
    camera_height: Annotated[float | None, typer.Option(metavar="METRES", help="Above the ground.")] = None,
    stature: Annotated[
        float | None, typer.Option(metavar="METRES", help="People's mean height here.", show_default="1.72")
    ] = None,
    area: Annotated[
        str | None, typer.Option(metavar="X,Y,X,Y,...", help="Only people who walk in this polygon.")
    ] = None,
    write: Annotated[bool, typer.Option("--write", help="Save the result in the site file.")] = False,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="With --write, replace a calibration.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    model: Model = None,
) -> None:
    """Find metres from the people who walk through the picture, and check a calibration against their heights."""
    from wideberth.calibration.survey import survey
    from wideberth.cli.terminal import stderr
    from wideberth.pipeline.surveying import observe_recording, read_track_log
    from wideberth.runtime.spec import Detectors, faults_of_camera
    from wideberth.site.editing import edit_site

    site, hints = _load(target), _hints(length, height, camera_height, stature, area)
    if camera is not None and camera not in site.cameras:
        raise InputError(f"no camera is called '{camera}'; {suggest(camera, site.cameras)}")
    cameras = {name: settings for name, settings in site.cameras.items() if camera in (None, name)}
    if not cameras:
        raise InputError("the site has no cameras")
    if len(cameras) > 1 and (hints.known() or hints.area):
        raise InputError("a length, a height or an area belongs to one camera, so name it with --camera")
    if write and not _is_site_file(target):
        raise InputError("--write needs a site file to write into")
    for name, settings in cameras.items():
        if write and not overwrite and settings.ground_plane():
            raise InputError(f"camera '{name}' is calibrated already; add --overwrite to replace that")
    if since and not tracks:
        raise InputError("--since chooses among logged tracks, so it needs --tracks")
    detectors, surveys = Detectors(model), {}
    for name, settings in cameras.items():
        with faults_of_camera(name):
            if tracks:
                sighted = read_track_log(settings, name, tracks, parse_moment(since, "--since"))
            else:
                sighted = observe_recording(settings, site.folder, detectors.for_camera(settings, site.folder))
            surveys[name] = survey(settings, *sighted, hints)
        _describe(name, surveys[name], quiet=as_json)
    if as_json:
        print(json.dumps({name: result.model_dump(mode="json") for name, result in surveys.items()}))
    if write and (patch := {name: result.patch() for name, result in surveys.items() if result.ground}):
        edit_site(Path(target), {"cameras": patch}, lambda _: None)
        stderr.print(f"Saved {', '.join(patch)} in {target}")
    if any(result.problem for result in surveys.values()):
        raise typer.Exit(1)


def _is_site_file(target: str) -> bool:
    return "://" not in target and Path(target).suffix.lower() in (".yaml", ".yml")


def _load(target: str) -> Site:
    """Without the rules that need metres, which a site may name before it has any."""
    from wideberth.core.documents import read_yaml, validate
    from wideberth.site.load import load_site
    from wideberth.site.schema import Site

    if not _is_site_file(target):
        return load_site(target)
    document = read_yaml(Path(target))
    with suppress(AttributeError, KeyError, TypeError):  # validation names what is wrong with its shape
        for camera in document["cameras"].values():
            camera.pop("distancing", None)
            camera.pop("near_miss", None)
    return validate(Site, document, Path(target))


def _hints(
    length: str | None, height: str | None, camera_m: float | None, stature_m: float | None, area: str | None
) -> Hints:
    from pydantic import ValidationError

    from wideberth.calibration.survey import Hints

    hints: dict[str, Any] = {"camera_height_m": camera_m, "stature_m": stature_m}
    for name, text in (("length", length), ("height", height)):
        if text is not None:
            if len(numbers := text.split(",")) != 5:
                raise InputError(f"--{name} takes five numbers with commas between them, such as 120,400,560,380,7.5")
            hints[name] = {"from": numbers[:2], "to": numbers[2:4], "metres": numbers[4]}
    if area is not None:
        if len(numbers := area.split(",")) % 2:
            raise InputError("--area takes an x and a y for each corner, with commas between them")
        hints["area"] = list(zip(numbers[::2], numbers[1::2], strict=True))
    try:
        return Hints.model_validate(hints)
    except ValidationError as error:
        fault = error.errors()[0]
        option = str(fault["loc"][0]).removesuffix("_m").replace("_", "-")
        raise InputError(f"--{option}: {fault['msg'].removeprefix('Value error, ')}") from None


def _describe(name: str, result: Survey, *, quiet: bool) -> None:
    from wideberth.cli.terminal import stderr, stdout

    if result.problem:
        stderr.print(f"{name}: not calibrated: {result.problem}", style="yellow")
    if quiet:
        return
    if result.ground:
        stdout.print(f"{name}: fitted to {result.people} tracks of walking people", style="bold")
        stdout.print(f"  nine in ten distances are right to within {result.uncertainty:.0%}, where they walked")
        stdout.print(f"  the camera is about {result.camera_height_m} m above the ground")
        stdout.print(f"  for the site file:\n    frame_size: {list(result.frame_size)}\n    ground:")
        for point in result.ground:
            stdout.print(f"      - {{pixel: [{point.pixel[0]:g}, {point.pixel[1]:g}], metres: {list(point.metres)}}}")
    if result.present:
        style = None if result.present.verdict == "plausible" else "yellow"
        stdout.print(f"{name}: by the calibration in the site file, {result.present.sentence}", style=style)
