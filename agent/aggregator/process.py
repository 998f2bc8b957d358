"""The aggregator as a process."""

import asyncio
import signal
from contextlib import suppress

from .config import Config
from .daemon import started


def run_aggregator(config: Config) -> None:
    asyncio.run(_serve(config))


async def _serve(config: Config) -> None:
    async with started(config) as rounds:
        running = asyncio.create_task(rounds.run())
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, running.cancel)
        with suppress(asyncio.CancelledError):
            await running
