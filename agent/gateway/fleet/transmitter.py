"""Sets the uplink's transmit power with the command that the YAML gives."""

import asyncio
import logging
import math
from collections.abc import Sequence
from contextlib import suppress

log = logging.getLogger(__name__)

TIMEOUT_S = 10


def filled_in(command: Sequence[str], watts: float) -> list[str]:
    """Rounded down, so that no limit is passed."""
    dbm = 10 * math.log10(1000 * watts) + 1e-9
    values = {"{dbm}": math.floor(dbm), "{mbm}": math.floor(100 * dbm)}
    return [str(values.get(word, word)) for word in command]


async def set_power(command: Sequence[str], watts: float) -> bool:
    """Returns whether it worked."""
    devnull = asyncio.subprocess.DEVNULL
    try:
        child = await asyncio.create_subprocess_exec(*filled_in(command, watts), stdin=devnull, stdout=devnull)
        try:
            failure = (status := await asyncio.wait_for(child.wait(), TIMEOUT_S)) and f"exit status {status}"
        finally:
            with suppress(ProcessLookupError):
                child.kill()
    except OSError as error:
        failure = error.strerror or f"no end after {TIMEOUT_S} s"
    if failure:
        log.warning("%s did not set the transmit power (%s), so an ordered power is only advice", command[0], failure)
    return not failure
