"""What a mode's name says: `lora-sf9-ch1`, `zigbee-ch15`, `rfid-20dbm`, `ble`."""

import math
import re
from dataclasses import dataclass

KINDS = ("lora", "zigbee", "rfid", "ble")
LORA_FRAME_BYTES = 20


@dataclass(frozen=True)
class Link:
    """The physics of one mode. The figures are typical of data sheets, not measured underground."""

    airtime_s: float
    #: Signal at one metre from the sender, and the weakest that the receiver decodes.
    near_dbm: float
    sensitivity_dbm: float
    #: Whether packets that overlap destroy each other. A reader makes its tags take turns.
    collides: bool = True


def kind_of(mode: str) -> str:
    return mode.partition("-")[0]


def spreading_factor(mode: str) -> int:
    return _number(r"-sf(\d{1,2})\b", mode, 7)


def channel(mode: str) -> int:
    return _number(r"-ch(\d{1,2})\b", mode, 0)


def reader_power_dbm(mode: str) -> int:
    return _number(r"-(\d{1,2})dbm\b", mode, 26)


def link_of(mode: str) -> Link:
    kind = kind_of(mode)
    if kind == "lora":
        factor = spreading_factor(mode)
        return Link(_lora_airtime_s(factor), -17.0, -123.0 - 2.75 * (factor - 7))
    if kind == "rfid":
        return Link(0.01, reader_power_dbm(mode) - 66.0, -75.0, collides=False)
    return Link(0.004, -32.0, -102.0) if kind == "zigbee" else Link(0.001, -38.0, -96.0)


def _lora_airtime_s(factor: int) -> float:
    """At 125 kHz and coding rate 4/5, with an explicit header, a CRC and eight symbols of preamble."""
    bits_a_block = 4 * (factor - 2 if factor >= 11 else factor)
    blocks = math.ceil((8 * LORA_FRAME_BYTES - 4 * factor + 44) / bits_a_block)
    return round((20.25 + 5 * blocks) * (1 << factor) / 125_000, 4)


def _number(pattern: str, mode: str, default: int) -> int:
    found = re.search(pattern, mode)
    return int(found[1]) if found else default
