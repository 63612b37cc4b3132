"""Edits to a site file that come from the console, which is trusted less than the file's owner."""

import codecs
from collections.abc import Callable, Iterator
from pathlib import Path
from secrets import token_hex
from typing import Any

from wideberth.core.documents import MAX_DOCUMENT_BYTES, read_yaml, validate
from wideberth.core.errors import InputError
from wideberth.core.files import write_atomically
from wideberth.core.yaml_dialect import new_yaml
from wideberth.site.rewrite import Region, plain, rewrite
from wideberth.site.schema import Site
from wideberth.site.secrets import SECRET_PREFIX, read_secrets, write_secrets
from wideberth.site.variables import VARIABLE

NEW_SITE = (
    "# A Wideberth site. The console writes to this file, and so can you: changes apply as you save.\nversion: 1\n"
)


class Hidden(str):
    """Text in a patch that goes to the secrets file, and leaves a variable in its place."""


def edit_site(path: Path, patch: Region, check: Callable[[Site], object]) -> Site:
    """Save the patched file if it is valid and `check` raises nothing. Otherwise nothing changes."""
    if any("${" in text for keys, value in _leaves(patch) for text in (*keys, str(value))):
        raise InputError("variables can be named only in the site file")
    before = plain(read_yaml(path))
    added: dict[str, str] = {}
    saved = path.read_bytes()
    text = rewrite(_decode(saved, path), _hide(patch, added))
    if len(text.encode()) > MAX_DOCUMENT_BYTES:
        raise InputError(f"the site file would pass its limit of {MAX_DOCUMENT_BYTES // 1_000_000} MB")
    after = plain(new_yaml().load(text))
    for keys, _ in _protected(before) ^ _protected(after):
        raise InputError(f"{'.'.join(keys)} is a command or holds a variable, so change it in the site file")
    site = validate(Site, after, path)
    folder = path.parent
    old_secrets = read_secrets(folder)
    secrets = old_secrets | added
    if added:
        write_secrets(folder, secrets)
    unused = set(added)
    try:
        check(site)
        bom = codecs.BOM_UTF8 if saved.startswith(codecs.BOM_UTF8) else b""
        write_atomically(path, bom + text.replace("\n", "\r\n" if b"\r\n" in saved else "\n").encode())
        unused = set(VARIABLE.findall(str(before))) - set(VARIABLE.findall(text))
    finally:
        if unused & set(secrets):
            write_secrets(folder, {name: value for name, value in secrets.items() if name not in unused})
    return site


def is_editable(text: str) -> bool:
    """Whether the console may replace this value: it names no variable but the console's own."""
    return all(name.startswith(SECRET_PREFIX) for name in VARIABLE.findall(text))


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
