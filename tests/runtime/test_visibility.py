"""A camera that does not show a zone says so, and ordinary light and weather are no tampering."""

from itertools import count, islice

import av
import cv2
import numpy as np
import pytest
from service.stage import YARD, picture, yard

from wideberth.cli.watch import DEMO_SITE
from wideberth.core.frame import Frame
from wideberth.site.camera import Camera
from wideberth.site.scene import Scene
from wideberth.video.flaws import Damage, Flaws
from wideberth.video.recording import VideoFile
from wideberth.video.view import View
from wideberth.video.visibility import ViewWatch

SIZE_PX = WIDTH, HEIGHT = 384, 288
ZONES = {
    "left": {"polygon": [[40, 130], [150, 130], [150, 230], [40, 230]]},
    "right": {"polygon": [[245, 110], [350, 110], [350, 230], [245, 230]]},
}
BOTH = set(ZONES)
NOISE = np.random.default_rng(0).normal(0, 1.5, (7, HEIGHT, WIDTH, 1)).astype(np.float32)
CLOTH = cv2.resize(yard(5), SIZE_PX)


@pytest.fixture(scope="module")
def street():
    frames = VideoFile(DEMO_SITE.with_name("pets-demo.mp4")).frames()
    return [frame.rgb(SIZE_PX) for frame in islice(frames, 105)]


class Watched:
    """A camera that shows the street at one picture a second, with its clock in a corner."""

    def __init__(self, street, stored=None, **keys):
        self.street, self.watch, self.seconds = street, ViewWatch(stored), count()
        self.scene = Scene.fit(Camera(source="none", frame_size=SIZE_PX, **{"zones": ZONES} | keys), SIZE_PX)

    def show(self, seconds, spoil=lambda pixels, share: pixels, over_s=1):
        """The reasons that were given. `share` rises to 1 over `over_s`."""
        reasons = []
        for step, second in zip(range(1, seconds + 1), self.seconds, strict=False):
            pixels = spoil(self.street[7 * second % len(self.street)], min(step / over_s, 1))
            pixels = (pixels + NOISE[second % len(NOISE)]).clip(0, 255).astype(np.uint8)
            cv2.putText(pixels, f"2027-03-01 07:30:{second % 60}", (8, 18), 0, 0.5, (255, 255, 255), 2)
            if self.watch.update(Frame.from_pixels(second, second, pixels), self.scene):
                reasons.append(self.watch.reason)
        return reasons


@pytest.fixture
def camera(street):
    watched = Watched(street)
    assert watched.show(5) == [] and watched.watch.is_proven
    return watched


def night(pixels, share, black=0):
    dark = pixels * np.float32(1 - 0.98 * share) + black * share
    return cv2.circle(dark, (300, 50), 14, (255, 250, 220), -1)


def blur(pixels, share):
    return cv2.GaussianBlur(pixels, (0, 0), 4 * share)


def warp(pixels, degrees=0, zoom=1, right_px=0):
    matrix = cv2.getRotationMatrix2D((WIDTH / 2, HEIGHT / 2), degrees, zoom) + np.array([[0, 0, right_px], [0, 0, 0]])
    return cv2.warpAffine(pixels, matrix, SIZE_PX, borderMode=cv2.BORDER_REFLECT)


