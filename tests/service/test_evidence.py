"""Snapshots and clips, and what must not be in them."""

import base64
import io
import json
import stat
from types import SimpleNamespace

import av
import cv2
import numpy as np
import pytest
from service.parts import wait_for
from service.running import camera_keys, write_site
from service.stage import FPS, INSIDE, OUTSIDE, RedDetectors, film, find_red, picture, walk

import wideberth
from wideberth.runtime.evidence import join_clips
from wideberth.video.clips import remux
from wideberth.video.packet_buffer import Chunk, PacketBuffer
from wideberth.video.recording import VideoFile

WINDOW = [[20, 20], [100, 20], [100, 80], [20, 80]]


def pictures_of(data):
    with av.open(io.BytesIO(data)) as container:
        assert container.streams.video[0].codec_context.name == "h264"
        frames = list(container.decode(video=0))
    assert frames[0].key_frame
    return [np.rot90(frame.to_ndarray(format="rgb24"), frame.rotation // 90) for frame in frames]


def decoded(jpeg):
    return cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR)[..., ::-1]


def feet_x(pixels):
    boxes = find_red(pixels[None])[0][0]
    return (boxes[0, 0] + boxes[0, 2]) / 2 if len(boxes) else None


def test_a_clip_is_the_cameras_own_video_from_a_keyframe_seconds_before_the_entry(rtsp, tmp_path, serve):
    source = film(tmp_path / "entry.mp4", walk(empty_s=4.4))
    running = serve({"gate": camera_keys(rtsp.url("open"))})
    rtsp.feed("open", source)

    def with_full_pre_roll():  # a reader that joins late has less to go back to, so the next time round counts too
        for incident in running.api.read("/api/incidents", kind="intrusion"):
            for clip in incident["clips"] if incident["snapshot"] else ():  # a warning's clip may come first
                frames = pictures_of(running.api.get(clip["url"]).content)
                entry = next((n for n, pixels in enumerate(frames) if (feet_x(pixels) or 0) > 160), 0)
                if entry >= 2 * FPS:
                    return incident, clip, frames
        return None

    incident, clip, frames = wait_for(with_full_pre_roll)
    originals = {pixels.tobytes() for pixels in pictures_of(source.read_bytes())}
    assert all(pixels.tobytes() in originals for pixels in frames), "remuxed, so not one pixel has changed"
    assert feet_x(decoded(running.api.get(incident["snapshot"]).content)) > 160
    assert running.api.get(clip["url"], headers={"range": "bytes=0-9"}).status_code == 206
    for path in (running.data, *running.data.rglob("*")):
        assert stat.S_IMODE(path.stat().st_mode) & 0o077 == 0, path


def test_drafts_that_overlap_are_joined_with_each_picture_once(tmp_path):
    recording = VideoFile(film(tmp_path / "walk.mp4", walk(empty_s=2, standing_s=2)))
    recording.tape = PacketBuffer(60)
    times_s = [frame.time_s for frame in recording.frames()]
    pieces = {start_s: tmp_path / f"{start_s}.mp4" for start_s in (0.0, 2.0, 3.0)}
    for (start_s, path), end_s in zip(pieces.items(), (2.6, 3.4, 60), strict=True):
        remux(recording.tape.cut(start_s, start_s, end_s), path)
    join_clips(pieces, tmp_path / "joined.mp4")
    assert [frame.time_s for frame in VideoFile(tmp_path / "joined.mp4").frames()] == pytest.approx(times_s, abs=0.01)


def test_a_cut_holds_one_connection_from_a_keyframe_and_the_tape_stays_short():
    old, new = (SimpleNamespace(intra_only=False, name=name) for name in ("old", "new"))
    tape = PacketBuffer(keep_s=9)
    for second in range(30):  # a keyframe every four seconds, and a reconnection between two of them
        tape.add(Chunk(old if second < 26 else new, b"", second % 4 == 0, second, second))
    assert [chunk.arrived_s for chunk in tape.cut(0, 23, 40)] == list(range(20, 26))
    assert [chunk.arrived_s for chunk in tape.cut(20, 29, 40)] == [28, 29]


def test_masks_and_blurring_reach_every_picture_that_is_stored_or_shown(camera, serve):
    camera.show(INSIDE, OUTSIDE)
    ignored = [[0, 150], [90, 150], [90, 230], [0, 230]]  # nobody is tracked here, yet they must be blurred
    keys = camera_keys(camera.url, privacy_masks={"window": WINDOW}, masks={"pavement": ignored}, blur_people=True)
    running = serve({"gate": keys})
    api = running.api
    incident = api.wait_for_clip()
    wait_for(lambda: api.read(f"/api/incidents/{incident['id']}")["snapshot"])
    shown = [
        decoded(api.get(api.read(f"/api/incidents/{incident['id']}")["snapshot"]).content),
        decoded(api.get("/api/cameras/gate/frame.jpg").content),
        decoded(base64.b64decode(api.read("/api/cameras/gate/view")["picture"].split(",")[1])),
        *pictures_of(api.get(incident["clips"][0]["url"]).content),
    ]
    assert stripes(picture(INSIDE), INSIDE) > 20
    for pixels in shown:
        assert_private(pixels, INSIDE, OUTSIDE)
    api.post(f"/api/incidents/{incident['id']}/acknowledge", json={"verdict": "not_a_person"}).raise_for_status()
    assert not (running.data / "feedback").exists()


def stripes(pixels, foot):
    x, y = foot
    return np.abs(np.diff(pixels[y - 48 : y - 8, x - 4 : x + 4].astype(float).mean(2), axis=0)).mean()


def assert_private(pixels, *feet):
    assert pixels[24:76, 24:96].max() < 20
    assert pixels[90:120, 110:150].mean() > 50, "the rest of the picture is left alone"
    assert all(stripes(pixels, foot) < 5 for foot in feet)


@pytest.mark.parametrize("masked", [False, True])
def test_the_clip_of_a_turned_phone_is_upright(masked, tmp_path, serve):
    source = film(tmp_path / "phone.mp4", [np.rot90(picture(INSIDE), -1)] * 30, rotation=90)
    api = serve({"gate": camera_keys(source, privacy_masks={"window": WINDOW} if masked else {})}).api
    pixels = pictures_of(api.get(api.wait_for_clip()["clips"][0]["url"]).content)[0]
    assert feet_x(pixels) == pytest.approx(INSIDE[0], abs=2)
    assert (pixels[24:76, 24:96].max() < 20) == masked


def test_watch_masks_its_video_too(tmp_path):
    source = film(tmp_path / "clip.mp4", [picture()] * 3)
    site = write_site(tmp_path, {"gate": camera_keys(source, privacy_masks={"window": WINDOW})})
    list(wideberth.watch(site, out=tmp_path / "out", video=True, model=RedDetectors().detector))
    for pixels in pictures_of((tmp_path / "out" / "video" / "gate.mp4").read_bytes()):
        assert_private(cv2.resize(pixels, (320, 240)))


def test_only_not_a_person_keeps_feedback_and_its_spot_can_be_silenced_for_good(camera, serve):
    camera.show(INSIDE)
    running = serve({"gate": camera_keys(camera.url)})
    api, feedback = running.api, running.data / "feedback"
    [incident] = wait_for(lambda: [found for found in api.read("/api/incidents") if found["snapshot"]])

    def judge(verdict, **more):
        api.post(f"/api/incidents/{incident['id']}/acknowledge", json={"verdict": verdict, **more}).raise_for_status()
        return sorted(feedback.glob("*.json"))

    assert not judge("seen") + judge("allowed_person")
    [note] = [json.loads(path.read_text()) for path in judge("not_a_person")]
    assert (note["box"], (feedback / note["picture"]).exists()) == (incident["event"]["box"], True)
    assert not judge("seen"), "a change of mind takes it back"
    judge("not_a_person", ignore_spot=True)
    running.close()
    api = serve().api
    api.wait_for_looks(3)
    api.wait_for_zone("clear")
    camera.show(INSIDE, (240, 180))
    assert len(api.wait_for_events("intrusion", 2)) == 2, "someone beside the spot still alarms"
