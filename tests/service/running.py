"""The service and its console, running in this process."""

import json
import threading
from contextlib import ExitStack

import httpx
from service.parts import PATIENCE_S, wait_for
from service.stage import SIZE_PX, ZONE, RedDetectors

from wideberth.console.access import Access
from wideberth.console.server import ConsoleServer, listen
from wideberth.runtime.backends import LocalBackend
from wideberth.service.service import Service

QUICK_CLIPS = {"pre_roll_seconds": 2, "post_roll_seconds": 0.5}
PASSWORD = "the rig's own password"
AS_ADMINISTRATOR = {"authorization": f"Bearer {PASSWORD}"}
"""For a browser's `extra_http_headers`. A `wideberth serve` of its own needs PASSWORD in WIDEBERTH_PASSWORD."""


def camera_keys(source, **keys):
    """It is slow to go offline, so that a busy machine raises no event that a test did not ask for."""
    shapes = {"frame_size": SIZE_PX, "zones": {"pit": {"polygon": ZONE}}}
    return {"source": str(source), "offline_seconds": 30, **shapes, **keys}


def webhook(receiver, **keys):
    return {"webhook": receiver.url, "secret": "a shared secret", **keys}


def write_site(folder, cameras, **keys):
    (folder / "site.yaml").write_text(json.dumps({"cameras": cameras, "storage": QUICK_CLIPS, **keys}))
    return folder / "site.yaml"


class Api(httpx.Client):
    def __init__(self, url, bearer=PASSWORD):
        headers = {"authorization": f"Bearer {bearer}"} if bearer else {}
        super().__init__(base_url=url, headers=headers, timeout=PATIENCE_S, trust_env=False, verify=False)
        self.url = url

    def read(self, path, **query):
        return self.get(path, params=query).raise_for_status().json()

    def events(self, *kinds):
        return self.read("/api/events", kind=kinds, limit=1000)[::-1]

    def wait_for_events(self, kind, count=1):
        return wait_for(lambda: len(found := self.events(kind)) >= count and found, f"{count} {kind}")

    def health(self):
        return self.get("/api/health").json()

    def camera(self, name="gate"):
        return next(camera for camera in self.health()["cameras"] if camera["name"] == name)

    def wait_for_zone(self, status, camera="gate"):
        wait_for(lambda: self.camera(camera)["zones"][0]["status"] == status, f"the zone to be {status}")

    def wait_for_looks(self, count, camera="gate"):
        looks = self.camera(camera)["looks"]
        wait_for(lambda: self.camera(camera)["looks"] >= looks + count, f"{count} more looks")

    def wait_for_clip(self, **query):
        def with_clip():
            return next((found for found in self.read("/api/incidents", **query)[::-1] if found["clips"]), None)

        return wait_for(with_clip, "a clip")


class Running(ExitStack):
    def __init__(self, site, password=None, detectors=None, backend=None):
        super().__init__()
        backend = backend or LocalBackend()  # in this process, which starts sooner and lets a test patch the camera
        self.site, self.data = site, site.parent / "data"
        self.service = self.enter_context(Service(site, self.data, detectors or RedDetectors(), backend))
        listener = self.enter_context(listen("127.0.0.1", 0))
        password = PASSWORD if password is None else password  # "" is a site with no shared password
        self.access = Access(self.data, password)
        server = ConsoleServer(self.service, self.access, listener)
        thread = threading.Thread(target=server.run, daemon=True)
        thread.start()
        self.callback(thread.join, PATIENCE_S)
        self.callback(server.stop)
        self.api = self.enter_context(Api(server.url, password))
