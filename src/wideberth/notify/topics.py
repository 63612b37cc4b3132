"""The MQTT topics of a site, and the messages by which Home Assistant discovers them."""

import json
import re
import zlib
from collections.abc import Sequence
from typing import Any, get_args, get_type_hints

from wideberth.core.event import Event, ZoneState
from wideberth.core.status import CameraStatus

STATE_EVERY_S = 20.0
ZONE_STATUSES = [status for status in get_args(get_type_hints(ZoneState)["status"]) if status != "unknown"]


def slug(name: str) -> str:
    """A name as one level of a topic. Names that had to be changed get a checksum, so that no two meet."""
    safe = re.sub(r"[^A-Za-z0-9_-]+", "_", name)
    return safe if safe == name else f"{safe.strip('_')}_{zlib.crc32(name.encode()):08x}"


class Topics:
    def __init__(self, root: str, discovery_prefix: str, *, pictures: bool = False) -> None:
        self._pictures = pictures
        self._root, self._prefix, self._node = root, discovery_prefix, slug(root)
        self.status = f"{root}/status"
        self.birth = f"{discovery_prefix}/status"
        self.own_discovery = f"{discovery_prefix}/+/{self._node}/+/config"

    def of_event(self, event: Event, *, late: bool) -> str:
        """Late events have a topic of their own, so that nothing that sounds a siren hears them by mistake."""
        if event.kind == "heartbeat":
            return f"{self._root}/heartbeat"
        return f"{self._root}/{'late' if late else 'events'}"

    def picture(self, camera: str) -> str:
        return f"{self._root}/cameras/{slug(camera)}/picture" if camera else f"{self._root}/test/picture"

    def states(self, cameras: Sequence[CameraStatus]) -> dict[str, str]:
        states: dict[str, Any] = {}
        for camera in cameras:
            states[self._camera(camera)] = {"state": camera.state, "reason": camera.reason}
            for zone in camera.zones:
                states[self._zone(camera, zone)] = {"status": zone.status, "occupancy": zone.occupancy}
        return {topic: json.dumps(state) for topic, state in states.items()}

    def discovery(self, cameras: Sequence[CameraStatus]) -> dict[str, str]:
        running = {"topic": self.status}
        entities = []
        for camera in cameras:
            problem = "{{ 'OFF' if value_json.state == 'watching' else 'ON' }}"
            own = {"state_topic": self._camera(camera), "availability": [running], "value_template": problem}
            entities.append(self._entity(camera, "binary_sensor", "Cannot see", own | {"device_class": "problem"}))
            if self._pictures:
                image = {"image_topic": self.picture(camera.name), "content_type": "image/jpeg"}
                entities.append(self._entity(camera, "image", "Last incident", image | {"availability": [running]}))
            for zone in camera.zones:
                topic = self._zone(camera, zone)
                seen = "{{ 'offline' if value_json.status == 'unknown' else 'online' }}"
                shared = {"state_topic": topic, "availability": [running, {"topic": topic, "value_template": seen}]}
                entities += [
                    self._entity(camera, platform, f"{zone.name} {noun}", shared | options)
                    for platform, noun, options in _ZONE_ENTITIES
                ]
        return dict(entities)

    def _camera(self, camera: CameraStatus) -> str:
        return f"{self._root}/cameras/{slug(camera.name)}"

    def _zone(self, camera: CameraStatus, zone: ZoneState) -> str:
        return f"{self._camera(camera)}/zones/{slug(zone.name)}"

    def _entity(self, camera: CameraStatus, platform: str, name: str, options: dict[str, Any]) -> tuple[str, str]:
        object_id = slug(f"{camera.name}/{name}")
        config = options | {
            "name": name,
            "unique_id": f"{self._node}_{object_id}",
            "availability_mode": "all",
            **({"expire_after": round(4 * STATE_EVERY_S)} if "state_topic" in options else {}),
            "device": {"identifiers": [f"{self._node}_{slug(camera.name)}"], "name": camera.name, "model": "Wideberth"},
            "origin": {"name": "Wideberth"},
        }
        return f"{self._prefix}/{platform}/{self._node}/{object_id}/config", json.dumps(config)


# To Home Assistant the text None means unknown: a disarmed zone is not a safe one.
_ZONE_ENTITIES: tuple[tuple[str, str, dict[str, Any]], ...] = (
    (
        "binary_sensor",
        "alarm",
        {
            "device_class": "safety",
            "value_template": "{{ {'alarm': 'ON', 'warning': 'OFF', 'clear': 'OFF'}.get(value_json.status, 'None') }}",
        },
    ),
    (
        "sensor",
        "status",
        {
            "device_class": "enum",
            "options": ZONE_STATUSES,
            "value_template": "{{ 'None' if value_json.status == 'unknown' else value_json.status }}",
        },
    ),
    ("sensor", "people", {"state_class": "measurement", "value_template": "{{ value_json.occupancy }}"}),
)
