"""Puts the aggregator together."""

import logging
import sqlite3
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing

from ..service.control_server import serve_control
from ..service.database import is_damage
from ..service.errors import UserError
from ..service.http_server import serve_http
from ..service.state_folder import claimed
from ..service.tasks import keep_running, stop
from .commands import Commands
from .config import Config
from .page import routes
from .rounds import Rounds
from .store import FILE_NAME, Store

log = logging.getLogger(__name__)


@asynccontextmanager
async def started(config: Config) -> AsyncIterator[Rounds]:
    """Everything but the rounds themselves, which the caller runs."""
    settings, folder = config.settings, config.settings.state_dir
    try:
        with claimed(folder), closing(Store(folder, settings.keep_models, settings.keep_rounds)) as store:
            rounds = Rounds(config, store)
            rounds.act()
            tasks = [
                keep_running("broker", rounds.session.run),
                keep_running("control socket", lambda: serve_control(folder, Commands(rounds).handlers())),
                keep_running("page", lambda: serve_http(settings.page, routes(rounds), rounds.drops)),
            ]
            coordinator = rounds.coordinator
            log.info(
                "aggregator started: round %d, model %d", coordinator.state.round.number, coordinator.model.version
            )
            try:
                yield rounds
            finally:
                await stop(tasks)
    except sqlite3.Error as error:
        advice = "Restore it from a backup, or move it away to start afresh" if is_damage(error) else "Check the disk"
        raise UserError(f"{folder / FILE_NAME}: {error}. {advice}. Gateways keep their models meanwhile.") from None
