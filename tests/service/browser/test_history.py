"""The timeline and the counts, in a real browser."""

import csv
import re
import time
from datetime import datetime

import pytest
from service.browsing import DESKTOP, PHONE, button, fits_the_screen, open_page, open_tab
from service.history import add_incident, happening, log_walks, reviewing, watch_three_visits
from service.parts import wait_for

expect = pytest.importorskip("playwright.sync_api").expect
pytestmark = pytest.mark.slow

NEW_YORK = {"timezone_id": "America/New_York"}


@pytest.fixture(scope="module", autouse=True)
def past(site):
    """Of cameras that are gone. New York's clocks go forward on 14 March 2027."""
    service = site.service
    add_incident(service, happening("2027-03-12T21:30-05:00"))
    add_incident(service, happening("2027-03-12T23:50-05:00"), happening("2027-03-13T00:10-05:00", track=2))
    add_incident(service, happening("2027-03-13T06:30-05:00"))
    add_incident(service, happening("2027-03-14T23:30-04:00"))
    for minute in (15, 20, 25):
        add_incident(service, happening(f"2027-03-15T00:{minute}-04:00"))
    outage = happening("2027-03-10T10:00-05:00", "offline", reason="no video came")
    add_incident(service, outage, happening("2027-03-10T10:12-05:00", "online", duration_s=720.0))
    start_s = datetime.fromisoformat("2027-02-01T08:00Z").timestamp()
    for number in range(60):
        add_incident(service, happening(start_s + 60 * number, camera="ramp"))


def test_a_night_is_chosen_by_its_hours_and_exported_as_it_is_shown(site, new_page):
    page = new_page(**DESKTOP, **NEW_YORK)
    page.goto(f"{site.api.url}/#/timeline")
    page.get_by_label("Camera").select_option(label="dock (removed)")
    page.get_by_label("Period").select_option("range")
    page.get_by_label("From", exact=True).fill("2027-03-12T22:00")
    page.get_by_label("To", exact=True).fill("2027-03-13T06:00")
    expect(page.locator(".incident")).to_have_text([re.compile("23:50:00 · 2 entries")])
    page.get_by_label("Show").select_option("events")
    expect(page.locator(".log")).to_have_count(2)
    page.locator(".log").first.click()
    expect(page.locator("dialog")).to_contain_text(re.compile("13 March, 0?0:10:00"))
    button(page, "Allowed person").click()
    button(page, "Acknowledge").click()
    expect(page.locator("dialog")).to_have_count(0)

    def exported():
        with page.expect_download() as saving:
            page.get_by_role("link", name="Export CSV").click()
        rows = csv.DictReader(saving.value.path().read_text("utf-8-sig").splitlines())
        return [(row["time"][:16] + row["time"][-6:], row["verdict"]) for row in rows]

    assert exported() == [("2027-03-12T23:50-05:00", "seen"), ("2027-03-13T00:10-05:00", "allowed_person")]
    page.get_by_label("Show").select_option(label="Incidents")
    page.get_by_label("Period").select_option("day")
    page.get_by_label("Day").fill("2027-03-13")
    expect(page.locator(".incident")).to_have_text([re.compile("6:30:00"), re.compile("0:10:00")])
    assert exported() == [("2027-03-13T06:30-05:00", ""), ("2027-03-13T00:10-05:00", "seen")]
    page.get_by_label("Day").fill("2027-03-10")
    expect(page.locator(".incident")).to_contain_text(["The camera was offline for 12 min: no video came"])


def test_the_timeline_keeps_its_filters_and_its_place_through_back_and_reload(site, phone):
    phone.goto(f"{site.api.url}/#/timeline")
    phone.get_by_label("Camera").select_option("ramp")
    cards = phone.locator(".incident")
    expect(cards.first).to_contain_text("ramp")
    button(phone, "Show older").tap()
    expect(cards).to_have_count(60)
    cards.nth(55).tap()
    phone.go_back()
    expect(phone.locator("dialog")).to_have_count(0)
    expect(cards.nth(55)).to_be_in_viewport()
    open_tab(phone, "Health")
    expect(phone.locator("h1")).to_have_text("Health")
    for come_back in (phone.go_back, phone.reload):
        come_back()
        expect(cards.nth(55)).to_be_in_viewport()
        expect(phone.get_by_label("Camera")).to_have_value("ramp")
    assert fits_the_screen(phone)

    button(phone, "Acknowledge all").tap()
    phone.locator("dialog .primary").tap()
    expect(phone.locator("dialog")).to_have_count(0)
    assert site.api.read("/api/incidents", camera="dock", only_open=True), "another camera's are left as they were"


