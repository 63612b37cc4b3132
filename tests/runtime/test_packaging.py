import tomllib
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[2]


def test_the_lock_holds_every_dependency_at_a_version_in_its_range():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    locked = [Requirement(line) for line in (ROOT / "constraints.txt").read_text().splitlines()]
    assert not any(pin.url for pin in locked)
    extras = (line for lines in project["optional-dependencies"].values() for line in lines)
    for wanted in map(Requirement, (*project["dependencies"], *extras)):
        if wanted.name != project["name"]:
            versions = [
                next(iter(pin.specifier)).version for pin in locked if pin.name == canonicalize_name(wanted.name)
            ]
            assert versions and all(map(wanted.specifier.contains, versions)), f"{wanted}: run `make lock`"
