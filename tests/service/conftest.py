from contextlib import ExitStack

import av
import pytest
from service.parts import Broker, Receiver, RtspServer
from service.running import Running, write_site
from service.stage import MjpegCamera, film, walk

from wideberth.cli.watch import DEMO_SITE


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Whatever starts a service, a server or a camera is slow."""
    for item in items:
        if {"stack", "small_disk", "demo_start", "nodes"} & set(item.fixturenames):
            item.add_marker(pytest.mark.slow)


@pytest.fixture
def stack():
    with ExitStack() as entered:
        yield entered


@pytest.fixture
def serve(stack, tmp_path):
    """Starts the service on these cameras and other keys, or with none on the site file as it is."""

    def start(cameras=None, *, password=None, detectors=None, backend=None, **keys):
        site = tmp_path / "site.yaml" if cameras is None else write_site(tmp_path, cameras, **keys)
        return stack.enter_context(Running(site, password, detectors, backend))

    return start


@pytest.fixture
def camera(stack):
    return stack.enter_context(MjpegCamera())


@pytest.fixture
def receiver(stack):
    return stack.enter_context(Receiver())


@pytest.fixture
def broker(stack, tmp_path):
    return stack.enter_context(Broker(tmp_path))


@pytest.fixture
def rtsp(stack, tmp_path):
    return stack.enter_context(RtspServer(tmp_path))


@pytest.fixture(scope="session")
def entry_film(tmp_path_factory):
    return film(tmp_path_factory.mktemp("films") / "entry.mp4", walk(empty_s=3.4))


@pytest.fixture(scope="session")
def demo_start(tmp_path_factory):
    """The demo's first twelve seconds."""
    path = tmp_path_factory.mktemp("films") / "street.mkv"
    with av.open(DEMO_SITE.with_name("pets-demo.mp4")) as reader, av.open(path, "w") as writer:
        stream = writer.add_stream_from_template(reader.streams.video[0])
        for _, packet in zip(range(84), reader.demux(video=0), strict=False):
            packet.stream = stream
            writer.mux(packet)
    return path
