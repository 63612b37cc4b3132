"""Seeing an alarm through, in a real browser."""

import re
import time

import pytest
from service.browsing import button, fits_the_screen, open_tab
from service.history import add_incident, happening
from service.parts import wait_for
from service.stage import ALSO_INSIDE, INSIDE

from wideberth.site.load import load_site

expect = pytest.importorskip("playwright.sync_api").expect
pytestmark = pytest.mark.slow

IS_PLAYING = "(v) => v.getVideoPlaybackQuality().totalVideoFrames > 1 && !v.paused"


def link_to(site, incident_id):
    return f"{site.api.url}/#/timeline?incident={incident_id}"


def verdicts(site, incident_id):
    alerts = site.api.read(f"/api/incidents/{incident_id}")["alerts"]
    return [alert["judgement"] and alert["judgement"]["verdict"] for alert in alerts]


def test_an_alarm_that_came_and_went_unseen_is_counted_and_sounds_until_it_is_acknowledged(site, add_camera, phone):
    gate = add_camera()
    phone.goto(f"{site.api.url}/#/health")
    phone.get_by_role("heading", name="Health").tap()  # a browser is silent until it has been touched
    expect(phone.locator("#strip")).to_contain_text("All clear")
    phone.route("**/api/**", lambda route: route.abort())
    phone.evaluate("window.stop()")  # drops the stream that is open
    expect(phone.locator("#strip")).to_contain_text("cannot be reached")
    gate.show(INSIDE)
    site.api.wait_for_zone("alarm", gate.name)
    gate.show()
    site.api.wait_for_zone("clear", gate.name)
    sounds = phone.evaluate("sounds")
    phone.unroute("**/api/**")

    expect(phone.locator("#alarms")).to_contain_text("1 alarm")
    expect(phone).to_have_title(re.compile(r"^\(1\) "))
    wait_for(lambda: phone.evaluate("sounds") >= sounds + 2, "the tone to repeat")
    assert "All clear" not in phone.locator("#strip").text_content()
    phone.locator("#alarms").tap()
    button(phone, "Acknowledge").tap()
    expect(phone.locator("#alarms")).to_be_hidden()
    expect(phone.locator("dialog")).to_have_count(0)
    assert not phone.title().startswith("(")


def test_the_dialog_plays_the_entry_pauses_on_space_and_leaves_a_newcomer_open(site, add_camera, page):
    gate = add_camera()
    site.api.wait_for_looks(5, gate.name)
    gate.show(INSIDE)
    page.goto(site.api.url)
    page.get_by_role("button", name="Someone entered pit").click()
    video, incident_id = page.locator("video"), site.api.read("/api/attention")[0]["id"]
    wait_for(lambda: video.evaluate(IS_PLAYING), "playback")
    expect(page.locator(".player .culprit")).to_be_visible()
    expect(page.locator(".player .shape.place")).to_be_visible()
    button(page, "Acknowledge").press("Space")
    assert (video.evaluate("(v) => v.paused"), verdicts(site, incident_id)) == (True, [None])
    for label, suffix in (("Save clip", "mp4"), ("Save picture", "jpg")):
        with page.expect_download() as saving:
            page.get_by_role("link", name=label).click()
        pattern = rf"{gate.name}_\d{{4}}-\d\d-\d\d_\d\d-\d\d-\d\d_pit\.{suffix}"
        assert re.fullmatch(pattern, saving.value.suggested_filename)
        assert saving.value.path().stat().st_size > 1000

    gate.show(INSIDE, ALSO_INSIDE)
    expect(page.get_by_text("1 more event since you opened this")).to_be_visible()
    button(page, "Acknowledge").dblclick()
    expect(page.locator(".steps button").last).to_have_attribute("aria-pressed", "true")
    assert verdicts(site, incident_id) == ["seen", None]
    expect(page.locator("#alarms")).to_contain_text("1 alarm")
    assert float(page.locator(".player .culprit").get_attribute("x")) == pytest.approx(ALSO_INSIDE[0] - 10, abs=6)


def test_a_long_incident_opens_at_the_entry_that_raised_it_again_and_keeps_its_buttons_in_view(site, add_camera, phone):
    start_s = time.time() - 600
    incident = add_incident(site.service, *(happening(start_s + 18 * n, track=n) for n in range(25)))
    site.api.post(f"/api/incidents/{incident.id}/acknowledge").raise_for_status()
    entry = happening(start_s + 484, track=99)
    add_incident(site.service, happening(start_s + 480, "approach", track=99), entry, to=incident)
    phone.goto(link_to(site, incident.id))

    steps = phone.locator(".steps button")
    expect(steps).to_have_count(26)
    expect(steps.last).to_have_attribute("aria-pressed", "true")
    expect(steps.last).to_be_in_viewport()
    expect(phone.locator("dialog h2")).to_have_text("Someone entered pit")
    expect(button(phone, "Acknowledge")).to_be_in_viewport(ratio=1)
    assert fits_the_screen(phone)
    steps.nth(24).tap()
    expect(phone.locator("dialog footer")).to_contain_text("Marked as seen")
    phone.reload()
    expect(steps.nth(24)).to_have_attribute("aria-pressed", "true")
    button(phone, "Acknowledge").tap()
    expect(phone.locator("dialog")).to_have_count(0)
    assert set(verdicts(site, incident.id)) == {"seen"}
    expect(phone).to_have_url(f"{site.api.url}/#/timeline")


