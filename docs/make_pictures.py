"""Follows docs/tutorial.md in Chromium, and saves the pictures that the manual shows: python docs/make_pictures.py

A server on loopback stands in for the phone's service. It needs the development tools that `.ci/run` installs.
Run it on an idle machine, or the console's warning of overload gets into the pictures.
"""

import re
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
from playwright.sync_api import Locator, Page, expect

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from service.browsing import button, chromium, click_on_picture, open_page, open_tab
from service.parts import spawn, wait_for
from service.recipients import Endpoint

from wideberth.cli.watch import DEMO_SITE
from wideberth.core.event import Event
from wideberth.site.load import load_site

IMAGES = Path(__file__).parent / "images"
WIDEBERTH = sys.executable, "-m", "wideberth"
DEMO_CAMERA = load_site(DEMO_SITE).cameras["pets-demo"]
WINDOW = {"width": 1100, "height": 760}


def save(name: str, bgr: np.ndarray) -> None:
    cv2.imwrite(str(IMAGES / f"{name}.jpg"), bgr, [cv2.IMWRITE_JPEG_QUALITY, 75, cv2.IMWRITE_JPEG_OPTIMIZE, 1])


def decode(picture: bytes) -> np.ndarray:
    return cv2.imdecode(np.frombuffer(picture, np.uint8), cv2.IMREAD_COLOR)


def photograph(name: str, part: Page | Locator) -> None:
    save(name, decode(part.screenshot(animations="disabled")))


def watch_the_demo(folder: Path) -> None:
    subprocess.run([*WIDEBERTH, "demo"], cwd=folder, check=True, stdout=subprocess.DEVNULL)
    out = folder / "wideberth-demo"
    events = map(Event.from_json, (out / "events.jsonl").read_text().splitlines())
    entry = next(event for event in events if event.kind == "intrusion" and event.time_s > 3)
    video = cv2.VideoCapture(str(out / "video" / "pets-demo.mp4"))
    video.set(cv2.CAP_PROP_POS_MSEC, 1000 * (entry.time_s + 0.5))
    save("demo", video.read()[1])


@contextmanager
def serving(folder: Path) -> Iterator[str]:
    """Gives the link to the first account."""
    log = folder / "serve.log"
    with log.open("w") as output:
        process = spawn(*WIDEBERTH, "serve", "--port", 0, cwd=folder, stdout=output, stderr=None)
    try:
        yield wait_for(lambda: re.search(r"first account: (\S+)\n", log.read_text()), "the link")[1]
    finally:
        process.send_signal(signal.SIGINT)
        process.wait()


def add_the_camera(page: Page, link: str) -> None:
    page.goto(link)
    page.get_by_label("Your name").fill("ada")
    page.get_by_label("Password").fill("only for the pictures")
    button(page, "Make the account").click()
    button(page, "Add a camera").click()
    page.get_by_label("Name").fill("street")
    page.get_by_label("Address").fill("street.mp4")
    button(page, "Connect").click()


def draw_the_zone(page: Page) -> None:
    button(page, "Zone").click()
    click_on_picture(page, DEMO_CAMERA.zones["carriageway"].polygon, DEMO_CAMERA.frame_size)
    button(page, "Finish").click()
    page.get_by_label("Name", exact=True).fill("road")
    page.evaluate("scrollTo(0, 0)")
    photograph("zone", page)
    button(page, "Save").click()
    page.wait_for_url("**/#/camera/street")
    expect(page.get_by_text("Saved, and in force")).to_be_hidden()
    expect(page.get_by_text("1 inside")).to_be_visible()
    expect(page.locator(".attention")).to_contain_text("in alarm now")
    photograph("console", page)


def add_the_phone(page: Page, phone: Endpoint) -> None:
    open_tab(page, "Warnings")
    button(page, "Add a channel").click()
    page.get_by_label("Name").fill("my phone")
    page.get_by_label("Yes: snapshots").check()
    photograph("channel", page.locator("dialog"))  # while the address is still the console's own example
    page.get_by_label("Address").fill(phone.ntfy()["apprise"])
    button(page, "Add").click()
    button(page, "Send a test").click()
    expect(page.get_by_text("The test reached my phone")).to_be_visible()

    def picture_of_an_entry() -> bytes | None:
        # ntfy takes the words of an attachment in the URL, which the stand-in does not keep.
        entries = [n for n, request in enumerate(phone.taken) if b"entered road" in request.body]
        later = phone.taken[entries[0] :] if entries else []
        return next((request.body for request in later if request.body.startswith(b"\xff\xd8")), None)

    save("phone", decode(wait_for(picture_of_an_entry, "an alarm's picture")))


def acknowledge(page: Page) -> None:
    open_tab(page, "Live")
    page.locator(".attention .incident").first.click()
    wait_for(lambda: page.locator("dialog video").evaluate("(video) => video.currentTime > 0"), "the clip")
    expect(page.get_by_text("The test reached my phone")).to_be_hidden()
    photograph("incident", page.locator("dialog"))
    page.locator("dialog").get_by_role("button", name="Acknowledge").click()
    expect(page.get_by_text("Marked as seen").first).to_be_visible()


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch, Endpoint() as phone:
        folder = Path(scratch)
        watch_the_demo(folder)
        shutil.copy(DEMO_SITE.with_name("pets-demo.mp4"), folder / "street.mp4")
        with serving(folder) as link, chromium() as browser, open_page(browser, viewport=WINDOW) as page:
            add_the_camera(page, link)
            draw_the_zone(page)
            add_the_phone(page, phone)
            acknowledge(page)
        print("\nThe phone got:", *(message["message"] for message in phone.messages()), sep="\n\n")
        print("\nsite.yaml:", (folder / "site.yaml").read_text(), sep="\n")


if __name__ == "__main__":
    main()
