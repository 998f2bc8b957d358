"""Builds the scheduler, and carries what its tracker knows across a reload or a restart."""

import asyncio
import logging
import secrets
import time
from functools import cache
from pathlib import Path
from typing import Any

from ..scheduling.scheduler import Scheduler
from ..service.files import read_state, write_state
from ..service.threads import in_daemon_thread
from .config import Config
from .context import Context

log = logging.getLogger(__name__)

VERSION = 1
FILE_NAME = "tracker.json"
SAVE_EVERY_S = 600.0


def new_scheduler(config: Config, earlier: Scheduler | None) -> Scheduler:
    now, schedule = time.monotonic(), config.settings.schedule
    scheduler = Scheduler(
        config.rig, schedule.policy, hints=config.hints, seed=secrets.randbits(32), now=now, name=config.name
    )
    if scheduler.fallback_reason:
        log.error("no model is loaded, so the policy is %s: %s", scheduler.policy, scheduler.fallback_reason)
    saved = config.settings.state_dir / FILE_NAME
    state = _state(earlier.snapshot(now), now) if earlier else read_state(saved, VERSION)
    if state:
        try:
            # A board without a battery clock cannot know how long it was off. It keeps periods, and finds phases anew.
            scheduler.restore(state["tracker"], now, now - state["monotonic"] if state["boot"] == _boot() else None)
        except (ValueError, KeyError, TypeError) as error:
            log.warning("%s is not usable (%s); finding the senders anew", FILE_NAME, error)
    return scheduler


async def save_tracker(context: Context) -> None:
    async def save() -> None:
        now = time.monotonic()
        for snapshot in context.director.scheduler.snapshot_in_steps(now):
            state = _state(snapshot, now)
            await asyncio.sleep(0)
        try:
            await in_daemon_thread(lambda: write_state(context.config.settings.state_dir / FILE_NAME, VERSION, state))
        except OSError as error:
            log.warning("%s cannot be saved: %s", FILE_NAME, error.strerror)

    while True:
        try:
            await asyncio.sleep(SAVE_EVERY_S)
        finally:
            await save()


def _state(snapshot: dict[str, Any], now: float) -> dict[str, Any]:
    return {"boot": _boot(), "monotonic": now, "tracker": snapshot}


@cache
def _boot() -> str:
    return Path("/proc/sys/kernel/random/boot_id").read_text().strip()
