"""What the LoRa drivers share: the keys of a mode, time on air, and the limits of a module."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal, TypeVar, get_args

from ..firmware_bridge.codec import FrameT
from .radio import RefusedError
from .serial_radio import SerialRadio, SerialSettingsT
from .settings import About, SettingError

CodingRate = Literal["4/5", "4/6", "4/7", "4/8"]
CODING_RATES: tuple[CodingRate, ...] = get_args(CodingRate)
SyncWord = Annotated[
    Literal["private", "public"] | None,
    About("private (12, or 1424) or public (34, or 3444), which LoRaWAN uses. Left out, the module keeps its own."),
]


@dataclass(frozen=True, kw_only=True)
class LoRaMode:
    frequency_mhz: Annotated[float, About("The centre of the channel.", minimum=150, maximum=1020)]
    spreading_factor: Annotated[int, About("As set on the sensors.", minimum=5, maximum=12)]
    bandwidth_khz: Annotated[float, About("As set on the sensors.", minimum=7, maximum=500)] = 125
    coding_rate: Annotated[CodingRate, About("Used to send, and to work out the airtime of a packet.")] = "4/5"
    preamble: Annotated[int, About("The length of the preamble in symbols.", minimum=4, maximum=65535)] = 8

    def __post_init__(self) -> None:
        # Modules tune in whole hertz, and a mode must equal what they read back.
        object.__setattr__(self, "frequency_mhz", self.frequency_hz / 1e6)

    @property
    def frequency_hz(self) -> int:
        return round(self.frequency_mhz * 1e6)

    def airtime_s(self, size: int) -> float:
        """The time on air of `size` bytes with an explicit header and a CRC, by Semtech's formula."""
        factor = self.spreading_factor
        symbol_s = (1 << factor) / (self.bandwidth_khz * 1000)
        bits = 8 * size + 16 + 20 - 4 * factor + (8 if factor > 6 else 0)
        bits_a_block = 4 * (factor - 2 if symbol_s > 0.016 else factor)
        blocks = max(math.ceil(bits / bits_a_block), 0)
        header = 12.25 if factor > 6 else 14.25
        return (self.preamble + header + blocks * (5 + CODING_RATES.index(self.coding_rate))) * symbol_s


@dataclass(frozen=True)
class Limits:
    """What one family of modules can be tuned to."""

    module: str
    bands_mhz: Sequence[tuple[float, float]]
    #: The spreading factors of each bandwidth in kHz.
    factors: Mapping[float, range]
    preambles: range

    def check(self, modes: Mapping[str, LoRaMode]) -> None:
        for name, mode in modes.items():
            if fault := self.fault(mode):
                key, allowed = fault
                raise SettingError(
                    ("modes", name, key), f"the {self.module} cannot use {getattr(mode, key):g}", f"Use {allowed}"
                )

    def fault(self, mode: LoRaMode) -> tuple[str, str] | None:
        """The first key of `mode` that is out of reach, and what it may be."""
        if not any(low <= mode.frequency_mhz <= high for low, high in self.bands_mhz):
            return "frequency_mhz", " or ".join(f"{low:g} to {high:g}" for low, high in self.bands_mhz)
        factors = self.factors.get(mode.bandwidth_khz)
        if factors is None:
            return "bandwidth_khz", "one of " + ", ".join(f"{width:g}" for width in sorted(self.factors))
        if mode.spreading_factor not in factors:
            return "spreading_factor", f"{_span(factors)} at {mode.bandwidth_khz:g} kHz"
        if mode.preamble not in self.preambles:
            return "preamble", _span(self.preambles)
        return None


def _span(values: range) -> str:
    return f"{values[0]} to {values[-1]}" if len(values) > 1 else str(values[0])


LoRaModeT = TypeVar("LoRaModeT", bound=LoRaMode)


class LoRaRadio(SerialRadio[SerialSettingsT, LoRaModeT, FrameT]):
    kind = "lora"
    switch_s = 0.02
    longest_packet: ClassVar[int] = 255
    #: What the module puts on air with each payload.
    header_size: ClassVar[int] = 0
    #: What the module is set to, whether or not that is one of the modes.
    tuning: LoRaModeT

    def airtime_s(self, size: int) -> float:
        return self.tuning.airtime_s(size + self.header_size)

    async def prepare_send(self, size: int) -> tuple[float | None, float]:
        if not 0 < size <= self.longest_packet:
            raise RefusedError(f"this module sends 1 to {self.longest_packet} bytes, not {size}")
        return self.tuning.frequency_mhz, self.airtime_s(size)
