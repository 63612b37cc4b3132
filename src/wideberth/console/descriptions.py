"""Events and incidents as the API gives them."""

import math
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from wideberth.core.event import Event
from wideberth.core.kinds import kinds_of
from wideberth.core.wording import duration_text, sentence
from wideberth.service.service import Service
from wideberth.service.teaching import why_untaught
from wideberth.store.alerts import Alert
from wideberth.store.incident import Incident
from wideberth.store.timeline import Filter

ALL_TIME_S = (0.0, math.inf)


def worded(event: Event) -> dict[str, Any]:
    return event.to_dict() | {"text": sentence(event)}


def sounding(service: Service) -> list[Incident]:
    """The incidents of the zones that are in alarm now."""
    return [
        newest
        for camera in service.statuses()
        for zone in camera.zones
        if zone.status == "alarm"
        for newest in service.store.timeline.incidents(Filter(camera.name, kinds_of("alarm"), zone.name), 1)
    ]


def summaries(
    service: Service, incidents: Sequence[Incident], span_s: tuple[float, float] = ALL_TIME_S
) -> list[dict[str, Any]]:
    """For a list. Each one's `focus` lies within the span, if it can."""
    store, in_alarm = service.store, {incident.id for incident in sounding(service)}
    focuses = store.alerts.focuses([incident.id for incident in incidents], span_s)
    described = []
    for incident in incidents:
        lead, ending = Alert(incident.lead, None), store.timeline.ending(incident)
        focus = _alert(service, incident, focuses.get(incident.id, lead), ending)
        described.append(
            {
                "id": incident.id,
                "unix_s": incident.unix_s,
                "last_unix_s": incident.last_unix_s,
                "ended_unix_s": ending and ending.unix_s,
                "entries": incident.entries,
                "verdict": incident.verdict,
                "sounding": incident.id in in_alarm,
                **{key: _alert(service, incident, lead, ending)[key] for key in ("event", "snapshot")},
                "focus": focus,
                "size_px": incident.size_px,
                "outline": incident.outline,
                "clips": [
                    {"url": _url(incident, path), "unix_s": start_s}
                    for start_s, path in store.media.clips(incident.id).items()
                ],
            }
        )
    return described


def in_full(service: Service, incident: Incident) -> dict[str, Any]:
    """With every alert, and the place in a clip at which each happens."""
    store = service.store
    found, ending = store.alerts.of(incident.id) or [Alert(incident.lead, None)], store.timeline.ending(incident)
    clips = store.media.clips_showing(incident.id, [alert.event for alert in found])
    described = [
        _alert(service, incident, alert, ending)
        | {"clip": clip and {"url": _url(incident, clip[0]), "at_s": round(clip[1], 2)}}
        for alert, clip in zip(found, clips, strict=True)
    ]
    camera = service.cameras.get(incident.lead.camera)
    return summaries(service, [incident])[0] | {
        "alerts": described,
        "can_mask": camera is not None,
        "can_teach": camera is not None and not why_untaught(camera.spec),
    }


def outcome(event: Event, ending: Event | None) -> str:
    """As `sentence`, but an outage that is over is told in the past, with its length."""
    if not ending:
        return sentence(event)
    is_exact = ending.camera == event.camera
    length = duration_text((is_exact and ending.duration_s) or ending.unix_s - event.unix_s)
    state, colon, cause = sentence(event).replace(" is ", " was ", 1).partition(":")
    return f"{state} for {length}{'' if is_exact else ', until Wideberth stopped'}{colon}{cause}"


def _alert(service: Service, incident: Incident, alert: Alert, ending: Event | None) -> dict[str, Any]:
    snapshot = service.store.media.snapshot(incident.id, alert.event.id)
    return {
        "event": alert.event.to_dict() | {"text": outcome(alert.event, ending)},
        "snapshot": _url(incident, snapshot) if snapshot.exists() else None,
        "judgement": alert.judgement and asdict(alert.judgement),
    }


def _url(incident: Incident, path: Path) -> str:
    return f"/api/incidents/{incident.id}/media/{path.name}"
