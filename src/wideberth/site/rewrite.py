"""Changing values in YAML text without losing its comments or its layout."""

import io
import json
import re
from difflib import SequenceMatcher
from functools import lru_cache
from itertools import takewhile
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq
from ruamel.yaml.tokens import ScalarToken

from wideberth.core.errors import InputError
from wideberth.core.yaml_dialect import new_yaml

SHARED_BY_ANCHOR = "that part of the site file is shared through a YAML anchor, so change it in the file"

Patch = dict[str, Any]
"""A JSON merge patch: mappings merge, None removes a key, and anything else replaces its value."""


def rewrite(text: str, patch: Patch) -> str:
    yaml = _yaml_like(text)
    document = yaml.load(text)
    wanted = plain(document) or {}
    _merge(wanted, patch)
    written = io.StringIO()
    if document is None:  # nothing but comments, which the library does not keep
        document = CommentedMap()
        written.write(text.rstrip() and text.rstrip() + "\n")
    _merge(document, patch)
    yaml.dump(document, written)
    result = _restore_comments(text, written.getvalue())
    if values_in(result) != plain(wanted):
        raise InputError(SHARED_BY_ANCHOR)
    return result


def rename_key(text: str, parents: tuple[str, ...], old: str, new: str) -> str:
    """Only the key's own characters change, so its place, its value and every comment stay."""
    yaml = new_yaml()
    wanted = entries = values_in(text)
    node, found = yaml.compose(text), None
    for name in parents:
        entries = (entries or {}).get(name)
    if old not in (entries or {}) or new in entries:
        raise InputError(f"'{old}' cannot be called '{new}': the site file lacks the one or already has the other")
    entries[new] = entries.pop(old)
    for name in (*parents, old):
        found, node = next((pair for pair in getattr(node, "value", ()) if pair[0].value == name), (None, None))
    is_plain = re.fullmatch(r"[^\W\d][\w-]*( [\w-]+)*", new) and yaml.load(new) == new
    written = new if is_plain else json.dumps(new, ensure_ascii=not new.isprintable())
    result = text[: found.start_mark.index] + written + text[found.end_mark.index :] if found else text
    if values_in(result) != wanted:
        raise InputError(SHARED_BY_ANCHOR)
    return result


def values_in(text: str) -> Any:
    """A fresh copy each time."""
    return plain(_parsed(text))


@lru_cache(2)
def _parsed(text: str) -> Any:
    """Parsing is nearly all that an edit costs. It asks for one text many times, and the next edit starts from it."""
    return plain(new_yaml().load(text))


def plain(node: Any) -> Any:
    """A copy with nothing shared, and with every key as text."""
    if isinstance(node, dict):
        return {str(key): plain(value) for key, value in node.items()}
    return [plain(item) for item in node] if isinstance(node, list | tuple) else node


def _yaml_like(text: str) -> YAML:
    yaml = new_yaml()
    yaml.preserve_quotes, yaml.width = True, 1_000_000
    first_indent = re.search(r"^( +)[^\s#-]", text, re.MULTILINE)
    step = len(first_indent[1]) if first_indent else 2
    flush_dashes = re.search(r"^( *)\w+:.*\n\1- ", text, re.MULTILINE)
    offset = 0 if flush_dashes else step
    yaml.indent(mapping=step, sequence=offset + 2, offset=offset)
    yaml.explicit_start = re.search(r"^---", text, re.MULTILINE) is not None
    return yaml


def _merge(node: dict, patch: Patch) -> None:
    keys = {str(key): key for key in node}  # a camera called 1 has a number for its key
    for name, value in patch.items():
        key = keys.get(name, name)
        if value is None:
            node.pop(key, None)
        elif isinstance(value, dict):
            if not (isinstance(node.get(key), dict) and node[key]):
                node[key] = CommentedMap()
            _merge(node[key], value)
            if not node[key] and isinstance(node, CommentedMap):
                # It stays, since `distancing: {}` is a rule. With its comments the library would write it wrongly.
                node[key] = CommentedMap()
                node.ca.items.pop(key, None)
        elif plain(node.get(key)) != plain(value):
            node[key] = _styled(value)


def _styled(value: Any) -> Any:
    """Points and polygons on one line, as people write them."""
    if isinstance(value, dict):
        node: Any = CommentedMap((key, _styled(item)) for key, item in value.items())
    elif isinstance(value, list | tuple):
        node = CommentedSeq(map(_styled, value))
        if any(isinstance(item, dict) for item in value):
            return node
    else:
        return value
    node.fa.set_flow_style()
    return node


def _restore_comments(before: str, after: str) -> str:
    """ruamel.yaml ties a comment to the value above it, and drops it with that value even if it is about the next."""
    old_lines, lines = before.splitlines(), after.splitlines()
    spare = list(_comments(after).values())
    lost = {}
    matcher = SequenceMatcher(None, old_lines, lines)
    changes = [change for change in matcher.get_opcodes() if change[0] != "equal"]
    comments = _comments(before)
    changed_rows = {row for _, start, end, _, _ in changes for row in range(start, end)}
    for row, comment in sorted(comments.items(), key=lambda item: item[0] in changed_rows):
        if comment in spare:
            spare.remove(comment)
        else:
            lost[row] = " " * _indent(old_lines[row]) + comment
    for tag, start, end, new_start, new_end in reversed(changes):
        lines[new_end:new_end] = [lost[row] for row in range(start, end) if row in lost]
        if tag == "insert" and new_end < len(lines):
            _lift_above_heading(lines, new_start, new_end)
    return "\n".join(lines) + "\n"


def _lift_above_heading(lines: list[str], start: int, end: int) -> None:
    """New lines land under the comment that heads the next entry, and would part the two."""
    top = start
    while top and (not lines[top - 1].strip() or lines[top - 1].startswith(" " * _indent(lines[end]) + "#")):
        top -= 1
    lines[top:end] = lines[start:end] + lines[top:start]


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip(" "))


def _comments(text: str) -> dict[int, str]:
    """By line, from 0."""
    outside_values, last = list(text), text.rfind("#")
    for token in takewhile(lambda token: token.start_mark.index <= last, YAML(typ="safe", pure=True).scan(text)):
        if isinstance(token, ScalarToken):
            for index in range(token.start_mark.index, token.end_mark.index):
                outside_values[index] = text[index].replace("#", "_")
    rows = enumerate("".join(outside_values).splitlines())
    return {row: line[line.index("#") :].rstrip() for row, line in rows if "#" in line}
