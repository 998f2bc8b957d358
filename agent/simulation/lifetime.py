"""Runs something that owns temporary files and child processes, so that every way of stopping it cleans up."""

import asyncio
import signal
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory


def run_until_stopped(main: Callable[[Path], Awaitable[None]]) -> None:
    """`main` gets a temporary folder, and is cancelled by Ctrl-C, `kill` or a closed terminal."""

    async def run(folder: Path) -> None:
        task = asyncio.ensure_future(main(folder))

        def stop() -> None:
            if not task.cancelling():  # a second Ctrl-C must not cut the clean-up short
                task.cancel()

        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            asyncio.get_running_loop().add_signal_handler(number, stop)
        with suppress(asyncio.CancelledError):
            await task

    with TemporaryDirectory(prefix="modegate-") as folder:
        asyncio.run(run(Path(folder)))
