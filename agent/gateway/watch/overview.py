"""The gateway's state as the page and the field tools get it."""

import asyncio
import os
import time
from collections.abc import AsyncIterator
from typing import Any

from ...scheduling.turns import taking_turns
from ..context import Context
from .events import Events
from .senders import Senders

#: About a millisecond of work, after which the radios get their turn.
_SENDERS_AT_ONCE = 100


def overview(context: Context) -> dict[str, Any]:
    status, rig = context.status(), context.config.rig
    in_turn = set(taking_turns(rig))
    return status | {
        "pid": os.getpid(),
        "problems": problems(status),
        "modes": {it.name: {"radio": it.radio, "kind": it.kind, "takes_turns": it.name in in_turn} for it in rig.modes},
        "events": list(context.shared(Events).latest),
    }


def problems(status: dict[str, Any]) -> list[str]:
    """What keeps readings from being heard, kept or delivered. A silent sensor is not the gateway's fault."""
    broker, outbox = status["broker"], status["outbox"]
    found = [f"radio {name}: {radio['error']}" for name, radio in status["radios"].items() if radio["error"]]
    if broker and not broker["connected"]:
        found.append(f"broker: {broker['error'] or 'not connected yet'}")
    if outbox["last_refusal"]:
        found.append(f"broker: it refused {outbox['last_refusal']}")
    if outbox["disk_error"]:
        found.append(f"disk: {outbox['disk_error']}")
    if status.get("reload_error"):
        found.append(f"not reloaded: {status['reload_error']}")
    if status.get("name_in_use_twice"):
        found.append("another gateway has the same name")
    return found


async def described_senders(context: Context, *, recent: bool = False) -> AsyncIterator[list[dict[str, Any]]]:
    everyone = context.shared(Senders).everyone()
    for first in range(0, len(everyone), _SENDERS_AT_ONCE):
        await asyncio.sleep(0)
        now = time.monotonic()
        yield [sender.describe(now, recent=recent) for sender in everyone[first : first + _SENDERS_AT_ONCE]]
