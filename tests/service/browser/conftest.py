"""One browser and one running site for each module. A test brings cameras of its own, and takes them away again."""

from contextlib import ExitStack
from itertools import count

import pytest
from service.browsing import DESKTOP, PHONE, chromium, open_page
from service.running import PASSWORD, QUICK_CLIPS, Running, camera_keys, write_site
from service.stage import MjpegCamera

_numbers = count(1)


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    storage = QUICK_CLIPS | {"keep_days": 3650}  # some tests bring a history with fixed dates
    with Running(write_site(tmp_path_factory.mktemp("site"), {}, storage=storage)) as started:
        yield started


@pytest.fixture
def add_camera(site):
    """Gives a camera that is being watched, with a `name` that has no history."""

    def add(stem="gate", **keys):
        camera = cameras.enter_context(MjpegCamera())
        camera.name = f"{stem}-{next(_numbers)}"
        site.service.edit({"cameras": {camera.name: camera_keys(camera.url, **keys)}})
        site.api.wait_for_zone("clear", camera.name)
        return camera

    with ExitStack() as cameras:
        yield add
        if site.service.cameras:
            site.service.edit({"cameras": dict.fromkeys(site.service.cameras)})
    site.api.post("/api/incidents/acknowledge").raise_for_status()


@pytest.fixture
def new_page(browser, site, stack):
    """Logged in by a cookie, since downloads carry no headers of a test's."""

    def open_logged_in(**options):
        page = stack.enter_context(open_page(browser, **options))
        assert page.request.post(f"{site.api.url}/api/login", data={"password": PASSWORD}).ok
        return page

    return open_logged_in


@pytest.fixture
def page(new_page):
    return new_page(**DESKTOP)


@pytest.fixture
def phone(new_page):
    return new_page(**PHONE)
