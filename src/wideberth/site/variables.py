"""`${VARIABLES}` in a site file, and keeping what they hold out of sight."""

import os
import re
from pathlib import Path
from urllib.parse import quote

from wideberth.core.errors import InputError
from wideberth.site.secrets import SECRET_PREFIX, SECRETS_FILE, read_secrets

VARIABLE = re.compile(r"\$\{(\w+)\}")


def expand(text: str, folder: Path = Path()) -> str:
    """Fill in variables from the environment, or from the console's secrets in the site's `folder`.

    In a URL's user or password they are percent-encoded.
    """

    def value_of(found: re.Match[str]) -> str:
        name = found[1]
        value = os.environ.get(name)
        if value is None and name.startswith(SECRET_PREFIX) and (value := read_secrets(folder).get(name)) is None:
            raise InputError(f"{name} is neither in {folder / SECRETS_FILE} nor in the environment")
        if value is None:
            raise InputError(f"the environment variable {name} is not set")
        value = value.rstrip("\r\n")  # as a file of variables leaves, when it was saved on Windows
        if not value and found[0] == text:
            raise InputError(f"the environment variable {name} is empty")
        in_login = "://" in text[: found.start()] and "@" in text[found.end() :]
        return quote(os.fsencode(value), safe=":") if in_login else value

    if is_url(text) and "${" in VARIABLE.sub("", text):
        raise InputError("a variable is written ${NAME}, with no spaces or default")
    return VARIABLE.sub(value_of, text)


def is_url(text: str) -> bool:
    """Also with a stray space or quote before it. Taken for a file's name, it would be shown with its password."""
    return re.match(r"[^\w./\\]*[a-zA-Z][\w+]+://", text) is not None


def check_login(url: str) -> None:
    """A bare # / or ? in a password ends the address early, and the user's name is then contacted as the host."""
    rest = url.partition("://")[2]
    if re.search(r"#.*@", rest) or re.match(r"[^/?@:\[]*:(?!\d+[/?])[^/?@]*[/?].*@", rest):
        raise InputError(
            "the URL's password holds # / or ?; write them as %23 %2F %3F, or give the password alone as a ${VARIABLE}"
        )


def redact(source: str) -> str:
    """A source fit to show. Of a URL only the host stays: some cameras take the password in the path or the query."""
    if not is_url(source):
        return source
    scheme, rest = source.split("://", 1)
    host = re.split(r"[/?#]", rest.rpartition("@")[2])[0]
    # An @ after a slash or a question mark may belong to a password on either side of the host.
    return f"{scheme}://{'...' if re.search(r'[/?#].*@', rest) else host}"
