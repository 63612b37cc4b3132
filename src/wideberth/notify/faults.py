"""Why a message did not arrive, in words that say what to mend."""

import smtplib
import socket
import ssl
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http import HTTPStatus

from wideberth.core.redaction import redact

HINTS = {
    (301, 302, 303, 307, 308): "redirects are not followed, so give the address that it points to",
    (401, 403): "check the login, token or secret",
    (404, 405): "check the address",
}


class DeliveryError(Exception):
    """It did not arrive. The message is fit to show."""

    def __init__(self, message: str, *, pause_s: float = 0.0) -> None:
        """`pause_s` is how long the receiver wants to be left alone."""
        super().__init__(redact(message))
        self.pause_s = pause_s


class RefusedError(DeliveryError):
    """The receiver is there, and may object to this message alone."""


@contextmanager
def as_delivery_error() -> Iterator[None]:
    """A library's surprise must not end the thread that sends."""
    try:
        yield
    except DeliveryError:
        raise
    except Exception as error:
        raise DeliveryError(explain_failure(error)) from None


def explain_status(status: int) -> str:
    phrase = ""
    with suppress(ValueError):
        phrase = f" {HTTPStatus(status).phrase}"
    return f"it answered {status}{phrase}" + "".join(f"; {hint}" for codes, hint in HINTS.items() if status in codes)


def explain_failure(error: BaseException) -> str:
    """From the root of a library's exception. The text of those above it quotes the URL."""
    for cause in reversed(list(_chain(error))):
        match cause:
            case ssl.SSLCertVerificationError():
                return f"its certificate is not trusted: {cause.verify_message}"
            case ssl.SSLWantReadError() | BlockingIOError():
                continue
            case ssl.SSLError():
                return "TLS could not be agreed; check that this port speaks it"
            case socket.gaierror():
                return "cannot connect: its host name was not found"
            case TimeoutError():
                return "it did not answer in time"
            case smtplib.SMTPAuthenticationError():
                return "the mail server refused the login"
            case smtplib.SMTPResponseException():
                return f"the mail server answered {cause.smtp_code}"
            case smtplib.SMTPNotSupportedError():
                return "the mail server does not offer the encryption or the login that the URL asks for"
            case ConnectionRefusedError():
                return "cannot connect: nothing listens at that address and port"
            case ConnectionError() | smtplib.SMTPServerDisconnected():
                return "it closed the connection without an answer"
            case OSError(errno=int(), strerror=str()):
                return f"cannot connect: {cause.strerror}"
    return f"the connection failed ({type(error).__name__})"


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.exceptions[0] if isinstance(error, ExceptionGroup) else error.__cause__ or error.__context__
