"""`wideberth replay`."""

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from wideberth.core.errors import InputError, suggest


def replay(
    site_file: Annotated[str, typer.Argument(metavar="SITE.yaml", help="The rules to try. No source is opened.")],
    run: Annotated[
        Path, typer.Argument(metavar="RUN_OR_DATA_DIR", help="The results of `watch`, or the data folder of `serve`.")
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write events.jsonl.")] = Path("wideberth-replay"),
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace an earlier replay in --out.")] = False,
) -> None:
    """Judge stored tracks by this site's rules, without the video."""
    from wideberth.cli.terminal import stderr, stdout
    from wideberth.core.files import replacing
    from wideberth.pipeline import replay as replaying
    from wideberth.site.load import load_site
    from wideberth.store.track_log import LOG_FOLDER, log_files, log_folder, read_logs

    site, path = load_site(site_file), out / "events.jsonl"
    logged = {folder.name for folder in (run / LOG_FOLDER).glob("*") if log_files(folder)}
    if not logged:
        raise InputError(f"{run} holds no track log; name the --out of `watch` or the --data of `serve`")
    if not site.cameras:
        raise InputError("the site has no cameras")
    # A bare video is watched under its file's name, which a site written afterwards need not share.
    only = len(logged) == len(site.cameras) == 1
    logs = {name: min(logged) if only else name for name in site.cameras if only or name in logged}
    if not logs:
        raise InputError(f"{run} has tracks of none of the site's cameras; {suggest(min(site.cameras), logged)}")
    if out.resolve() == run.resolve():
        raise InputError(f"{out} is what is being replayed; choose another --out")
    if path.exists() and not overwrite:
        raise InputError(f"{out} already holds results; choose another --out, or add --overwrite to replace them")
    for name in sorted(site.cameras.keys() - logs.keys()):
        stderr.print(f"warning: camera '{name}' has no tracks in {run}, so it was not judged", style="yellow")
    with replacing(path) as partial, partial.open("w", encoding="utf-8") as file:
        for name, logged_as in logs.items():
            files, counts = log_files(log_folder(run, logged_as)), Counter[str]()
            try:
                for event, _ in replaying.replay(site.cameras[name], name, read_logs(files)):
                    file.write(event.to_json() + "\n")
                    counts[event.kind] += 1
            except InputError as error:
                raise InputError(f"camera '{name}': {error}") from None
            if site.cameras[name].wants_vehicles and not any(seen.vehicles for seen, _ in read_logs(files)):
                hint = "they are tracked only while a rule asks for them"
                stderr.print(f"warning: the log of camera '{name}' holds no vehicle; {hint}", style="yellow")
            found = ", ".join(f"{count} {kind}" for kind, count in counts.most_common()) or "no events"
            stdout.print(f"{name}{'' if logged_as == name else f' (watched as {logged_as})'}: {found}")
    stdout.print(f"Events are in {path}")
