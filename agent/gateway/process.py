"""The gateway as a process: its loop, its signals and what it tells systemd."""

import asyncio
import signal
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path

from ..service import sd_notify
from ..service.tasks import keep_running, stop
from .config import Config, load_config
from .daemon import Gateway
from .reload import Reloader
from .schedule_log import log_schedule
from .watch.overview import problems


def run_gateway(config_path: Path, schedule_path: Path | None) -> None:
    with sd_notify.explaining_the_end():
        asyncio.run(_serve(load_config(config_path), schedule_path))


async def _serve(config: Config, schedule_path: Path | None) -> None:
    gateway, loop = Gateway(config), asyncio.get_running_loop()
    status_line = partial(_status_line, gateway)
    reloader = Reloader(gateway, status_line)

    async def inform() -> None:
        await gateway.started.wait()
        sd_notify.ready(status_line())
        await sd_notify.keep_informed(status_line, gateway.context.director.stuck)

    async def reload() -> None:
        await gateway.started.wait()
        await reloader.run()

    def end() -> None:
        if not tasks[0].cancelling():  # a second signal must not cut short the last write of the outbox
            sd_notify.stopping()
            for task in tasks:
                task.cancel()

    with ExitStack() as files:
        if schedule_path:
            log_schedule(gateway.context.director, files.enter_context(schedule_path.open("w")))
        tasks = [asyncio.create_task(gateway.run()), keep_running("systemd", inform), keep_running("reload", reload)]
        loop.add_signal_handler(signal.SIGHUP, reloader.ask)
        for number in (signal.SIGTERM, signal.SIGINT):
            loop.add_signal_handler(number, end)
        try:
            with suppress(asyncio.CancelledError):
                await tasks[0]
        finally:
            await stop(tasks[1:])


def _status_line(gateway: Gateway) -> str:
    status = gateway.status()
    radios = status["radios"].values()
    working = sum(radio["state"] not in ("opening", "failed") for radio in radios)
    figures = (
        f"{status['gateway']}: {working} of {len(radios)} radios working, {status['readings']:,} readings, "
        f"{status['outbox']['backlog']:,} waiting, policy {status['policy']}"
    )
    return " | ".join([figures, *problems(status)])
