"""Background work that must not end silently."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Iterable

log = logging.getLogger(__name__)

FIRST_RESTART_S = 1.0
LAST_RESTART_S = 300.0


def keep_running(name: str, work: Callable[[], Awaitable[None]]) -> asyncio.Task[None]:
    """Run `work` until it returns or is cancelled, starting it again after any fault."""

    async def supervised() -> None:
        pause_s = FIRST_RESTART_S
        while True:
            try:
                return await work()
            except OSError as error:
                log.error("%s: %s; trying again in %g s", name, error, pause_s)
            except Exception:
                log.exception("%s failed; starting it again in %g s", name, pause_s)
            if task.cancelling():  # the fault was in its clean-up
                return None
            await asyncio.sleep(pause_s)
            pause_s = min(2 * pause_s, LAST_RESTART_S)

    task = asyncio.create_task(supervised(), name=name)
    return task


async def stop(tasks: Iterable[asyncio.Task[None]]) -> None:
    """Cancel, and wait for the clean-up."""
    stopping = list(tasks)
    for task in stopping:
        task.cancel()
    if stopping:
        await asyncio.wait(stopping)
