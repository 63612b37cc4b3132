"""The console, in a real browser."""

import re

import pytest
from service.browsing import chromium, click_on_picture
from service.parts import PATIENCE_S, wait_for
from service.running import AS_ADMINISTRATOR, camera_keys
from service.stage import INSIDE, SIZE_PX, ZONE, film, walk

from wideberth.site.load import load_site

expect = pytest.importorskip("playwright.sync_api").expect

COUNT_SOUNDS = """
    const start = OscillatorNode.prototype.start;
    OscillatorNode.prototype.start = function () { window.sounds = (window.sounds ?? 0) + 1; start.call(this); };
"""


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def page(browser):
    with browser.new_context(viewport={"width": 1200, "height": 800}, extra_http_headers=AS_ADMINISTRATOR) as context:
        page, faults, requested = context.new_page(), [], []
        page.set_default_timeout(1000 * PATIENCE_S)
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("request", lambda request: requested.append(request.url))
        yield page
    assert [fault for fault in faults if "abort" not in fault and "cannot be reached" not in fault] == []
    assert [url for url in requested if not url.startswith(("http://127.0.0.1:", "data:"))] == []


def button(page, name):
    return page.get_by_role("button", name=name, exact=True).first


def open_tab(page, name):
    page.get_by_role("link", name=name, exact=True).click()


def test_add_an_rtsp_camera_draw_a_zone_see_the_alarm_play_its_clip_and_acknowledge_it(page, rtsp, serve, tmp_path):
    rtsp.feed("locked", film(tmp_path / "entry.mp4", walk(empty_s=0.4, standing_s=3)))
    running = serve({})
    page.add_init_script(COUNT_SOUNDS)
    page.goto(running.api.url)
    button(page, "Add a camera").click()
    page.get_by_label("Name").fill("gate")
    page.get_by_label("Address").fill(rtsp.url("locked"))
    page.get_by_label("User").fill(rtsp.USER)
    page.get_by_label("Password").fill(rtsp.PASSWORD)
    button(page, "Connect").click()

    button(page, "Zone").click()
    click_on_picture(page, [*ZONE, ZONE[0]], SIZE_PX)
    page.get_by_label("Name").fill("pit")
    button(page, "Save").click()
    expect(page.locator("#strip a.alarm")).to_have_text("Alarm in pit (gate)")
    expect(page.locator(".picture .shape.alarm")).to_be_visible()
    drawn = load_site(running.site).cameras["gate"].zones["pit"].polygon
    assert drawn == [pytest.approx(corner, abs=1.5) for corner in ZONE]
    assert {event["zone"] for event in running.api.events("intrusion")} == {"pit"}, "nothing alarms during the set-up"
    wait_for(lambda: page.evaluate("window.sounds"), "the console's siren")

    rtsp.end_feeds()  # so that no new entrant opens the incident again
    incident = running.api.wait_for_clip(kind="intrusion")
    running.api.wait_for_zone("unknown")
    open_tab(page, "Timeline")
    page.get_by_role("button", name="Someone entered pit").last.click()
    video = page.locator("video")
    wait_for(lambda: video.evaluate("(v) => v.getVideoPlaybackQuality().totalVideoFrames > 1 && !v.paused"), "playback")
    assert video.evaluate("(v) => [v.videoWidth, v.error]") == [320, None]
    # On a slow machine a second entrant comes before the feed ends, and the button then counts them.
    page.get_by_role("button", name=re.compile(r"^Acknowledge( \d+)?$")).first.click()
    expect(page.get_by_role("button", name="Someone entered pit").last).to_contain_text("seen")
    assert running.api.read(f"/api/incidents/{incident['id']}")["verdict"] == "seen"
    page.get_by_label("Show").select_option("events")
    expect(page.locator(".log").filter(has_text="Marked as seen")).to_be_visible()
    page.get_by_label("Kind").select_option("edited")
    expect(page.locator(".log")).to_have_count(2)


def test_a_phone_can_log_in_draw_by_keyboard_calibrate_and_disarm(page, camera, serve):
    name = "<img src=x onerror=alert(1)>"
    keys = camera_keys(camera.url) | {"zones": {name: {"polygon": ZONE, "loiter_seconds": 30}}}
    running = serve({"gate": keys}, password="correct horse")
    page.set_viewport_size({"width": 375, "height": 740})
    page.goto(running.api.url + "/#/edit/gate")
    page.get_by_label("Password").fill("correct horse")
    page.keyboard.press("Enter")

    button(page, "Line").press("Enter")
    for key in ("Space", "Shift+ArrowDown", "Space"):
        page.keyboard.press(key)
    page.keyboard.type("door")
    page.get_by_label("Point 2").press("Shift+ArrowLeft")
    button(page, "Calibrate").click()
    button(page, "By measuring").click()
    click_on_picture(page, [(100, 100), (220, 100), (300, 220), (20, 220)], SIZE_PX)
    page.get_by_label("Metres from 1 to 2").fill("4")
    page.get_by_label("Metres from 2 to 3").fill("6")
    expect(page.get_by_text("Each square is 1 m across")).to_be_visible()
    assert page.locator(".metre-grid").count() > 10
    button(page, "Save").click()
    expect(page.get_by_alt_text("People and zones, seen from above")).to_be_visible()
    saved = load_site(running.site).cameras["gate"]
    door = saved.lines["door"]
    assert (door.start, door.end[0] < 160, door.end[1] > 140) == ((160, 120), True, True)
    assert ([point.metres for point in saved.ground][2], saved.zones[name].loiter_seconds) == ((4, 6), 30)

    camera.show(INSIDE)
    expect(page.locator("#strip a.alarm")).to_have_text(f"Alarm in {name} (gate)")
    button(page, f"Disarm {name}").click()
    button(page, "Disarm").click()
    expect(page.locator("#strip")).to_contain_text("1 zone disarmed")
    page.get_by_role("button", name="Someone entered").first.click()
    button(page, "Not a person").click()
    expect(page.locator("dialog form .culprit")).to_be_visible()
    button(page, "Confirm").click()
    expect(page.locator("dialog")).to_have_count(0)
    for tab, text in (
        ("Timeline", name),
        ("Counts", "Where people stood"),
        ("Warnings", "go nowhere"),
        ("Health", "320"),
    ):
        open_tab(page, tab)
        expect(page.locator("main")).to_contain_text(text)
        assert page.evaluate("document.documentElement.scrollWidth") <= 375
        assert page.locator("img[src=x]").count() == 0


def test_neither_a_dead_camera_nor_a_dead_service_looks_clear(page, camera, serve):
    running = serve({"gate": camera_keys(camera.url)})
    page.goto(running.api.url)
    strip, tile = page.locator("#strip"), page.locator(".tile")
    expect(tile).to_contain_text("pit: clear")
    camera.pixels = None
    expect(tile).to_contain_text(re.compile(r"pit: unknown.*This picture is \d+ s old"))
    expect(strip).to_contain_text("gate cannot see")
    camera.show()
    expect(strip).to_contain_text("All clear")
    running.close()
    expect(strip).to_contain_text("cannot be reached")
    expect(tile).to_contain_text("pit: unknown")
