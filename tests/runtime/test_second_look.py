"""The second look and the background, with red boxes for people and a judge who says what the test wants."""

import numpy as np
import pytest
from staging import FLAT_GROUND, SQUARE, box_at, paint, red_box_detector

from wideberth import InputError, Pipeline
from wideberth.core.frame import Frame
from wideberth.core.verdict import Verdict
from wideberth.perception.second_look import square_around
from wideberth.perception.track.realness import Evidence, Fitted
from wideberth.perception.track.settings import Noise
from wideberth.perception.verification import is_in_doubt

YARD = {"zones": {"yard": {"polygon": SQUARE}}}
DARK_RED = (130, 10, 10)
"""The usual red is as bright as the ground, and so is no movement."""
GREY_COAT = (200, 200, 200)
"""The detector does not find it."""


@pytest.fixture
def judge(monkeypatch):
    class Judge:
        person, worker, lying, looks, large, opinions = 5.0, -5.0, -2.0, 0, None, 0

        def judge(self, frame, xyxy):
            self.looks += 1
            return Verdict(self.person, 5, self.lying, -5, 5, -5)

        def opinion(self, frame, xyxy):
            self.opinions += 1
            return Verdict(self.person if self.large is None else self.large, 5, -2, -5, self.worker, -5)

    judge = Judge()
    monkeypatch.setattr("wideberth.perception.perception.bundled_second_look", lambda: judge)
    return judge


def play(picture_at, seconds, camera=YARD, second_look=True, fps=5):
    pipeline = Pipeline(camera, model=red_box_detector(second_look=second_look))
    results = [pipeline.process(picture_at(i / fps), i / fps) for i in range(round(seconds * fps))]
    return [event.kind for result in results for event in result.events if event.kind != "approach"], results[-1]


def walker(t):
    return box_at(min(200 + 100 * t, 550), 450)


def test_a_look_alike_raises_nothing_and_is_seldom_looked_at_again(judge):
    judge.person = -5
    assert play(lambda t: paint([box_at(500, 450)]), 30)[0] == []
    assert judge.looks < 15 and judge.opinions < 10


@pytest.mark.parametrize(("small", "large", "kinds"), [(0.5, -6, []), (-1.5, 4, ["intrusion"])])
def test_the_large_network_settles_what_the_small_leaves_in_doubt(judge, small, large, kinds):
    judge.person, judge.large = small, large
    assert play(lambda t: paint([box_at(500, 450)]), 10)[0] == kinds
    assert 0 < judge.opinions < 8


def test_the_large_network_is_not_asked_about_a_plain_walker(judge):
    play(lambda t: paint([walker(t)]), 10)
    assert judge.opinions == 0


def test_the_small_network_alone_cannot_end_a_hold(judge):
    def picture(t):
        judge.person, judge.large = (5, 5) if t < 5 else (-6, 1)
        return paint([walker(t)]) if t < 5 else paint([(510, 420, 610, 452)], colour=GREY_COAT)

    assert play(picture, 40)[0] == ["intrusion", "person_down"]


def test_no_later_doubt_ends_someone_who_was_plainly_there(judge):
    def picture(t):
        judge.person = 5 if t < 4 else -6
        return paint([walker(t)])

    kinds, last = play(picture, 30)
    assert kinds == ["intrusion"] and last.zones[0].status == "alarm"


@pytest.mark.parametrize("second_look", [True, False])
def test_someone_who_falls_out_of_the_detectors_sight_is_still_there(judge, second_look):
    def picture(t):
        return paint([walker(t)]) if t < 5 else paint([(510, 420, 610, 452)], colour=GREY_COAT)

    kinds, last = play(picture, 60, second_look=second_look)
    assert kinds == ["intrusion", "person_down"]
    assert last.tracks[0].xyxy == pytest.approx((510, 420, 610, 452), abs=6)


def test_the_legs_of_someone_behind_a_sign_are_nobody_lying(judge):
    def picture(t):
        return paint([walker(t)]) if t < 5 else paint([(526, 428, 574, 450)], colour=GREY_COAT)

    kinds, last = play(picture, 30)
    assert kinds == ["intrusion"] and last.tracks[0].xyxy == pytest.approx(walker(5), abs=6)


def test_a_shadow_where_someone_vanished_is_nobody_lying(judge):
    def picture(t):
        return paint([walker(t)]) if t < 5 else paint([(510, 420, 610, 452)], colour=(75, 75, 75))

    assert play(picture, 15)[0] == ["intrusion", "exit"]


