"""Opens a ZigBee network to new sensors, and reports each as it comes."""

import sys
import time
from pathlib import Path
from typing import Any

from ..service.control_client import ask
from ..service.errors import InputError
from ..service.text import printable
from .status import fetch_overview

LOOK_EVERY_S = 1.0
_STATES = {
    "waiting": "joined; keep it awake",
    "configuring": "joined; keep it awake",
    "reporting": "reports",
    "nothing_to_report": "has no standard measurement; `modegate listen` shows what it sends",
    "unanswered": "fell asleep before it was set up; press its button",
}


def open_for_joining(state_dir: Path, radio: str | None, seconds: int) -> None:
    radio = radio or _only_zigbee_radio(state_dir)

    def command(name: str, **arguments: Any) -> dict[str, Any]:
        (network,) = ask(state_dir, "radio", radio=radio, name=name, arguments=arguments)
        return network

    network = command("join", seconds=seconds)
    known = network["devices"]
    if seconds:
        print(f"Joining is open on channel {network['channel']} for {seconds} s. Put the sensor in pairing mode.")
    joined: dict[str, str] = {}
    try:
        while network["joining_s"]:
            sys.stdout.flush()
            time.sleep(LOOK_EVERY_S)
            network = command("network")
            for address, device in network["devices"].items():
                news = f"{_STATES.get(device['state'], device['state'])} {', '.join(device['values'])}".strip()
                if (address in joined or device != known.get(address)) and joined.get(address) != news:
                    joined[address] = news
                    print(printable(f"{address} {news}"))
    except KeyboardInterrupt:
        command("join", seconds=0)
    print("Joining is closed." + (" No new sensor joined." if seconds and not joined else ""))
    if joined:
        print("Name them under `sensors:` in the YAML:")
        for address in joined:
            print(f'  sensor-{address[-4:].lower()}: {{radio: {radio}, address: "{address}"}}')


def _only_zigbee_radio(state_dir: Path) -> str:
    radios = sorted({mode["radio"] for mode in fetch_overview(state_dir)["modes"].values() if mode["kind"] == "zigbee"})
    if not radios:
        raise InputError(
            "This gateway has no ZigBee radio. Add one with `driver: xbee`; other sensors need no joining."
        )
    if len(radios) > 1:
        raise InputError(f"This gateway has several ZigBee radios. Name one: {', '.join(radios)}.")
    return str(radios[0])
