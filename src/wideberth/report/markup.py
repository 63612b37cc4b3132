"""Elements, charts and pictures. The page is built as a tree, so a name can never become markup."""

import base64
from collections.abc import Iterable, Sequence
from xml.etree.ElementTree import Element

import cv2
import numpy as np

from wideberth.core.frame import resize
from wideberth.core.pictures import encode_picture

Child = Element | str | None
PICTURE_SIDE_PX, JPEG_QUALITY = 560, 75
WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
CHART_WIDTH, CHART_HEIGHT, LEFT, BOTTOM = 720, 130, 44, 18


def tag(name: str, /, *children: Child, **attributes: object) -> Element:
    """`class_` is `class`, and `font_size` is `font-size`."""
    element = Element(name, {key.rstrip("_").replace("_", "-"): _plain(value) for key, value in attributes.items()})
    for child in children:
        if isinstance(child, Element):
            element.append(child)
        elif child and len(element):
            element[-1].tail = (element[-1].tail or "") + child
        elif child:
            element.text = (element.text or "") + child
    return element


def table(heads: Sequence[str], rows: Iterable[Sequence[Child]], names: int = 1) -> Element:
    """The first `names` columns hold words, and the rest numbers."""

    def line(cell: str, values: Sequence[Child]) -> Element:
        return tag("tr", *(tag(cell, v, class_="name" if i < names else "number") for i, v in enumerate(values)))

    return tag("table", tag("thead", line("th", heads)), tag("tbody", *(line("td", row) for row in rows)))


def bar_chart(counts: np.ndarray, before: np.ndarray | None, labels: Sequence[str], title: str) -> Element:
    """`before` is drawn as a dash over each bar."""
    top, width = (
        max(int(counts.max()), int(0 if before is None else before.max()), 1),
        (CHART_WIDTH - LEFT) / len(counts),
    )
    floor = CHART_HEIGHT - BOTTOM
    scale, parts = (floor - 8) / top, [tag("line", x1=LEFT, x2=CHART_WIDTH, y1=floor, y2=floor, class_="axis")]
    parts += [tag("text", f"{value:,}", x=LEFT - 5, y=floor - value * scale + 3, class_="end") for value in (0, top)]
    every = -(-len(counts) // 9)
    for index, (count, label) in enumerate(zip(counts.tolist(), labels, strict=True)):
        x, hint = LEFT + index * width, tag("title", f"{label}: {count:,}")
        parts.append(
            tag(
                "rect",
                hint,
                x=x + 0.1 * width,
                y=floor - count * scale,
                width=0.8 * width,
                height=count * scale,
                class_="bar",
            )
        )
        if before is not None:
            y = floor - float(before[index]) * scale
            parts.append(tag("line", x1=x, x2=x + width, y1=y, y2=y, class_="before"))
        if index % every == 0 and x + width / 2 < CHART_WIDTH - 22:
            parts.append(tag("text", label, x=x + width / 2, y=CHART_HEIGHT - 4, class_="middle"))
    return tag("svg", *parts, viewBox=f"0 0 {CHART_WIDTH} {CHART_HEIGHT}", role="img", aria_label=title)


def week_chart(counts: np.ndarray, title: str) -> Element:
    width, height = (CHART_WIDTH - LEFT) / 24, 17
    parts = [tag("text", f"{hour:02}", x=LEFT + (hour + 0.5) * width, y=10, class_="middle") for hour in range(24)]
    for day, name in enumerate(WEEKDAYS):
        y = 14 + day * height
        parts.append(tag("text", name, x=LEFT - 5, y=y + 12, class_="end"))
        for hour, count in enumerate(counts[day].tolist()):
            x, share = LEFT + hour * width, count / max(int(counts.max()), 1)
            parts.append(
                tag(
                    "rect", x=x, y=y, width=width - 1, height=height - 1, class_="bar", fill_opacity=0.04 + 0.66 * share
                )
            )
            if count:
                parts.append(
                    tag(
                        "text",
                        f"{count / 1000:.0f}k" if count > 9999 else str(count),
                        x=x + width / 2,
                        y=y + 12,
                        class_="cell",
                    )
                )
    return tag("svg", *parts, viewBox=f"0 0 {CHART_WIDTH} {16 + 7 * height}", role="img", aria_label=title)


def picture(rgb: np.ndarray | None, size_px: tuple[int, int], marks: Iterable[Element], title: str) -> Element:
    """With marks in the pixels of `size_px`. Without pixels, they lie on a plain ground."""
    width, height = size_px
    ground = tag("rect", width=width, height=height, class_="blank")
    if rgb is not None:
        scale = min(PICTURE_SIDE_PX / max(rgb.shape[:2]), 1)
        small = resize(rgb, (max(round(rgb.shape[1] * scale), 1), max(round(rgb.shape[0] * scale), 1)))
        jpeg = base64.b64encode(encode_picture(small, ".jpg", cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY)).decode()
        return tag(
            "div",
            tag("img", src=f"data:image/jpeg;base64,{jpeg}", alt=title),
            tag("svg", *marks, viewBox=f"0 0 {width} {height}", preserveAspectRatio="none", aria_hidden="true"),
            class_="picture",
        )
    return tag("svg", ground, *marks, viewBox=f"0 0 {width} {height}", role="img", aria_label=title)


def _plain(value: object) -> str:
    return f"{value:.2f}" if isinstance(value, float) else str(value)
