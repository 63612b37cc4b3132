"""What recorders really save gives the events of the clean file."""

from datetime import UTC, datetime
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
from runtime.test_video import DRAWN, STEADY, walk
from staging import red_box_detector, write_clip

from wideberth.cli.watch import DEMO_SITE
from wideberth.core.errors import InputError
from wideberth.perception.detect.detector import Detector
from wideberth.pipeline.camera import Pipeline
from wideberth.pipeline.upright import missing_rotation
from wideberth.site.camera import Camera
from wideberth.video.clips import remux
from wideberth.video.packet_buffer import PacketBuffer
from wideberth.video.sources import open_source

EIGHT = datetime(2026, 3, 1, 8, tzinfo=UTC)


def encode(path, pictures, rate=10, codec="libx264", aspect=None, created=None, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(path, "w") as container:
        container.metadata.update({"creation_time": created} if created else {})
        stream = container.add_stream(codec, rate, options=options)
        encoder, pictures = stream.codec_context, list(pictures)
        encoder.height, encoder.width = pictures[0].shape[:2]
        encoder.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        if aspect:
            encoder.sample_aspect_ratio = aspect
        for rgb in pictures:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.ascontiguousarray(rgb), format="rgb24")))
        container.mux(stream.encode())
    return path


def opened(source, folder, **keys):
    camera = Camera.model_validate(DRAWN | {"source": source} | keys)
    return camera, open_source(camera, folder)


def events_of(source, folder, **keys):
    camera, recording = opened(source, folder, **keys)
    pipeline = Pipeline(camera, "test", model=red_box_detector(), size_px=recording.size_px)
    return [event for frame in recording.frames() for event in pipeline.process(frame).events]


@pytest.fixture(scope="module")
def assert_clean(tmp_path_factory):
    path = encode(tmp_path_factory.mktemp("clean") / "clean.mp4", walk(STEADY))
    clean = events_of(path.name, path.parent)

    def check(events, scale=1.0):
        assert [event.kind for event in events] == [event.kind for event in clean] == ["approach", "intrusion"]
        assert events[0].tracks == events[1].tracks
        assert events[1].time_s == pytest.approx(clean[1].time_s, abs=0.21)
        assert np.divide(events[1].box, scale) == pytest.approx(clean[1].box, abs=20)

    return check


def squeezed(size_px):
    return [cv2.resize(rgb, size_px) for rgb in walk(STEADY)]


@pytest.mark.parametrize(("name", "codec"), [("raw.264", "libx264"), ("raw.hevc", "libx265")])
def test_a_raw_stream_plays_at_its_own_rate(name, codec, tmp_path, assert_clean):
    encode(tmp_path / name, walk(STEADY), codec=codec)
    assert_clean(events_of(name, tmp_path))
    assert opened(name, tmp_path, fps=5)[1].frame_times_s() == pytest.approx(2 * STEADY)


@pytest.mark.parametrize(
    ("name", "details"),
    [("raw.mjpeg", {"codec": "mjpeg"}), ("raw.hevc", {"codec": "libx265", "x265-params": "vui-timing-info=0"})],
)
def test_a_raw_stream_with_no_rate_asks_for_it(name, details, tmp_path):
    encode(tmp_path / "folder" / name, walk(STEADY[:5]), **details)
    for source in (f"folder/{name}", "folder"):
        with pytest.raises(InputError, match="`fps`"):
            opened(source, tmp_path)
        assert opened(source, tmp_path, fps=10)[1].frame_times_s() == pytest.approx(STEADY[:5])


@pytest.mark.parametrize("name", ["flagged.mp4", "flagged.mkv", "flagged.ts"])
def test_flagged_pixels_are_made_square(name, tmp_path, assert_clean):
    encode(tmp_path / name, squeezed((360, 360)), aspect=Fraction(16, 9))
    assert opened(name, tmp_path, frame_size=None, zones={})[1].size_px == (640, 360)
    assert_clean(events_of(name, tmp_path))


