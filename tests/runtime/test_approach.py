import numpy as np
import pytest
from runtime.test_geometry import star
from staging import person

from wideberth.geometry.polygons import Polygons
from wideberth.rules.approach import Approaches


@pytest.mark.parametrize("seed", range(5))
def test_passing_over_zones_that_are_not_ahead_loses_no_warning(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    polygons = Polygons([star(rng) / 4 + rng.uniform(-150, 900, 2) for _ in range(20)], (1000, 1000))
    tracks = [
        person(
            *rng.uniform(-30, 1030, 2),
            number,
            velocity_px_s=tuple(rng.normal(0, 60, 2)),
            speed_error_px_s=tuple(rng.uniform(0, 35, 2)),
        )
        for number in range(200)
    ]
    depths_px = polygons.depths_px(np.array([track.foot_xy for track in tracks])).tolist()
    names, warn_seconds = list(map(str, range(len(polygons)))), rng.uniform(0.5, 5, len(polygons)).tolist()

    def warnings():
        # Half of them are out already, and those are held by a smaller chance.
        approaches = Approaches(names, polygons, warn_seconds)
        approaches._heading_in_s = {(track.id, zone): 0.0 for track in tracks[::2] for zone in range(len(names))}
        events = approaches.update(tracks, depths_px, lambda *_: True, 1.0)
        return [(event.tracks, event.zone, event.seconds_to_entry) for event in events], approaches._heading_in_s

    quick = warnings()
    monkeypatch.setattr(Approaches, "_ahead", lambda _, zones, *__: zones)
    assert quick == warnings()
    assert len(quick[0]) > 10
