"""What an operator does while on watch. Each act is logged as an event."""

import time
from dataclasses import dataclass
from datetime import datetime
from functools import partial

from wideberth.core.errors import InputError, suggest
from wideberth.runtime.handle import CameraHandle, zone_names
from wideberth.runtime.messages import AcceptView
from wideberth.service.service import Service
from wideberth.store import records
from wideberth.store.incident import Incident, Verdict

STORE_WAIT_S = 2.0
SPOT_HEIGHT_SHARE = 0.12
"""Half the side of the mask around a fixture's feet, in its own heights."""


class NotFoundError(InputError):
    pass


@dataclass(frozen=True)
class Operator:
    service: Service
    address: str

    def camera(self, name: str) -> CameraHandle:
        if camera := self.service.cameras.get(name):
            return camera
        raise NotFoundError(f"no camera is called '{name}'; {suggest(name, self.service.cameras)}")

    def incident(self, incident_id: str) -> Incident:
        if incident := self.service.store.timeline.incident(incident_id):
            return incident
        raise NotFoundError("no such incident; it may have passed the age that is kept")

    def log(self, kind: str, camera: str = "", **details: object) -> None:
        self.service.publish([self.service.event(kind, camera, by=self.address, **details)])

    def disarm(self, camera: str, zone: str | None, for_s: float) -> None:
        zones = self._zones(camera, zone)
        self.service.arming.disarm(camera, zones, for_s)
        self._log_each("disarmed", camera, zones, duration_s=for_s)

    def arm(self, camera: str, zone: str | None) -> None:
        self._log_each("armed", camera, self.service.arming.arm(camera, self._zones(camera, zone)))

    def confirm_view(self, camera: str) -> None:
        self.camera(camera).send(AcceptView())
        self.service.mark_suspect(camera, False)
        self.log("edited", camera, reason="the view was confirmed")

    def judge(self, incident_id: str, verdict: Verdict, *, ignore_spot: bool = False) -> None:
        incident, store = self.incident(incident_id), self.service.store
        lead = incident.lead
        if verdict != "seen" and (lead.box is None or lead.boxes):
            raise InputError("this incident is not about one person, so it can only be marked as seen")
        if ignore_spot:
            if verdict != "not_a_person":
                raise InputError("only what is not a person can be ignored")
            self._mask_spot(incident)
        store.writer.write(partial(records.set_verdict, incident_id=incident_id, verdict=verdict), STORE_WAIT_S)
        self.log("acknowledged", lead.camera, zone=lead.zone, incident=incident_id, reason=verdict)
        snapshot, camera = store.media.snapshot(incident_id, lead.id), self.service.site.cameras.get(lead.camera)
        if verdict != "not_a_person":
            store.feedback.remove(lead.id)
        elif snapshot.exists() and camera and not camera.blur_people:  # a blurred picture would teach nothing true
            store.feedback.add(incident, snapshot)

    def acknowledge_all(self, until_unix_s: float | None) -> None:
        change = partial(records.acknowledge_until, unix_s=until_unix_s or time.time())
        self.service.store.writer.write(change, STORE_WAIT_S)
        self.log("acknowledged", reason="seen, every open incident")

    def test(self, channel: str) -> str | None:
        """Gives why it did not arrive, if it did not."""
        self.check_channel(channel)
        return self.service.outbox.test(channel, self.service.event("test", by=self.address))

    def check_channel(self, name: str) -> None:
        if name not in self.service.site.notify:
            raise NotFoundError(f"no channel is called '{name}'; {suggest(name, self.service.site.notify)}")

    def _log_each(self, kind: str, camera: str, zones: list[str], **details: object) -> None:
        if zones:
            self.service.publish([self.service.event(kind, camera, zone=z, by=self.address, **details) for z in zones])

    def _zones(self, camera: str, zone: str | None) -> list[str]:
        zones = zone_names(self.camera(camera).spec.camera)
        if zone is not None and zone not in zones:
            raise NotFoundError(f"camera '{camera}' has no zone '{zone}'; {suggest(zone, zones)}")
        return zones if zone is None else [zone]

    def _mask_spot(self, incident: Incident) -> None:
        """As a mask in the site file, where it can be seen and removed."""
        lead = incident.lead
        drawn_px = self.camera(lead.camera).spec.camera.frame_size or incident.size_px
        left, top, right, bottom = (value * drawn_px[0] / incident.size_px[0] for value in lead.box or ())
        x, reach = (left + right) / 2, max(SPOT_HEIGHT_SHARE * (bottom - top), 3)
        corners = [
            [round(x + dx * reach), round(bottom + dy * reach)] for dx, dy in ((-1, -1), (1, -1), (1, 1), (-1, 1))
        ]
        name = f"not a person {datetime.fromtimestamp(lead.unix_s):%Y-%m-%d %H.%M.%S}"
        self.service.edit({"cameras": {lead.camera: {"frame_size": list(drawn_px), "masks": {name: corners}}}})
        self.log("edited", lead.camera, reason=f"the mask '{name}' was added")
