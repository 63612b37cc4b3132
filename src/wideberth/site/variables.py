"""`${VARIABLES}` in a site file, and the URLs that they are part of."""

import os
import re
from pathlib import Path
from urllib.parse import quote

from wideberth.core.errors import InputError
from wideberth.core.redaction import SECRET_NAME, remember, remember_secret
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
        if SECRET_NAME.search(name) and not is_url(value):
            remember_secret(value)
        return quote(os.fsencode(value), safe=":") if in_login else value

    if is_url(text) and "${" in VARIABLE.sub("", text):
        raise InputError("a variable is written ${NAME}, with no spaces or default")
    remember(expanded := VARIABLE.sub(value_of, text))
    return expanded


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


def check_port(url: str) -> None:
    found = re.match(r"\w+://(?:[^/?#]*@)?(?:[^/?#:@]*|\[[^/]*\]):(\d+)(?:[/?#]|$)", url)
    if found and not (len(found[1]) <= 5 and 0 < int(found[1]) <= 65535):
        raise InputError("not a valid host and port: a port is a number from 1 to 65535")


def refuse_mistyped_url(source: str) -> None:
    """For a source that is no URL and names no file. As a path, it would be shown in full."""
    if re.match(r"\W*([a-zA-Z]{3,5}(:/|//|:\\)|[^\s/\\:]+:[^/\\].*@|\d+(\.\d+){3}[:/])", source):
        raise InputError("no such file; a camera's URL starts with its scheme and two slashes, as in rtsp://")
