"""Stays connected to the broker, and carries the small messages that need no outbox."""

import asyncio
import logging
import random
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from typing import Protocol

from paho.mqtt.client import topic_matches_sub

from .mqtt_connection import MAX_INCOMING_BYTES, BrokerError, Connection, Message
from .mqtt_settings import BrokerSettings

log = logging.getLogger(__name__)

FIRST_RETRY_S = 0.1
LAST_RETRY_S = 5.0
SETTLE_S = 1.0
MAX_NOTICES = 20_000


class Sender(Protocol):
    """Something with a queue of its own, which publishes on `Session.connection` while that has room."""

    def connected(self) -> None: ...

    def disconnected(self) -> None: ...

    def has_room(self) -> None: ...


class Session:
    def __init__(self, settings: BrokerSettings, client_id: str, will: Message, drops: Counter[str]) -> None:
        self.settings = settings
        self.connection: Connection | None = None
        #: Why there is no connection.
        self.error: str | None = None
        self.sender: Sender | None = None
        self.on_connected: list[Callable[[], None]] = []
        self._client_id = client_id
        self._will = will
        self._drops = drops
        self._handlers: dict[str, tuple[Callable[[Message], None], bool]] = {}
        self._notices: dict[object, Message] = {}
        self._unacknowledged: dict[object, Message] = {}

    def subscribe(
        self, topic_filter: str, handler: Callable[[Message], None], *, retain_as_published: bool = False
    ) -> None:
        """Messages sent while there is no connection are not received later, unless they are retained."""
        self._handlers[topic_filter] = handler, retain_as_published
        if self.connection:
            self.connection.subscribe(topic_filter, retain_as_published)

    def unsubscribe(self, topic_filter: str) -> None:
        self._handlers.pop(topic_filter, None)

    def notify(self, message: Message) -> None:
        """Publish when possible, keeping it in memory until acknowledged.

        A retained message takes the place of an unsent one on the same topic.
        """
        key = message.topic if message.retained else object()
        if key not in self._notices and len(self._notices) >= MAX_NOTICES:
            del self._notices[next(iter(self._notices))]
            self._drops["notice_overflow"] += 1
        self._notices[key] = message
        self._send_notices()

    async def run(self) -> None:
        retry_s = FIRST_RETRY_S
        loop = asyncio.get_running_loop()
        while True:
            began = loop.time()
            try:
                await self._connect_and_serve()
            except BrokerError as error:
                if str(error) != self.error:
                    log.warning("broker %s:%d: %s; trying again", *self.settings.address, error)
                self.error = str(error)
            if loop.time() - began > 2 * LAST_RETRY_S:
                retry_s = FIRST_RETRY_S
            await asyncio.sleep(retry_s * random.uniform(0.5, 1))  # a fleet must not return all at once
            retry_s = min(2 * retry_s, LAST_RETRY_S)

    async def settle(self) -> None:
        """Give what is in flight a moment to be acknowledged, before `run` is cancelled."""
        if self.connection:
            with suppress(TimeoutError):
                async with asyncio.timeout(SETTLE_S):
                    await self.connection.settle()

    async def _connect_and_serve(self) -> None:
        connection = Connection(self._received, self._has_room)
        try:
            await connection.open(self.settings, self._client_id, self._will)
            log.info("connected to broker %s:%d", *self.settings.address)
            self.connection, self.error = connection, None
            for topic_filter, (_, retain_as_published) in self._handlers.items():
                connection.subscribe(topic_filter, retain_as_published)
            if self.sender:
                self.sender.connected()
            for callback in self.on_connected:
                callback()
            self._has_room()
            await connection.serve()
        finally:
            connection.close()
            self._notices, self._unacknowledged = self._unacknowledged | self._notices, {}
            if self.connection:
                self.connection = None
                if self.sender:
                    self.sender.disconnected()

    def _has_room(self) -> None:
        if self._notices:
            self._send_notices()
        if self.sender:
            self.sender.has_room()

    def _send_notices(self) -> None:
        # Half of the room at most, so that a burst of notices never holds up the sender.
        for _ in range(min(len(self._notices), (self.connection.room + 1) // 2) if self.connection else 0):
            self._send_notice(next(iter(self._notices)))

    def _send_notice(self, key: object) -> None:
        assert self.connection
        message = self._unacknowledged[key] = self._notices.pop(key)

        def acknowledged(refusal: str | None) -> None:
            if self._unacknowledged.get(key) is message:
                del self._unacknowledged[key]
            if refusal:
                self._drops["notice_refused"] += 1

        self.connection.publish(message.topic, message.payload, message.retained, acknowledged)

    def _received(self, message: Message) -> None:
        if len(message.payload) > MAX_INCOMING_BYTES:
            self._drops["message_too_large"] += 1
            return
        for topic_filter, (handler, _) in self._handlers.items():
            if topic_matches_sub(topic_filter, message.topic):
                asyncio.get_running_loop().call_soon(handler, message)  # outside paho's locks
