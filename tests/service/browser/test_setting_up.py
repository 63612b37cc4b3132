"""An installer's flows: drawing, calibrating, connecting cameras, and channels."""

import time
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import pytest
from calibration import simulate_walks
from service.browsing import DESKTOP, button, click_on_picture, fits_the_screen, open_tab
from service.onvif_camera import OnvifCamera, Profile
from service.parts import free_port, wait_for
from service.running import webhook
from service.stage import ALSO_INSIDE, INSIDE, SIZE_PX, ZONE, MjpegCamera, film, picture
from simulated import SimulatedCamera

from wideberth.site.load import load_site
from wideberth.site.rewrite import rewrite
from wideberth.store.track_log import TrackLogWriter, log_folder

expect = pytest.importorskip("playwright.sync_api").expect

SQUARE = [(20, 20), (100, 20), (100, 90), (20, 90)]
LOWER_SQUARE = [(20, 130), (100, 130), (100, 200), (20, 200)]
BAY = zip([(100, 100), (220, 100), (300, 220), (20, 220)], [(0, 0), (4, 0), (4, 6), (0, 6)], strict=True)
GROUND = [{"pixel": pixel, "metres": metres} for pixel, metres in BAY]


def edit(page, site, camera):
    page.goto(f"{site.api.url}/#/edit/{camera.name}")
    expect(page.get_by_label("Drawing surface")).to_be_visible()


def save(page, site, name):
    """Gives the camera as the file then has it."""
    button(page, "Save").click()
    page.wait_for_url(f"**/#/camera/{name}")
    return load_site(site.site).cameras[name]


def choose(page, shape):
    page.locator(".shape-list").get_by_text(shape, exact=True).click()


def near(points, within_px=1.5):
    return [pytest.approx(tuple(point), abs=within_px) for point in points]


def fault_beside(page, label):
    """The field that holds this input, or the row of fields."""
    expect(page.get_by_label(label, exact=True)).to_have_attribute("aria-invalid", "true")
    return page.locator(".fault.of-field")


class Fingers:
    """Touches, at points of the plan, however it is zoomed."""

    def __init__(self, page):
        self.page, self.session = page, page.context.new_cdp_session(page)

    def drag(self, *moves):
        """Each move is a start and an end, for one finger."""
        surface = self.page.get_by_label("Drawing surface")
        surface.evaluate("(svg) => svg.scrollIntoView({block: 'center'})")
        on_screen = (
            "(svg, ends) => ends.map(([x, y]) => new DOMPoint(x, y).matrixTransform(svg.getScreenCTM()).toJSON())"
        )
        paths = [[(end["x"], end["y"]) for end in surface.evaluate(on_screen, [*map(list, move)])] for move in moves]
        for step, share in enumerate((0, 0.5, 1)):
            places = [np.add(start, share * np.subtract(end, start)) for start, end in paths]
            touches = [{"x": x, "y": y, "id": finger} for finger, (x, y) in enumerate(places)]
            self._send("touchMove" if step else "touchStart", touches)
        self._send("touchEnd", [])

    def tap(self, *points):
        for point in points:
            self.drag((point, point))

    def _send(self, kind, touches):
        self.session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": touches})


def test_two_tabs_and_a_hand_edit_are_merged_and_a_clash_shows_both(page, new_page, site, add_camera):
    camera, other = add_camera(), new_page(**DESKTOP)
    for tab, corners, seconds in ((page, SQUARE, "30"), (other, LOWER_SQUARE, "60")):
        edit(tab, site, camera)
        button(tab, "Zone").click()
        click_on_picture(tab, corners, SIZE_PX)
        choose(tab, "pit")  # with the zone not finished
        tab.get_by_label("Alarm after a stay of").fill(seconds)
    save(other, site, camera.name)
    button(page, "Privacy mask").click()
    click_on_picture(page, [(200, 10), (300, 10), (300, 60)], SIZE_PX)
    button(page, "Camera").click()  # nor is the mask

    pit = {"polygon": (2 * np.array(ZONE)).tolist(), "schedule": {"time_zone": "UTC", "armed": [{"days": "sat-sun"}]}}
    lower = {"polygon": (2 * np.array(load_site(site.site).cameras[camera.name].zones["zone 1"].polygon)).tolist()}

    by_hand = {"frame_size": [640, 480], "zones": {"pit": pit, "zone 1": lower}}
    site.site.write_text(rewrite(site.site.read_text(), {"cameras": {camera.name: by_hand}}))
    button(page, "Save").click()
    expect(page.locator("dialog fieldset")).to_have_text(
        ["Zone “pit”: Alarm after a stay of (seconds)Yours: 30Saved: 60"]
    )
    page.get_by_label("Yours").check()
    button(page, "Keep these").click()
    page.wait_for_url("**/#/camera/*")
    saved = load_site(site.site).cameras[camera.name]
    assert saved.zones["zone 1"].polygon == near(2 * np.array(LOWER_SQUARE), 3)
    assert saved.zones["zone 2"].polygon == near(2 * np.array(SQUARE), 3)
    assert saved.privacy_masks["private 1"] == near([(400, 20), (600, 20), (600, 120)], 3)
    assert (saved.zones["pit"].loiter_seconds, saved.zones["pit"].schedule.armed[0].days) == (30, {5, 6})
    expect(page.locator("main")).to_contain_text("Armed Sat\N{EN DASH}Sun all day (UTC)")


