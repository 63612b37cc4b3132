"""The manual holds together: its links lead somewhere, and its reference leaves out no key."""

import re
from functools import cache
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

from wideberth.core.event import KINDS
from wideberth.site.camera import Camera
from wideberth.site.channels import Channel
from wideberth.site.rules import Distancing, Line, Zone
from wideberth.site.schema import Storage

ROOT = Path(__file__).resolve().parents[1]
DOCS = ROOT / "docs"
PAGES = sorted([*ROOT.glob("*.md"), *DOCS.rglob("*.md")])


@cache
def tokens(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text(encoding="utf-8"))


def anchors(page):
    """As GitHub makes them from headings."""
    titles = (tokens(page)[n + 1].content for n, token in enumerate(tokens(page)) if token.type == "heading_open")
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


def links(page):
    """The file and the anchor of each relative link and picture."""
    parts = (part for token in tokens(page) for part in token.children or ())
    urls = (urlsplit(url) for part in parts if (url := part.attrGet("href") or part.attrGet("src")))
    return [((page.parent / unquote(u.path)).resolve() if u.path else page, u.fragment) for u in urls if not u.scheme]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_and_anchors_resolve(page):
    broken = [
        f"{file}#{anchor}"
        for file, anchor in links(page)
        if not file.exists() or (anchor and anchor not in anchors(file))
    ]
    assert broken == []


def test_the_index_lists_every_page_and_every_picture_is_shown():
    index = DOCS / "README.md"
    assert set(DOCS.rglob("*.md")) - {index, *(file for file, _ in links(index))} == set()
    assert set((DOCS / "images").iterdir()) - {file for page in PAGES for file, _ in links(page)} == set()


def keys(*sections):
    return [field.alias or name for section in sections for name, field in section.model_fields.items()]


@pytest.mark.parametrize(
    ("page", "names"),
    [
        ("site-file.md", keys(Camera, Zone, Line, Distancing)),
        ("integrations.md", keys(Channel)),
        ("serving.md", keys(Storage)),
        ("events.md", KINDS),
    ],
)
def test_the_reference_names_every_key_and_kind(page, names):
    text = (DOCS / page).read_text(encoding="utf-8")
    assert [name for name in names if f"`{name}`" not in text and f" {name}:" not in text] == []
