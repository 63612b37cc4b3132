import time
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
from calibration import simulate_walks
from service.running import camera_keys
from service.stage import SIZE_PX
from simulated import SimulatedCamera

from wideberth.store.track_log import TrackLogWriter, log_folder

YARD = SimulatedCamera(6.0, 0.4, 1.2 * SIZE_PX[0], SIZE_PX, (SIZE_PX[0] / 2, SIZE_PX[1] / 2))


def test_the_console_calibrates_from_the_track_log_and_survives_an_absurd_calibration(serve, camera):
    running = serve({"gate": camera_keys(camera.url)})
    api, path = running.api, "/api/cameras/gate/calibrate"
    log, started_s = TrackLogWriter(log_folder(running.data, "gate") / "0.tracks"), time.time() - 7200
    for seen in simulate_walks(YARD, np.random.default_rng(1), 40):
        log.write(replace(seen, time=datetime.fromtimestamp(started_s + seen.time_s, UTC)), SIZE_PX)
    log.close()
    found = api.post(path, json={"camera_height_m": 6}).raise_for_status().json()
    assert found["problem"] is None and found["uncertainty"] < 0.2 and found["present"] is None
    api.patch("/api/cameras/gate", json={"ground": found["ground"], "near_miss": True}).raise_for_status()
    assert api.post(path).json()["present"]["verdict"] == "plausible"
    assert api.post(path, json={"camera_height_m": -6}).status_code == 400
    assert api.post("/api/cameras/nowhere/calibrate").status_code == 404

    hundredfold = [point | {"metres": [100 * value for value in point["metres"]]} for point in found["ground"]]
    api.patch("/api/cameras/gate", json={"ground": hundredfold}).raise_for_status()
    assert api.post(path).json()["present"]["verdict"] == "absurd"
    api.wait_for_looks(3)
    assert api.read("/api/cameras/gate/view", with_map=True)["footprints"] == []