MERGE_AT_RANDOM = """async () => {
  const { Draft } = await import("/static/js/editor/draft.js");
  const { toSettings } = await import("/static/js/editor/plan.js");
  let seed = 1;
  const random = (count) => (seed = (seed * 48271) % 2147483647) % count;
  const polygon = () => [0, 1, 2].map(() => [random(320), random(240)]);
  const stored = (settings) => ({ settings: JSON.parse(JSON.stringify(settings)) });
  const zones = (plan) => Object.values(plan.shapes).map(({ points, mark }) => `${points} ${mark}`);
  const acts = [
    (draft, id) => delete draft.plan.shapes[id],
    (draft, id) => (draft.plan.shapes[id].points = polygon()),
    (draft, id) => (draft.plan.shapes[id].name += " renamed"),
    (draft, id) => (draft.plan.shapes[id].mark = random(1000)),
    (draft) => draft.add("zones", polygon()),
  ];
  const rounds = [];
  while (rounds.length < 100) {
    const named = Object.fromEntries([..."abcdef"].map((name) => [name, { polygon: polygon() }]));
    const settings = { frame_size: [320, 240], rotate: 0, zones: named, lines: {}, masks: {}, privacy_masks: {} };
    const [mine, theirs] = [0, 1].map(() => new Draft("gate", stored(settings)));
    const wanted = [mine, theirs].flatMap((draft, side) => {
      const ids = Object.keys(draft.plan.shapes);
      const others = ids.splice(3 * (1 - side), 3).map((id) => draft.plan.shapes[id]);
      ids.forEach((id) => acts[random(acts.length)](draft, id));
      return zones({ shapes: Object.values(draft.plan.shapes).filter((shape) => !others.includes(shape)) });
    });
    theirs.turn(90 * random(4));
    await mine.takeIn(stored(toSettings(theirs.plan)), () => Promise.reject(new Error("a conflict")));
    const fault = mine.fault();
    mine.turn(-mine.plan.rotate);
    rounds.push([[fault, zones(mine.plan).sort()], [null, wanted.sort()]]);
  }
  return rounds;
}"""


def test_edits_of_different_shapes_always_merge_whole(page, site):
    page.goto(site.api.url)
    merged, wanted = zip(*page.evaluate(MERGE_AT_RANDOM), strict=True)
    assert merged == wanted


def test_a_picture_that_changes_shape_is_put_right_in_the_open_editor(page, site, add_camera):
    camera = add_camera(zones={"pit": {"polygon": SQUARE}})
    edit(page, site, camera)
    choose(page, "pit")
    button(page, "Try on the past week").click()
    expect(page.locator("dialog .shape.zones")).to_have_attribute("points", "20,20 100,20 100,90 20,90")
    button(page, "Close").click()
    camera.pixels = picture()[:120]
    expect(page.get_by_text("the shapes were stretched")).to_be_visible()
    button(page, "Camera").click()
    page.get_by_text("More settings").click()
    page.get_by_label("Model").select_option("road-work")
    saved = save(page, site, camera.name)
    assert (saved.frame_size, saved.zones["pit"].polygon[2], saved.model) == ((320, 120), (100, 45), "road-work")
    wait_for(lambda: site.api.camera(camera.name)["state"] != "offline")


