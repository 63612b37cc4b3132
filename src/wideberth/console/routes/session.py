import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from fastapi import APIRouter, Request, Response

from wideberth.console.access import LoginError
from wideberth.console.context import Acting, Body, Calling, Console
from wideberth.console.guard import client_address
from wideberth.core.errors import InputError
from wideberth.service.accounts import Role

COOKIE_S = 400 * 86_400
"""The longest that browsers allow. It is the server that ends a session."""

router = APIRouter(prefix="/api", tags=["session"])
_hashing = ThreadPoolExecutor(1, "login")


class Login(Body):
    name: str = ""
    password: str = ""
    key: str | None = None
    """From the link that `serve` printed."""


class NewPassword(Body):
    old: str
    new: str


@dataclass(frozen=True)
class WaysIn:
    needs_first_account: bool
    has_shared_password: bool
    has_open_link: bool


@dataclass(frozen=True)
class SessionState:
    name: str
    role: Role
    has_login: bool = True


async def _in_turn[T](work: Callable[..., T], *arguments: str) -> T:
    """A flood of logins takes one thread, and none of those that other requests need."""
    return await asyncio.wrap_future(_hashing.submit(work, *arguments))


@router.get("/login")
async def ways_in(console: Console) -> WaysIn:
    access = console.access
    return WaysIn(access.needs_first_account, access.has_shared_password, access.has_open_link)


@router.post("/login", status_code=204)
async def log_in(login: Login, console: Console, request: Request, response: Response) -> None:
    access = console.access
    if login.key is None:
        cookie = await _in_turn(access.log_in, login.name, login.password, client_address(request))
    else:
        cookie = await _in_turn(access.follow_link, login.key, login.name, login.password)
    await asyncio.to_thread(access.sessions.end, request.cookies.get(access.sessions.cookie_name, ""))
    secure = request.url.scheme == "https" or request.headers.get("origin", "").startswith("https:")
    response.set_cookie(access.sessions.cookie_name, cookie, COOKIE_S, httponly=True, samesite="strict", secure=secure)


@router.post("/logout", status_code=204)
def log_out(console: Console, request: Request, response: Response) -> None:
    sessions = console.access.sessions
    sessions.end(request.cookies.get(sessions.cookie_name, ""))
    response.delete_cookie(sessions.cookie_name)


@router.get("/session")
async def session(caller: Calling) -> SessionState:
    return SessionState(caller.name, caller.role)


@router.post("/password", status_code=204)
async def change_password(
    password: NewPassword, console: Console, caller: Calling, operator: Acting, request: Request
) -> None:
    """The caller's own. It ends all their sessions."""
    if caller.is_token or not caller.name:
        raise InputError("log in with an account to change its password")

    def change() -> None:
        try:
            console.access.check_password(caller.name, password.old, client_address(request))
        except LoginError:
            raise InputError("that is not your present password") from None
        console.access.accounts.change(caller.name, password=password.new)
        operator.log("edited", reason=f"the password of '{caller.name}' was changed")

    await _in_turn(change)
