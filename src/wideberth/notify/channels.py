"""From a channel's settings to its senders. Each library is imported only by a site that uses it."""

from collections.abc import Sequence
from pathlib import Path

from wideberth.core.errors import FieldError, InputError
from wideberth.core.redaction import remember_secret, remember_tokens
from wideberth.notify.base import Recipients, Sender
from wideberth.site.channels import Channel
from wideberth.site.secrets import SECRET_PREFIX
from wideberth.site.variables import expand


def open_channel(name: str, settings: Channel, folder: Path) -> Recipients:
    if ":/" in name:
        raise InputError("notify: a channel's name is shown to every user, so it cannot be a URL; call it `phone`, say")
    try:
        return Recipients(_senders(settings, folder))
    except InputError as error:
        raise FieldError(f"notify.{name}: {error}", ["notify", name, settings.way], str(error)) from None


def _senders(settings: Channel, folder: Path) -> Sequence[Sender]:
    if settings.command:
        from wideberth.notify.command import CommandSender

        return [CommandSender([expand(argument, folder) for argument in settings.command], folder)]
    written: str = getattr(settings, settings.way)
    remember_tokens(url := expand(written, folder))
    if settings.secret:
        from wideberth.notify.webhook import WebhookSender

        remember_secret(secret := expand(settings.secret, folder))
        return [WebhookSender(url, secret)]
    if settings.mqtt:
        from wideberth.notify.mqtt import MqttSender

        return [MqttSender(url, settings)]
    from wideberth.notify.apprise import apprise_senders

    return apprise_senders(url, may_read_files=SECRET_PREFIX not in written, pictures=settings.pictures)
