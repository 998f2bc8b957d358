"""Brings an XBee's ZigBee network up: resumes the one it has, or else restores or forms one."""

import asyncio
import logging
import secrets
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from . import zigbee_backup
from .radio import RadioError, RefusedError
from .serial_radio import NoAnswerError
from .xbee_api import XbeeApi
from .zigbee_backup import BackupError, Network

log = logging.getLogger(__name__)

NETWORK_UP, _SEARCHING = 0x00, 0xFF
_START_S = 15.0
_POLL_S = 0.02
_ZIGBEE_PRO = 2
_TRUST_CENTRE = 2
#: Public, and the only one that bought sensors know. It protects the network key only while joining is closed.
_LINK_KEY = b"ZigBeeAlliance09"
#: Hold a message for a sleeping sensor for 7.68 s (SP, in 10 ms), and forget the sensor after 3 * SN * SP, a day.
_SLEEPING_CHILDREN = {"SP": 768, "SN": 3750}


async def bring_up(module: XbeeApi[Any]) -> Network:
    """Changes nothing that defines a network, unless the module has none and is not set to look for one."""
    if await module.get("CE"):
        await _await_network(module)
    elif await _association(module, lambda status: status != _SEARCHING) != NETWORK_UP:
        if await module.get("ID") or await module.get("EE") or await module.get("SM"):
            raise RadioError(
                "the module is set to join a network that it cannot find. Bring that network up, or restore the "
                "module's factory settings so that it forms its own"
            )
        await _form(module, await asyncio.to_thread(_plan, module))
    running = Network(
        extended_pan_id=await module.get("OP"),
        pan_id=await module.get("OI"),
        channel=await module.get("CH"),
        stack_profile=await module.get("ZS"),
        encrypted=bool(await module.get("EE")),
        encryption_options=await module.get("EO"),
    )
    return await asyncio.to_thread(_back_up, module, running) if await module.get("CE") else running


def _plan(module: XbeeApi[Any]) -> Network:
    """The network to form. Its key is on disk before the module has it."""
    try:
        backup = zigbee_backup.load(module.host.state_dir)
        if backup and backup.restorable:
            log.warning("Restoring ZigBee network %016X. Pair again any sensor that stays away", backup.extended_pan_id)
            return backup
        network = Network(
            extended_pan_id=1 + secrets.randbelow((1 << 64) - 2),
            stack_profile=_ZIGBEE_PRO,
            encrypted=True,
            encryption_options=_TRUST_CENTRE,
            key=secrets.token_hex(16),
        )
        zigbee_backup.save(module.host.state_dir, network)
    except BackupError as error:
        raise RefusedError(f"no network was formed, as {error}. Mend that, or move the file away") from None
    log.info("Forming ZigBee network %016X", network.extended_pan_id)
    return network


def _back_up(module: XbeeApi[Any], running: Network) -> Network:
    folder = module.host.state_dir
    try:
        running = replace(running, key=zigbee_backup.known_key(folder, running.extended_pan_id))
        zigbee_backup.save(folder, running)
    except BackupError as error:
        log.warning("The ZigBee network runs without a backup: %s", error)
    return running


async def _form(module: XbeeApi[Any], network: Network) -> None:
    settings: dict[str, int | bytes] = {
        "ID": network.extended_pan_id,
        "ZS": network.stack_profile,
        "EE": int(network.encrypted),
        "EO": network.encryption_options,
        "NJ": 0,
        "AO": 1,
        **_SLEEPING_CHILDREN,
    }
    if network.key:
        settings |= {"NK": bytes.fromhex(network.key), "KY": _LINK_KEY}
    if network.channel:
        settings["SC"] = 1 << network.channel - 11
    for command, value in (settings | {"CE": 1}).items():
        await module.put(command, value, queued=True)
    with suppress(NoAnswerError):  # an XBee 3 restarts, unannounced, when its stack profile changes
        await module.save_settings()
    await _await_network(module)
    if network.pan_id is not None and network.pan_id != await module.get("OI"):
        await module.put("II", network.pan_id)
        await _await_network(module)


async def _await_network(module: XbeeApi[Any]) -> None:
    status = await _association(module, lambda status: status == NETWORK_UP)
    if status != NETWORK_UP:
        raise RadioError(f"the module's network did not start (AI {status:02X}). Check its antenna and power supply")


async def _association(module: XbeeApi[Any], is_settled: Callable[[int], bool]) -> int:
    deadline = time.monotonic() + _START_S
    while not is_settled(status := await module.get("AI")) and time.monotonic() < deadline:
        await asyncio.sleep(_POLL_S)
    return status
