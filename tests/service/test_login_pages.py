"""Getting in, managing accounts and being let out, in a real browser."""

import pytest
from service.browsing import chromium
from service.parts import PATIENCE_S
from service.running import Api

expect = pytest.importorskip("playwright.sync_api").expect
pytestmark = pytest.mark.slow
PHONE = {"viewport": {"width": 375, "height": 740}, "has_touch": True}


@pytest.fixture
def new_browser(stack):
    browser, faults = stack.enter_context(chromium()), []

    def new(**options):
        context = browser.new_context(**options)
        context.set_default_timeout(1000 * PATIENCE_S)
        context.on("weberror", lambda fault: faults.append(str(fault.error)))
        return context

    yield new
    assert [fault for fault in faults if "abort" not in fault and "cannot be reached" not in fault] == []


def press(place, name):
    place.get_by_role("button", name=name, exact=True).last.click()


def submit(page, action, **fields):
    for label, text in fields.items():
        page.get_by_label(label.replace("_", " "), exact=True).fill(text)
    press(page, action)


def test_from_the_first_link_to_a_colleague_who_is_logged_out_by_a_new_password(serve, new_browser, stack):
    running = serve({}, password="")
    url, desk = running.api.url, new_browser().new_page()
    desk.goto(url)
    expect(desk.get_by_role("heading", name="Open the link")).to_be_visible()
    desk.goto(url + running.access.link)
    submit(desk, "Make the account", Your_name="Ada", Password="correct horse")
    press(desk, "Account")
    assert "key=" not in desk.url
    press(desk, "Add an account")
    submit(desk, "Add", Name="Bob", Password="battery staple")
    expect(desk.get_by_role("region", name="Bob")).to_contain_text("operator")
    press(desk, "Make a token")
    submit(desk, "Make", Name="monitor")
    script = stack.enter_context(Api(url, desk.get_by_text("wbt_").inner_text()))
    assert script.get("/metrics").status_code == 200
    press(desk, "Close")

    phone = new_browser(**PHONE).new_page()
    phone.goto(f"{url}/#/health")
    submit(phone, "Log in", Name="bob", Password="battery stable")
    expect(phone.get_by_role("alert")).to_have_text("That name and password do not match")
    submit(phone, "Log in", Password="battery staple")
    expect(phone.get_by_role("heading", name="Health", exact=True)).to_be_visible()
    press(phone, "Account")
    expect(phone.get_by_role("region", name="Bob")).to_be_visible()
    expect(phone.get_by_role("heading", name="People")).to_have_count(0)

    press(desk.get_by_role("region", name="Bob"), "Set password")
    submit(desk, "Save", New_password="a third one")
    expect(phone.get_by_role("heading", name="Log in")).to_be_visible()
    press(desk.get_by_role("region", name="monitor"), "Revoke")
    press(desk.get_by_role("dialog"), "Revoke")
    expect(desk.get_by_text("No script has a token.")).to_be_visible()
    assert script.get("/metrics").status_code == 401

    second_tab = desk.context.new_page()
    second_tab.goto(url)
    expect(second_tab.get_by_role("link", name="Timeline")).to_be_visible()
    press(desk, "Log out")
    for tab in (desk, second_tab):
        expect(tab.get_by_role("heading", name="Log in")).to_be_visible()


def test_an_open_link_just_opens(serve, new_browser):
    running = serve({}, password="")
    running.access.__init__(running.data, open_link=True)
    page = new_browser(**PHONE).new_page()
    page.goto(f"{running.api.url}/#/welcome?key=stale")
    expect(page.get_by_role("heading", name="Open the link")).to_be_visible()
    page.goto(running.api.url + running.access.link)
    expect(page.get_by_role("link", name="Timeline")).to_be_visible()
    assert "key=" not in page.url
