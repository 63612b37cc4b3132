from typing import Any
from urllib.parse import quote

from fastapi import APIRouter, Response

from wideberth.console.context import Acting
from wideberth.service.teaching import why_untaught
from wideberth.service.verdicts import Verdicts

router = APIRouter(prefix="/api/cameras/{name}/lessons", tags=["lessons"])


@router.get("")
def lessons(name: str, operator: Acting) -> dict[str, Any]:
    """What verdicts have taught it, newest first. Those whom it has plainly seen by itself are only counted."""
    service, camera = operator.service, operator.camera(name)
    stored, pupil = service.store.lessons.of(name), service.teaching.pupil(camera)
    judged = [lesson for lesson in stored if lesson.teaches != "plainly_seen"]
    judgements = service.store.alerts.judgements([lesson.id for lesson in judged])
    return {
        "cannot_learn": why_untaught(camera.spec),
        "in_force": camera.reading.lessons,
        "plainly_seen": len(stored) - len(judged) + len(pupil.unsaved),
        "lessons": [
            {
                "id": lesson.id,
                "verdict": lesson.teaches,
                "unix_s": lesson.unix_s,
                "expires_unix_s": lesson.unix_s + 86_400 * service.site.storage.keep_days,
                "incident": (judgement := judgements.get(lesson.id)) and judgement.incident,
                "by": judgement and judgement.by,
                "held": pupil.held[lesson.id],
                "picture": f"/api/cameras/{quote(name, safe='')}/lessons/{quote(lesson.id, safe='')}.jpg",
                "box": lesson.close_up.own_box.round(3).tolist(),
            }
            for lesson in judged
        ],
    }


@router.get("/{lesson_id}.jpg", response_class=Response)
def close_up(name: str, lesson_id: str, operator: Acting) -> Response:
    return Response(operator.lesson(name, lesson_id).close_up.jpeg, media_type="image/jpeg")


@router.delete("/{lesson_id}", status_code=204)
def forget_lesson(name: str, lesson_id: str, operator: Acting) -> None:
    """Its feedback picture goes with it. The verdict stays, and so does any mask."""
    Verdicts(operator).forget(name, lesson_id)


@router.delete("", status_code=204)
def forget_lessons(name: str, operator: Acting) -> None:
    Verdicts(operator).forget(name)