def test_someone_there_from_the_start_who_falls_is_held_where_they_lie(judge):
    def picture(t):
        rgb = paint([box_at(500 + 10 * t, 450)], colour=DARK_RED)
        return rgb if t < 3 else paint([(480, 420, 590, 452)], colour=GREY_COAT)

    kinds, last = play(picture, 20)
    assert kinds == ["intrusion", "person_down"]
    assert last.tracks[0].xyxy == pytest.approx((480, 420, 590, 452), abs=14)


def test_someone_who_vanishes_and_leaves_no_change_is_gone(judge):
    assert play(lambda t: paint([walker(t)] * (t < 5)), 10)[0] == ["intrusion", "exit"]


@pytest.mark.parametrize("left", [walker(5), (510, 420, 610, 452)], ids=["a door left open", "a dropped load"])
def test_a_changed_place_with_nobody_in_it_holds_no_alarm_for_long(judge, left):
    def picture(t):
        judge.person = 5 if t < 5 else -6
        return paint([walker(t)]) if t < 5 else paint([left], colour=GREY_COAT)

    assert play(picture, 55)[0] == ["intrusion", "exit"]


def test_a_flickering_post_alarms_once_and_a_person_in_its_place_again():
    def picture(t):
        if t > 40:
            return paint([box_at(500, 450)], colour=DARK_RED)
        return paint([box_at(500, 450)], colour=(95, 88, 88) if t % 12 < 4 else (90, 90, 90))

    assert play(picture, 39, second_look=False)[0].count("intrusion") == 1
    assert play(picture, 43, second_look=False)[0].count("intrusion") == 2


@pytest.mark.parametrize("size", [(3840, 2160), (2560, 720)])
def test_a_far_walker_needs_no_setting(size):
    kinds, _ = play(
        lambda t: paint([box_at(1500 + 20 * t, 500, 30)] * (t > 0.5), size, colour=DARK_RED), 2, {}, second_look=False
    )
    assert kinds == ["intrusion"]


def test_someone_far_and_still_since_the_start_is_found_by_the_tiles():
    assert play(lambda t: paint([box_at(560, 450, 30)], (2560, 720)), 4, YARD, second_look=False)[0] == ["intrusion"]


@pytest.mark.parametrize("factor", [0.02, 10, 100])
@pytest.mark.parametrize("second_look", [True, False])
def test_a_wrong_calibration_silences_nothing(judge, factor, second_look):
    ground = [point | {"metres": [factor * value for value in point["metres"]]} for point in FLAT_GROUND]
    assert "intrusion" in play(lambda t: paint([walker(t)]), 4, YARD | {"ground": ground}, second_look)[0]


@pytest.mark.parametrize(("worker", "kind"), [(5, "allowed_entry"), (0, "intrusion")])
def test_only_a_sure_worker_is_let_in(judge, worker, kind):
    judge.worker = worker
    assert play(lambda t: paint([walker(t)]), 4, {"zones": {"yard": {"polygon": SQUARE, "allow": ["worker"]}}})[0] == [
        kind
    ]


def test_rules_for_vehicles_refuse_a_model_that_knows_none():
    with pytest.raises(InputError, match="no class 'vehicle'"):
        Pipeline({"zones": {"yard": {"polygon": SQUARE, "classes": ["vehicle"]}}}, model=red_box_detector())


@pytest.mark.parametrize("xyxy", [(0, 0, 20, 60), (980, 700, 1000, 800), (0, 0, 1000, 800), (999, 799, 1000, 800)])
def test_any_box_gives_a_whole_square(xyxy):
    assert square_around(Frame.from_pixels(1, 0, paint([xyxy])), np.array(xyxy, float)).shape == (112, 112, 4)


@pytest.mark.parametrize(
    ("second_look", "from_s", "kinds"), [(True, 3, ["intrusion", "person_down"]), (True, 0, []), (False, 3, [])]
)
def test_turned_views_find_someone_who_has_come_to_lie_but_no_coat_that_was_always_there(
    judge, second_look, from_s, kinds
):
    judge.lying = 5.0
    pipeline = Pipeline(YARD, model=red_box_detector(upright_only=True, second_look=second_look))
    pictures = (paint([(400, 450, 680, 540)] * (i / 5 >= from_s), colour=DARK_RED) for i in range(60))
    assert [event.kind for i, rgb in enumerate(pictures) for event in pipeline.process(rgb, i / 5).events] == kinds


@pytest.mark.parametrize(
    ("score", "person", "in_doubt"), [(-3, 6, True), (3, -5, True), (3, 6, False), (-3, -6, False)]
)
def test_the_large_network_is_asked_when_the_small_one_and_the_detector_disagree(score, person, in_doubt):
    blank = Evidence(*[0.0] * len(Evidence._fields))
    fitted = Fitted(Noise(), blank._replace(score=1), blank._replace(score=0.4, person=1))
    assert is_in_doubt(blank._replace(score=score, person=person), fitted) == in_doubt
