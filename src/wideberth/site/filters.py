"""Channels' filters, when the cameras or zones that they name are removed."""

from collections.abc import Collection, Mapping
from typing import Literal

from wideberth.core.errors import ChoiceError
from wideberth.site.rewrite import Patch
from wideberth.site.schema import Site

Emptied = Literal["remove", "widen"]
"""What becomes of a channel whose filter names nothing but what is being removed."""


def without_camera(site: Site, camera: str, emptied: Emptied | None) -> Patch:
    """The patch to the site that goes with removing it."""
    zones = _zones_after(site, camera, site.cameras[camera].zones, {})
    return _patch(site, {"cameras": {camera: []}, "zones": zones}, emptied)


def without_zones(
    site: Site, camera: str, zones: Collection[str], renames: Mapping[str, str], emptied: Emptied | None
) -> Patch:
    """`renames` are of its other zones, in the same edit."""
    return _patch(site, {"zones": _zones_after(site, camera, zones, renames)}, emptied)


def _zones_after(site: Site, camera: str, removed: Collection[str], renames: Mapping[str, str]) -> dict[str, list[str]]:
    """What takes each name's place. A filter goes by name alone, so one that another camera has too stays."""
    elsewhere = {zone for name, other in site.cameras.items() if name != camera for zone in other.zones}
    after = {old: [old, new] if old in elsewhere else [new] for old, new in renames.items()}
    return after | {zone: [] for zone in removed if zone not in elsewhere}


def _patch(site: Site, after: Mapping[str, Mapping[str, list[str]]], emptied: Emptied | None) -> Patch:
    patch: Patch = {}
    for name, channel in site.notify.items():
        for key, successors in after.items():
            places = [successors.get(place, [place]) for place in getattr(channel, key) or ()]
            if [] in places:
                patch.setdefault(name, {})[key] = [*dict.fromkeys(one for names in places for one in names)] or None
    bare = [name for name, keys in patch.items() if None in keys.values()]
    if bare and emptied is None:
        listed = " and ".join(f"'{name}'" for name in bare)
        subject, them = (f"channels {listed} hear", "them") if len(bare) > 1 else (f"channel {listed} hears", "it")
        choices = {"widen": f"Keep {them} without that filter, to hear of other places"}
        if not any(site.notify[name].command for name in bare):
            choices["remove"] = f"Remove {them} too"
        raise ChoiceError(f"the {subject} only of what is being removed", "emptied", choices)
    patch |= dict.fromkeys(bare) if emptied == "remove" else {}
    return {"notify": patch} if patch else {}
