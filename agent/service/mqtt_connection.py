"""One connection to the broker: paho's socket on the asyncio loop. It queues nothing and never reconnects."""

import asyncio
import socket
import ssl
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, cast

import paho.mqtt.client as paho
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.subscribeoptions import SubscribeOptions

from ...drivers.settings import SettingError
from .mqtt_settings import BrokerSettings
from .threads import in_daemon_thread

KEEPALIVE_S = 30
SILENCE_S = 10.0
MAX_UNACKNOWLEDGED = 256
MAX_INCOMING_BYTES = 2**18
_PUBLISH_OVERHEAD_BYTES = 10

#: Called with `None` once the broker has a message, or with its reason for refusing it.
Acknowledged = Callable[[str | None], None]


class BrokerError(Exception):
    """Why there is no connection."""


@dataclass(frozen=True)
class Message:
    topic: str
    payload: bytes
    retained: bool = False


class Connection:
    def __init__(self, on_message: Callable[[Message], None], on_room: Callable[[], None]) -> None:
        self._loop = asyncio.get_running_loop()
        self._on_message = on_message
        self._on_room = on_room
        self._accepted = asyncio.Event()
        self._ended: asyncio.Future[str] = self._loop.create_future()
        self._due: dict[int, Acknowledged | None] = {}
        self._quiet_since = 0.0
        self._window = 0
        self._max_bytes = 2**28
        self._flush_planned = False
        self._unflushed = 0
        self._awaits_writable = False
        self._client: paho.Client | None = None

    @property
    def room(self) -> int:
        """How many more messages the broker will take before it acknowledges one."""
        return self._window - len(self._due)

    async def open(self, settings: BrokerSettings, client_id: str, will: Message | None = None) -> None:
        """Raises `BrokerError`. Call `close` either way."""
        try:
            client = await in_daemon_thread(lambda: _dial(settings, client_id, will))
        except ssl.SSLCertVerificationError as error:
            raise BrokerError(f"its certificate is not trusted: {error.verify_message}") from error
        except (OSError, SettingError, UnicodeError) as error:
            raise BrokerError(getattr(error, "strerror", None) or str(error)) from error
        if client.socket() is None:
            raise BrokerError("it closed the connection at once")
        self._client, self._socket = client, cast(socket.socket, client.socket())
        self._descriptor = self._socket.fileno()
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        client.on_connect = self._connected
        client.on_publish = self._published
        client.on_message = lambda _client, _data, got: self._on_message(
            Message(got.topic, bytes(got.payload), got.retain)
        )
        client.on_disconnect = lambda _client, _data, flags, reason, _properties: self._end(
            f"it ended the connection: {reason}"
            if flags.is_disconnect_packet_from_server
            else "the connection was lost"
        )
        client.on_socket_close = lambda *_: self._unwatch()
        client.on_socket_register_write = lambda *_: self._plan_flush()
        self._loop.add_reader(self._descriptor, self._read)
        self._flush()
        try:
            async with asyncio.timeout(SILENCE_S):
                await self._accepted.wait()
        except TimeoutError:
            raise BrokerError(f"no answer in {SILENCE_S:g} s") from None
        if self._ended.done():
            raise BrokerError(self._ended.result())

    async def serve(self) -> None:
        """Keep the connection alive until it ends, then raise `BrokerError`."""
        assert self._client
        while not self._ended.done():
            silent_s = time.monotonic() - self._quiet_since if self._due else 0.0
            if silent_s >= SILENCE_S:
                raise BrokerError(f"no acknowledgement in {SILENCE_S:g} s")
            await asyncio.wait([self._ended], timeout=min(SILENCE_S - silent_s, KEEPALIVE_S / 4))
            self._client.loop_misc()
        raise BrokerError(self._ended.result())

    def publish(self, topic: str, payload: bytes, retain: bool, acknowledged: Acknowledged | None) -> None:
        """Send at QoS 1. `acknowledged` is not called if the connection ends first."""
        assert self._client
        # A broker hangs up on an oversized message, which would then block the queue for ever.
        if len(payload) + 4 * len(topic) + _PUBLISH_OVERHEAD_BYTES > self._max_bytes:
            if acknowledged:
                self._loop.call_soon(acknowledged, "Packet too large")
            return
        info = self._client.publish(topic, payload, 1, retain)
        if info.rc:
            self._end(paho.error_string(info.rc))
        if not self._due:
            self._quiet_since = time.monotonic()
        self._due[info.mid] = acknowledged
        self._unflushed += 1

    def subscribe(self, topic_filter: str, retain_as_published: bool) -> None:
        """Without `retain_as_published`, and always under 3.1.1, only what the broker had stored shows as retained."""
        assert self._client
        if self._client.protocol == paho.MQTTv5:
            self._client.subscribe(topic_filter, options=SubscribeOptions(1, retainAsPublished=retain_as_published))
        else:
            self._client.subscribe(topic_filter, qos=1)

    async def settle(self) -> None:
        """Wait until nothing is unacknowledged."""
        while self._due and not self._ended.done():
            await asyncio.wait([self._ended], timeout=0.005)

    def close(self) -> None:
        """Hang up without a goodbye, so that the broker publishes the last will."""
        self._end("closed")
        if self._client and self._client.socket():
            self._unwatch()
            self._client.on_socket_close = None
            self._socket.close()
        self._client = None

    def _connected(self, _client: Any, _data: Any, _flags: Any, reason: Any, properties: Any) -> None:
        if reason.is_failure:
            hint = "; try `version: 3.1.1`" if "protocol version" in str(reason) else ""
            self._end(f"it refused the connection: {reason}{hint}")
            return
        self._window = min(MAX_UNACKNOWLEDGED, getattr(properties, "ReceiveMaximum", MAX_UNACKNOWLEDGED))
        self._max_bytes = getattr(properties, "MaximumPacketSize", self._max_bytes)
        self._accepted.set()

    def _published(self, _client: Any, _data: Any, mid: int, reason: Any, _properties: Any) -> None:
        if acknowledged := self._due.pop(mid, None):
            acknowledged(str(reason) if reason.is_failure else None)

    def _end(self, why: str) -> None:
        self._window = 0
        self._accepted.set()
        if not self._ended.done():
            self._ended.set_result(why)

    def _read(self) -> None:
        assert self._client
        self._quiet_since = time.monotonic()
        try:
            self._client.loop_read()
            # TLS may hold decrypted bytes that no longer show on the descriptor.
            while self._client.socket() and isinstance(self._socket, ssl.SSLSocket) and self._socket.pending():
                self._client.loop_read()
        except (ValueError, KeyError, IndexError) as error:
            self._end(f"it sent a malformed packet ({type(error).__name__})")
        if not self._ended.done():
            # Without this the kernel holds back its ACK, and a broker that uses Nagle's rule waits 40 ms for it.
            self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)
            self._on_room()
            if self._flush_planned:  # a broker takes few at once, so each turn of the loop that is saved counts
                self._flush()

    def _plan_flush(self) -> None:
        if not self._flush_planned:
            self._flush_planned = True
            self._loop.call_soon(self._flush)

    def _flush(self) -> None:
        self._flush_planned = False
        if not self._client or not self._client.socket():
            return
        # paho sends each message by itself. Corked, a burst is one segment and wakes the broker once.
        burst, self._unflushed = self._unflushed > 1, 0
        if burst:
            self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_CORK, 1)
        self._client.loop_write()
        if burst and self._client.socket():
            self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_CORK, 0)
        blocked = self._client.want_write() and self._client.socket() is not None
        if blocked and not self._awaits_writable:
            self._loop.add_writer(self._descriptor, self._flush)
        elif self._awaits_writable and not blocked:
            self._loop.remove_writer(self._descriptor)
        self._awaits_writable = blocked

    def _unwatch(self) -> None:
        self._loop.remove_reader(self._descriptor)
        self._loop.remove_writer(self._descriptor)
        self._awaits_writable = False


def _dial(settings: BrokerSettings, client_id: str, will: Message | None) -> paho.Client:
    modern = settings.version == "5"
    client = paho.Client(
        CallbackAPIVersion.VERSION2,
        settings.client_id or client_id,
        protocol=paho.MQTTv5 if modern else paho.MQTTv311,
        reconnect_on_failure=False,
    )
    client.max_inflight_messages = 0  # the window is kept here, so that paho never queues
    password, context = settings.credentials()
    client.username_pw_set(settings.username, password)
    if context:
        client.tls_set_context(context)
    if will:
        client.will_set(will.topic, will.payload, 1, will.retained)
    properties = None
    if modern:
        properties = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
        properties.MaximumPacketSize = MAX_INCOMING_BYTES
    client.connect(*settings.address, keepalive=KEEPALIVE_S, properties=properties)
    return client
