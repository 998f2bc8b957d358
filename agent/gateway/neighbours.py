"""Exchanges what the tracker knows with the gateways that the YAML lists. All times in it are relative."""

import asyncio
import json
import time
from contextlib import ExitStack
from functools import partial

from ..scheduling.neighbours import REPORT_EVERY_S
from ..service.mqtt_connection import Message
from .context import Context
from .reading import to_json, topic

#: A neighbour that talks faster than this is not listened to.
LEAST_GAP_S = REPORT_EVERY_S / 10


async def exchange_with_neighbours(context: Context) -> None:
    # One YAML may serve a whole fleet, so a gateway can find itself in the list.
    names = {name for name in context.config.settings.neighbours if name != context.config.name}
    if not names or not context.session:
        return
    heard_at = dict.fromkeys(names, -LEAST_GAP_S)

    def received(name: str, message: Message) -> None:
        now = time.monotonic()
        try:
            # A retained report is of unknown age, so its relative times mean nothing.
            if message.retained or now - heard_at[name] < LEAST_GAP_S:
                raise ValueError("retained, or too soon")
            heard_at[name] = now
            context.director.scheduler.neighbour_said(name, json.loads(message.payload), now)
        except (ValueError, RecursionError):
            context.drops["neighbour_report_refused"] += 1
            return
        context.director.decide_soon()

    with ExitStack() as subscriptions:
        for name in names:
            subscriptions.enter_context(context.subscribed(topic(name, "neighbours"), partial(received, name)))
        while True:
            if (connection := context.session.connection) and connection.room > 0:  # now or never: it ages
                report = to_json(context.director.scheduler.report(time.monotonic()))
                connection.publish(context.topic("neighbours"), report, False, None)
            await asyncio.sleep(REPORT_EVERY_S)
