"""The bytes that simulated sensors send to each kind of module, and the YAML that decodes them."""

import math
import struct
from collections.abc import Callable
from typing import Any, NamedTuple


class Measure(NamedTuple):
    name: str
    unit: str
    usual: float
    swing: float


class Sample(NamedTuple):
    #: The sender's number on its site, from 1.
    sender: int
    kind: str
    counter: int
    time_s: float

    def hundredths(self, kind: str) -> int:
        """A value that swings slowly, and differently for each sender."""
        measure = MEASURES[kind]
        return round(100 * (measure.usual + measure.swing * math.sin(self.time_s / 97 + 2.4 * self.sender)))


class Dialect(NamedTuple):
    """How sensors speak to one kind of module."""

    address: Callable[[int], str]
    #: Gives the bytes, and what the link says they are.
    encode: Callable[[Sample], tuple[bytes, str]]
    #: Gives the `payloads` entry for a kind of measure, where no built-in format serves.
    layout: Callable[[str], dict[str, Any]] | None = None


MEASURES = {
    "gas": Measure("ch4_percent", "%", 0.4, 0.2),
    "airflow": Measure("airflow_m_s", "m/s", 2.4, 0.6),
    "dust": Measure("dust_mg_m3", "mg/m³", 1.6, 0.9),
    "water": Measure("water_level_m", "m", 1.1, 0.3),
    "strain": Measure("roof_sag_mm", "mm", 12.0, 1.5),
    "vibration": Measure("vibration_mm_s", "mm/s", 3.5, 1.5),
    "pressure": Measure("pressure_kpa", "kPa", 104.0, 0.5),
    "temperature": Measure("temperature_c", "°C", 24.0, 3.0),
    "humidity": Measure("humidity_percent", "%", 78.0, 9.0),
}
_LAYOUT_IDS = {kind: number for number, kind in enumerate(MEASURES, 1)}


def _binary(sample: Sample) -> tuple[bytes, str]:
    fields = _LAYOUT_IDS[sample.kind], sample.sender, sample.counter % 65536, sample.hundredths(sample.kind)
    return struct.pack(">BHHH", *fields), ""


def _binary_layout(kind: str) -> dict[str, Any]:
    measure = MEASURES[kind]
    fields = [
        {"name": "sender", "type": "u16"},
        {"name": "counter", "type": "u16"},
        {"name": measure.name, "type": "u16", "scale": 0.01, "unit": measure.unit},
    ]
    return {"format": "binary", "byte_order": "big", "match": {"prefix": f"{_LAYOUT_IDS[kind]:02x}"}, "fields": fields}


def _text(sample: Sample) -> tuple[bytes, str]:
    return f"{sample.kind},{sample.counter},{sample.hundredths(sample.kind) / 100}".encode(), ""


def _text_layout(kind: str) -> dict[str, Any]:
    fields = [{"name": "counter"}, {"name": MEASURES[kind].name, "unit": MEASURES[kind].unit}]
    return {"format": "text", "separator": ",", "match": {"prefix": kind}, "fields": fields}


def _zcl(sample: Sample) -> tuple[bytes, str]:
    """A report of attribute 0, the measured value: relative humidity, or else temperature."""
    kind, cluster, zcl_type = ("humidity", "0405", 0x21) if sample.kind == "humidity" else ("temperature", "0402", 0x29)
    report = struct.pack("<BBBHBh", 0x18, sample.counter % 256, 0x0A, 0, zcl_type, sample.hundredths(kind))
    return report, f"zcl:{cluster}"


def _bthome(sample: Sample) -> tuple[bytes, str]:
    objects = 0x00, sample.counter % 256, 0x02, sample.hundredths("temperature"), 0x03, sample.hundredths("humidity")
    return struct.pack("<BBBBhBH", 0x40, *objects), "service:fcd2"


def _epc(sender: int) -> str:
    return f"E2801170{sender:016X}"


def _uid(sender: int) -> str:
    return f"04{sender:012X}"


def _bluetooth_address(sender: int) -> str:
    return (0xC0_0000_0000_00 + sender).to_bytes(6).hex(":").upper()


_BINARY = Dialect(str, _binary, _binary_layout)
DIALECTS = {
    "rak3172": _BINARY,
    "rn2483": _BINARY,
    "rylr": Dialect(str, _text, _text_layout),
    "xbee": Dialect(lambda sender: f"00124B00{sender:08X}", _zcl),
    "m100": Dialect(_epc, lambda sample: (bytes.fromhex(_epc(sample.sender)), "epc")),
    "pn532": Dialect(_uid, lambda sample: (bytes.fromhex(_uid(sample.sender)), "uid")),
    "bluetooth": Dialect(_bluetooth_address, _bthome),
}
