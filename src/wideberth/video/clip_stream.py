"""A camera's second stream, which is taped for clips and not decoded."""

from dataclasses import replace

from wideberth.video.address import Address
from wideberth.video.connection import Connection
from wideberth.video.live import LiveSource
from wideberth.video.packet_buffer import PacketBuffer


class ClipStream(LiveSource):
    """It connects and reconnects as any live source does, and gives no frames."""

    def __init__(self, address: Address, timeout_s: float, tape: PacketBuffer) -> None:
        # `squeezed` speaks of the watched stream, whose shape the main stream is not to be given.
        super().__init__(replace(address, layout=replace(address.layout, squeezed=False)), timeout_s)
        self.tape, self.repeat = tape, True

    def _publish(self, connection: Connection) -> None:
        for _ in connection.taped():
            self.frames, self.fault = self.frames + 1, None
