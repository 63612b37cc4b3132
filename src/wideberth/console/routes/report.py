import base64
import hashlib
import time

from fastapi import APIRouter
from fastapi.responses import HTMLResponse

from wideberth.console.context import Console, InZone, Wanted
from wideberth.core.errors import InputError
from wideberth.report.page import STYLE, write_report

router = APIRouter(prefix="/api", tags=["statistics"])

STYLE_HASH = base64.b64encode(hashlib.sha256(STYLE.encode()).digest()).decode()
POLICY = f"default-src 'none'; img-src data:; style-src 'sha256-{STYLE_HASH}'; base-uri 'none'; frame-ancestors 'none'"


@router.get("/report", response_class=HTMLResponse)
def report(console: Console, wanted: Wanted, zone: InZone) -> HTMLResponse:
    """One printable page that stands alone."""
    if wanted.kinds or wanted.place:
        raise InputError("a report takes `camera`, `since`, `until` and `tz`, and covers every kind and place")
    until_unix_s = min(wanted.span_s[1], time.time())
    page = write_report(console.service.store.folder, wanted.since_unix_s, until_unix_s, wanted.camera, zone)
    return HTMLResponse(page, headers={"content-security-policy": POLICY})
