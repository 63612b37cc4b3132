"""POST requests, signed as the Standard Webhooks specification lays down."""

import asyncio
import base64
import hmac
import json
import threading
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime

import httpx

from wideberth.core.errors import InputError
from wideberth.core.redaction import shown_url
from wideberth.core.wording import duration_text
from wideberth.notify.base import Notice, Sender
from wideberth.notify.faults import DeliveryError, RefusedError, explain_status
from wideberth.site.variables import check_login, check_port

TIMEOUT_S, PICTURE_TIMEOUT_S = 5.0, 60.0
"""For the whole exchange, however slowly the answer trickles in."""
BODY_WAIT_S = 0.2
KEY_PREFIX = "whsec_"
BUSY_CODES = (429, 502, 503, 504)
BAD_SIGNATURE_CODES = (400, 401, 403, 500)
GONE = 410
MAX_PAUSE_S = 3600.0


class WebhookSender(Sender):
    def __init__(self, url: str, secret: str) -> None:
        check_login(url)
        check_port(url)
        valid = False
        with suppress(httpx.InvalidURL):
            valid = httpx.URL(url).scheme in ("http", "https") and bool(httpx.URL(url).host)
        if not valid:
            raise InputError("a webhook is a URL that starts with https:// or http://")
        self._url, self.shown, self._keys = url, shown_url(url), _keys(secret)
        self._tls = httpx.create_ssl_context()
        self._client, self._running = self._new_client(), threading.Lock()
        self._loop = asyncio.Runner(loop_factory=asyncio.new_event_loop)

    def send(self, notice: Notice) -> None:
        with self._running:
            self._loop.run(self._deliver(self._client, notice.event.id, notice.to_json(), TIMEOUT_S))

    def send_picture(self, notice: Notice, jpeg: bytes) -> None:
        event = notice.event
        message = {"version": event.version, "id": f"{event.id}-picture", "kind": "picture", "event": event.id}
        message |= {name: value for name, value in notice.to_dict().items() if name in ("camera", "incident", "time")}
        message |= {"jpeg_base64": base64.b64encode(jpeg).decode()}

        async def deliver() -> None:
            async with self._new_client() as client:
                await self._deliver(client, f"{event.id}-picture", json.dumps(message), PICTURE_TIMEOUT_S)

        asyncio.run(deliver())

    def close(self) -> None:
        with self._running, self._loop:
            self._loop.run(self._client.aclose())

    def _new_client(self) -> httpx.AsyncClient:
        return httpx.AsyncClient(verify=self._tls, timeout=None)

    async def _deliver(self, client: httpx.AsyncClient, message_id: str, body: str, timeout_s: float) -> None:
        keys = self._keys
        for key in keys:
            answer = await self._post(client, _signed(key, message_id, body.encode()), body, timeout_s)
            if answer.is_success:
                self._keys = [key, *(other for other in keys if other != key)]
                return
            if answer.status_code not in BAD_SIGNATURE_CODES:
                break
        raise _fault(answer)

    async def _post(
        self, client: httpx.AsyncClient, headers: dict[str, str], body: str, timeout_s: float
    ) -> httpx.Response:
        try:
            async with asyncio.timeout(timeout_s):
                request = client.build_request("POST", self._url, content=body, headers=headers)
                answer = await client.send(request, stream=True)
        except TimeoutError:
            raise DeliveryError(f"no answer in {timeout_s:.0f} s") from None
        except httpx.RemoteProtocolError:
            raise DeliveryError("it closed the connection without an answer, or does not speak HTTP") from None
        with suppress(TimeoutError, httpx.HTTPError):
            async with asyncio.timeout(BODY_WAIT_S):
                async for _ in answer.aiter_raw():  # read to its end, the connection can be used again
                    pass
        await answer.aclose()
        return answer


def _keys(secret: str) -> list[bytes]:
    """Without the prefix there are two readings: its text, and the base64 that the specification's libraries see.

    A receiver may compare the whole header, so a request carries one signature. The other is tried if it is refused.
    """
    encoded = secret.removeprefix(KEY_PREFIX)
    keys = [secret.encode()] if encoded == secret else []
    with suppress(ValueError):
        keys.append(base64.b64decode(encoded + "=="))
    if not any(keys):
        raise InputError(f"what follows {KEY_PREFIX} in the secret is not base64" if encoded else "the secret is empty")
    return [key for key in keys if key]


def _signed(key: bytes, message_id: str, body: bytes) -> dict[str, str]:
    sent = str(int(time.time()))
    digest = hmac.digest(key, f"{message_id}.{sent}.".encode() + body, "sha256")
    return {
        "content-type": "application/json",
        "user-agent": "wideberth",
        "webhook-id": message_id,
        "webhook-timestamp": sent,
        "webhook-signature": f"v1,{base64.b64encode(digest).decode()}",
    }


def _fault(answer: httpx.Response) -> DeliveryError:
    status = answer.status_code
    pause_s = MAX_PAUSE_S if status == GONE else min(_retry_after_s(answer.headers.get("retry-after", "")), MAX_PAUSE_S)
    if pause_s > 0:
        left_alone = f"it is left alone for {duration_text(pause_s)}, or until a test arrives"
        return DeliveryError(f"{explain_status(status)}; {left_alone}", pause_s=pause_s)
    return (DeliveryError if status in BUSY_CODES else RefusedError)(explain_status(status))


def _retry_after_s(header: str) -> float:
    with suppress(ValueError, OverflowError):
        return float(header) if header.isdecimal() else parsedate_to_datetime(header).timestamp() - time.time()
    return 0.0
