from dataclasses import replace

import av
import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from staging import box_at, paint, red_box_detector, write_clip

from wideberth.core.errors import InputError
from wideberth.pipeline.camera import Pipeline
from wideberth.site.camera import Camera
from wideberth.video.clock import LiveClock, StreamClock
from wideberth.video.convert import Converter, Layout
from wideberth.video.recording import FrameFolder, Reading, VideoFile
from wideberth.video.writer import VideoWriter

DRAWN = {
    "source": "none",
    "frame_size": [1280, 720],
    "zones": {"yard": {"polygon": [[600, 300], [1200, 300], [1200, 700], [600, 700]]}},
}
STEADY = np.arange(40) / 10


def walk(times_s, size=(640, 360)):
    """Into the zone at 2.5 s."""
    return (paint(np.multiply([box_at(200 + 160 * t, 500, 200)], size[0] / 1280), size) for t in times_s)


def events_of(source):
    pipeline = Pipeline(Camera.model_validate(DRAWN), "test", model=red_box_detector(), size_px=source.size_px)
    return [event for frame in source.frames() for event in pipeline.process(frame).events]


def assert_walks_in(source):
    warning, alarm = events_of(source)
    assert (warning.kind, alarm.kind) == ("approach", "intrusion")
    assert warning.time_s + warning.seconds_to_entry == pytest.approx(2.5, abs=0.3)
    assert alarm.time_s == pytest.approx(2.7, abs=0.21)
    assert alarm.box[3] == pytest.approx(500 * source.size_px[0] / 1280, rel=0.02)


@pytest.mark.parametrize("size", [(640, 360), pytest.param((2688, 1512), marks=pytest.mark.slow)])
def test_zones_follow_the_size_of_the_stream(tmp_path, size):
    assert_walks_in(VideoFile(write_clip(tmp_path / "clip.mp4", walk(STEADY, size), STEADY)))


def test_another_aspect_ratio_is_named(tmp_path):
    with pytest.raises(InputError, match=r"1280x720.*640x480.*aspect ratio"):
        events_of(VideoFile(write_clip(tmp_path / "clip.mp4", walk([0], (640, 480)), [0])))


