"""Which emulated modules serve a list of modes, and the keys of each in a gateway's YAML."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ...drivers.settings import SettingError
from .modes import channel, kind_of, reader_power_dbm, spreading_factor

#: The first of each kind is the default.
DRIVERS_OF_KIND = {
    "lora": ("rak3172", "rylr", "rn2483"),
    "zigbee": ("xbee",),
    "rfid": ("m100", "pn532"),
    "ble": ("bluetooth",),
}
_FIRST_CHANNEL_MHZ, _CHANNEL_STEP_MHZ = 868.1, 0.2
_RYLR_HIGHEST_FACTOR = 9


@dataclass
class Module:
    radio: str
    driver: str
    #: For each mode of the trace, its name within this radio and its keys. The name is empty if it has no `modes`.
    modes: dict[str, tuple[str, dict[str, Any]]] = field(default_factory=dict)

    def label(self, mode: str) -> str:
        """The gateway's name for a mode of the trace."""
        name, _ = self.modes[mode]
        return f"{self.radio}-{name}" if name else self.radio


def plan_modules(modes: Sequence[str], drivers: Mapping[str, str]) -> list[Module]:
    """LoRa modes share a transceiver and reader powers a reader. Any other mode is a module of its own."""
    for kind, driver in drivers.items():
        if kind not in DRIVERS_OF_KIND:
            raise SettingError(("drivers", kind), "not a kind of radio", f"Use {', '.join(DRIVERS_OF_KIND)}.")
        if driver.lower() not in DRIVERS_OF_KIND[kind]:
            raise SettingError(("drivers", kind), f"not a {kind} module", f"Use {', '.join(DRIVERS_OF_KIND[kind])}.")
    modules: dict[str, Module] = {}
    for mode in modes:
        kind = kind_of(mode)
        if kind not in DRIVERS_OF_KIND or not re.fullmatch(r"[\w.-]{1,40}", mode):
            advice = f"Start it with {', '.join(DRIVERS_OF_KIND)}, and keep to 40 letters, digits and dashes."
            raise SettingError("senders", f"no module can emulate the mode {mode!r}", advice)
        driver = drivers.get(kind, DRIVERS_OF_KIND[kind][0]).lower()
        keys = _tuning(mode, driver)
        module = modules.setdefault(kind if keys else mode, Module(kind if keys else mode, driver))
        if any(keys == other for _, other in module.modes.values()):
            advice = "Tell them apart as in lora-sf7, lora-sf9-ch1 or rfid-20dbm."
            raise SettingError("senders", f"{mode!r} has the same parameters as another mode", advice)
        module.modes[mode] = (mode.partition("-")[2] or "usual") if keys else "", keys
    if sum(module.driver == "bluetooth" for module in modules.values()) > 1:
        raise SettingError("senders", "there are several Bluetooth modes, but one adapter", "Call them all ble.")
    if "rfid" in modules and list(modules["rfid"].modes) == ["rfid"]:
        modules["rfid"].modes["rfid"] = "", {}
    return list(modules.values())


def _tuning(mode: str, driver: str) -> dict[str, Any]:
    if driver == "m100":
        return {"power_dbm": reader_power_dbm(mode)}
    if kind_of(mode) != "lora":
        return {}
    factor = spreading_factor(mode)
    if driver == "rylr" and factor > _RYLR_HIGHEST_FACTOR:
        raise SettingError(("drivers", "lora"), f"this module cannot hear {mode}", "Use rak3172 or rn2483.")
    frequency_mhz = round(_FIRST_CHANNEL_MHZ + _CHANNEL_STEP_MHZ * channel(mode), 1)
    return {"frequency_mhz": frequency_mhz, "spreading_factor": factor}
