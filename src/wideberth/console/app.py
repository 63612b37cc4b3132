"""The web application: routes, pages, and faults as answers."""

import mimetypes
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any

from fastapi import Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles

from wideberth.console.access import LoginError, TooManyGuessesError
from wideberth.console.context import Context
from wideberth.console.guard import Guard, check_role, refusal, too_many_guesses
from wideberth.console.hosts import Hosts
from wideberth.console.routes import (
    accounts,
    calibration,
    cameras,
    channels,
    incidents,
    lessons,
    live,
    monitoring,
    report,
    session,
    statistics,
    storage,
    stream,
    timeline,
    trial,
)
from wideberth.core.documents import in_plain_words
from wideberth.core.errors import ChoiceError, FieldError, InputError
from wideberth.core.redaction import redact
from wideberth.service.accounts import UnknownNameError
from wideberth.service.operator import NotFoundError
from wideberth.service.setup import ChangedMeanwhileError
from wideberth.service.verdicts import JudgedAlreadyError

STATIC = Path(__file__).with_name("static")
MAX_REQUEST_BYTES = 500_000


def create_app(context: Context, hosts: Hosts) -> FastAPI:
    app = FastAPI(
        title="Wideberth",
        version=version("wideberth"),
        openapi_url="/api/openapi.json",
        docs=None,  # its pages load their scripts from other sites
        dependencies=[Depends(check_role)],
        max_body_size=MAX_REQUEST_BYTES,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    for fault, answer in ANSWERS.items():
        app.add_exception_handler(fault, answer)
    app.state.context = context
    app.add_middleware(Guard, access=context.access, hosts=hosts)
    for routes in (
        session,
        accounts,
        cameras,
        lessons,
        calibration,
        trial,
        live,
        timeline,
        incidents,
        statistics,
        report,
        channels,
        storage,
        stream,
        monitoring,
    ):
        app.include_router(routes.router)
    mimetypes.add_type("text/javascript", ".js")  # Windows may call it text/plain, which browsers will not run
    app.mount("/static", StaticFiles(directory=STATIC))
    app.add_api_route("/", lambda: FileResponse(STATIC / "index.html"), include_in_schema=False)
    return app


def _invalid(_: Request, error: RequestValidationError) -> Response:
    """FastAPI's own answer repeats the request, passwords included."""
    fault = error.errors()[0]
    keys, reason = [str(key) for key in fault["loc"][1:]], in_plain_words(fault)
    return _in_field(_, FieldError(f"{'.'.join(keys)}: {reason}" if keys else reason, keys, reason))


def _in_field(_: Request, error: FieldError) -> Response:
    return JSONResponse(
        {"detail": str(error), "field": list(map(redact, error.keys)), "reason": redact(error.reason)}, 400
    )


def _undecided(_: Request, error: ChoiceError) -> Response:
    return JSONResponse({"detail": str(error), "choose": error.key, "choices": error.choices}, 409)


ANSWERS: dict[type[Exception], Callable[[Request, Any], Response]] = {
    NotFoundError: lambda _, error: refusal(404, str(error)),
    UnknownNameError: lambda _, error: refusal(404, str(error)),
    LoginError: lambda _, error: refusal(401, str(error)),
    JudgedAlreadyError: lambda _, error: refusal(409, str(error)),
    ChangedMeanwhileError: lambda _, error: refusal(409, str(error)),
    ChoiceError: _undecided,
    FieldError: _in_field,
    InputError: lambda _, error: refusal(400, str(error)),
    RecursionError: lambda *_: refusal(400, "the request is nested too deeply"),
    UnicodeError: lambda *_: refusal(400, "the request holds text that is not valid Unicode"),
    RequestValidationError: _invalid,
    TooManyGuessesError: too_many_guesses,
    OSError: lambda _, error: refusal(503, str(error)),
}
