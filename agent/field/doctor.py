"""Names the cause and the cure of what does not work, whether or not the gateway runs."""

import asyncio
import os
import pwd
from collections.abc import AsyncIterator, Iterator
from contextlib import suppress
from dataclasses import fields, is_dataclass
from pathlib import Path

from ..gateway.config import Config, load_config
from ..service.control_client import NotRunningError
from ..service.errors import InputError, UserError
from .doctor_broker import check_broker
from .doctor_radios import check_radio
from .findings import Finding, fault, fault_from, note, ok
from .machine import Account
from .state_dir import DEFAULT_STATE_DIR, find_state_dir
from .status import Status, fetch_status

SERVICE_USER = "modegate"
#: By the unit's sandbox.
HIDDEN_FROM_SERVICE = ("/home", "/root", "/tmp", "/var/tmp")
LEAST_FREE_BYTES = 20 * 2**20
_MOST_NAMES = 5


async def examine(path: Path) -> AsyncIterator[Finding]:
    config = status = None
    try:
        config = load_config(path)
        yield ok("YAML", f"{path} is valid")
    except InputError as error:
        yield (
            fault_from("YAML", str(error))
            if path.exists()
            else fault("YAML", f"{path} is missing", "Run `sudo modegate init`")
        )
    try:
        state_dir = find_state_dir(path)
    except InputError:
        return
    try:
        status = await asyncio.to_thread(fetch_status, state_dir)
        yield ok("service", f"running as {status['gateway']}")
    except NotRunningError:
        cure = "Run `sudo systemctl start modegate`. If it stops again, `systemctl status modegate` says why"
        yield note("service", "not running", cure)
    except UserError as error:  # it may hold the ports, so they are left alone
        yield fault_from("service", str(error))
        return
    account = _account(state_dir)
    if config and status and config.sha256 != status["config_sha256"]:
        yield note("service", "it runs on an earlier YAML", "Apply this one: `sudo systemctl reload modegate`")
    for finding in (*_check_files(config, account), _check_disk(state_dir, account, status)):
        yield finding
    if config:
        for finding in await _check_connections(config, account, status):
            yield finding
    elif status:
        for problem in status["problems"]:
            yield fault_from("service", problem, "Mend the YAML, and run doctor again")
    for finding in _check_running(status) if status else ():
        yield finding


async def _check_connections(config: Config, account: Account, status: Status | None) -> list[Finding]:
    radios = [check_radio(radio, account, status) for radio in config.radios.values()]
    return await asyncio.gather(*radios, check_broker(config, status))


def _account(state_dir: Path) -> Account:
    if state_dir == DEFAULT_STATE_DIR:
        with suppress(KeyError):
            return Account.of(pwd.getpwnam(SERVICE_USER).pw_uid)
    return Account.of(state_dir.stat().st_uid if state_dir.exists() else os.geteuid())


def _check_files(config: Config | None, account: Account) -> Iterator[Finding]:
    """Root can read what the service cannot."""
    if not config:
        return
    parts = config.settings, config.fleet, *config.payloads.values()
    named = (path for part in parts for path in _paths(part) if path.is_file())
    for path in dict.fromkeys(it.resolve() for it in (config.path, *named)):
        cause = f"the user {account.name} may not read {path}"
        hidden = account.name == SERVICE_USER and any(map(path.is_relative_to, HIDDEN_FROM_SERVICE))
        if hidden or not all(account.may(os.X_OK, folder) for folder in path.parents):
            yield fault("permission", f"{cause}, as its folder is closed", "Move it to /etc/modegate")
        elif not account.may(os.R_OK, path):
            yield fault("permission", cause, f"Run `sudo chown root:{account.name} {path}` and `sudo chmod 640 {path}`")


def _paths(settings: object) -> Iterator[Path]:
    if isinstance(settings, Path):
        yield settings
    elif is_dataclass(settings) and not isinstance(settings, type):
        for field in fields(settings):
            yield from _paths(getattr(settings, field.name))


def _check_disk(state_dir: Path, account: Account, status: Status | None) -> Finding:
    folder = next(path for path in (state_dir, *state_dir.parents) if path.exists())
    disk = os.statvfs(folder)
    free = disk.f_bavail * disk.f_frsize
    if disk.f_flag & os.ST_RDONLY:
        cure = "A failing SD card does this. See `dmesg`, then check or replace the card"
        return fault("disk", f"{folder} is on a disk that is read-only", cure)
    if free < LEAST_FREE_BYTES or (disk.f_files and not disk.f_favail):
        cause = f"the disk of {folder} is full ({free // 2**20} MiB free), so an outage would lose readings"
        return fault("disk", cause, "Free some (`sudo journalctl --vacuum-size=50M`), and lower `history_mib`")
    if folder == state_dir:
        for path in (folder, *folder.glob("lock"), *folder.glob("readings.db*")):
            if not account.may(os.R_OK | os.W_OK, path):
                cause = f"the user {account.name} may not write {path}"
                return fault("permission", cause, f"Run `sudo chown -R {account.name}: {state_dir}`")
    if status and (error := status["outbox"]["disk_error"]):
        return fault("disk", f"the gateway cannot store readings: {error}", "See `dmesg` for errors of the disk")
    return ok("disk", f"{free // 2**20:,} MiB free for {state_dir}")


def _check_running(status: Status) -> Iterator[Finding]:
    if status.get("name_in_use_twice"):
        yield fault("name", f"another gateway is called {status['gateway']} too", "Give each its own `gateway:`")
    if status["time_uncertain"]:
        cure = "Name a time server, or fit an RTC"
        yield note("clock", f"it says {status['time']}, but nothing has set it, so readings are marked uncertain", cure)
    if shed := status["outbox"]["shed"]:
        yield note("backlog", f"a full outbox has shed {shed:,} readings", "Raise `outbox_readings`")
    if error := status["model_error"]:
        yield note("model", f"the tracker decides alone: {error}")
    cures = {
        "silent": "Check battery, antenna and range",
        "never_heard": "Compare `address`, `mode` and `payload` with what `modegate listen` shows",
        "undecoded": "`modegate listen` says why the packets fit no `payload`",
    }
    for state, cure in cures.items():
        if names := [it["name"] for it in status["senders"] if it["named"] and it["state"] == state]:
            more = f" and {len(names) - _MOST_NAMES} more" if len(names) > _MOST_NAMES else ""
            yield fault("sensors", f"{state.replace('_', ' ')}: {', '.join(names[:_MOST_NAMES])}{more}", cure)
