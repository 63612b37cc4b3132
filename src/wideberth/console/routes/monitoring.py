from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Metric, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily as Counter
from prometheus_client.core import GaugeMetricFamily as Gauge
from prometheus_client.registry import Collector

from wideberth.console.context import Console
from wideberth.service.health import Health, health
from wideberth.service.service import Service

Family = type[Counter] | type[Gauge]

CAMERA_FIELDS: tuple[tuple[Family, str, str, str], ...] = (
    (Gauge, "picture_age_seconds", "picture_age_s", "Since the last frame."),
    (Gauge, "lag_seconds", "lag_s", "From a frame's arrival to the end of its judging."),
    (Gauge, "calibration_suspect", "calibration_suspect", "1 from tampering until the view is confirmed."),
    (Gauge, "missed_ratio", "missed_share", "The share of useful frames lately missed for lack of CPU."),
    (Gauge, "overloaded", "overloaded", "1 while it misses frames for lack of CPU."),
    (Counter, "frames", "frames", "Frames decoded."),
    (Counter, "skipped_frames", "skipped_frames", "Frames passed over to keep up."),
    (Counter, "looks", "looks", "Frames that the detector saw."),
    (Counter, "connections", "connections", "Connections that brought a picture."),
)
CHANNEL_FIELDS: tuple[tuple[Family, str, str, str], ...] = (
    (Gauge, "waiting", "waiting", "Events held for sending."),
    (Counter, "delivered", "delivered", "Messages that arrived."),
    (Counter, "failures", "failures", "Attempts that failed."),
    (Counter, "expired", "expired", "Events dropped as too old."),
)

router = APIRouter(tags=["monitoring"])


@router.get("/api/health", responses={503: {"model": Health}})
async def get_health(console: Console, response: Response) -> Health:
    """The status is 503 unless `ok`."""
    found = health(console.service)
    response.status_code = 200 if found.ok else 503
    return found


@router.get("/metrics", response_class=Response)
def metrics(console: Console) -> Response:
    registry = CollectorRegistry()
    registry.register(_Metrics(console.service))
    ProcessCollector(registry=registry)
    return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)


@dataclass(frozen=True)
class _Metrics(Collector):
    service: Service

    def collect(self) -> Iterator[Metric]:
        found = health(self.service)
        seeing = [([camera.name], camera.state == "watching") for camera in found.cameras]
        yield _family(Gauge, "camera_watching", "1 if it can see.", ["camera"], seeing)
        for noun, items, fields in (
            ("camera", found.cameras, CAMERA_FIELDS),
            ("channel", found.channels, CHANNEL_FIELDS),
        ):
            for family, name, field, meaning in fields:
                samples = [([item.name], getattr(item, field)) for item in items]
                yield _family(family, f"{noun}_{name}", meaning, [noun], samples)
        zones = [(camera.name, zone) for camera in found.cameras for zone in camera.zones]
        statuses = [([camera, zone.name, zone.status], 1) for camera, zone in zones]
        yield _family(Gauge, "zone_status", "1 for the present status.", ["camera", "zone", "status"], statuses)
        people = [([camera, zone.name], zone.occupancy) for camera, zone in zones if zone.status != "unknown"]
        yield _family(Gauge, "zone_occupancy", "People in it; absent while unknown.", ["camera", "zone"], people)
        events = [(list(key), count) for key, count in self.service.event_counts.copy().items()]
        yield _family(Counter, "events", "Events raised.", ["camera", "kind"], events)
        yield Gauge("wideberth_storage_bytes", "Taken by the store.", found.storage.used_bytes)
        yield Gauge("wideberth_storage_failing", "1 while the disk refuses writes.", bool(found.storage.fault))


def _family(
    family: Family, name: str, meaning: str, labels: list[str], samples: Iterable[tuple[list[str], float | None]]
) -> Metric:
    metric = family(f"wideberth_{name}", meaning, labels=labels)
    for values, value in samples:
        if value is not None:
            metric.add_metric(values, value)
    return metric