def test_the_sounding_alarm_comes_first_and_hides_no_blind_camera(site, add_camera, phone):
    gate, yard = add_camera(), add_camera("yard", offline_seconds=1)
    gate.show(INSIDE)
    site.api.wait_for_zone("alarm", gate.name)
    for _ in range(6):
        add_incident(site.service, happening(time.time()))
    yard.pixels = None
    phone.goto(site.api.url)
    expect(phone.locator(".attention .incident").first).to_contain_text(re.compile(f"{gate.name}.*in alarm now"))
    expect(phone.locator("#strip").get_by_text(f"Alarm in pit ({gate.name})")).to_be_in_viewport()
    expect(phone.locator("#strip").get_by_text(f"{yard.name} cannot see")).to_be_in_viewport()
    expect(phone.locator("#alarms")).to_contain_text("7 alarms")


def test_one_undo_takes_back_the_verdict_the_mask_and_the_feedback_picture(site, add_camera, phone):
    gate = add_camera()

    def effects():
        return len(load_site(site.site).cameras[gate.name].masks), len(list(site.data.glob("feedback/*")))

    gate.show(INSIDE)
    phone.goto(site.api.url)
    phone.locator(".attention .incident:has(svg.still)").tap()
    button(phone, "Not a person").tap()
    phone.go_back()  # closes only the question
    expect(phone.locator("dialog")).to_have_count(1)
    button(phone, "Not a person").tap()
    phone.get_by_label("Also mask this spot").check()
    button(phone, "Confirm").tap()
    expect(phone.locator("dialog")).to_have_count(0)
    assert effects() == (1, 2)
    button(phone, "Undo").tap()
    expect(phone.locator("#toast")).to_have_text("The verdict was undone")
    assert effects() == (0, 0)
    expect(phone.locator("#alarms")).to_be_visible()


def test_a_camera_shows_its_lessons_and_an_administrator_makes_it_forget(site, add_camera, phone, monkeypatch):
    monkeypatch.setattr("wideberth.perception.perception.bundled_second_look", lambda: None)
    monkeypatch.setattr(site.service._detectors.detector.card, "second_look", True)
    gate = add_camera()
    gate.show(INSIDE)
    phone.goto(f"{site.api.url}/#/camera/{gate.name}")
    phone.locator(".attention .incident:has(svg.still)").tap()
    button(phone, "Not a person").tap()
    button(phone, "Confirm").tap()
    expect(phone.locator("#toast")).to_contain_text("The camera has been taught")
    phone.locator(".lessons .close-up").tap()
    expect(phone.locator("dialog")).to_contain_text("Marked as not a person")
    button(phone, "Close").tap()
    assert fits_the_screen(phone)
    button(phone, "Forget").tap()
    expect(phone.locator(".lessons")).to_have_count(0)
    assert site.service.store.lessons.of(gate.name) == []


def test_a_verdict_that_fails_says_so_in_the_dialog_and_overwrites_nothing(site, add_camera, page):
    incident = add_incident(site.service, happening(time.time()))
    page.goto(link_to(site, incident.id))
    fault = page.locator("dialog > .fault")
    page.route("**/verdicts", lambda route: route.abort(), times=1)
    button(page, "Acknowledge").click()
    expect(fault).to_have_text("Wideberth cannot be reached")

    def be_second(route):
        site.api.post(f"/api/incidents/{incident.id}/acknowledge", json={"verdict": "allowed_person"})
        route.continue_()

    page.route("**/verdicts", be_second, times=1)
    page.keyboard.press("a")
    expect(fault).to_contain_text("This was marked as allowed person")
    expect(page.locator("dialog footer")).to_contain_text("Marked as allowed person")
    assert verdicts(site, incident.id) == ["allowed_person"]


def test_seven_tabs_share_one_connection_and_a_picture_that_stops_is_veiled(site, add_camera, page):
    gate = add_camera()
    tabs = [page, *(page.context.new_page() for _ in range(6))]
    for tab in tabs[:-1]:
        tab.goto(f"{site.api.url}/#/warnings")
        expect(tab.locator("#strip")).to_contain_text("All clear")
    last = tabs[-1]
    last.goto(f"{site.api.url}/#/camera/{gate.name}")
    expect(last.locator(".picture")).to_contain_text("pit: clear")
    wait_for(lambda: len(site.service.listeners) == 1, "one connection")
    for tab in tabs[:-2]:
        tab.close()
    gate.show(INSIDE)
    for tab in tabs[-2:]:
        expect(tab.locator("#strip")).to_contain_text("Alarm in pit")

    last.route("**/view?*", lambda route: route.abort())
    expect(last.locator(".picture.blind .veil")).to_contain_text(re.compile(r"Not live.*This picture is \d+ s old"))
    site.service.edit({"cameras": {gate.name: None}})
    expect(last.locator(".picture.blind .veil")).to_contain_text("Removed")


def test_it_starts_although_its_first_requests_fail_and_back_closes_a_dialog(site, add_camera, phone):
    gate = add_camera()
    for pattern in ("**/router.js", "**/api/session", "**/api/attention*"):
        phone.route(pattern, lambda route: route.abort(), times=1)
    phone.goto(f"{site.api.url}/#/health")
    open_tab(phone, "Live")
    expect(phone.get_by_text("Nothing is waiting for you")).to_be_visible()
    phone.locator(".tile").tap()
    button(phone, "Disarm pit").tap()
    phone.go_back()
    expect(phone.locator("dialog")).to_have_count(0)
    expect(phone.locator("h1")).to_have_text(gate.name)
    button(phone, "Disarm pit").tap()
    button(phone, "Close").tap()
    wait_for(lambda: not phone.evaluate("history.state.depth"), "the dialog's entry to go")
    phone.go_back()
    expect(phone.locator("h1")).to_have_text("Live")
