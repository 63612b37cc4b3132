"""The report's sections, from a history to one HTML text that needs nothing else."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime, tzinfo
from pathlib import Path
from xml.etree.ElementTree import Element, tostring

import av
import numpy as np

from wideberth.core.errors import InputError, suggest
from wideberth.core.event import ALARM_KINDS, Event
from wideberth.core.kinds import EVENT_KINDS
from wideberth.core.pictures import read_picture
from wideberth.core.wording import duration_text, sentence
from wideberth.geometry.boxes import feet_xy
from wideberth.report.coverage import coverage, crashes, length_s, stopped_spans
from wideberth.report.history import History, Shown, Topic, logged_cameras, open_history
from wideberth.report.markup import bar_chart, picture, table, tag, week_chart
from wideberth.report.period import DAY_S, HOUR_S, Period
from wideberth.store.incident import UNDATED_BEFORE_UNIX_S

STYLE = Path(__file__).with_name("page.css").read_text()
ALARMS = tuple(kind for kind in ALARM_KINDS if EVENT_KINDS[kind].severity != "warning")
"""From the least grave to the gravest."""
PICTURES, CAMERAS_MAPPED, PLACES_LISTED = 6, 6, 10
SPOTS_SAMPLED, SPOT_COLUMNS = 2000, 32
LATEST_UNIX_S = 32_503_680_000
"""The year 3000."""
VERDICTS = {"seen": "seen", "allowed_person": "judged an allowed person", None: ""}


def write_report(
    folder: Path,
    since_unix_s: float | None = None,
    until_unix_s: float | None = None,
    camera: str | None = None,
    zone: tzinfo | None = None,
) -> str:
    """The period runs from the first event and until the last, where it is not given."""
    history = open_history(folder)
    cameras = sorted({topic.camera for topic in history.times_s if topic.camera} | logged_cameras(folder))
    if camera is not None and camera not in cameras:
        raise InputError(f"there are no events of a camera called '{camera}'; {suggest(camera, cameras)}")
    times_s = [times_s[index] for times_s in history.times_s.values() for index in (0, -1)]
    until_s = max(times_s, default=0.0) + 1 if until_unix_s is None else until_unix_s
    first_s = min(times_s, default=until_s - 1)
    since_s = (
        (0.0 if first_s < UNDATED_BEFORE_UNIX_S else min(first_s, until_s - 1))
        if since_unix_s is None
        else since_unix_s
    )
    if not 0 <= since_s < until_s <= LATEST_UNIX_S:
        raise InputError("the period must end after it begins, and lie between the years 1970 and 3000")
    period = Period(since_s, until_s, zone)
    report = _Report(history, period, cameras if camera is None else [camera], first_s)
    title = "Safety report" + (f": {camera}" if camera else "")
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", title),
        tag("style", STYLE),
    )
    page = tag("html", head, tag("body", tag("h1", title), *report.sections()), lang="en")
    return "<!doctype html>\n" + tostring(page, "unicode", method="html")


class _Report:
    def __init__(self, history: History, period: Period, cameras: list[str], first_s: float) -> None:
        self._history, self._media, self._period, self._cameras = history, history.media, period, cameras
        self._topics = [topic for topic in history.times_s if topic.camera in set(cameras)]
        self._counts = {topic: len(period.cut(history.times_s[topic])) for topic in self._topics}
        self._first_s = first_s
        self._has_before = bool(first_s < period.since_s)
        self._before = {topic: len(period.before.cut(history.times_s[topic])) for topic in self._topics}

    def sections(self) -> Iterator[Element]:
        period = self._period
        zone = (
            (period.zone or datetime.fromtimestamp(period.since_s).astimezone().tzname())
            if period.is_dated
            else "into the recording"
        )
        yield tag("p", f"{period.text(period.since_s)} to {period.text(period.until_s)} ({zone})", class_="quiet")
        yield tag("div", *self._figures(), class_="figures")
        alarms_s = np.sort(np.concatenate([[], *(self._history.times_s[topic] for topic in self._of(ALARMS))]))
        yield _section("Alarms over time", *self._trend(alarms_s))
        yield _section("By kind", self._kinds())
        if period.is_dated and len(period.cut(alarms_s)):
            title = "Alarms by weekday and hour"
            yield _section(title, week_chart(period.by_weekday_and_hour(period.cut(alarms_s)), title))
        if len(period.cut(alarms_s)):
            yield _section("Where the alarms were", self._places(), _gallery(self._maps()))
        for title, kinds in (
            ("The gravest incidents", [k for k in ALARMS if k != "near_miss"]),
            ("The nearest misses", ["near_miss"]),
        ):
            if figures := [self._figure(shown) for shown in self._gravest(kinds)]:
                yield _section(title, _gallery(figures))
        yield _section("Time not watched", *self._coverage())

    def _of(self, kinds: Iterable[str], camera: str | None = None) -> list[Topic]:
        return [topic for topic in self._topics if topic.kind in kinds and camera in (None, topic.camera)]

    def _total(self, topics: list[Topic]) -> tuple[int, int | None]:
        """In the period, and in the one before if the history reaches back to it."""
        return sum(self._counts[t] for t in topics), sum(self._before[t] for t in topics) if self._has_before else None

    def _figures(self) -> Iterator[Element]:
        def figure(value: str, name: str, note: str = "") -> Element:
            return tag("div", name, tag("b", value), tag("small", note, class_="quiet"))

        for name, kinds in (("Alarms", ALARMS), ("Near misses", ("near_miss",))):
            if (topics := self._of(kinds)) or kinds == ALARMS:
                now, before = self._total(topics)
                yield figure(f"{now:,}", name, "" if before is None else f"{_change(now, before)} from {before:,}")
        if (answers := self._history.answers(self._of(ALARMS), self._period.span)) is None:
            return
        verdicts, delays_s = Counter(answers.verdicts), answers.delays_s[np.isfinite(answers.delays_s)].clip(0)
        judged = len(answers.verdicts) - verdicts[None]
        if len(delays_s):
            note = f"median; nine in ten within {duration_text(np.percentile(delays_s, 90))}"
            yield figure(duration_text(np.median(delays_s)), "Time to acknowledge", note)
        else:
            yield figure("n/a", "Time to acknowledge")
        false = verdicts["not_a_person"]
        yield figure(
            f"{false / judged:.0%}" if judged else "n/a", "Judged false", f"{false:,} of {judged:,} with a verdict"
        )
        yield figure(f"{verdicts[None]:,}", "Not acknowledged", f"of {len(answers.verdicts):,} incidents")

    def _trend(self, alarms_s: np.ndarray) -> Iterator[Element]:
        period, (edges_s, step_s) = self._period, self._period.bars()
        form = (
            "%H:%M:%S" if step_s < 60 else "%H:%M" if step_s < HOUR_S else "%a %H:%M" if step_s < DAY_S else "%a %d %b"
        )
        counts, before = (np.diff(np.searchsorted(alarms_s, edges_s - shift_s)) for shift_s in (0, period.length_s))
        labels = [period.text(edge_s, form) for edge_s in edges_s[:-1]]
        yield bar_chart(counts, before if self._has_before else None, labels, "Alarms over time")
        step = {60: "a minute", HOUR_S: "an hour", DAY_S: "a day"}.get(step_s) or duration_text(step_s)
        if not self._has_before:
            note = "There are no records of the period before."
        elif self._first_s > period.before.since_s + 0.05 * period.length_s:
            note = f"Dashes are the period before, of which there are records only from {period.text(self._first_s)}."
        else:
            note = "Dashes are the period before."
        yield tag("p", f"Each bar is {step}. {note}", class_="quiet")

    def _kinds(self) -> Element:
        rows = []
        for name in (*reversed(ALARM_KINDS), *(name for name in EVENT_KINDS if name not in ALARM_KINDS)):
            now, before = self._total(self._of([name]))
            if (title := EVENT_KINDS[name].title) and (now or before):
                rows.append((title + " (alarm)" * (name in ALARMS), *_compared(now, before)))
        return self._table(["Kind"], rows) if rows else tag("p", "Nothing happened.")

    def _places(self) -> Element:
        places: dict[tuple[str, str], list[Topic]] = {}
        for topic in self._of(ALARMS):
            places.setdefault((topic.camera, topic.place or "(no zone)"), []).append(topic)
        totals = sorted(((self._total(topics), place) for place, topics in places.items()), key=lambda row: -row[0][0])
        return self._table(
            ["Camera", "Zone or line"],
            [(*place, *_compared(*total)) for total, place in totals[:PLACES_LISTED] if total[0]],
        )

    def _table(self, names: list[str], rows: list[tuple[str, ...]]) -> Element:
        return table([*names, "This period", *["Before", "Change"] * self._has_before], rows, len(names))

    def _maps(self) -> Iterator[Element]:
        totals = Counter[str]()
        for topic in self._of(ALARMS):
            totals[topic.camera] += self._counts[topic]
        for camera, total in (+totals).most_common(CAMERAS_MAPPED):
            shares = {topic: -(-SPOTS_SAMPLED * self._counts[topic] // total) for topic in self._of(ALARMS, camera)}
            events = (
                e
                for topic, share in shares.items()
                if share
                for e in self._history.sample(topic, self._period.span, share)
            )
            boxes = np.array([event.boxes[0] if event.boxes else event.box for event in events if event.box]).reshape(
                -1, 4
            )
            if not len(boxes):
                continue
            width, height = size_px = self._history.size_px(camera) or tuple(
                np.ceil(1.05 * boxes[:, 2:].max(0)).clip(16).astype(int)
            )
            cell_px = max(size_px) / SPOT_COLUMNS
            cells, counts = np.unique(
                feet_xy(boxes).clip(0, [width - 1, height - 1]) // cell_px, axis=0, return_counts=True
            )
            radii = 0.75 * cell_px * np.sqrt(counts / counts.max()).clip(0.2)
            spots = [
                tag("circle", cx=x, cy=y, r=r, class_="spot")
                for (x, y), r in zip((cells + 0.5) * cell_px, radii, strict=True)
            ]
            pictures = (
                self._snapshot(shown.event)
                for shown in self._history.backdrop(camera)
                if shown.event.kind in ALARM_KINDS
            )
            backdrop = next((rgb for rgb in pictures if rgb is not None), None)
            caption = tag("figcaption", camera, tag("small", f"Alarms, by where the feet were: {total:,}"))
            yield tag("figure", picture(backdrop, size_px, spots, "Where the alarms were"), caption)

    def _gravest(self, kinds: list[str]) -> list[Shown]:
        found: list[Shown] = []
        for kind in reversed(kinds):
            if len(found) < PICTURES and (topics := self._of([kind])):
                found += self._history.gravest(topics, self._period.span, PICTURES - len(found))
        return found

    def _figure(self, shown: Shown) -> Element:
        event, ago_s = shown.event, shown.event.seconds_ago or 0.0
        boxes, rgb = event.boxes or ([event.box] if event.box else []), self._from_clip(event) if ago_s else None
        if rgb is None:  # a snapshot is of when the event was raised, and a near miss's boxes are from earlier
            boxes, rgb = [] if ago_s else boxes, self._snapshot(event)
        marks = [tag("rect", x=x1, y=y1, width=x2 - x1, height=y2 - y1, class_="box") for x1, y1, x2, y2 in boxes]
        times = [
            f"{name} {value:.1f} s"
            for name, value in (("time to collision", event.ttc_s), ("post-encroachment", event.pet_s))
            if value is not None
        ]
        when = self._period.text((event.unix_s or event.time_s) - ago_s, "%a %d %b, %H:%M:%S")
        notes = "; ".join(filter(None, [f"{event.camera}, {when}", *times, VERDICTS.get(shown.verdict)]))
        shown_picture = (
            picture(rgb, shown.size_px, marks, "The camera's view then") if rgb is not None and shown.size_px else None
        )
        return tag("figure", shown_picture, tag("figcaption", sentence(event), tag("small", notes)))

    def _snapshot(self, event: Event) -> np.ndarray | None:
        with suppress(InputError):  # it has made way for newer ones
            return read_picture(self._media.snapshot(event.incident or event.id, event.id))
        return None

    def _from_clip(self, event: Event) -> np.ndarray | None:
        unix_s = (event.unix_s or event.time_s) - (event.seconds_ago or 0)
        clips = self._media.clips(event.incident or event.id)
        start_s = max((start_s for start_s in clips if start_s <= unix_s), default=None)
        if start_s is None:
            return None
        with suppress(av.FFmpegError, OSError), av.open(f"file:{clips[start_s]}") as clip:
            clip.seek(round((unix_s - start_s) * av.time_base))
            for frame in clip.decode(video=0):
                if (frame.time or 0) >= unix_s - start_s - 0.03:
                    return np.rot90(frame.to_ndarray(format="rgb24"), round(frame.rotation / 90)).copy()
        return None

    def _coverage(self) -> Iterator[Element]:
        history, period = self._history, self._period

        def cell(seconds: float) -> str:
            text = f"{seconds / HOUR_S:.1f} h" if seconds >= HOUR_S else duration_text(seconds)
            return f"{text} ({seconds / period.length_s:.1%})" if seconds else "none"

        found = {camera: coverage(history, camera, period) for camera in self._cameras}
        worst_first = sorted(found.items(), key=lambda item: -item[1].blind_s - item[1].disarmed_s)
        rows = [(name, *map(cell, (c.blind_s, c.offline_s, c.spoilt_s, c.disarmed_s))) for name, c in worst_first]
        yield table(["Camera", "Blind in all", "Offline", "View spoilt", "Disarmed"], rows)
        notes = ["Disarmed is one zone or more switched off by an operator; schedules are not counted."]
        if stopped_s := length_s(stopped_spans(history), period):
            notes.append(f"Wideberth was stopped for {duration_text(stopped_s)}, which counts as blind.")
        if count := crashes(history, period):
            notes.append(f"Starts after a crash or a power cut: {count}. The time lost before them is not known.")
        if self._first_s > period.since_s + HOUR_S and period.is_dated:
            notes.append(f"There are no records before {period.text(self._first_s)}.")
        yield tag("p", " ".join(notes), class_="quiet")


def _section(title: str, *parts: Element) -> Element:
    return tag("section", tag("h2", title), *parts)


def _gallery(figures: Iterable[Element]) -> Element:
    return tag("div", *figures, class_="gallery")


def _compared(now: int, before: int | None) -> tuple[str, ...]:
    return (f"{now:,}",) if before is None else (f"{now:,}", f"{before:,}", _change(now, before))


def _change(now: int, before: int) -> str:
    if now == before:
        return "no change"
    return f"{'up' if now > before else 'down'}{f' {abs(now / before - 1):.0%}' if before else ''}"