def covered(cover, place=np.s_[:, : WIDTH * 55 // 100]):
    def spoil(pixels, _):
        pixels = pixels.copy()
        pixels[place] = np.broadcast_to(cover, pixels.shape)[place]
        return pixels

    return spoil


def infrared(pixels, _):
    rows, columns = np.mgrid[:HEIGHT, :WIDTH]
    beam = np.exp(-3 * ((columns / WIDTH - 0.5) ** 2 + (rows / HEIGHT - 0.6) ** 2))
    return np.dstack([(pixels @ np.float32([0.9, 0.9, -0.8])).clip(0, 255) * beam + 8] * 3)


@pytest.mark.parametrize(
    ("spoil", "reason", "blind"),
    [
        (covered(140, np.s_[:]), "covered", BOTH),
        (covered(np.linspace(60, 130, WIDTH)[:, None], np.s_[:]), "covered", BOTH),
        (covered(CLOTH, np.s_[:]), "moved", BOTH),
        (covered(100), "covered", {"left"}),
        (covered(CLOTH), "covered", {"left"}),
        (covered(3), "too_dark", {"left"}),
        (covered(60, np.s_[110:240, 30:160]), "covered", {"left"}),
        (lambda pixels, _: pixels // 14, "too_dark", BOTH),
        (blur, "defocused", BOTH),
        (lambda pixels, _: np.roll(pixels, 20, axis=1), "moved", BOTH),
        (lambda pixels, _: warp(pixels, degrees=12), "moved", BOTH),
    ],
)
def test_one_event_for_a_sudden_fault_and_one_for_its_end(camera, spoil, reason, blind):
    assert camera.show(2, spoil) + camera.show(3) == [], "a moment's trouble is none"
    assert camera.show(12, spoil) == [reason]
    assert camera.watch.blind_zones == blind
    assert camera.watch.doubts_calibration == (reason != "too_dark")
    assert camera.show(8) == [None] and not camera.watch.blind_zones


@pytest.mark.slow
@pytest.mark.parametrize(
    ("spoil", "over_s", "reasons"),
    [
        (night, 120, ["too_dark"]),
        (lambda pixels, share: night(pixels, share, black=14), 120, ["too_dark"]),
        (blur, 120, ["defocused"]),
        (lambda pixels, share: warp(pixels, right_px=0.15 * WIDTH * share), 300, ["moved"]),
        (lambda pixels, share: warp(pixels, zoom=1 + 0.4 * share), 200, ["moved", "covered"]),
        (lambda pixels, share: pixels * (1 - 0.97 * share) + 150 * share, 120, ["covered"]),
    ],
    ids=["night", "grey night", "blur", "drift", "zoom", "fog"],
)
def test_a_slow_fault_is_not_learnt(camera, spoil, over_s, reasons):
    (reason,) = camera.show(over_s + 8, spoil, over_s)
    assert reason in reasons and camera.watch.blind_zones == BOTH
    assert camera.show(8) == [None]


def lamp_on_the_left(pixels, share):
    return pixels * np.interp(np.arange(WIDTH), [170, 220], [1 - 0.5 * share, 1 - 0.98 * share])[:, None]


def test_a_zone_under_a_lamp_is_watching_while_the_other_is_dark(camera):
    assert camera.show(40, lamp_on_the_left, 30) == ["too_dark"]
    assert camera.watch.blind_zones == {"right"}


def test_a_fault_away_from_every_zone_is_none(street):
    camera = Watched(street, zones={"right": ZONES["right"]})
    assert camera.show(5) + camera.show(20, covered(CLOTH)) == []


@pytest.mark.parametrize(
    "change",
    [
        lambda pixels, _: pixels // 4,
        lambda pixels, _: pixels + np.float32(60),
        infrared,
        lambda pixels, _: np.roll(pixels, 6, axis=0),
        lambda pixels, _: cv2.circle(pixels // 3, (100, 180), 40, (255, 255, 255), -1),
    ],
    ids=["dusk", "glare", "infrared", "sway", "headlights"],
)
def test_light_and_wind_are_no_tampering(camera, change):
    assert camera.show(25, change) + camera.show(6) == []


def test_a_passing_lorry_is_no_tampering(camera):
    def lorry(pixels, share):
        return covered(np.roll(CLOTH, round(700 * share), axis=1), np.s_[60:])(pixels, 1)

    assert camera.show(14, lorry, 14) + camera.show(6) == []


def test_a_crowd_that_comes_or_goes_is_no_tampering():
    crowd = picture(*((x, y) for x in range(30, 300, 40) for y in (100, 200)))
    for first, then in ((YARD, crowd), (crowd, YARD)):
        camera = Watched([cv2.resize(first, SIZE_PX)])
        assert camera.show(5) + camera.show(20, covered(cv2.resize(then, SIZE_PX), np.s_[:])) == []


def test_a_camera_that_is_covered_from_the_start_is_never_proven_to_see(street):
    camera = Watched(street)
    assert camera.show(3, covered(90, np.s_[:])) == [] and not camera.watch.is_proven
    assert camera.show(3, covered(90, np.s_[:])) + camera.show(15) == ["covered", None]


@pytest.mark.parametrize("spoil", [covered(CLOTH, np.s_[:]), lambda pixels, _: np.roll(pixels, 20, axis=1)])
def test_a_restart_forgets_nothing_and_an_operator_may_accept_the_new_view(camera, street, spoil):
    stored = camera.watch.take_changed_view()
    assert camera.watch.take_changed_view() is None
    restarted = Watched(street, stored)
    assert restarted.show(3, spoil) == [] and not restarted.watch.is_proven
    assert restarted.show(5, spoil) + restarted.show(8) + restarted.show(8, spoil) == ["moved", None, "moved"]
    restarted.watch.accept()
    assert restarted.show(8, spoil) == [None]
    again = Watched(street, restarted.watch.take_changed_view())
    assert again.show(1, spoil) == [] and again.watch.is_proven


def test_a_damaged_stored_view_must_be_confirmed_again(camera, street):
    restarted = Watched(street, camera.watch.take_changed_view()[:1000])
    assert restarted.show(8) == ["unconfirmed"] and restarted.watch.take_changed_view() is None
    restarted.watch.accept()
    assert restarted.show(2) == [None]


def test_the_stored_view_holds_nothing_that_a_privacy_mask_hides(street):
    masks = {"window": [[100, 0], [384, 0], [384, 100], [100, 100]]}
    camera = Watched(street, privacy_masks=masks)
    camera.show(3)
    stored = camera.watch.take_changed_view()
    assert np.ptp(View.from_bytes(stored)[0].looks[0].grey[:48, 48:]) == 0
    assert Watched(street, stored, privacy_masks=masks).show(20) == []


def flaws_of(pictures, codec="libx264", spoil=bytes):
    """Each picture's, at 7 a second, after a real encoder and decoder."""
    encoder = av.CodecContext.create(codec, "w")
    encoder.width, encoder.height = SIZE_PX
    encoder.pix_fmt, encoder.framerate, encoder.gop_size = "yuvj420p" if codec == "mjpeg" else "yuv420p", 7, 14
    encoder.time_base, encoder.thread_count = 1 / encoder.framerate, 1
    # x265's own threads lower their priority, so on a busy machine they hardly run.
    x265 = {"preset": "ultrafast", "x265-params": "pools=none:frame-threads=1"}
    encoder.options = {"libx264": {"preset": "veryfast"}, "libx265": x265}.get(codec, {"qmax": "2"})
    decoder = av.CodecContext.create(encoder.codec.canonical_name, "r")
    decoder.thread_count, flaws, damage, found = 1, Flaws(), Damage(), []
    for number, pixels in enumerate(pictures):
        frame = av.VideoFrame.from_ndarray(pixels, format="rgb24")
        frame.pts = number
        for packet in encoder.encode(frame):
            try:
                decoded = decoder.decode(av.Packet(spoil(packet) if number > 35 else bytes(packet)))
            except av.FFmpegError:
                damage.note(number / 7, is_key=False, has_error=True)
                continue
            for each in decoded:
                damage.note(number / 7, is_key=each.key_frame, has_error=each.is_corrupt)
                found.append(flaws.update(each, number / 7, decoder.name, damage))
    return found


def noisy(pictures, sigma):
    random = np.random.default_rng(0)
    noises = (sigma * random.standard_normal((HEIGHT, WIDTH, 1), np.float32) for _ in count())
    return [(pixels + next(noises)).round().clip(0, 255).astype(np.uint8) for pixels in pictures]


@pytest.mark.slow
@pytest.mark.parametrize("codec", ["libx264", "mjpeg"])
def test_a_stream_that_repeats_itself_is_frozen_and_a_still_scene_is_not(street, codec):
    live = noisy(street[:35], 3)
    assert flaws_of(live + live[-1:] * 175, codec)[-1] == "frozen"
    assert flaws_of(live[:14] * 8, codec)[-1] == "frozen"
    assert flaws_of(live[:14] * 8 + street[40:80], codec)[-1] is None
    assert "frozen" not in flaws_of(live + noisy(street[34:35] * 175, 1), codec)
    assert "frozen" not in flaws_of(street[:1] * 140, codec)


@pytest.mark.slow
@pytest.mark.parametrize("codec", ["libx264", "libx265", "mjpeg"])
def test_one_bad_byte_in_800_is_corrupt(street, codec):
    random = np.random.default_rng(0)

    def spoil(packet):
        data = np.frombuffer(bytes(packet), np.uint8).copy()
        hit = random.random(len(data)) < 1 / 800
        data[hit] = random.integers(256, size=hit.sum())
        return data.tobytes()

    assert "corrupt" not in flaws_of(street, codec)
    assert flaws_of(street * 2, codec, spoil)[-100:].count("corrupt") > 60


@pytest.mark.slow
def test_an_exact_loop_in_which_nothing_moves_is_frozen(street):
    assert flaws_of(noisy(street[:1] * 14, 3) * 8, "mjpeg")[-1] == "frozen"


def test_a_flaw_blinds_every_zone_and_a_freeze_outlasts_a_restart(street):
    def reason_after(watch, flaw, start_s=0):
        for second in range(start_s, start_s + 6):
            watch.update(Frame(1, second, SIZE_PX, lambda size: cv2.resize(street[0], size), flaw=flaw), scene)
        return watch.reason

    scene, watch = Watched(street).scene, ViewWatch()
    flaws = ["unchanged", "corrupt", None, "frozen"]
    assert [reason_after(watch, flaw, 6 * row) for row, flaw in enumerate(flaws)] == [None, "corrupt", None, "frozen"]
    assert watch.blind_zones == BOTH and not watch.doubts_calibration
    restarted = ViewWatch(watch.take_changed_view())
    assert [reason_after(restarted, "unchanged"), reason_after(restarted, None, 6)] == ["frozen", None]
