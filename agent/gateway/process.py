"""The gateway as a process: its loop and its signals."""

import asyncio
import signal
from contextlib import ExitStack, suppress
from pathlib import Path

from .config import Config, load_config
from .daemon import Gateway
from .schedule_log import log_schedule


def run_gateway(config_path: Path, schedule_path: Path | None) -> None:
    asyncio.run(_serve(load_config(config_path), schedule_path))


async def _serve(config: Config, schedule_path: Path | None) -> None:
    gateway = Gateway(config)
    with ExitStack() as files:
        if schedule_path:
            log_schedule(gateway.context.director, files.enter_context(schedule_path.open("w")))
        running = asyncio.create_task(gateway.run())
        for number in (signal.SIGTERM, signal.SIGINT):
            # A second signal must not cut short the last write of the outbox.
            asyncio.get_running_loop().add_signal_handler(number, lambda: running.cancelling() or running.cancel())
        with suppress(asyncio.CancelledError):
            await running
