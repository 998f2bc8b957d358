"""Reads the YAML again in a child process, so that no file, however large or wrong, holds up the radios."""

import asyncio
import logging
import pickle
import sys
from collections.abc import AsyncGenerator, Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..service import sd_notify
from ..service.errors import UserError
from .config import Config
from .daemon import Gateway

log = logging.getLogger(__name__)

#: Less than the 60 s for which a control client waits, so that it hears why.
READ_TIMEOUT_S = 45.0


class Reloader:
    """One reload at a time. Those who ask meanwhile share the next one."""

    def __init__(self, gateway: Gateway, status_line: Callable[[], str]) -> None:
        #: Why the file on disk is not the one in use.
        self.error: str | None = None
        self._gateway, self._status_line = gateway, status_line
        self._asked = asyncio.Event()
        self._next: asyncio.Future[str | None] = asyncio.Future()
        gateway.context.commands["reload"] = self._command
        gateway.context.status_parts.append(lambda: {"reload_error": self.error})

    def ask(self) -> None:
        self._asked.set()

    async def run(self) -> None:
        while True:
            await self._asked.wait()
            self._asked.clear()
            outcome, self._next = self._next, asyncio.Future()
            sd_notify.reloading()
            self.error = await self._reload()
            sd_notify.ready(self._status_line())
            outcome.set_result(self.error)
            for watcher in self._gateway.context.health_watchers:
                watcher()

    async def _reload(self) -> str | None:
        path = self._gateway.context.config.path
        try:
            config = await _read_in_child(path)
            await asyncio.shield(self._gateway.reload(config))  # a shutdown must not find it half applied
        except UserError as error:
            log.error("not reloaded; the earlier settings stay in use: %s", error)
            return str(error)
        except Exception as error:
            log.exception("reloading %s failed", path)
            return f"{path}: {type(error).__name__} while reloading. See the log."
        log.info("reloaded %s, sha256 %.12s", path, config.sha256)
        return None

    async def _command(self) -> AsyncGenerator[dict[str, Any], None]:
        self.ask()
        if error := await asyncio.shield(self._next):
            raise UserError(f"{error}\nThe gateway runs on with its earlier settings.")
        config = self._gateway.context.config
        yield {"path": str(config.path), "sha256": config.sha256}


async def _read_in_child(path: Path) -> Config:
    child = await asyncio.create_subprocess_exec(
        sys.executable, "-P", "-m", f"{__package__}.reload_child", path, stdout=asyncio.subprocess.PIPE
    )
    try:
        async with asyncio.timeout(READ_TIMEOUT_S):
            output, _ = await child.communicate()
    except TimeoutError:
        raise UserError(f"{path}: not read in {READ_TIMEOUT_S:g} s. Check its disk, and try again.") from None
    finally:
        with suppress(ProcessLookupError):
            child.kill()
        await child.wait()
    if child.returncode:
        raise UserError(f"{path}: reading it ended with status {child.returncode}. See the log.")
    outcome: Config | UserError = pickle.loads(output)
    if isinstance(outcome, UserError):
        raise outcome
    return outcome
