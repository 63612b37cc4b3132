"""What every rule is."""

from collections.abc import Collection, Mapping
from typing import Protocol

from wideberth.core.observation import Observation
from wideberth.core.result import Judgement
from wideberth.site.scene import Scene

Renames = Mapping[str, Mapping[str, str]]
"""Old names to new, by the camera's key: `{"zones": {"road": "lane"}, "lines": {}}`."""


class Rule(Protocol):
    """It is made with no arguments and then configured. It does no I/O and reads no clock, so it can be replayed."""

    def configure(self, scene: Scene, renames: Renames) -> Judgement:
        """Take the camera's settings, at first and after each edit, and forget nothing that still applies."""

    def update(self, seen: Observation) -> Judgement:
        """Judge one look. Times never go back."""


def surviving(old: Collection[str], new: Collection[str], renamed: Mapping[str, str]) -> dict[str, str]:
    """The name that each of `old` has among `new`. One whose name went to another has been removed."""
    taken = {renamed[name] for name in old if name in renamed}
    names = {name: renamed.get(name, name) for name in old if name in renamed or name not in taken}
    return {before: after for before, after in names.items() if after in new}