def test_a_camera_that_never_answered_can_be_renamed_and_given_another_address(phone, site, add_camera, camera):
    site.service.edit({"cameras": {"dead": {"source": f"rtsp://127.0.0.1:{free_port()}"}}})
    phone.goto(f"{site.api.url}/#/edit/dead")
    button(phone, "Rename").tap()
    phone.get_by_label("Name", exact=True).fill("alive")
    button(phone, "Rename").tap()
    expect(phone.get_by_text("Set up alive")).to_be_visible()
    button(phone, "Change the address or password").tap()
    phone.get_by_label("Address").fill(camera.url)
    button(phone, "Connect").tap()
    expect(phone.get_by_label("Drawing surface")).to_be_visible()


def test_the_stores_limits_are_changed_by_touch(phone, site):
    phone.goto(f"{site.api.url}/#/health")
    button(phone, "Change the limits").tap()
    phone.get_by_label("Use at most").fill("0")
    button(phone, "Save").tap()
    expect(fault_beside(phone, "Use at most (GB)")).to_have_text("It must be more than 0")
    phone.get_by_label("Use at most").fill("7.5")
    button(phone, "Save").tap()
    expect(phone.locator("main")).to_contain_text("of 7.5 GB")
    assert (load_site(site.site).storage.max_gigabytes, load_site(site.site).storage.keep_days) == (7.5, 3650)


def test_renaming_a_zone_and_its_camera_takes_filters_and_disarming_along(page, site, add_camera, receiver):
    camera = add_camera()
    site.service.edit({"notify": {"siren": webhook(receiver, cameras=[camera.name], zones=["pit"])}})
    site.api.post(f"/api/cameras/{camera.name}/disarm", json={"minutes": 5}).raise_for_status()
    edit(page, site, camera)
    choose(page, "pit")
    page.get_by_label("Name").fill("hole ")
    page.get_by_label("Point 1").press("Shift+ArrowLeft")
    button(page, "Camera").click()
    page.get_by_label("Name").fill("..")
    button(page, "Save").dblclick()
    expect(fault_beside(page, "Name")).to_contain_text("a name in letters")
    page.get_by_label("Name").fill("east")
    button(page, "Turn right").click()
    saved = save(page, site, "east")
    assert (saved.rotate, saved.frame_size, saved.zones["hole"].polygon[1]) == (90, (240, 320), (140, 310))
    assert site.api.camera("east")["zones"][0]["disarmed_until_unix_s"]
    open_tab(page, "Warnings")
    expect(page.locator(".channel")).to_contain_text("CameraseastZoneshole")

    page.goto(f"{site.api.url}/#/edit/east")
    for label in ("Camera", "Remove this camera", "Remove"):
        button(page, label).click()
    page.get_by_label("Remove it too").check()
    button(page, "Go on").click()
    expect(button(page, "Add a camera")).to_be_visible()
    assert (load_site(site.site).cameras, load_site(site.site).notify) == ({}, {})


def test_a_finger_draws_a_thin_mask_splits_a_short_edge_deletes_a_corner_zooms_and_undoes(phone, site, add_camera):
    camera = add_camera(frame_size=(1280, 960), zones={"pit": {"polygon": (4 * np.array(ZONE)).tolist()}})
    edit(phone, site, camera)
    fingers, mask = Fingers(phone), [(200, 200), (300, 200), (300, 225), (200, 225)]
    button(phone, "Privacy mask").tap()
    fingers.tap(*mask)
    button(phone, "Finish").tap()
    fingers.drag(((300, 212), (400, 212)))
    points = phone.locator(".handle:not(.middle)")
    expect(points).to_have_count(5)
    fingers.drag(((200, 260), (100, 320)), ((300, 200), (400, 140)))
    assert float(phone.get_by_label("Drawing surface").get_attribute("viewBox").split()[2]) < 640
    fingers.tap((200, 225))
    button(phone, "Delete corner").tap()
    expect(points).to_have_count(4)
    button(phone, "Undo").tap()
    expect(points).to_have_count(5)
    button(phone, "Zoom out").tap()
    assert fits_the_screen(phone)
    saved = save(phone, site, camera.name)
    assert saved.privacy_masks["private 1"] == near([*mask[:2], (400, 212), *mask[2:]], 3)