@pytest.mark.parametrize("degrees", [90, 180, -90])
def test_a_rotation_flag_is_applied(tmp_path, degrees):
    stored = (np.rot90(rgb, -degrees // 90) for rgb in walk(STEADY))
    assert_walks_in(VideoFile(write_clip(tmp_path / "phone.mp4", stored, STEADY, rotation=degrees)))


@pytest.mark.parametrize(("name", "header_rate"), [("clip.mp4", 10), ("clip.mkv", 2000), ("clip.ts", 25)])
def test_times_follow_the_timestamps(tmp_path, name, header_rate):
    times_s = np.concatenate([np.arange(0, 1, 0.04), np.arange(1, 2, 0.25), np.arange(2, 4, 0.1)])
    source = VideoFile(write_clip(tmp_path / name, walk(times_s), times_s + 7, header_rate))
    assert source.frame_times_s() == pytest.approx(times_s, abs=0.002)
    assert_walks_in(source)
    assert source.fault is None


def test_a_header_rate_of_zero(shared):
    times_s = VideoFile(shared / "data/video/unlabelled/doorbell.mkv").frame_times_s()
    assert times_s[0] == 0 and times_s[-1] == pytest.approx(5.9, abs=0.1)


def test_a_folder_is_read_in_counting_order(tmp_path):
    for number, rgb in enumerate(walk(STEADY), 1):
        cv2.imwrite(str(tmp_path / f"frame{number}.PNG"), rgb[..., ::-1])
    (tmp_path / "._frame1.PNG").write_bytes(b"left by macOS")
    assert_walks_in(FrameFolder(tmp_path, Reading(fps=10)))


@pytest.mark.parametrize(
    ("name", "details"),
    [("cut.mp4", {"options": {"movflags": "faststart"}}), ("cut.mkv", {}), ("cut.avi", {"codec": "mpeg4"})],
)
def test_a_truncated_file_gives_its_frames_and_says_so(tmp_path, name, details):
    noise = (np.random.default_rng(i).integers(255, size=(96, 128, 3), dtype=np.uint8) for i in range(40))
    path = write_clip(tmp_path / name, noise, STEADY, **details)
    whole = VideoFile(path)
    assert len(list(whole.frames())) == 40 and whole.fault is None
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    source = VideoFile(path)
    times_s = [frame.time_s for frame in source.frames()]
    assert 5 < len(times_s) < 30
    assert "ended early" in source.fault
    assert source.frame_times_s() == times_s


@given(st.lists(st.none() | st.floats(-1e5, 1e5), min_size=2))
def test_the_clock_starts_at_zero_and_only_goes_forward(stamps_s):
    clock = StreamClock()
    times_s = [clock.tick(stamp_s) for stamp_s in stamps_s]
    assert times_s[0] == 0 and (np.diff(times_s) >= 0).all()


def test_written_video_is_h264_for_browsers_with_the_same_times(tmp_path):
    writer, times_s = VideoWriter(tmp_path / "out.mp4"), [0, 0.04, 0.5, 0.6]
    for time_s in times_s:
        writer.write(paint([], (321, 241)), time_s)
    writer.close()
    with av.open(tmp_path / "out.mp4") as container:
        decoder = container.streams.video[0].codec_context
        assert (decoder.name, decoder.pix_fmt) == ("h264", "yuv420p")
    data = (tmp_path / "out.mp4").read_bytes()
    assert data.index(b"moov") < data.index(b"mdat")
    assert VideoFile(tmp_path / "out.mp4").frame_times_s() == pytest.approx(times_s)


@pytest.mark.parametrize("rotate", [0, 90, 180, 270])
@pytest.mark.parametrize(("colorspace", "color_range", "aspect"), [(2, 0, 1.0), (1, 1, 1.5), (5, 2, 1.0)])
def test_a_crop_is_that_part_of_the_whole_picture(rotate, colorspace, color_range, aspect):
    blobs = cv2.resize(np.random.default_rng(0).integers(255, size=(6, 8, 3), dtype=np.uint8), (640, 480))
    picture = av.VideoFrame.from_ndarray(blobs, format="rgb24").reformat(format="yuv420p")
    picture.colorspace, picture.color_range = colorspace, color_range
    frame = Converter(Layout(rotate)).frame(picture, aspect, 1, 0.0)
    for each in (frame, replace(frame, size_px=frame.scaled_size_px(0.5))):
        quick, plain = (one.crop((30, 50, 131, 230), (48, 96)) for one in (each, replace(each, part=None)))
        assert quick.shape == (96, 48, 3) and np.abs(quick.astype(int) - plain).mean() < 2
        assert each.crop((0, 0, 1, 1), (8, 8)).shape == (8, 8, 3)


@pytest.mark.parametrize(
    "stamp_s",
    [
        lambda t: min(t, 5),
        lambda t: 1.25 * t,
        lambda t: t + 3 * (t > 5),
        lambda t: t - 3 * (t > 5),
        lambda t: t * 7 / 25,
        lambda t: None,
    ],
    ids=["stop", "fast", "jump", "jump back", "7 called 25", "none"],
)
def test_live_times_follow_arrival_whatever_the_stamps_say(stamp_s):
    clock, arrivals_s = LiveClock(), np.arange(210) / 7
    times_s = np.array([clock.tick(stamp_s(arrived_s), arrived_s) for arrived_s in arrivals_s])
    assert np.abs(times_s - arrivals_s).max() <= 0.251
    assert np.diff(times_s)[5:] == pytest.approx(1 / 7, abs=0.01)


def test_good_stamps_take_jitter_and_stalls_out_of_live_times():
    clock, taken_s = LiveClock(), np.arange(250) / 25
    delays_s = np.random.default_rng(0).uniform(0, 0.1, 250) * (taken_s > 0)
    arrivals_s = np.maximum.accumulate(np.where((taken_s > 4) & (taken_s < 6), 6 + taken_s / 100, taken_s + delays_s))
    assert [clock.tick(*pair) for pair in zip(taken_s, arrivals_s, strict=True)] == pytest.approx(taken_s)
