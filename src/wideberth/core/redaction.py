"""Keeping passwords and tokens out of everything that people read.

Secrets are remembered as they are read, and `redact` takes them out of any text by their value. It therefore does not
matter which library quotes one, or whether the address around it could be parsed.
"""

import logging
import re
import threading
from urllib.parse import quote, unquote

HIDDEN = "***"
MIN_SECRET_LENGTH = 4
"""Anything shorter is also an ordinary word or number. It is still hidden where it stands in a login."""
MAX_SECRET_LENGTH = 4000
MAX_REMEMBERED = 20_000
SCHEMES_WITH_HOST = re.compile(r"\W*(rtsps?|https?|rtmps?|udp|rtp|tcp|srt|mqtts?)", re.IGNORECASE)
"""Other schemes may have a token where the host would be, as in tgram://TOKEN/CHAT."""
SECRET_NAME = re.compile(r"pass|pw|secret|token|key|auth|cred", re.IGNORECASE)

_URL = re.compile(r"[a-zA-Z][\w+]{1,30}://.+", re.DOTALL)
_LOGIN = re.compile(r"(?<=[\w/]):(?![/\\])(\S{1,200})@")
_PARAMETER = re.compile(r"\b(\w{1,40})=([^&;/\s]+)")
_TOKEN = re.compile(r"[^/:@?&=,\s]{12,}")

_stand_ins: dict[str, str] = {}
_lock = threading.Lock()


def remember_secret(value: str, stand_in: str = HIDDEN) -> None:
    if not MIN_SECRET_LENGTH <= len(value) <= MAX_SECRET_LENGTH:
        return
    spellings = {value, unquote(value), quote(value, safe="", errors="replace"), repr(value)[1:-1]}
    with _lock:
        for spelling in spellings - {stand_in}:
            _stand_ins.pop(spelling, None)
            _stand_ins[spelling] = stand_in
        while len(_stand_ins) > MAX_REMEMBERED:
            del _stand_ins[next(iter(_stand_ins))]


def remember(address: str) -> None:
    """Whatever is secret in a text that may be an address, however badly it was typed."""
    if "${" in address or len(address) > MAX_SECRET_LENGTH:
        return  # it comes here again once its variables are filled in
    if url := _URL.search(address):
        remember_secret(url[0], shown_url(url[0]))
    login, at, _ = address.rpartition("@")
    if at and (password := re.split(r":/+", login, maxsplit=1)[-1].partition(":")[2]):
        remember_secret(password)
    for name, value in _PARAMETER.findall(address):
        if SECRET_NAME.search(name):
            remember_secret(value)


def remember_tokens(url: str) -> None:
    """Of a service's URL, where a token may stand anywhere and has no name to tell it by."""
    remember(url)
    for part in _TOKEN.findall(url):
        if re.search(r"\d", part) and not re.fullmatch(r"[a-z\d-]+(\.[a-z\d-]+)+", part):
            remember_secret(part)


def redact(text: str) -> str:
    with _lock:
        found = [(secret, stand_in) for secret, stand_in in _stand_ins.items() if secret in text]
    for secret, stand_in in sorted(found, key=lambda pair: -len(pair[0])):
        # Only where it stands whole: a gap in "administrator" would give the password "admin" away.
        starts, ends = r"(?<![^\W_])" * secret[0].isalnum(), r"(?![^\W_])" * secret[-1].isalnum()
        text = stand_in.join(re.split(starts + re.escape(secret) + ends, text))
    return _LOGIN.sub(f":{HIDDEN}@", text) if "@" in text else text


def shown_url(url: str) -> str:
    """Only the host stays: some cameras, and most services, take the password in the path or the query."""
    scheme, _, rest = url.partition("://")
    host = re.split(r"[/?#]", rest.rpartition("@")[2])[0]
    # An @ after a slash or a question mark may belong to a password on either side of the host.
    is_certain = SCHEMES_WITH_HOST.fullmatch(scheme) and not re.search(r"[/?#]", rest.rpartition("@")[0])
    return f"{scheme}://{host if is_certain else '...'}"


class RedactingFormatter(logging.Formatter):
    """It covers tracebacks too."""

    def format(self, record: logging.LogRecord) -> str:
        return redact(super().format(record))
