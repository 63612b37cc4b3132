"""Going through eight busy hours in `review`, and trying a zone on a busy camera's past, in CPU seconds."""

import argparse
import json
import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from uuid import uuid4

import service_rig  # noqa: F401  it puts the tests' parts on the path
from playwright.sync_api import Page, expect
from service.browsing import DESKTOP, chromium, open_page
from service.history import reviewing

import wideberth
from wideberth.cli.watch import DEMO_SITE
from wideberth.service.trial import trial, with_only
from wideberth.site.load import load_site
from wideberth.store.track_log import LOG_SUFFIX, TrackLogWriter, log_files, log_folder, read_logs

HOURS, VERDICTS = 8, 10


def lengthen(run: Path, long: Path) -> int:
    """The run over and over, with its pictures linked. Gives the number of incidents."""
    summary, events = json.loads((run / "summary.json").read_text()), (run / "events.jsonl").read_text().splitlines()
    [camera], lines = summary["cameras"].values(), []
    for loop in range(round(3600 * HOURS / camera["watched_s"])):
        offset_s, ids = loop * camera["watched_s"], {json.loads(line)["id"]: uuid4().hex for line in events}
        for event in map(json.loads, events):
            event |= {key: ids[event[key]] for key in ("id", "incident") if key in event}
            lines.append(json.dumps(event | {"time_s": event["time_s"] + offset_s, "time": None}))
        for path in run.glob("incidents/*/*"):
            stem = str(int(path.stem) + round(1000 * offset_s)) if path.suffix == ".mp4" else path.stem
            (folder := long / "incidents" / ids[path.parent.name]).mkdir(parents=True, exist_ok=True)
            os.link(path, folder / f"{ids.get(stem, stem)}{path.suffix}")
    camera["watched_s"] = 3600 * HOURS
    (long / "summary.json").write_text(json.dumps(summary))
    (long / "events.jsonl").write_text("\n".join(lines) + "\n")
    return len(list((long / "incidents").iterdir()))


@contextmanager
def timed(what: str, page: Page, times: int = 1) -> Iterator[None]:
    """The console's process, and the page's own thread."""
    session = page.context.new_cdp_session(page)
    session.send("Performance.enable", {"timeDomain": "threadTicks"})

    def page_s() -> float:
        return next(
            it["value"] for it in session.send("Performance.getMetrics")["metrics"] if it["name"] == "TaskDuration"
        )

    started_s, page_started_s = time.process_time(), page_s()
    yield
    spent_s = (time.process_time() - started_s) / times, (page_s() - page_started_s) / times
    print(f"{what}: {spent_s[0]:.2f} s in the console, {spent_s[1]:.2f} s in the page", flush=True)


def review(run: Path, long: Path, screenshot: Path | None) -> None:
    count, started_s = lengthen(run, long), time.process_time()
    with reviewing(long) as (_, link):
        print(f"{HOURS} hours, {count} incidents: opened in {time.process_time() - started_s:.1f} s")
        with chromium() as browser, open_page(browser, **DESKTOP) as page:
            page.goto(link)
            with timed("the first page", page):
                expect(page.locator(".tally")).to_have_text(f"0 of {count} incidents reviewed")
            if screenshot:
                page.screenshot(path=screenshot)
            page.locator("main button.primary").click()
            with timed("each verdict, with the next incident shown", page, VERDICTS):
                for done in range(1, VERDICTS + 1):
                    page.locator("dialog .verdicts .primary").click()
                    expect(page.locator(".tally")).to_contain_text(f"{done} of {count}")


def try_a_zone(run: Path, folder: Path) -> None:
    """One hour is timed. A trial takes each hour alone, so a week is 168 of them."""
    [(name, camera)] = load_site(DEMO_SITE).cameras.items()
    looks, start_s = list(read_logs(log_files(log_folder(run, name)))), time.time() - 3600
    writer, length_s = TrackLogWriter(folder / f"{round(1000 * start_s):013}{LOG_SUFFIX}"), looks[-1][0].time_s + 0.2
    for loop in range(round(3600 / length_s)):
        for seen, size_px in looks:
            time_s = seen.time_s + loop * length_s
            writer.write(replace(seen, time_s=time_s, time=datetime.fromtimestamp(start_s + time_s, UTC)), size_px)
        writer.note_break()
    writer.close()
    started_s, (zone, shape) = time.process_time(), next(iter(camera.zones.items()))
    pieces = list(trial(with_only(camera, zone, shape, size_px), name, folder, 0))
    spent_s, count = time.process_time() - started_s, sum(piece.counts.total() for piece in pieces)
    print(f"a zone on a busy hour: {spent_s:.1f} s for {count} events; a week would take {spent_s * 168 / 60:.0f} min")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["review", "trial"])
    parser.add_argument("--screenshot", type=Path)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        list(wideberth.watch(DEMO_SITE, out=(run := Path(name, "demo"))))
        if arguments.only != "trial":
            review(run, Path(name, "long"), arguments.screenshot)
        if arguments.only != "review":
            try_a_zone(run, Path(name, "log"))


if __name__ == "__main__":
    main()