def test_a_zone_for_crowding_by_a_schedule_and_a_line_that_alarms_are_set_by_touch(phone, site, add_camera):
    camera = add_camera()
    edit(phone, site, camera)
    fingers = Fingers(phone)
    button(phone, "Line").tap()
    fingers.tap((20, 20), (20, 200))
    phone.get_by_label("Alarm", exact=True).select_option("left_to_right")
    fingers.tap(INSIDE)
    phone.get_by_label("Most people allowed").fill("2")
    expect(phone.get_by_label("Alarm when anyone enters")).not_to_be_checked()
    phone.get_by_label("Armed").select_option("weekly")
    for day in ("Sat", "Sun"):
        phone.get_by_label(day, exact=True).tap()
    phone.get_by_label("From").fill("07:00")
    button(phone, "Save").tap()
    expect(fault_beside(phone, "To")).to_contain_text("the same")
    for label in ("From", "To"):
        phone.get_by_label(label, exact=True).fill("00:00")
    phone.get_by_text("More rules").tap()
    phone.get_by_label("Warn this many").fill("31")
    phone.get_by_label("Sensitivity").select_option("high")
    phone.get_by_label("Riders").tap()
    button(phone, "Camera").tap()
    button(phone, "Save").tap()
    expect(fault_beside(phone, "Warn this many seconds ahead")).to_have_text("It must be 30 or less")
    phone.get_by_label("Warn this many").fill("")
    assert fits_the_screen(phone)
    saved = save(phone, site, camera.name)
    pit = saved.zones["pit"]
    assert (saved.lines["line 1"].alarm, pit.sensitivity, pit.allow) == ("left_to_right", "high", ["rider"])
    expect(phone.locator("main")).to_contain_text("Armed every day all day")
    camera.show(INSIDE, ALSO_INSIDE)
    expect(phone.locator("main")).to_contain_text("2 inside")
    assert site.api.read("/api/events", camera=camera.name, kind=["intrusion", "overcrowded"]) == []


def test_a_calibration_is_shown_and_corrected_and_distancing_keeps_its_settings(page, site, add_camera):
    distancing = {"min_metres": 3, "seconds": 4, "area": SQUARE, "allow_companions": True}
    camera = add_camera(ground=GROUND, distancing=distancing)
    before = load_site(site.site).cameras[camera.name].distancing
    edit(page, site, camera)
    button(page, "Calibrate").click()
    expect(page.get_by_label("Metres from 1 to 2")).to_have_value("4")
    page.get_by_label("Metres from 2 to 3").fill("8")
    tick = page.get_by_label("stand too close")
    for _ in range(2):
        tick.click()
    saved = save(page, site, camera.name)
    assert (saved.ground[2].metres, saved.distancing) == ((4, 8), before)
    for expected in (None, before):
        edit(page, site, camera)
        button(page, "Calibrate").click()
        tick.click()
        assert save(page, site, camera.name).distancing == expected


def test_walking_people_calibrate_a_camera_whose_whole_picture_goes_on_alarming(page, site, add_camera):
    camera = add_camera(zones={})
    edit(page, site, camera)
    button(page, "Calibrate").click()
    yard = SimulatedCamera(6.0, 0.4, 1.2 * SIZE_PX[0], SIZE_PX, (SIZE_PX[0] / 2, SIZE_PX[1] / 2))
    log, started_s = TrackLogWriter(log_folder(site.data, camera.name) / "0.tracks"), time.time() - 7200
    for seen in simulate_walks(yard, np.random.default_rng(1), 40):
        log.write(replace(seen, time=datetime.fromtimestamp(started_s + seen.time_s, UTC)), SIZE_PX)
    log.close()
    page.get_by_text("Add what you know").click()
    page.get_by_label("The camera's height").fill("6")
    button(page, "Find the metres").click()
    expect(page.get_by_text("Nine in ten distances")).to_be_visible()
    expect(page.get_by_text("Each square is")).to_be_visible()
    page.get_by_label("stand too close").check()
    page.get_by_label("near misses").check()
    saved = save(page, site, camera.name)
    assert (len(saved.ground), saved.distancing.min_metres, saved.near_miss.min_km_h) == (4, 2, 5)
    camera.show(INSIDE)
    site.api.wait_for_zone("alarm", camera.name)


