"""From what the user named to a site."""

from pathlib import Path

from wideberth.core.documents import load_document
from wideberth.core.errors import InputError
from wideberth.core.redaction import shown_url
from wideberth.site.camera import Camera
from wideberth.site.schema import UNSAFE_IN_NAME, Site
from wideberth.site.variables import is_url


def load_site(target: str | Path) -> Site:
    """Read a site file. Anything else is the source of one camera, named after it."""
    text = str(target)
    if not is_url(text) and Path(text).suffix.lower() in (".yaml", ".yml"):
        return load_document(Site, Path(text))
    if not text:
        raise InputError("name a site file, a video or a camera's URL")
    name = shown_url(text).split("://")[1] if is_url(text) else Path(text).absolute().stem
    name = UNSAFE_IN_NAME.sub("-", name.strip("."))[:100] or "camera"
    return Site(cameras={name: Camera(source=text)})
