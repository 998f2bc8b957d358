"""Serves the control socket. Whoever may open it is trusted: the state folder's owner and group, and root."""

import asyncio
import json
import logging
import socket
from collections.abc import AsyncGenerator, Callable, Mapping
from contextlib import aclosing, suppress
from pathlib import Path
from typing import Any

from .control_client import SOCKET_NAME, socket_path
from .errors import UserError

log = logging.getLogger(__name__)

MAX_CLIENTS = 32
REQUEST_S = 5.0

#: Takes the request's arguments as keywords, yields any number of answers, and may raise `UserError`.
Handler = Callable[..., AsyncGenerator[dict[str, Any], None]]


async def serve_control(folder: Path, handlers: Mapping[str, Handler]) -> None:
    """Runs until cancelled. The caller has claimed `folder`, and may change `handlers` meanwhile."""
    clients: set[asyncio.Task[None]] = set()

    def accept(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        if len(clients) >= MAX_CLIENTS:
            writer.close()
            return
        clients.add(task := asyncio.create_task(_serve_client(handlers, reader, writer)))
        task.add_done_callback(clients.discard)

    path = folder / SOCKET_NAME
    with socket.socket(socket.AF_UNIX) as listener:
        path.unlink(missing_ok=True)
        with socket_path(folder) as short_path:
            listener.bind(short_path)
        path.chmod(0o660)
        server = await asyncio.start_unix_server(accept, sock=listener)
        try:
            await asyncio.Future()
        finally:
            server.close()
            for task in clients:
                task.cancel()
            with suppress(OSError):
                path.unlink()


async def _serve_client(
    handlers: Mapping[str, Handler], reader: asyncio.StreamReader, writer: asyncio.StreamWriter
) -> None:
    async def send(message: dict[str, Any]) -> None:
        writer.write(json.dumps(message).encode() + b"\n")
        await writer.drain()

    async def answer(answers: AsyncGenerator[dict[str, Any], None]) -> None:
        try:
            async with aclosing(answers):
                async for one in answers:
                    await send({"answer": one})
            await send({})
        except UserError as error:
            await send({"error": str(error)})

    try:
        try:
            async with asyncio.timeout(REQUEST_S):
                request = json.loads(await reader.readline())
            answers = handlers[request["command"]](**request["arguments"])
        except (ValueError, KeyError, TypeError, RecursionError, TimeoutError):
            await send({"error": "The daemon does not know that request. If it was upgraded, restart it."})
            return
        async with asyncio.TaskGroup() as group:  # a client that hangs up ends an endless answer
            answering, hung_up = group.create_task(answer(answers)), group.create_task(reader.read(1))
            answering.add_done_callback(lambda _: hung_up.cancel())
            hung_up.add_done_callback(lambda _: answering.cancel())
    except* ConnectionError:
        pass
    except* Exception:
        log.exception("a control request failed")
    finally:
        writer.close()
