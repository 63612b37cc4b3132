"""Events and the state of zones, to an MQTT broker."""

import math
import socket
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from secrets import token_hex
from typing import Any
from urllib.parse import unquote, urlsplit

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from wideberth.core.errors import InputError
from wideberth.core.redaction import shown_url
from wideberth.core.status import CameraStatus
from wideberth.notify.base import Notice, Sender
from wideberth.notify.faults import DeliveryError, explain_failure
from wideberth.notify.topics import STATE_EVERY_S, Topics
from wideberth.site.channels import Channel
from wideberth.site.variables import check_login, check_port

PORTS = {"mqtt": 1883, "mqtts": 8883}
KEEPALIVE_S = 5
"""A broker that falls silent is known to be gone within twice this."""
ACKNOWLEDGE_S, PICTURE_ACKNOWLEDGE_S = 3.0, 30.0
RETRY_S = 1.0
SUBSCRIBED_AFTER_S = 2.0
"""Home Assistant subscribes to a state only after it has read the discovery, so the state is then sent once more."""


class MqttSender(Sender):
    def __init__(self, url: str, settings: Channel) -> None:
        check_login(url)
        check_port(url)
        try:
            self._url = urlsplit(url)
            self._port = self._url.port or PORTS[self._url.scheme]
            if self._url.scheme not in PORTS or not self._url.hostname:
                raise ValueError
        except ValueError, KeyError:
            raise InputError("a broker is a URL such as mqtt://user:password@host:1883, or mqtts:// for TLS") from None
        if self._url.path.strip("/") or self._url.query:
            raise InputError("a broker's URL ends at its port; give the topic as `topic`")
        self.shown, self._discovers = shown_url(url), settings.home_assistant
        self._topics = Topics(settings.topic, settings.discovery_prefix, pictures=settings.pictures)
        self._client_id = f"wideberth{token_hex(6)}"  # the same each time, so that the broker drops a dead session
        self._client: Client | None = None
        self._fault: str | None = None
        self._cameras: Sequence[CameraStatus] | None = None
        self._layout: list[tuple[str, list[str]]] | None = None
        self._discovery: dict[str, str] = {}
        self._peers: list[MqttSender] = []
        """The site's channels that have this broker, itself included. None withdraws what another announces."""
        self._retained: set[str] = set()
        """Our discovery topics, as the broker holds them."""
        self._stir, self._connected, self._reborn = threading.Event(), threading.Event(), threading.Event()
        self._dropped, self._closing, self._called_offline = threading.Event(), threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._keep_connected, name="mqtt", daemon=True)

    def start(self) -> None:
        self._thread.start()

    @property
    def fault(self) -> str | None:
        return None if self._connected.is_set() else self._fault

    def show(self, cameras: Sequence[CameraStatus], others: Sequence[Sender]) -> None:
        self._peers = [other for other in others if isinstance(other, MqttSender) and other.shown == self.shown]
        layout = [(camera.name, [zone.name for zone in camera.zones]) for camera in cameras]
        if layout != self._layout:
            self._discovery = self._topics.discovery(cameras) if self._discovers else {}
            self._layout = layout
        if cameras != self._cameras:
            self._cameras = cameras
            self._stir.set()

    def send(self, notice: Notice) -> None:
        self._publish(self._topics.of_event(notice.event, late=notice.is_late), notice.to_json(), ACKNOWLEDGE_S)

    def send_picture(self, notice: Notice, jpeg: bytes) -> None:
        self._publish(self._topics.picture(notice.event.camera), jpeg, PICTURE_ACKNOWLEDGE_S)

    def close(self) -> None:
        self._closing.set()
        self._stir.set()
        if self._thread.is_alive():
            self._thread.join(ACKNOWLEDGE_S + 2)

    def _publish(self, topic: str, payload: str | bytes, timeout_s: float) -> None:
        if self._connected.wait(RETRY_S) and (client := self._client):
            sent = client.publish(topic, payload, qos=1)
            with suppress(RuntimeError, ValueError):
                sent.wait_for_publish(timeout_s)
                if sent.is_published():
                    return
            if client is self._client:
                self._drop("the broker did not acknowledge it")
        raise DeliveryError(self._fault or "not connected yet")

    def _keep_connected(self) -> None:
        while not self._closing.is_set():
            # A new client each time: an old one would send its unacknowledged alarms again, as if they were fresh.
            self._client = client = self._new_client()
            self._dropped.clear()
            try:
                client.connect(self._url.hostname or "", self._port, KEEPALIVE_S)
            except (OSError, ValueError) as error:
                self._fault = explain_failure(error)
            else:
                client.loop_start()
                self._keep_state_known(client)
                self._hang_up(client)
            self._closing.wait(RETRY_S)

    def _new_client(self) -> Client:
        client = Client(CallbackAPIVersion.VERSION2, self._client_id, reconnect_on_failure=False)
        if self._url.username:
            client.username_pw_set(unquote(self._url.username), self._url.password and unquote(self._url.password))
        if self._url.scheme == "mqtts":
            client.tls_set()
        client.will_set(self._topics.status, "offline", qos=1, retain=True)
        client.on_socket_open = _send_at_once
        client.on_connect, client.on_message = self._on_connect, self._on_message
        client.on_disconnect = lambda *_: self._drop("the connection was lost")
        return client

    def _keep_state_known(self, client: Client) -> None:
        discovery: dict[str, str] = {}
        states: dict[str, str] = {}
        repeat_s = -math.inf
        while not (self._dropped.is_set() or self._closing.is_set()):
            self._stir.wait(SUBSCRIBED_AFTER_S / 4)
            self._stir.clear()
            if not self._connected.is_set() or self._closing.is_set():
                continue
            # By the will of an earlier connection, which the broker gave up only now, or by another channel's goodbye.
            if self._called_offline.is_set():
                self._called_offline.clear()
                client.publish(self._topics.status, "online", qos=1, retain=True)
            if (cameras := self._cameras) is None:
                continue
            if self._reborn.is_set():
                self._reborn.clear()
                discovery = {}
            if time.monotonic() >= repeat_s:
                states, repeat_s = {}, time.monotonic() + STATE_EVERY_S
            if _publish_changes(client, discovery, discovery := self._discovery, retain=True):
                states, repeat_s = {}, time.monotonic() + SUBSCRIBED_AFTER_S
            self._withdraw_unwanted(client)
            _publish_changes(client, states, states := self._topics.states(cameras), retain=False)

    def _withdraw_unwanted(self, client: Client) -> None:
        if all(peer._layout is not None for peer in self._peers):
            for gone in self._retained.difference(*(peer._discovery for peer in self._peers)):
                client.publish(gone, "", qos=1, retain=True)
                self._retained.discard(gone)

    def _hang_up(self, client: Client) -> None:
        if self._connected.is_set():  # a clean goodbye cancels the last will, so it is said here
            with suppress(RuntimeError, ValueError):
                client.publish(self._topics.status, "offline", qos=1, retain=True).wait_for_publish(ACKNOWLEDGE_S)
        client.disconnect()
        with suppress(AttributeError):  # paho's thread, ending by itself, may clear the handle that this joins
            client.loop_stop()

    def _on_connect(self, client: Client, _data: Any, _flags: Any, outcome: ReasonCode, _properties: Any) -> None:
        if outcome.is_failure:
            self._drop(f"the broker refused the connection: {outcome}")
            return
        client.publish(self._topics.status, "online", qos=1, retain=True)
        client.subscribe(self._topics.status, 1)
        if self._discovers:
            client.subscribe([(self._topics.birth, 1), (self._topics.own_discovery, 1)])
        self._connected.set()
        self._stir.set()

    def _on_message(self, _client: Client, _data: Any, message: MQTTMessage) -> None:
        if message.topic == self._topics.status:
            if message.payload == b"offline":
                self._called_offline.set()
        elif message.topic != self._topics.birth:
            if message.payload:
                self._retained.add(message.topic)
        elif message.payload == b"online":
            self._reborn.set()
        self._stir.set()

    def _drop(self, fault: str) -> None:
        if not self._dropped.is_set():
            self._fault = fault
        self._connected.clear()
        self._dropped.set()
        self._stir.set()


def _send_at_once(_client: Client, _data: Any, connection: Any) -> None:
    """Brokers do not answer a state, so an alarm that follows one would wait for TCP's delayed acknowledgement."""
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)


def _publish_changes(client: Client, old: dict[str, str], new: dict[str, str], *, retain: bool) -> bool:
    changes = [(topic, payload) for topic, payload in new.items() if old.get(topic) != payload]
    for topic, payload in changes:
        client.publish(topic, payload, retain=retain)  # unacknowledged, so that they never queue ahead of an alarm
    return bool(changes)
