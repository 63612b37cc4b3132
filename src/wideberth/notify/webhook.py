"""POST requests, signed as the Standard Webhooks specification lays down."""

import base64
import hmac
import time
from contextlib import suppress

import httpx

from wideberth.core.errors import InputError
from wideberth.notify.base import DeliveryError, Notice, RefusedError, Sender
from wideberth.site.variables import check_login, redact

TIMEOUT_S = 5.0
KEY_PREFIX = "whsec_"
BUSY_CODES = (429, 502, 503, 504)
MAX_ANSWER_BYTES = 65_536


class WebhookSender(Sender):
    def __init__(self, url: str, secret: str) -> None:
        check_login(url)
        valid = False
        with suppress(httpx.InvalidURL):
            valid = httpx.URL(url).scheme in ("http", "https") and bool(httpx.URL(url).host)
        if not valid:
            raise InputError("a webhook is a URL that starts with https:// or http://")
        try:
            encoded = secret.removeprefix(KEY_PREFIX)
            self._key = secret.encode() if encoded == secret else base64.b64decode(encoded + "==")
        except ValueError:
            raise InputError(f"what follows {KEY_PREFIX} in the secret is not base64") from None
        if not self._key:
            raise InputError("the secret is empty")
        self._url, self.shown = url, redact(url)
        self._client = httpx.Client(timeout=TIMEOUT_S)

    def send(self, notice: Notice) -> None:
        body, sent = notice.to_json().encode(), str(int(time.time()))
        digest = hmac.digest(self._key, f"{notice.event.id}.{sent}.".encode() + body, "sha256")
        headers = {
            "content-type": "application/json",
            "user-agent": "wideberth",
            "webhook-id": notice.event.id,
            "webhook-timestamp": sent,
            "webhook-signature": f"v1,{base64.b64encode(digest).decode()}",
        }
        try:
            with self._client.stream("POST", self._url, content=body, headers=headers) as response:
                for _ in response.iter_raw():  # read to its end, the connection can be used again
                    if response.num_bytes_downloaded > MAX_ANSWER_BYTES:
                        break
        except httpx.TimeoutException:
            raise DeliveryError(f"no answer in {TIMEOUT_S:.0f} s") from None
        except httpx.ConnectError as error:
            raise DeliveryError(f"cannot connect: {error}") from None
        except httpx.HTTPError as error:
            raise DeliveryError(f"the connection failed ({type(error).__name__})") from None
        if not response.is_success:
            fault = DeliveryError if response.status_code in BUSY_CODES else RefusedError
            raise fault(f"it answered {response.status_code} {httpx.codes.get_reason_phrase(response.status_code)}")

    def close(self) -> None:
        self._client.close()
