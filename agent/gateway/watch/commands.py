"""The daemon's end of `modegate status`, `listen`, `export` and `resend`."""

import asyncio
import time
from collections import deque
from collections.abc import AsyncGenerator
from contextlib import suppress
from functools import partial
from typing import Any

from ..context import Context
from ..intake import Heard, describe
from ..reading import iso_time
from ..wall_clock import WallClock
from .overview import described_senders, overview
from .resend import Resender

MAX_WAITING_PACKETS = 2000
_PACKETS_AT_ONCE = 100

Answers = AsyncGenerator[dict[str, Any], None]


async def serve_commands(context: Context) -> None:
    """They are never taken away, so that a reload interrupts none."""
    context.commands |= {
        "overview": partial(_overview, context),
        "senders": partial(_senders, context),
        "listen": partial(_listen, context),
        "archive": partial(_archive, context),
        "resend": context.shared(Resender).resend,
    }


async def _overview(context: Context) -> Answers:
    yield overview(context)


async def _senders(context: Context) -> Answers:
    async for batch in described_senders(context):
        yield {"senders": batch}


async def _archive(context: Context) -> Answers:
    await context.outbox.archive()
    yield {}


async def _listen(context: Context, seconds: float | None) -> Answers:
    """The first answer is empty, and says that listening has begun. A slow client loses the oldest packets."""
    waiting: deque[Heard] = deque(maxlen=MAX_WAITING_PACKETS)
    arrived, skipped, began = asyncio.Event(), 0, time.monotonic()

    def note(heard: Heard) -> None:
        nonlocal skipped
        if len(waiting) == MAX_WAITING_PACKETS:
            skipped += 1
            context.drops["listener_too_slow"] += 1
        waiting.append(heard)
        arrived.set()

    with context.observing(note):
        yield {"packets": [], "skipped": 0}
        while seconds is None or time.monotonic() < began + seconds:
            with suppress(TimeoutError):
                async with asyncio.timeout_at(None if seconds is None else began + seconds):
                    await arrived.wait()
            arrived.clear()
            for _ in range(0, len(waiting), _PACKETS_AT_ONCE):
                packets = [
                    _packet(waiting.popleft(), context.outbox.clock) for _ in range(min(len(waiting), _PACKETS_AT_ONCE))
                ]
                lost, skipped = skipped, 0
                yield {"packets": packets, "skipped": lost}
                await asyncio.sleep(0)


def _packet(heard: Heard, clock: WallClock) -> dict[str, Any]:
    packet = heard.packet
    return {
        "time": iso_time(clock.time_ms(packet.at)),
        **describe(heard),
        "address": heard.found.address,
        "content": packet.content,
        "repeat": heard.reading is None,
        "label": heard.mode.label,
        "priority": heard.priority,
        "airtime_s": packet.airtime_s,
        "monotonic_s": packet.at,
    }
