"""Keeps the retained `status` true, and notices another gateway that uses this one's name."""

import asyncio
import json
import logging
import time
from contextlib import suppress

from ..service.mqtt_connection import Message
from .context import Context, joined
from .reading import to_json, topic

log = logging.getLogger(__name__)

EVERY_S = 30.0
LEAST_GAP_S = 0.5


def last_will(gateway: str, token: str) -> Message:
    return Message(topic(gateway, "status"), to_json({"online": False, "gateway": gateway, "token": token}), True)


async def publish_status(context: Context) -> None:
    if not context.session:
        return
    due = asyncio.Event()
    twin_seen_at = -float("inf")

    def has_twin() -> bool:
        return time.monotonic() - twin_seen_at < 3 * EVERY_S

    def overheard(message: Message) -> None:
        nonlocal twin_seen_at
        try:
            status = json.loads(message.payload)
            ours, online = status["token"] == context.token, status["online"]
        except (ValueError, KeyError, TypeError, RecursionError):
            return
        if message.retained or (ours and online):
            return
        if not online:  # the will of a connection that the broker has only now given up on
            due.set()
            return
        if not has_twin():
            log.error("another gateway also calls itself %s. Give each its own `gateway:` name", context.config.name)
            due.set()
        twin_seen_at = time.monotonic()

    with (
        context.subscribed(context.topic("status"), overheard),
        joined(context.session.on_connected, due.set),
        joined(context.health_watchers, due.set),
        joined(context.status_parts, lambda: {"name_in_use_twice": has_twin()}),
    ):
        while True:
            due.clear()
            if context.session.connection:
                context.notify(Message(context.topic("status"), to_json(context.status()), retained=True))
                await asyncio.sleep(LEAST_GAP_S)
            with suppress(TimeoutError):
                async with asyncio.timeout(EVERY_S):
                    await due.wait()
