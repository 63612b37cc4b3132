import os
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

import wideberth.cli

# As the program does, before NumPy loads. Beside other tests, spinning BLAS threads cost up to five times the CPU.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

SHARED = Path(__file__).parents[2] / "shared"


@pytest.fixture(scope="session")
def shared():
    """The labelled data and the reference scorer, which lie beside the repository."""
    if not (SHARED / "data").is_dir():
        pytest.skip("needs the labelled data in ../shared")
    return SHARED


@dataclass
class Outcome:
    code: int
    out: str
    err: str


@pytest.fixture
def cli(monkeypatch, capsys, tmp_path):
    """Runs `wideberth ARGUMENTS` in this process, in a temporary folder."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["wideberth", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            wideberth.cli.main()
        return Outcome(stop.value.code or 0, *capsys.readouterr())

    return run
