"""Finds drivers and payload formats by name, ours and those of outside packages, importing only the one asked for."""

from collections.abc import Mapping
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any, Generic, TypeVar

from .payloads.format import PayloadFormat
from .radio import Radio

T = TypeVar("T")


@dataclass(frozen=True)
class Registry(Generic[T]):
    entry_point_group: str
    built_in: Mapping[str, str]

    def names(self) -> list[str]:
        return sorted({*self.built_in, *self._installed()})

    def load(self, name: str) -> type[T] | None:
        target = f"{__package__}.{self.built_in[name]}" if name in self.built_in else self._installed().get(name)
        return None if target is None else resolve_name(target)

    def _installed(self) -> dict[str, str]:
        from importlib.metadata import entry_points  # slow to import, and most gateways have no plugin

        return {point.name: point.value for point in entry_points(group=self.entry_point_group)}


DRIVERS: Registry[Radio[Any, Any]] = Registry(
    "modegate.drivers",
    {
        "bluetooth": "bluetooth:Bluetooth",
        "m100": "m100:M100",
        "pn532": "pn532:Pn532",
        "rak3172": "rak3172:Rak3172",
        "rn2483": "rn2483:Rn2483",
        "rylr": "rylr:Rylr",
        "xbee": "xbee:Xbee",
    },
)

FORMATS: Registry[PayloadFormat[Any]] = Registry(
    "modegate.payloads",
    {
        "binary": "payloads.binary:Binary",
        "bthome": "payloads.bthome:BtHome",
        "cayenne-lpp": "payloads.cayenne_lpp:CayenneLpp",
        "eddystone-tlm": "payloads.eddystone_tlm:EddystoneTlm",
        "epc": "payloads.epc:Epc",
        "ibeacon": "payloads.ibeacon:IBeacon",
        "json": "payloads.json_object:JsonObject",
        "lorawan": "payloads.lorawan:LoRaWan",
        "ruuvi": "payloads.ruuvi:Ruuvi",
        "text": "payloads.text:Text",
        "uid": "payloads.uid:Uid",
        "xbee-io": "payloads.xbee_io:XbeeIo",
        "zcl": "payloads.zcl:Zcl",
    },
)