def test_shapes_that_were_drawn_on_the_stored_pixels_still_fit(tmp_path):
    encode(tmp_path / "flagged.mp4", squeezed((360, 360)), aspect=Fraction(16, 9))
    zones = {"yard": {"polygon": [[169, 150], [338, 150], [338, 350], [169, 350]]}}
    alarm = events_of("flagged.mp4", tmp_path, frame_size=[360, 360], zones=zones)[-1]
    assert (alarm.kind, alarm.time_s) == ("intrusion", pytest.approx(2.7, abs=0.21))


@pytest.mark.parametrize(
    ("size_px", "aspect", "keys"),
    [((704, 576), None, {}), ((352, 288), Fraction(12, 11), {}), ((640, 480), None, {"squeezed": True})],
)
def test_a_squeezed_sub_stream_takes_the_shape_of_its_view(size_px, aspect, keys, tmp_path, assert_clean):
    encode(tmp_path / "sub.mp4", squeezed(size_px), aspect=aspect)
    assert_clean(events_of("sub.mp4", tmp_path, **keys), scale=size_px[1] / 360)


def test_shapes_that_were_drawn_on_a_sub_stream_fit_the_main_stream(tmp_path, assert_clean):
    encode(tmp_path / "main.mp4", walk(STEADY))
    zones = {"yard": {"polygon": [[330, 240], [660, 240], [660, 560], [330, 560]]}}
    assert_clean(events_of("main.mp4", tmp_path, frame_size=[704, 576], zones=zones))