def test_counts_name_their_days_rightly_across_a_change_of_clocks_and_are_read_by_touch(site, new_page):
    phone = new_page(**PHONE, **NEW_YORK)
    phone.goto(f"{site.api.url}/#/counts?camera=dock&period=range&from=2027-03-12T00:00&to=2027-03-17T00:00")
    card = phone.locator(".card.intrusion")
    for index, text in enumerate(("Fri 12 Mar: 2", "Sat 13 Mar: 2", "Sun 14 Mar: 1", "Mon 15 Mar: 3", "Tue 16 Mar: 0")):
        card.locator(".bars > div").nth(index).tap()
        expect(card.locator(".reading span")).to_have_text(re.compile(text.replace(" ", ",? ", 1)))
    phone.get_by_label("Period").select_option("day")
    phone.get_by_label("Day").fill("2027-03-14")
    expect(card.locator(".bars > div")).to_have_count(23)
    expect(card.locator(".reading")).to_contain_text("23:00: 1")
    assert fits_the_screen(phone)
    card.get_by_role("link", name="See these").tap()
    expect(phone.locator(".log")).to_have_text([re.compile("23:30:00")])


def test_counts_for_today_keep_up_and_lead_to_the_report(site, page):
    wait_for(lambda: time.time() % 86_400 < 86_370, "midnight to pass")
    add_incident(site.service, happening(time.time(), camera="lobby"))
    page.goto(f"{site.api.url}/#/counts?camera=lobby")
    expect(page.get_by_label("Period")).to_have_value("today")
    expect(page.locator(".total")).to_have_text("1")
    add_incident(site.service, happening(time.time(), camera="lobby"))
    expect(page.locator(".total")).to_have_text("2")
    with page.expect_popup() as opening:
        page.get_by_role("link", name="Report").click()
    expect(opening.value.locator("body")).to_contain_text("Someone entered pit")


def test_a_run_is_reviewed_in_order_with_one_key_for_each_incident(tmp_path, browser):
    with reviewing(watch_three_visits(tmp_path)) as (api, link), open_page(browser, **DESKTOP) as page:
        page.goto(link)
        expect(page.locator(".track button")).to_have_count(3)
        button(page, "Start").click()
        for key, second in (("a", "0:00:0[12]"), ("p", "0:00:1[78]"), ("a", "0:00:3[34]")):
            expect(page.locator("dialog .content")).to_contain_text(re.compile(f"start, {second}"))
            wait_for(lambda: page.locator("video").evaluate("(v) => v.readyState >= 2"), "its clip")
            page.keyboard.press(key)
        expect(page.locator("dialog")).to_have_count(0)
        expect(page.get_by_text("3 of 3 incidents reviewed")).to_be_visible()
        assert [one["verdict"] for one in api.read("/api/incidents")] == ["seen", "allowed_person", "seen"]
        page.set_viewport_size(PHONE["viewport"])
        assert fits_the_screen(page)


def test_a_zone_is_tried_on_the_past_week(site, add_camera, phone):
    gate = add_camera()
    log_walks(site.data, gate.name, [time.time() - days * 86_400 for days in (5, 2)])
    phone.goto(f"{site.api.url}/#/edit/{gate.name}")
    phone.get_by_role("button", name=re.compile("^pit")).tap()
    button(phone, "Try on the past week").tap()
    expect(phone.locator("dialog footer")).to_contain_text(re.compile("Entries: 2.*what it would have raised"))
    expect(phone.locator(".dot.intrusion")).to_have_count(2)
    phone.get_by_role("button", name="Someone entered pit").last.tap()
    expect(phone.locator(".trial .culprit")).to_be_visible()
