import numpy as np
import pytest
from staging import SIZE, SQUARE, Stage, box_at, paint, red_box_detector, scene_of

from wideberth.core.card import Preprocessing
from wideberth.core.detections import Detections
from wideberth.core.frame import Frame
from wideberth.core.region import Region
from wideberth.geometry.boxes import shares_within
from wideberth.perception.detect.mosaic import detect_in_regions
from wideberth.perception.roi.background import Background
from wideberth.perception.roi.cadence import Cadence, Pace
from wideberth.perception.roi.motion import MotionDetector
from wideberth.perception.roi.planner import Planner
from wideberth.perception.track.tracker import Tracker
from wideberth.pipeline.camera import Pipeline
from wideberth.site.camera import Camera


def watch(picture_at, seconds, detector=None, fps=10, size=SIZE, **camera):
    camera = Camera.model_validate({"source": "none", **camera})
    pipeline = Pipeline(camera, "test", model=detector or red_box_detector(), size_px=size)
    return [
        pipeline.process(Frame.from_pixels(i + 1, i / fps, picture_at(i / fps))) for i in range(round(seconds * fps))
    ]


def alarm_times(views):
    return [event.time_s for view in views for event in view.events if event.kind == "intrusion"]


@pytest.mark.parametrize("appears_s", [2.05, 2.45, 2.95])
def test_a_dim_distant_person_who_is_no_movement_is_found_within_a_second(appears_s):
    views = watch(lambda t: paint([box_at(500, 450, 45)] * (t > appears_s), colour=(95, 88, 88)), 5)
    (alarm_s,) = alarm_times(views)
    assert alarm_s - appears_s <= 1


def test_a_flash_hides_nobody():
    (alarm_s,) = alarm_times(watch(lambda t: paint([box_at(500, 450)] * (t > 2.25), ground=200 if t > 2.25 else 20), 4))
    assert alarm_s < 2.7


def test_someone_who_stays_still_stays_present():
    views = watch(lambda t: paint([box_at(500, 450)]), 12, zones={"yard": {"polygon": SQUARE}})
    assert len(alarm_times(views)) == 1
    assert all(view.zones[0].occupancy == 1 for view in views[10:])


def test_following_costs_a_fraction_of_searching_every_frame():
    detector = red_box_detector()
    views = watch(lambda t: paint([box_at(100 + 80 * t, 450, 150)]), 10, detector, fps=25)
    assert views[-1].tracks[0].foot_xy == pytest.approx((100 + 80 * 9.96, 450), abs=4)
    assert all(len(view.tracks) == 1 for view in views[15:])
    assert sum(view.looked for view in views) <= 100
    assert detector.pixels_seen < 0.15 * 100 * 768 * 576


def test_a_small_person_is_found_after_a_long_run_of_large_ones():
    def picture(t):
        return paint([box_at(200, 700, 500)] + [box_at(800, 200, 44)] * (t > 10))

    assert alarm_times(watch(picture, 15))[1] < 15


def test_the_user_can_state_a_smaller_person():
    def picture(t):
        return paint([box_at(500, 450, 14, 8)])

    assert not alarm_times(watch(picture, 1))
    assert alarm_times(watch(picture, 1, smallest_person_px=14))


def test_a_crowd_is_all_tracked():
    boxes = [box_at(60 + 95 * column, 80 + 75 * row, 60) for column in range(10) for row in range(10)]
    assert len(alarm_times(watch(lambda t: paint(boxes), 1))) == 100


def test_a_model_of_one_size_works():
    detector = red_box_detector(preprocessing=Preprocessing(fixed_size_px=(256, 256)))
    views = watch(lambda t: paint([box_at(300 + 100 * t, 450)]), 3, detector, zones={"yard": {"polygon": SQUARE}})
    assert alarm_times(views) == [pytest.approx(1.15, abs=0.2)]


@pytest.mark.parametrize("fps", [7, 10, 15, 25, 30])
@pytest.mark.parametrize("foot_xy", [(405, 305), (695, 595)])
def test_the_rules_area_is_swept_each_second_at_any_frame_rate(fps, foot_xy):
    for appears_s in (1.05, 1.3, 1.55):

        def picture(t, appears_s=appears_s):
            return paint([box_at(*foot_xy, 120)] * (t > appears_s), colour=(95, 88, 88))

        (alarm_s,) = alarm_times(watch(picture, 2.7, fps=fps, zones={"yard": {"polygon": SQUARE}}))
        assert alarm_s - appears_s <= 1 + 1 / fps


