"""Listens on a port that another program may hold, for a bounded number of clients."""

import asyncio
import logging
import os
from collections import Counter
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TypeVar

log = logging.getLogger(__name__)

T = TypeVar("T")

MAX_CLIENTS = 32
MAX_BUFFERED_BYTES = 16_384
RETRY_S = 5.0

Conversation = Callable[[asyncio.StreamReader, asyncio.StreamWriter], Awaitable[None]]


async def serve_tcp(name: str, host: str, port: int, converse: Conversation, drops: Counter[str]) -> None:
    """Runs until cancelled. `name` is the YAML's key for this server."""
    clients: dict[asyncio.Task[None], None] = {}

    async def attend(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            with suppress(OSError, asyncio.IncompleteReadError):
                writer.transport.set_write_buffer_limits(0)  # so that `drain` means sent
                await converse(reader, writer)
        except Exception:
            log.exception("%s: a request failed", name)

    def accept(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        if len(clients) >= MAX_CLIENTS:  # the oldest gives way, or dead connections would lock everyone out
            oldest = next(iter(clients))
            oldest.cancel()
            del clients[oldest]
            drops[f"{name}_client"] += 1
        task = asyncio.create_task(attend(reader, writer))
        clients[task] = None
        task.add_done_callback(lambda _: clients.pop(task, None))
        task.add_done_callback(lambda _: writer.transport.abort())

    server = await until_bound(
        name, host, port, lambda: asyncio.start_server(accept, host, port, limit=MAX_BUFFERED_BYTES)
    )
    try:
        await asyncio.Future()
    finally:
        server.close()
        for task in clients:
            task.cancel()


async def until_bound(name: str, host: str, port: int, bind: Callable[[], Awaitable[T]]) -> T:
    """Try until `bind` raises no `OSError`. Only the first is logged."""
    reported = False
    while True:
        try:
            bound = await bind()
        except OSError as error:
            if not reported:
                cause = os.strerror(error.errno) if error.errno else error
                log.warning(
                    "%s: cannot listen on %s port %d: %s. Free it, or change `%s`", name, host, port, cause, name
                )
            reported = True
            await asyncio.sleep(RETRY_S)
        else:
            log.info("%s: listening on %s port %d", name, host, port)
            return bound
