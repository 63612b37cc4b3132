"""What an operator does while on watch. Each act is logged as an event."""

from dataclasses import dataclass

from wideberth.core.errors import InputError, suggest
from wideberth.core.lesson import Lesson
from wideberth.runtime.handle import CameraHandle, zone_names
from wideberth.service.service import Service
from wideberth.store.incident import Incident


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

    def lesson(self, camera: str, lesson_id: str) -> Lesson:
        """One that a verdict gave."""
        for lesson in self.service.store.lessons.of(self.camera(camera).name):
            if lesson.id == lesson_id and lesson.teaches != "plainly_seen":
                return lesson
        raise NotFoundError("no such lesson; it may have been forgotten, or have passed the age that is kept")

    def log(self, kind: str, camera: str = "", **details: object) -> None:
        self.service.publish([self.service.event(kind, camera, by=self.address, **details)])

    def disarm(self, camera: str, zone: str | None, for_s: float) -> None:
        zones = self._zones(camera, zone)
        self.service.arming.disarm(camera, zones, for_s)
        self._log_each("disarmed", camera, zones, duration_s=for_s)

    def arm(self, camera: str, zone: str | None) -> None:
        self._log_each("armed", camera, self.service.arming.arm(camera, self._zones(camera, zone)))

    def confirm_view(self, camera: str) -> None:
        self.camera(camera).accept_view()
        self.service.mark_suspect(camera, False)
        self.log("edited", camera, reason="the view was confirmed")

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
