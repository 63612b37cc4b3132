"""The checks that every request passes first, and the headers that every answer carries."""

import re
from contextlib import suppress

from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from wideberth.console.access import Access, Caller, TooManyGuessesError
from wideberth.console.hosts import Hosts, is_address
from wideberth.console.permissions import PUBLIC, objection, route_name
from wideberth.core.redaction import redact

POLICY = "content-security-policy"
HEADERS = {
    POLICY: ("default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"),
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
    "cache-control": "no-store",
}


def refusal(status: int, message: str) -> Response:
    return JSONResponse({"detail": redact(message)}, status)


def too_many_guesses(*_: object) -> Response:
    return refusal(429, "too many wrong passwords; wait a minute")


def client_address(request: Request) -> str:
    """Behind a proxy that was named, the one that it reports."""
    return request.client.host if request.client and is_address(request.client.host) else "unknown"


async def check_role(request: Request) -> None:
    """For every route, once it is known which one was asked for."""
    route = route_name(request.method, request.scope["route"].path_format)
    if route not in PUBLIC and (fault := objection(route, request.state.caller.role)):
        raise HTTPException(403, fault)


class Guard:
    def __init__(self, app: ASGIApp, access: Access, hosts: Hosts) -> None:
        self._app, self._access, self._hosts = app, access, hosts

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return
        request, is_stream, is_cut_off = Request(scope), False, False

        async def send_checked(message: Message) -> None:
            nonlocal is_stream, is_cut_off
            if is_cut_off:
                return
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                # The report is a page that stands alone, and brings a policy of its own.
                headers.update(HEADERS | {POLICY: headers.get(POLICY, HEADERS[POLICY])})
                is_stream = headers.get("content-type", "").startswith("text/event-stream")
            elif is_stream and self._has_ended(request):
                # A stream lasts no longer than its login. To the route, this looks like the client going away.
                message, is_cut_off = {"type": "http.response.body"}, True
            await send(message)

        answer = self._refuse_stranger(request) or self._demand_login(request) or self._app
        await answer(scope, receive, send_checked)

    def _refuse_stranger(self, request: Request) -> Response | None:
        headers = request.headers
        host = headers.get("host", "").lower()
        if not self._hosts.knows(re.sub(r":\d+$", "", host).strip("[]")):
            return refusal(421, "the console is not known by that name; start it with --allow-host NAME")
        if request.scope["path"] == "/":  # a link from anywhere may open the page, which itself holds nothing
            return None
        foreign_origin = headers.get("origin", f"http://{host}").lower() not in (f"http://{host}", f"https://{host}")
        if foreign_origin or headers.get("sec-fetch-site", "none") not in ("none", "same-origin"):
            return refusal(403, "requests from other web sites are refused")
        return None

    def _demand_login(self, request: Request) -> Response | None:
        path = request.scope["path"]
        if route_name(request.method, path) in PUBLIC or path.startswith("/static/"):
            return None
        try:
            request.state.caller = self._identify(request)
        except TooManyGuessesError:
            return too_many_guesses()
        return None if request.state.caller else refusal(401, "log in, or send `Authorization: Bearer TOKEN`")

    def _identify(self, request: Request) -> Caller | None:
        authorization = request.headers.get("authorization", "").encode("latin-1").decode(errors="replace")
        scheme, _, bearer = authorization.partition(" ")
        cookie = request.cookies.get(self._access.sessions.cookie_name, "")
        return self._access.identify(cookie, bearer if scheme.lower() == "bearer" else "", client_address(request))

    def _has_ended(self, request: Request) -> bool:
        with suppress(TooManyGuessesError):  # someone else's, from the same address
            return self._identify(request) is None
        return False
