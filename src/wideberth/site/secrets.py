"""Passwords typed in the console. They lie beside the site file, which refers to them as variables."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from wideberth.core.errors import InputError
from wideberth.core.files import OWNER_ONLY_FILE, write_atomically

SECRETS_FILE = ".wideberth-secrets.json"
SECRET_PREFIX = "WIDEBERTH_SECRET_"


class _Secrets(BaseModel):
    version: Literal[1] = 1
    values: dict[str, str]


def read_secrets(folder: Path) -> dict[str, str]:
    path = folder / SECRETS_FILE
    try:
        return _Secrets.model_validate_json(path.read_text("utf-8-sig")).values
    except FileNotFoundError:
        return {}
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except ValidationError, UnicodeDecodeError:
        raise InputError(f"{path}: damaged, or from a newer Wideberth") from None


def write_secrets(folder: Path, values: dict[str, str]) -> None:
    write_atomically(folder / SECRETS_FILE, _Secrets(values=values).model_dump_json(indent=2).encode(), OWNER_ONLY_FILE)