@pytest.mark.parametrize(("rotate", "flag"), [(90, 0), (180, 0), (270, 0), (-90, 0), (90, -90)])
def test_rotate_makes_the_picture_upright(rotate, flag, tmp_path, assert_clean):
    stored = (np.rot90(rgb, (rotate - flag) // 90) for rgb in walk(STEADY))
    write_clip(tmp_path / "side.mp4", stored, STEADY, rotation=flag)
    assert_clean(events_of("side.mp4", tmp_path, rotate=rotate))


def test_rotate_holds_for_a_folder_of_frames_and_is_suggested(tmp_path, assert_clean):
    for number, rgb in enumerate(walk(STEADY)):
        cv2.imwrite(str(tmp_path / f"{number}.bmp"), np.rot90(rgb)[..., ::-1])
    assert_clean(events_of(".", tmp_path, rotate=90, fps=10))
    with pytest.raises(InputError, match=r"aspect ratio.*`rotate`"):
        events_of(".", tmp_path, fps=10)


@pytest.mark.slow
@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_a_missing_rotate_is_told_from_the_people(degrees):
    recording = open_source(Camera(source="pets-demo.mp4", rotate=-degrees), DEMO_SITE.parent)
    assert missing_rotation(recording.frames(), Detector.load()) == degrees


def cut(folder, names, created=(None, None)):
    """The walk in two files, joined as the person nears the zone."""
    for name, times_s, made in zip(names, (STEADY[:20], STEADY[20:]), created, strict=True):
        encode(folder / name, walk(times_s), created=made)


@pytest.mark.parametrize(
    ("names", "created", "keys", "start"),
    [
        (["9.mp4", "10.mp4"], [None] * 2, {}, None),
        (["9.mp4", "10.mp4"], [None] * 2, {"start_time": EIGHT}, EIGHT),
        (["b.mp4", "a.mkv"], ["2026-03-01T08:00:00Z", "2026-03-01T08:00:02Z"], {}, EIGHT),
        (["1.mp4", "2.mp4"], ["2026-05-05T12:00:01Z", "2026-05-05T12:00:01Z"], {}, None),
        (["ch1_20260301090000.ts", "ch1_20260301090002.ts"], [None] * 2, {}, None),
        (["2026-03-01_09-00-00.mp4", "2026-03-01_09-00-03.mp4"], [None] * 2, {"time_zone": "Europe/Oslo"}, EIGHT),
        (["20260301_090000.mp4", "20260301_090002.mp4"], ["2026-03-01T08:00:00Z", "2026-03-01T08:00:02Z"], {}, EIGHT),
        (["z-20260301T080000Z.264", "a-20260301T080002Z.264"], [None] * 2, {}, EIGHT),
        (["2026-03-01/08/00.00.mp4", "2026-03-01/08/00.02.mp4"], [None] * 2, {"time_zone": "UTC"}, EIGHT),
        (["1772352000.mp4", "1772352002.mp4"], [None] * 2, {}, EIGHT),
    ],
)
def test_a_recorders_files_are_one_camera(names, created, keys, start, tmp_path, assert_clean):
    cut(tmp_path, names, created)
    cv2.imwrite(str(tmp_path / "thumbnail.jpg"), next(walk([0])))
    for source in (".", names):
        assert_clean(events := events_of(source, tmp_path, **keys))
        assert (start and pytest.approx(start.timestamp() + events[1].time_s, abs=0.01)) == (
            events[1].time and events[1].time.timestamp()
        )


@pytest.mark.parametrize("suffix", ["mp4", "ts", "264"])
def test_a_clip_runs_across_a_join(suffix, tmp_path):
    cut(tmp_path / "files", [f"1.{suffix}", f"2.{suffix}"])
    recording = opened("files", tmp_path)[1]
    recording.tape = PacketBuffer(60)
    times_s = [frame.time_s for frame in recording.frames()]
    remux(recording.tape.cut(0, 3, 4), tmp_path / "clip.mp4")
    assert opened("clip.mp4", tmp_path)[1].frame_times_s() == pytest.approx(times_s, abs=0.01)


def test_gaps_are_kept_and_overlaps_are_shown_once(tmp_path):
    for name in ("20260301T080000Z", "20260301T080003Z", "20260301T090000Z"):
        encode(tmp_path / f"{name}.mp4", walk(range(5), (64, 36)), rate=1)
    recording = opened(".", tmp_path)[1]
    assert recording.frame_times_s() == [*range(8), *range(3600, 3605)]
    assert [frame.number for frame in recording.frames()] == list(range(1, 14))
    assert (recording.duration_s, recording.gaps_s, recording.fault) == (3605, 3592, None)


@pytest.mark.parametrize("kept_share", [1.0, 0.8])
def test_more_cores_give_the_same_pictures_even_of_a_file_that_is_cut_short(kept_share, tmp_path):
    whole = encode(tmp_path / "whole.mp4", walk(STEADY), g="10")
    with av.open(whole) as reader, av.open(path := tmp_path / "a.mp4", "w", options={"movflags": "faststart"}) as out:
        stream = out.add_stream_from_template(reader.streams.video[0])
        for packet in filter(lambda packet: packet.size, reader.demux()):
            packet.stream = stream
            out.mux(packet)
    path.write_bytes(path.read_bytes()[: round(kept_share * path.stat().st_size)])
    readings = []
    for cores in (1, 2, 16):
        recording = opened(path.name, tmp_path)[1]
        recording.cores = cores
        pictures = [(frame.time_s, hash(frame.grey(frame.size_px).tobytes())) for frame in recording.frames()]
        readings.append((pictures, recording.fault))
    assert readings[0] == readings[1] == readings[2]
    assert len(pictures) > 10
    assert bool(recording.fault) == (kept_share < 1)


def test_decoding_ahead_takes_nothing_from_the_seconds_before_an_event(tmp_path):
    recording = opened(encode(tmp_path / "slow.mp4", walk(range(20), (64, 36)), rate=1, g="1").name, tmp_path)[1]
    recording.tape, recording.cores = PacketBuffer(3), 4
    for frame in recording.frames():
        first = recording.tape.cut(frame.time_s - 3, frame.time_s, frame.time_s)[0]
        assert first.arrived_s == max(frame.time_s - 3, 0)


def test_a_file_that_is_still_being_written_is_named_and_costs_no_other(tmp_path, assert_clean):
    cut(tmp_path, ["1.mp4", "2.mp4"])
    (tmp_path / "3.mp4").write_bytes((tmp_path / "2.mp4").read_bytes()[:500])
    recording = opened(".", tmp_path)[1]
    assert len(list(recording.frames())) == 40 and "3.mp4" in recording.fault


@pytest.mark.parametrize(
    ("source", "cause"),
    [(".", "several cameras"), (["gone.mp4"], "no such file"), (["rtsp://127.0.0.1/a"], "only video files")],
)
def test_what_is_not_one_cameras_files_is_refused(source, cause, tmp_path):
    cut(tmp_path, ["ch1_20260301080000.mp4", "ch2_20260301080000.mp4"])
    with pytest.raises(InputError, match=cause):
        opened(source, tmp_path)
