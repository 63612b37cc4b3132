"""Phones, chat and mail, through Apprise."""

import logging
import re
import sys
import threading
from concurrent.futures import Future, wait
from copy import deepcopy
from typing import Any

import apprise
from apprise.attachment.memory import AttachMemory
from apprise.plugins import url_to_dict
from apprise.utils.parse import parse_urls

from wideberth.core.errors import InputError
from wideberth.core.kinds import EVENT_KINDS
from wideberth.notify.base import Notice, Sender
from wideberth.notify.faults import DeliveryError, RefusedError, explain_failure, explain_status
from wideberth.notify.summary import SummaryNotice
from wideberth.site.variables import check_login, check_port

LEVELS = {"info": "info", "warning": "warning", "alarm": "failure", "grave": "failure"}
TOP_PRIORITIES = {"ntfy": "max", "Gotify": "emergency", "Pushover": "emergency"}
TIMEOUT_S, PICTURE_TIMEOUT_S = 15.0, 60.0
MAX_UNFINISHED = 4
MAX_TARGETS = 100
REFUSING_CODES = (400, 413, 422)
RATE_LIMIT_PAUSE_S = 10.0

# Its messages quote URLs and services' answers, and either may hold a token.
logging.getLogger("apprise").propagate = False


def apprise_senders(urls: str, *, may_read_files: bool, pictures: bool) -> list[AppriseSender]:
    """One for each target. Some of Apprise's URLs name a template or a key on this machine."""
    asset = apprise.AppriseAsset(
        app_id="Wideberth",
        app_desc="Wideberth",
        app_url="",
        # Left as they are, the picture URLs would have each phone fetch an icon from Apprise's repository.
        image_url_mask="",
        image_url_logo="",
        image_path_mask=False,
        async_mode=False,
        allow_path=None if may_read_files else "",
        http_redirects=False,  # a redirected POST becomes a GET, which succeeds and publishes nothing
        service_timeout=0,  # its own limit needs a pool of threads, which one stuck service would take from all
    )
    targets = [target for url in parse_urls(urls) or [""] for target in _targets(url, asset)]
    if len(targets) > MAX_TARGETS:
        raise InputError(f"it has more than the limit of {MAX_TARGETS} targets")
    numbers = [f" ({n} of {len(targets)})" if len(targets) > 1 else "" for n in range(1, len(targets) + 1)]
    return [AppriseSender(*pair, asset, pictures=pictures) for pair in zip(targets, numbers, strict=True)]


def _targets(url: str, asset: apprise.AppriseAsset) -> list[dict[str, Any]]:
    """The URL as parsed, once for each chat, topic or mailbox that it would send to."""
    parsed = url_to_dict(url)
    if not parsed or (service := _service(parsed, asset)) is None:
        raise InputError("not a URL that Apprise knows, such as ntfys://ntfy.example/topic or tgram://TOKEN/CHAT")
    if "password" in service.template_tokens:
        check_login(url.replace("#", "/"))  # after the host, a #room may well be followed by an @user
    if "port" in service.template_tokens:
        check_port(url)
    if service.service_name == "ntfy":
        _check_ntfy(url, service)
    if len(service) == 1 or not isinstance(parsed.get("targets"), list):
        return [parsed]
    targets = (target.strip() for listed in parsed["targets"] for target in re.split("[,;]", str(listed)))
    singles = [parsed | {"targets": [target]} for target in dict.fromkeys(targets) if target]
    sizes = [len(single) if (single := _service(keys, asset)) is not None else 0 for keys in singles]
    return singles if sizes == [1] * len(service) else [parsed]


def _check_ntfy(url: str, service: Any) -> None:
    """Apprise takes whatever it cannot read as a server for a topic of the public service, which anyone can read."""
    rest = url.partition("://")[2]
    address = rest.partition("?")[0].rstrip("/")
    is_meant = re.match(r"ntfy\.sh/|[\w-]+$", address) or "mode=cloud" in rest.lower()
    if "@" in address.partition("/")[2] or (service.mode == "cloud" and not is_meant) or not service.topics:
        raise InputError(
            "write it as ntfys://SERVER/TOPIC, with any # / or ? in a password as %23 %2F %3F; "
            "the public service is ntfys://ntfy.sh/TOPIC"
        )


