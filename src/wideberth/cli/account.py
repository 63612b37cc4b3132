"""`wideberth account`: the way in for whoever holds the data folder, with the service running or not."""

import os
import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from wideberth.cli.serve import DEFAULT_DATA, Data
from wideberth.core.errors import InputError

if TYPE_CHECKING:
    from wideberth.service.accounts import Accounts


class Role(StrEnum):
    viewer = "viewer"
    operator = "operator"
    administrator = "administrator"


def account(
    name: Annotated[str | None, typer.Argument(metavar="NAME", help="With none, the accounts are listed.")] = None,
    role: Annotated[Role | None, typer.Option(show_default="its present one, or administrator")] = None,
    token: Annotated[
        bool, typer.Option("--token", help="Print a new token for a script, a viewer by default.")
    ] = False,
    data: Data = DEFAULT_DATA,
) -> None:
    """Make an account or set its password, also when you are locked out of the console."""
    accounts = _open(data)
    if name is None:
        holders = [(person.name, person.role) for person in accounts.people]
        holders += [(f"{token.name} (token)", token.role) for token in accounts.tokens]
        print("\n".join(f"{holder}: {held}" for holder, held in holders) or "There are no accounts yet.")
    elif token:
        print(accounts.add_token(name, (role or Role.viewer).value))
    elif accounts.find(name):
        accounts.change(name, role.value if role else None, _ask_password())
        print(f"{name} has a new password, and is logged out everywhere.")
    else:
        made = accounts.add(name, (role or Role.administrator).value, _ask_password())
        print(f"{made.name} can now log in, as {made.role}.")


def _open(data: Path) -> Accounts:
    from wideberth.service.accounts import Accounts

    if not data.is_dir():
        raise InputError(f"{data}: no such folder; give --data the one that `wideberth serve` was given")
    if sys.platform != "win32" and data.stat().st_uid != os.geteuid() == 0:
        raise InputError(f"run this as the user who owns {data}, or the service could not read what it writes")
    return Accounts(data)


def _ask_password() -> str:
    """Never as an argument, which other users of the machine can see."""
    if sys.stdin.isatty():
        return str(typer.prompt("Password", hide_input=True, confirmation_prompt=True))
    return sys.stdin.readline().rstrip("\r\n")
