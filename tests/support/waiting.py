"""Waiting for something to become true, with a deadline."""

import asyncio
import time

PATIENCE_S = 30
_POLL_S = 0.01


def wait_for(condition, timeout=PATIENCE_S):
    """For what another process or thread brings about. Returns the condition's first true value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(_POLL_S)
    return value


async def eventually(condition, timeout=PATIENCE_S):
    """The same, while the running loop goes on."""
    async with asyncio.timeout(timeout):
        while not (value := condition()):
            await asyncio.sleep(_POLL_S)
    return value