def _service(parsed: dict[str, Any], asset: apprise.AppriseAsset) -> Any:
    return apprise.Apprise.instantiate(deepcopy(parsed), asset=asset)


def _server(service: Any) -> str:
    if service.service_name == "ntfy":
        host = service.host or "ntfy.sh"
    elif "host" in service.template_tokens and "." in (service.host or ""):
        host = service.host
    else:
        return ""  # it may have a token where the host would be
    return f" at {host}:{service.port}" if service.port else f" at {host}"


class AppriseSender(Sender):
    is_read_by_people = True

    def __init__(self, parsed: dict[str, Any], number: str, asset: apprise.AppriseAsset, *, pictures: bool) -> None:
        # A service keeps state as it sends, so pictures have one of their own.
        self._for_words = _TimedService(service := _service(parsed, asset), TIMEOUT_S)
        self._for_pictures = _TimedService(_service(parsed, asset), PICTURE_TIMEOUT_S)
        self._for_grave_words = self._for_words
        if (top := TOP_PRIORITIES.get(service.service_name)) and "priority" not in parsed:
            self._for_grave_words = _TimedService(_service(parsed | {"priority": top}, asset), TIMEOUT_S)
        if pictures and not service.attachment_support:
            raise InputError(f"{service.service_name} cannot carry pictures; give `console_url` for a link instead")
        self.shown = f"{service.service_name}{_server(service)}{number}"

    def send(self, notice: Notice) -> None:
        event, is_summary = notice.event, isinstance(notice, SummaryNotice)
        severity = EVENT_KINDS[event.kind].severity
        lines = [notice.text, None if is_summary else f"{event.time:%Y-%m-%d %H:%M:%S}, event {event.id}", notice.link]
        title = event.camera if event.camera and not is_summary else "Wideberth"
        service = self._for_grave_words if severity == "grave" else self._for_words
        service.notify(body="\n".join(filter(None, lines)), title=title, notify_type=LEVELS[severity])

    def send_picture(self, notice: Notice, jpeg: bytes) -> None:
        event = notice.event
        picture = AttachMemory(jpeg, f"{event.time:%Y-%m-%d_%H.%M.%S}.jpg", "image/jpeg")
        body = "\n".join(filter(None, [f"Picture: {notice.text}", notice.link]))
        self._for_pictures.notify(body=body, title=event.camera, attach=picture)


class _TimedService:
    """Sends on another thread, since a server that answers a byte at a time never sets off a socket's time-out."""

    def __init__(self, service: Any, timeout_s: float) -> None:
        self._service, self._timeout_s, self._unfinished = service, timeout_s, threading.Semaphore(MAX_UNFINISHED)

    def notify(self, **message: Any) -> None:
        if not self._unfinished.acquire(blocking=False):
            raise DeliveryError("it has not finished answering earlier messages")
        outcome: Future[None] = Future()

        def run() -> None:
            try:
                _notify(self._service, message)
                outcome.set_result(None)
            except Exception as error:
                outcome.set_exception(error)
            self._unfinished.release()

        threading.Thread(target=run, name="apprise", daemon=True).start()
        if not wait([outcome], self._timeout_s).done:
            raise DeliveryError("it did not answer in time")
        outcome.result()


def _notify(service: Any, message: dict[str, Any]) -> None:
    """Apprise tells why it failed only by logging it, from within the block that handles the exception."""
    faults: list[DeliveryError] = []

    def note(entry: Any, _service: Any) -> None:
        if found := re.search(r"(?:error|status|code)\W{1,2}([3-5]\d\d)", entry.message, re.IGNORECASE):
            status = int(found[1])
            fault = RefusedError if status in REFUSING_CODES else DeliveryError
            faults.append(fault(explain_status(status), pause_s=RATE_LIMIT_PAUSE_S if status == 429 else 0.0))
        else:
            cause = sys.exception()
            faults.append(DeliveryError(explain_failure(cause) if cause else entry.message[:200]))

    sending = apprise.Apprise(service, asset=service.asset, log_callback=note, log_level=logging.WARNING)
    # Saying that it is plain text makes Apprise escape it for services that take HTML.
    if not sending.notify(**message, body_format="text"):
        raise faults[0] if faults else DeliveryError("the service refused the message")
