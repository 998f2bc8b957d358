"""The top-level YAML keys of this part."""

from dataclasses import dataclass, field
from importlib.util import find_spec
from itertools import pairwise
from typing import TYPE_CHECKING, Annotated

from ....drivers.settings import About, SettingError
from ...service.page_settings import ListenAddress, PageSettings, check_listen_address
from ...service.text import quoted
from ..names import find_name

if TYPE_CHECKING:
    from ..config import Config

REGISTERS_A_VALUE = 4
LAST_REGISTER = 65_535


@dataclass(frozen=True, kw_only=True)
class ModbusSensor:
    register: Annotated[int, About("Its first register, counted from 0. Each value takes four.", 0, LAST_REGISTER)]
    values: Annotated[tuple[str, ...], About("The names of its values, as `modegate status` shows them.")]
    max_age_s: Annotated[
        float | None, About("An older value is not served. Default: 2.5 times its `period_s`, or else 300.", 1, 65_534)
    ] = None

    @property
    def end(self) -> int:
        return self.register + REGISTERS_A_VALUE * len(self.values)

    def __post_init__(self) -> None:
        if not self.values:
            raise SettingError("values", "is empty", "Name one, such as ch4_percent.")
        if self.end > LAST_REGISTER:
            raise SettingError("register", "its values run past the last register", "Start lower.")


@dataclass(frozen=True, kw_only=True)
class ModbusSettings:
    host: ListenAddress = "127.0.0.1"
    port: Annotated[int, About("The TCP port.", 1, 65535)] = 5020
    sensors: Annotated[dict[str, ModbusSensor], About("Where the values of each named sensor are served.")]

    def __post_init__(self) -> None:
        check_listen_address(self.host)
        if not self.sensors:
            raise SettingError("sensors", "is empty", "Add one, such as `ch4: {register: 0, values: [ch4_percent]}`.")
        in_order = sorted(self.sensors.items(), key=lambda item: item[1].register)
        for (name, lower), (later, higher) in pairwise(in_order):
            if higher.register < lower.end:
                cause = f"{quoted(name)} has registers {lower.register} to {lower.end - 1}"
                raise SettingError(("sensors", later, "register"), cause, f"Use {in_order[-1][1].end} or more.")


@dataclass(frozen=True, kw_only=True)
class WatchSettings:
    page: Annotated[PageSettings, About("The status page, with /metrics and /healthz.")] = field(
        default_factory=PageSettings
    )
    home_assistant: Annotated[bool, About("Announce the named sensors by Home Assistant's MQTT discovery.")] = False
    modbus: Annotated[ModbusSettings | None, About("A read-only Modbus TCP server. Needs the `modbus` extra.")] = None

    def check(self, config: "Config") -> None:
        """Raise `SettingError` for what does not go with the rest of the file."""
        if self.home_assistant and not config.settings.mqtt:
            raise SettingError("home_assistant", "no broker is set", "Add `mqtt:` with Home Assistant's broker.")
        if not self.modbus:
            return
        for name in self.modbus.sensors:
            find_name(("modbus", "sensors", name), name, config.sensors, "sensor")
        if self.page.enabled and self.page.port == self.modbus.port:
            raise SettingError(("modbus", "port"), "the page is on this port", "Choose another.")
        if not find_spec("pymodbus"):
            raise SettingError("modbus", "pymodbus is not installed", "Install modegate[modbus], or remove this.")
