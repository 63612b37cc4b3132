"""What the service says of a camera that shows only some of its zones, or another view than before."""

import numpy as np
import pytest
from service.parts import wait_for
from service.running import camera_keys
from service.stage import OUTSIDE, YARD, ZONE, picture, yard

from wideberth.runtime.handle import zone_names
from wideberth.site.camera import Camera
from wideberth.site.scene import Scene

VERGE = [[5, 100], [100, 100], [100, 230], [5, 230]]


def statuses(api, camera="gate"):
    return [zone["status"] for zone in api.camera(camera)["zones"]]


def test_a_covered_zone_is_unknown_while_its_neighbour_is_watched(camera, serve):
    api = serve({"gate": camera_keys(camera.url, zones={"pit": {"polygon": ZONE}, "verge": {"polygon": VERGE}})}).api
    wait_for(lambda: statuses(api) == ["clear", "clear"])
    covered = YARD.copy()
    covered[:, 150:] = 90
    camera.pixels = covered
    assert api.wait_for_events("tamper")[0]["reason"] == "covered"
    assert (statuses(api), api.get("/api/health").status_code) == (["unknown", "clear"], 503)
    camera.pixels = picture(OUTSIDE, background=covered)
    wait_for(lambda: statuses(api) == ["unknown", "alarm"])
    camera.show()
    api.wait_for_events("tamper_cleared")
    assert statuses(api)[0] == "clear"


def test_a_cloth_is_never_taken_for_the_view_after_a_rename_and_a_restart(camera, serve):
    running = serve({"gate": camera_keys(camera.url)})
    running.api.wait_for_zone("clear")
    running.api.post("/api/cameras/gate/rename", json={"name": "north"}).raise_for_status()
    running.close()
    camera.pixels = yard(seed=1)
    api, shown = serve().api, set()
    wait_for(lambda: shown.update(statuses(api, "north")) or api.events("tamper"))
    assert shown == {"unknown"}
    camera.show()
    api.wait_for_zone("clear", "north")
    wait_for(lambda: api.events("tamper_cleared"))  # the store writes it a moment after the state is shown
    assert [event["kind"] for event in api.events("tamper", "tamper_cleared")] == ["tamper", "tamper_cleared"]


def test_a_confirmed_view_outlives_a_restart_and_goes_with_its_camera(camera, serve):
    running = serve({"gate": camera_keys(camera.url)})
    running.api.wait_for_zone("clear")
    camera.pixels = np.roll(YARD, 60, axis=1)
    running.api.post("/api/cameras/gate/confirm-view").raise_for_status()
    running.api.wait_for_looks(10)
    running.api.post("/api/cameras/gate/confirm-view").raise_for_status()
    running.api.wait_for_looks(3)
    running.close()
    running = serve()
    running.api.wait_for_zone("clear")
    assert [path.name for path in running.data.glob("views/*")] == ["gate.view"]
    running.api.delete("/api/cameras/gate").raise_for_status()
    wait_for(lambda: not list(running.data.glob("views/*")))


@pytest.mark.parametrize("keys", [{}, {"near_miss": True}, {"distancing": {}}, {"zones": {"pit": {"polygon": ZONE}}}])
def test_the_zones_that_are_listed_are_those_that_are_judged(keys):
    ground = [{"pixel": [x, y], "metres": [x / 30, y / 30]} for x, y in ZONE]
    camera = Camera(source="gate.mp4", ground=ground, **keys)
    assert zone_names(camera) == list(Scene.fit(camera, (320, 240)).zones)