def test_a_still_picture_is_seldom_searched_and_a_faint_newcomer_anywhere_is_found():
    detector, door = red_box_detector(), {"door": {"polygon": [[100, 50], [200, 50], [200, 150]]}}
    views = watch(lambda t: paint([box_at(900, 700)] * (t > 30), colour=(95, 88, 88)), 31.2, detector, zones=door)
    assert len(views[-1].tracks) == 1
    assert detector.pixels_seen < 7 * 768 * 576


def test_someone_at_rest_is_seldom_looked_at_until_they_move():
    def picture(t):
        return paint([box_at(300 + 100 * max(t - 10, 0), 450)], colour=(130, 10, 10))

    views = watch(picture, 12, zones={"yard": {"polygon": SQUARE}})
    assert sum(view.looked for view in views[50:100]) <= 8
    assert alarm_times(views) == [pytest.approx(11.15, abs=0.15)]


@pytest.mark.parametrize(("gap_px", "looks"), [(300, 5.5), (20, 10)])
def test_people_who_overlap_are_looked_at_more_often(gap_px, looks):
    stage = Stage()
    stage.play(lambda t: [box_at(500, 450), box_at(500 + gap_px, 480, 130)], 1)
    cadence = Cadence()
    taken = sum(cadence.takes(frame / 30, hurry=stage.tracker.is_unsure) for frame in range(300))
    assert taken == pytest.approx(10 * looks, abs=2)


@pytest.mark.parametrize("quarter_turns", [1, 3])
def test_a_turned_region_gives_those_who_lie_across_it_in_the_frames_pixels(quarter_turns):
    lying, standing = (330, 420, 450, 460), box_at(560, 400)
    frame = Frame.from_pixels(1, 0, paint([lying, standing]))
    regions = [Region((300, 250, 620, 500), 0.5, quarter_turns), Region((0, 0, 200, 100), 1.0)]
    found, cut, _ = detect_in_regions(red_box_detector(), frame, regions, 0.3, 0.5)
    assert found.xyxy.tolist() == [pytest.approx(lying, abs=2)] and not cut.any()


def test_two_who_overlap_do_not_hurry_the_looks_at_everyone_else():
    def follow(gap_px):
        def boxes(t):
            steady = [box_at(60 + 110 * column + 20 * t, 620 + 160 * row) for column in range(7) for row in range(2)]
            return [*steady, box_at(300 + 20 * t, 200), box_at(300 + gap_px + 20 * t, 230, 130)]

        scene, seen = scene_of(), []
        tracker, motion = Tracker(SIZE), MotionDetector(SIZE)
        planner = Planner(scene, motion, Background(motion), red_box_detector().card)
        for time_s in np.arange(150) / 30:
            frame, xyxy = Frame.from_pixels(1, time_s, paint([])), np.array(boxes(time_s))
            if look := planner.plan(frame, tracker.expect, Pace.HURRIED if tracker.is_unsure else Pace.USUAL, ()):
                shown = [region.xyxy for region in look.regions + look.scans]
                xyxy = xyxy[shares_within(xyxy, np.reshape(shown, (-1, 4))).max(1, initial=0) > 0.99]
                tracker.update(
                    Detections(xyxy, np.full(len(xyxy), 0.8), np.zeros(len(xyxy), int)), time_s, resting=look.resting
                )
                seen.append(len(xyxy))
            assert time_s < 0.5 or [track.unseen_s for track in tracker.tracks(time_s)] == [0] * 16
        return len(seen), sum(seen)

    (usual_looks, _), (looks, found) = follow(300), follow(20)
    assert looks > 1.6 * usual_looks and found < 0.8 * 16 * looks


def test_a_rule_that_awaits_someone_gets_its_look_at_them():
    def picture(t):
        return paint([box_at(200 + 100 * t, 450), box_at(100, 700)])

    (alarm_s,) = alarm_times(watch(picture, 3, fps=30, zones={"yard": {"polygon": SQUARE}}))
    assert 2 < alarm_s < 2.31
