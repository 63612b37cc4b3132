"""Edits to a site file that come from the console, which is trusted less than the file's owner."""

import codecs
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from secrets import token_hex
from typing import Any

from wideberth.core.documents import MAX_DOCUMENT_BYTES, read_document, validate, yaml_faults
from wideberth.core.errors import InputError
from wideberth.core.files import write_atomically
from wideberth.site.rewrite import Patch, rename_key, rewrite, values_in
from wideberth.site.schema import Site
from wideberth.site.secrets import SECRET_PREFIX, read_secrets, write_secrets
from wideberth.site.variables import VARIABLE

NEW_SITE = (
    "# A Wideberth site. The console writes to this file, and so can you: changes apply as you save.\nversion: 1\n"
)
ONLY_IN_FILE = "variables can be named only in the site file"


class Hidden(str):
    """Text in a patch that goes to the secrets file, and leaves a variable in its place."""


@dataclass(frozen=True)
class SiteRenames:
    """Old names to new."""

    cameras: Mapping[str, str] = field(default_factory=dict)
    channels: Mapping[str, str] = field(default_factory=dict)
    shapes: Mapping[str, Mapping[str, Mapping[str, str]]] = field(default_factory=dict)
    """By a camera's old name, and then by `zones` or `lines`."""

    def with_those_between(self, old: Site, new: Site) -> SiteRenames:
        """A name that goes and one that comes are a rename too, if they have the same source, address or corners."""
        cameras = renamed(old.cameras, new.cameras, lambda camera: camera.source) | dict(self.cameras)
        channels = renamed(old.notify, new.notify, lambda channel: getattr(channel, channel.way)) | dict(self.channels)
        shapes = {}
        for name, before in old.cameras.items():
            if after := new.cameras.get(cameras.get(name, name)):
                stated = self.shapes.get(name, {})
                zones = renamed(before.zones, after.zones, lambda zone: zone.polygon) | dict(stated.get("zones", {}))
                lines = renamed(before.lines, after.lines, lambda line: (line.start, line.end))
                shapes[name] = {"zones": zones, "lines": lines | dict(stated.get("lines", {}))}
        return SiteRenames(cameras, channels, shapes)


def renamed[ItemT](
    old: Mapping[str, ItemT], new: Mapping[str, ItemT], identity: Callable[[ItemT], object]
) -> dict[str, str]:
    """Each name that only `old` has, with the name that only `new` has for the same thing, where that is certain."""
    gone: dict[str, list[str]] = {}
    come: dict[str, list[str]] = {}
    for names, items, others in ((gone, old, new), (come, new, old)):
        for name in items.keys() - others.keys():
            names.setdefault(repr(identity(items[name])), []).append(name)
    return {names[0]: come[key][0] for key, names in gone.items() if len(names) == len(come.get(key, ())) == 1}


def edit_site[ItemT](
    path: Path, patch: Patch, check: Callable[[Site], ItemT], renames: SiteRenames | None = None
) -> ItemT:
    """Rename, patch and save the file, if it is then valid and `check` raises nothing. Otherwise nothing changes."""
    renames = renames or SiteRenames()
    named = {"patch": patch, "renames": vars(renames)}
    if any("${" in text for keys, value in _leaves(named) for text in (*keys, str(value))):
        raise InputError(ONLY_IN_FILE)
    saved = read_document(path)
    text = _decode(saved, path)
    with yaml_faults(path):
        values_in(text)
    text = _rename(text, renames)
    before = values_in(text)
    added: dict[str, str] = {}
    if patch:
        text = rewrite(text, _hide(patch, added))
    if len(text.encode()) > MAX_DOCUMENT_BYTES:
        raise InputError(f"the site file would pass its limit of {MAX_DOCUMENT_BYTES // 1_000_000} MB")
    after = values_in(text)
    for keys, _ in _protected(before) ^ _protected(after):
        what = f"the {keys[2]} of '{keys[1]}'" if len(keys) > 2 else ".".join(keys)
        cause = f"'{keys[1]}' is a command" if keys[-1] == "command" else f"{what} holds a variable"
        raise InputError(f"{cause}, so change it in the site file")
    site = validate(Site, after, path)
    folder = path.parent
    old_secrets = read_secrets(folder)
    secrets = old_secrets | added
    if added:
        write_secrets(folder, secrets)
    unused = set(added)
    try:
        checked = check(site)
        bom = codecs.BOM_UTF8 if saved.startswith(codecs.BOM_UTF8) else b""
        write_atomically(path, bom + text.replace("\n", "\r\n" if b"\r\n" in saved else "\n").encode())
        unused = set(VARIABLE.findall(str(before))) - set(VARIABLE.findall(text))
    finally:
        if unused & set(secrets):
            write_secrets(folder, {name: value for name, value in secrets.items() if name not in unused})
    return checked


def is_editable(text: str) -> bool:
    """Whether the console may replace this value: it names no variable but the console's own."""
    return all(name.startswith(SECRET_PREFIX) for name in VARIABLE.findall(text))


def _rename(text: str, renames: SiteRenames) -> str:
    """Channels' filters follow."""
    for camera, shapes in renames.shapes.items():
        for key, names in shapes.items():
            for old, new in names.items():
                text = rename_key(text, ("cameras", camera, key), old, new)
                if key == "zones":
                    text = _follow_in_filters(text, key, old, new)
    for old, new in renames.cameras.items():
        text = _follow_in_filters(rename_key(text, ("cameras",), old, new), "cameras", old, new)
    for old, new in renames.channels.items():
        text = rename_key(text, ("notify",), old, new)
    return text


def _follow_in_filters(text: str, key: str, old: str, new: str) -> str:
    site = values_in(text)
    is_still_used = key == "zones" and any(old in (camera.get(key) or ()) for camera in site["cameras"].values())
    patch = {}
    for name, channel in (site.get("notify") or {}).items():
        if old in (names := [str(named) for named in channel.get(key) or ()]):
            names = [*names, new] if is_still_used else [new if named == old else named for named in names]
            patch[name] = {key: list(dict.fromkeys(names))}
    return rewrite(text, {"notify": patch}) if patch else text


def _decode(saved: bytes, path: Path) -> str:
    try:
        return saved.decode("utf-8-sig").replace("\r\n", "\n")
    except UnicodeDecodeError:
        raise InputError(f"{path}: save it as UTF-8, so that the console can edit it") from None


def _hide(node: Any, added: dict[str, str]) -> Any:
    if isinstance(node, dict):
        return {key: _hide(value, added) for key, value in node.items()}
    if not isinstance(node, Hidden):
        return node
    name = SECRET_PREFIX + token_hex(4).upper()
    added[name] = str(node)
    return f"${{{name}}}"


def _leaves(node: Any, keys: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Any]]:
    if isinstance(node, dict):
        for key, value in node.items():
            yield from _leaves(value, (*keys, str(key)))
    else:
        yield keys, node


def _protected(document: Any) -> set[tuple[tuple[str, ...], str]]:
    return {
        (keys, str(value))
        for keys, value in _leaves(document)
        if keys[::2] == ("notify", "command") or not is_editable(str(value))
    }