def test_a_camera_is_added_by_its_host_and_later_given_another_picture(phone, site, add_camera, rtsp, stack, tmp_path):
    rtsp.feed("sub", film(tmp_path / "sub.mp4", [picture()] * 10))
    profiles = [Profile("main", (1280, 960), rtsp.url("sub?large")), Profile("sub", SIZE_PX, rtsp.url("sub"))]
    device = stack.enter_context(OnvifCamera(profiles, rtsp.USER, rtsp.PASSWORD))
    phone.goto(site.api.url)
    button(phone, "Add a camera").tap()
    phone.get_by_label("Name").fill("dock ")
    phone.get_by_label("User").fill(rtsp.USER)
    for address, password, label, words in (
        (f"127.0.0.1:{free_port()}", "", "Address", "Nothing listens on that port"),
        (device.host, "wrong one", "Password", "refused this user and password"),
        (device.host, rtsp.PASSWORD, None, None),
    ):
        phone.get_by_label("Address").fill(address)
        phone.get_by_label("Password").fill(password)
        button(phone, "Connect").tap()
        if label:
            expect(fault_beside(phone, label)).to_contain_text(words)
    button(phone, "Zone").tap()
    Fingers(phone).tap(*SQUARE)
    assert save(phone, site, "dock").clip_source

    phone.goto(f"{site.api.url}/#/edit/dock")
    button(phone, "Camera").tap()
    button(phone, "Change the address or password").tap()
    for label, value in (("Address", rtsp.url("sub")), ("Main stream", rtsp.url("sub?large")), ("User", rtsp.USER)):
        expect(phone.locator("dialog").get_by_label(label)).to_have_value(value)
    wide = stack.enter_context(MjpegCamera())
    wide.pixels = picture()[:180]
    phone.get_by_label("Address").fill(wide.url)
    phone.get_by_label("Main stream").fill("")
    button(phone, "Connect").tap()
    phone.get_by_label("another view").tap()
    button(phone, "Go on").tap()
    expect(phone.get_by_text("the shapes were stretched")).to_be_visible()
    expect(phone.get_by_label("Drawing surface")).to_have_attribute("viewBox", "0 0 320 180")
    wait_for(lambda: (site.api.camera("dock")["state"], site.api.camera("dock")["size_px"]) == ("watching", [320, 180]))


def test_a_channel_is_asked_about_pictures_shows_its_filters_and_is_edited(phone, site, add_camera, receiver):
    camera = add_camera()
    phone.goto(f"{site.api.url}/#/warnings")
    button(phone, "Add a channel").tap()
    phone.get_by_label("Name").fill("office ")
    phone.get_by_label("Kind").select_option("webhook")
    phone.get_by_label("Address").fill("http://127.0.0.1:99999/")
    button(phone, "Add").tap()
    expect(phone.get_by_label("snapshots of people")).to_be_focused()  # it must be answered
    phone.get_by_label("words only").tap()
    phone.get_by_text("What it hears of").tap()
    phone.get_by_label("Cameras").select_option("some")
    button(phone, "Add").tap()
    expect(fault_beside(phone, "Cameras")).to_have_text("Tick at least one")
    phone.get_by_label(camera.name).tap()
    button(phone, "Add").tap()
    expect(fault_beside(phone, "Address")).to_contain_text("1 to 65535")
    phone.get_by_label("Address").fill(receiver.url)
    button(phone, "Add").tap()
    expect(phone.locator("dialog code")).to_contain_text("whsec_")
    button(phone, "Close").tap()
    expect(phone.locator(".channel")).to_contain_text(f"Cameras{camera.name}ZonesAllPicturesNot sent")
    before = load_site(site.site).notify["office"]
    assert before.console_url is None, "no phone could open a link to the loopback address"

    button(phone, "Send a test").dblclick()
    expect(phone.get_by_text("The test reached office")).to_be_visible()
    button(phone, "Edit").tap()
    phone.get_by_label("Name").fill("night shift")
    phone.get_by_label("snapshots of people").tap()
    phone.get_by_label("Only alarms unacknowledged").fill("120")
    assert fits_the_screen(phone)
    site.service.edit({"notify": {"office": {"escalate_after_seconds": 30, "zones": ["pit"]}}})
    button(phone, "Save").tap()
    expect(phone.get_by_label("Saved: 30")).to_be_visible()
    phone.get_by_label("Yours: 120").tap()
    button(phone, "Go on").tap()
    expect(phone.locator(".channel")).to_contain_text("After 2 min unacknowledged")
    after = load_site(site.site).notify["night shift"]
    assert after.model_dump() == before.model_dump() | {
        "pictures": True,
        "escalate_after_seconds": 120,
        "zones": ["pit"],
    }
    assert len(receiver.events("test")) == 1
    for _ in range(2):
        button(phone, "Remove").tap()
    expect(phone.get_by_text("Warnings go nowhere yet")).to_be_visible()
