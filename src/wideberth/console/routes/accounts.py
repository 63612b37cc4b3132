from dataclasses import dataclass

from fastapi import APIRouter

from wideberth.console.context import Acting, Body, Console
from wideberth.service.accounts import Role

router = APIRouter(prefix="/api", tags=["accounts"])


class NewAccount(Body):
    name: str
    role: Role
    password: str


class AccountChange(Body):
    role: Role | None = None
    password: str | None = None


class NewToken(Body):
    name: str
    role: Role


@dataclass(frozen=True)
class Holder:
    name: str
    role: Role
    made_unix_s: float | None = None


@router.get("/accounts", response_model_exclude_none=True)
def accounts(console: Console) -> list[Holder]:
    return [Holder(account.name, account.role) for account in console.access.accounts.people]


@router.post("/accounts", status_code=201, response_model_exclude_none=True)
def add_account(new: NewAccount, console: Console, operator: Acting) -> Holder:
    account = console.access.accounts.add(new.name, new.role, new.password)
    operator.log("edited", reason=f"the account '{account.name}' was added, as {account.role}")
    return Holder(account.name, account.role)


@router.patch("/accounts/{name}", status_code=204)
def change_account(name: str, change: AccountChange, console: Console, operator: Acting) -> None:
    """A new password ends the account's sessions."""
    console.access.accounts.change(name, change.role, change.password)
    if change.role:
        operator.log("edited", reason=f"the account '{name}' was made {change.role}")
    if change.password:
        operator.log("edited", reason=f"the password of '{name}' was changed")


@router.delete("/accounts/{name}", status_code=204)
def remove_account(name: str, console: Console, operator: Acting) -> None:
    console.access.accounts.remove(name)
    operator.log("edited", reason=f"the account '{name}' was removed")


@router.get("/tokens")
def tokens(console: Console) -> list[Holder]:
    return [Holder(token.name, token.role, token.made_unix_s) for token in console.access.accounts.tokens]


@router.post("/tokens", status_code=201)
def add_token(new: NewToken, console: Console, operator: Acting) -> dict[str, str]:
    """The `token` is given this once."""
    secret = console.access.accounts.add_token(new.name, new.role)
    operator.log("edited", reason=f"the token '{new.name}' was made, as {new.role}")
    return {"token": secret}


@router.delete("/tokens/{name}", status_code=204)
def revoke_token(name: str, console: Console, operator: Acting) -> None:
    console.access.accounts.revoke_token(name)
    operator.log("edited", reason=f"the token '{name}' was revoked")
