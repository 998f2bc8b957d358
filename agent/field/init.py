"""Finds the attached modules, and asks for what no probe can tell."""

import asyncio
import os
import socket
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from ...drivers.m100 import REGIONS
from ...drivers.radio import RadioError
from ...drivers.settings import SettingError
from ..gateway.config import load_config
from ..gateway.settings import HOSTNAME, check_name
from ..gateway.summary import summarise
from ..service.errors import InputError, UserError
from ..service.mqtt_settings import BrokerSettings, TlsSettings
from ..service.text import printable, quoted
from . import machine
from .first_yaml import first_yaml
from .probes import Module, PortError, find_bluetooth, identify


def write_first_yaml(
    path: Path, ports: Sequence[str], *, yes: bool, name: str | None, broker: str | None, region: str | None
) -> None:
    """Naming a port, or `yes`, is consent to write to it."""
    _check_writable(path)
    asks = not yes
    default_name = socket.gethostname().partition(".")[0]
    name = _name(name or (asks and _answer(f"Name of this gateway [{default_name}]: ")) or default_name)
    broker = broker or (asks and _answer("MQTT broker, as HOST or HOST:PORT [none: keep readings here]: ")) or None
    mqtt = _broker(broker) if broker else None
    named = [port if "://" in port else machine.stable_name(str(Path(port).absolute())) for port in ports]
    free = [port for port in dict.fromkeys(named or machine.serial_ports()) if _is_free(port)]
    modules, bluetooth = asyncio.run(_search(free if named or yes else _permitted(free)))
    if not modules and not bluetooth:
        raise UserError("No module was found, so nothing was written. Check power and wiring, or name a --port.")
    if any(module.driver == "m100" for module in modules.values()):
        region = region or _region()
    with path.open("x", encoding="utf-8") as file:
        os.fchmod(file.fileno(), 0o644)  # whatever root's umask, the service must read it; it holds no secret
        file.write(first_yaml(name, mqtt, modules, bluetooth, region))
    print(summarise(load_config(path)))
    print("Next: read that file, run `sudo systemctl restart modegate`, and watch `sudo modegate listen`.")


def _check_writable(path: Path) -> None:
    if os.path.lexists(path):
        raise InputError(f"{path} exists, and init never overwrites. Move it away, or name another with --config.")
    if not path.parent.is_dir():
        raise InputError(f"{path}: there is no folder {path.parent}. Make it, or name another file with --config.")
    if not os.access(path.parent, os.W_OK):
        raise InputError(f"{path}: permission denied. Run this with sudo, or name another file with --config.")


def _answer(question: str) -> str:
    """Empty if nobody is there to answer."""
    print(printable(question), end="", flush=True)
    line = sys.stdin.readline()
    if not (line and sys.stdin.isatty()):
        print()
    return line.strip()


def _name(name: str) -> str:
    try:
        check_name("gateway", name.replace(HOSTNAME, "host"))
    except SettingError as error:
        raise InputError(f"{quoted(name)} is {error.cause} for a gateway. {error.suggestion}") from None
    return name


def _broker(text: str) -> BrokerSettings:
    with suppress(ValueError):
        url = urlsplit(text if "://" in text else f"mqtt://{text}")
        if url.scheme in ("mqtt", "mqtts") and url.hostname and "@" not in url.netloc and url.port != 0:
            encrypted = url.scheme == "mqtts" or url.port == 8883
            return BrokerSettings(host=url.hostname, port=url.port, tls=TlsSettings() if encrypted else None)
    # What was typed is not repeated: it may hold a password.
    raise InputError("That is no broker's address. Write HOST or HOST:PORT, and add any account to the YAML later.")


def _region() -> str:
    question = f"The RFID reader transmits, so it must follow your region's law ({', '.join(REGIONS)}): "
    while (region := _answer(question).lower()) not in REGIONS:
        if not region:
            raise InputError(f"The reader has no default region. Run this again with --region {'|'.join(REGIONS)}.")
    return region


def _is_free(port: str) -> bool:
    if machine.is_console(port):
        _say(f"{port}: skipped, as it is a login console. Turn that off if a module is wired to it.")
    elif holders := machine.holders(port):
        _say(f"{port}: skipped, as it is in use by {', '.join(holders.values())}. Stop that to have it probed.")
    else:
        return True
    return False


def _permitted(ports: list[str]) -> list[str]:
    if ports:
        print(
            "To tell modules apart, init sends each a few questions. They could upset other equipment, such as a PLC."
        )
    return [port for port in ports if _answer(f"Write to {port}? [y/N]: ").lower() in ("y", "yes")]


async def _search(ports: list[str]) -> tuple[dict[str, Module], str | None]:
    if ports:
        _say(f"Probing {len(ports)} port(s). One that does not answer takes about half a minute.")
    found = await asyncio.gather(*map(_probe, ports))
    try:
        bluetooth = await find_bluetooth()
        _say(f"Bluetooth: {bluetooth}")
    except RadioError as error:
        bluetooth = None
        _say(f"No Bluetooth: {error}.")
    return {port: module for port, module in zip(ports, found, strict=True) if module}, bluetooth


async def _probe(port: str) -> Module | None:
    try:
        module = await identify(port)
    except (PortError, SettingError) as error:
        _say(f"{str(error).rstrip('.')}.")
        return None
    found = f"{module.driver} at {module.baud} baud, firmware {module.firmware}" if module else "no known module"
    _say(f"{port}: {found}")
    return module


def _say(line: str) -> None:
    print(printable(line), flush=True)
