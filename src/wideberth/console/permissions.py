"""The least role that each route needs. A route that is not listed here answers nobody."""

from wideberth.service.accounts import ROLES, Role

PUBLIC = {"GET /", "GET /api/login", "POST /api/login"}
"""With the pages' own files under /static, which hold nothing of the site."""

_ROUTES: dict[Role, tuple[str, ...]] = {
    "viewer": (
        "GET /api/openapi.json",
        "GET /api/session",
        "POST /api/logout",
        "POST /api/password",
        "GET /api/health",
        "GET /metrics",
        "GET /api/stream",
        "GET /api/events",
        "GET /api/events.{form}",
        "GET /api/kinds",
        "GET /api/places",
        "GET /api/run",
        "GET /api/attention",
        "GET /api/incidents",
        "GET /api/incidents.csv",
        "GET /api/incidents/{incident_id}/evidence/{event_id}.{form}",
        "GET /api/incidents/{incident_id}",
        "GET /api/incidents/{incident_id}/media/{name}",
        "GET /api/counts",
        "GET /api/report",
        "GET /api/cameras",
        "GET /api/cameras/{name}",
        "GET /api/channels",
        "GET /api/cameras/{name}/frame.jpg",
        "GET /api/cameras/{name}/view",
        "GET /api/cameras/{name}/heat",
        "GET /api/cameras/{name}/lessons",
        "GET /api/cameras/{name}/lessons/{lesson_id}.jpg",
    ),
    "operator": (
        "POST /api/incidents/acknowledge",
        "POST /api/incidents/{incident_id}/acknowledge",
        "POST /api/incidents/{incident_id}/verdicts",
        "DELETE /api/verdicts/{verdict_id}",
        "POST /api/cameras/{name}/arm",
        "POST /api/cameras/{name}/disarm",
        "POST /api/cameras/{name}/confirm-view",
        "POST /api/channels/{name}/test",
    ),
    "administrator": (
        "POST /api/cameras",
        "PATCH /api/cameras/{name}",
        "POST /api/cameras/{name}/edits",
        "GET /api/cameras/{name}/source",
        "PUT /api/cameras/{name}/source",
        "DELETE /api/cameras/{name}",
        "POST /api/cameras/{name}/rename",
        "POST /api/cameras/{name}/{shapes}/{shape}/rename",
        "DELETE /api/cameras/{name}/lessons",
        "DELETE /api/cameras/{name}/lessons/{lesson_id}",
        "POST /api/calibration",
        "POST /api/cameras/{name}/trial",
        "POST /api/cameras/{name}/calibrate",
        "POST /api/channels",
        "PATCH /api/channels/{name}",
        "GET /api/storage",
        "PATCH /api/storage",
        "DELETE /api/channels/{name}",
        "POST /api/channels/{name}/rename",
        "GET /api/accounts",
        "POST /api/accounts",
        "PATCH /api/accounts/{name}",
        "DELETE /api/accounts/{name}",
        "GET /api/tokens",
        "POST /api/tokens",
        "DELETE /api/tokens/{name}",
    ),
}
NEEDED = {route: role for role, routes in _ROUTES.items() for route in routes}


def route_name(method: str, path: str) -> str:
    return f"{'GET' if method == 'HEAD' else method} {path}"


def objection(route: str, role: Role) -> str | None:
    if route not in NEEDED:
        return f"`{route}` is closed: console/permissions.py gives it no role"
    if ROLES.index(role) < ROLES.index(NEEDED[route]):
        return f"only an {NEEDED[route]} may do that"
    return None
