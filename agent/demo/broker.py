"""An MQTT broker on loopback for the length of a demo, and a subscription to it."""

import asyncio
import json
import logging
import socket
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from typing import Any

from amqtt.broker import Broker
from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion

HOST = "127.0.0.1"


@asynccontextmanager
async def embedded_broker() -> AsyncIterator[int]:
    """Gives its port."""
    for name in ("amqtt", "transitions"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
    with socket.create_server((HOST, 0)) as probe:
        port = probe.getsockname()[1]
    anyone = {"amqtt.plugins.authentication.AnonymousAuthPlugin": {"allow_anonymous": True}}
    broker = Broker({"listeners": {"default": {"type": "tcp", "bind": f"{HOST}:{port}"}}, "plugins": anyone})
    await broker.start()
    try:
        yield port
    finally:
        await broker.shutdown()


@contextmanager
def subscription(port: int, topics: list[str], receive: Callable[[str, dict[str, Any]], None]) -> Iterator[None]:
    """`receive` runs on the calling loop, with each message's topic and JSON."""
    loop = asyncio.get_running_loop()

    def on_message(_client: Client, _data: object, message: MQTTMessage) -> None:
        loop.call_soon_threadsafe(lambda: receive(message.topic, json.loads(message.payload)))

    client = Client(CallbackAPIVersion.VERSION2)
    client.on_message = on_message
    client.connect(HOST, port)
    client.subscribe([(topic, 0) for topic in topics])
    client.loop_start()
    try:
        yield
    finally:
        client.disconnect()
        client.loop_stop()
