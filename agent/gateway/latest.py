"""Keeps each named sensor's newest reading retained on `latest/<sensor>`."""

import asyncio

from ..service.mqtt_connection import Message
from .context import Context
from .intake import Heard
from .reading import Reading, topic_level

EVERY_S = 1.0


async def publish_latest(context: Context) -> None:
    """Only live readings come this way, never the backlog, so the topic cannot go back in time."""
    if not context.session:
        return
    newest: dict[str, Reading] = {}
    changed = asyncio.Event()

    def note(heard: Heard) -> None:
        if heard.reading and heard.found.sensor:
            newest[heard.reading.sensor] = heard.reading
            changed.set()

    def publish() -> None:
        for name, reading in newest.items():
            context.notify(Message(context.topic("latest", topic_level(name)), reading.body, retained=True))
        newest.clear()
        changed.clear()

    try:
        with context.observing(note):
            while await changed.wait():
                publish()
                await asyncio.sleep(EVERY_S)
    finally:
        publish()
