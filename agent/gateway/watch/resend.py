"""Publishes the history again. It goes past the outbox, so that nothing is stored twice or reaches `latest`."""

import asyncio
from collections.abc import AsyncGenerator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import aclosing, suppress
from itertools import islice
from typing import Any

from ...service.errors import UserError
from ..context import Context
from ..reading import marked_late, topic_level
from .history import Selection, stored_readings

STEP_S = 0.1
MOST_A_STEP = 500
#: Half of Mosquitto's window, which leaves the rest to live readings.
MAX_IN_FLIGHT = 10


class Resender:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._busy = asyncio.Lock()

    async def resend(self, **selection: Any) -> AsyncGenerator[dict[str, Any], None]:
        """Answers with the number acknowledged so far, after each step."""
        context = self._context
        if not (mqtt := context.config.settings.mqtt):
            raise UserError("No broker is set. Add `mqtt:` to the YAML, or use `modegate export`.")
        if self._busy.locked():
            raise UserError("Another resend is running. Wait for it, or stop it with Ctrl-C.")
        async with self._busy:
            run = _Run(context)
            await context.outbox.archive()
            size = min(max(1, int(mqtt.drain_per_s * STEP_S)), MOST_A_STEP)
            async with aclosing(self._batches(Selection(**selection), size)) as batches:
                async for batch in batches:
                    await asyncio.gather(run.publish(batch), asyncio.sleep(len(batch) / mqtt.drain_per_s))
                    yield {"sent": run.sent}

    async def _batches(self, selection: Selection, size: int) -> AsyncGenerator[list[tuple[Any, bytes]], None]:
        readings = stored_readings(self._context.config.settings.state_dir, selection, undelivered=False)
        disk = ThreadPoolExecutor(1, "resend")  # SQLite wants one thread throughout
        try:
            while batch := await asyncio.wrap_future(disk.submit(lambda: list(islice(readings, size)))):
                yield batch
        finally:
            disk.submit(readings.close)
            disk.shutdown(wait=False)


class _Run:
    def __init__(self, context: Context) -> None:
        session = context.session
        if not (session and session.connection):
            raise UserError("The broker is not connected. See `modegate doctor`, then try again.")
        self.sent = 0
        self._context, self._session, self._connection = context, session, session.connection
        self._in_flight = 0
        self._refusal: str | None = None
        self._answered = asyncio.Event()

    async def publish(self, batch: list[tuple[Any, bytes]]) -> None:
        for reading, body in batch:
            await self._until(lambda: self._in_flight < MAX_IN_FLIGHT and self._connection.room > 0)
            self._in_flight += 1
            topic = self._context.topic("readings", topic_level(reading["sensor"]))
            self._connection.publish(topic, marked_late(body), False, self._acknowledged)
        await self._until(lambda: not self._in_flight)

    def _acknowledged(self, refusal: str | None) -> None:
        self._in_flight -= 1
        self.sent += refusal is None
        self._refusal = self._refusal or refusal
        self._answered.set()

    async def _until(self, condition: Callable[[], bool]) -> None:
        while True:
            if self._refusal:
                raise UserError(f"After {self.sent} readings the broker refused one: {self._refusal}. Check its ACL.")
            if self._session.connection is not self._connection:
                raise UserError(f"The broker was lost after {self.sent} readings. Run this again when it is back.")
            if condition():
                return
            self._answered.clear()
            with suppress(TimeoutError):  # a connection that ends acknowledges nothing
                async with asyncio.timeout(STEP_S):
                    await self._answered.wait()
