"""Why a radio does not work. One that a running gateway has in working order is left alone."""

import os
from pathlib import Path

from ...drivers.radio import RadioError
from ..gateway.radio_config import RadioConfig
from . import machine, probes
from .findings import Finding, fault, fault_from, note, ok
from .machine import Account
from .status import Status

#: Longer than a running gateway holds a port for one try at a module that does not answer.
PORT_PATIENCE_S = 10.0


async def check_radio(radio: RadioConfig, account: Account, status: Status | None) -> Finding:
    running = status["radios"].get(radio.name) if status else None
    subject, error = f"radio {radio.name}", running and running["error"]
    if radio.port and machine.is_console(radio.port):
        cure = (
            f"Run `sudo systemctl mask --now serial-getty@{Path(radio.port).resolve().name}`, remove that port's "
            "`console=` from the kernel's command line (/boot/firmware/cmdline.txt on a Raspberry Pi), and reboot"
        )
        return fault(subject, f"{radio.port} is taken by a login console", cure)
    if running and not error:
        if not running["firmware"]:
            return note(subject, "the gateway is still opening it", "Run doctor again in half a minute")
        return ok(subject, f"firmware {running['firmware']}, {running['packets']:,} packets heard")
    if radio.driver_name == "bluetooth":
        finding = await _check_bluetooth(subject, radio.settings.adapter)
    elif radio.port and (obstacle := _check_port(subject, radio.port, account, status["pid"] if status else None)):
        finding = obstacle
    elif radio.power_line or radio.select or radio.driver_name not in probes.DRIVERS:
        finding = note(subject, "only the running gateway can try this module", "Run doctor again once it has")
    else:
        finding = await _check_module(subject, radio, status is not None)
    return fault_from(subject, error) if error and finding.level != "FAULT" else finding


async def _check_bluetooth(subject: str, adapter: str | None) -> Finding:
    if block := machine.bluetooth_block(adapter):
        cure = (
            "Run `sudo rfkill unblock bluetooth`" if block == "soft" else "Turn on its switch, or enable it in firmware"
        )
        return fault(subject, f"Bluetooth is blocked ({block} block)", cure)
    try:
        return ok(subject, await probes.find_bluetooth(adapter))
    except RadioError as error:
        return fault_from(subject, str(error))


def _check_port(subject: str, port: str, account: Account, gateway_pid: int | None) -> Finding | None:
    if "://" in port:
        return None
    path = Path(port)
    if not path.exists():
        present = machine.serial_ports()
        cure = f"Plug the module in, or set `port` to one of: {', '.join(present)}" if present else "Plug the module in"
        return fault(subject, f"{port} does not exist", cure)
    if not account.may(os.R_OK | os.W_OK, path):
        group = machine.group_of(path)
        if path.stat().st_mode & 0o060 == 0o060 and group != "root":
            cure = f"Run `sudo usermod -aG {group} {account.name}`, then restart the service or log in again"
        else:
            cure = f"Run `sudo chgrp dialout {path.resolve()}` and `sudo chmod 660` on it; a udev rule makes that last"
        return fault(subject, f"the user {account.name} has no permission to open {port}", cure)
    if others := {pid: name for pid, name in machine.holders(port).items() if pid != gateway_pid}:
        names = ", ".join(f"{name} (process {pid})" for pid, name in others.items())
        cure = "Run `sudo systemctl disable --now ModemManager`" if "ModemManager" in names else "Stop that program"
        return fault(subject, f"{port} is in use by {names}", cure)
    return None


async def _check_module(subject: str, radio: RadioConfig, gateway_runs: bool) -> Finding:
    driver, port, baud = radio.driver_name, radio.settings.port, radio.settings.baud
    try:
        module = await probes.identify(port, (driver, baud), patience_s=PORT_PATIENCE_S if gateway_runs else 0)
    except probes.PortError as error:
        return fault_from(subject, str(error))
    if module is None:
        cure = "Check its power, that its TX goes to RX and its RX to TX, and that this is its port"
        return fault(subject, f"no known module answers on {port} at any usual baud rate", cure)
    if module.driver != driver:
        cure = f"Set `driver: {module.driver}` and `baud: {module.baud}`, or correct `port`"
        return fault(subject, f"wrong driver: the module on {port} is a {module.driver}, not a {driver}", cure)
    if module.baud != baud:
        cause = f"wrong baud rate: the module answers at {module.baud}, not {baud}"
        return fault(subject, cause, f"Set `baud: {module.baud}` on this radio")
    if (stable := machine.stable_name(port)) != port and "/serial/by-" not in port:
        return note(subject, f"it works, but {port} may be another module after a reboot", f"Set `port: {stable}`")
    return ok(subject, f"{driver} answers, firmware {module.firmware}")
