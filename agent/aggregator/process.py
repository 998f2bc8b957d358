"""The aggregator as a process: its loop, its signals and what it tells systemd."""

import asyncio
import logging
import signal
from contextlib import suppress
from functools import partial

from ..service import sd_notify
from ..service.tasks import keep_running, stop
from .config import Config
from .daemon import started
from .rounds import Rounds
from .views import problems

log = logging.getLogger(__name__)


def run_aggregator(config: Config) -> None:
    with sd_notify.explaining_the_end():
        asyncio.run(_serve(config))


async def _serve(config: Config) -> None:
    loop = asyncio.get_running_loop()
    async with started(config) as rounds:
        running, line = asyncio.create_task(rounds.run()), partial(_status_line, rounds)
        for number in (signal.SIGTERM, signal.SIGINT):
            loop.add_signal_handler(number, running.cancel)
        loop.add_signal_handler(signal.SIGHUP, log.warning, "the aggregator reads its YAML only at a start; restart it")
        sd_notify.ready(line())
        # Rounds do all their work on this loop, so one that hangs also stops the watchdog's feed.
        informing = keep_running("systemd", lambda: sd_notify.keep_informed(line))
        try:
            with suppress(asyncio.CancelledError):
                await running
            sd_notify.stopping()
        finally:
            await stop([informing])


def _status_line(rounds: Rounds) -> str:
    state, model = rounds.coordinator.state, rounds.coordinator.model
    figures = f"Round {state.round.number} {state.phase}, {len(state.round.reports)} reports, model {model.version}"
    return " | ".join([figures + ", pinned" * state.pinned, *problems(rounds)])
