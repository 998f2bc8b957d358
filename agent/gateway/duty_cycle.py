"""The regional limits on LoRa transmissions. The modules' point-to-point modes enforce none."""

import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from ...drivers.radio import RefusedError
from ..service.files import read_state, write_state
from ..service.threads import in_daemon_thread

VERSION = 1


@dataclass(frozen=True)
class Band:
    low_mhz: float
    high_mhz: float
    duty: float = 1.0
    longest_s: float = float("inf")

    @property
    def name(self) -> str:
        return f"{self.low_mhz:g}-{self.high_mhz:g} MHz"


REGIONS: Mapping[str, tuple[Band, ...]] = {
    "eu868": (
        Band(863, 865, 0.001),
        Band(865, 868, 0.01),
        Band(868, 868.6, 0.01),
        Band(868.7, 869.2, 0.001),
        Band(869.4, 869.65, 0.1),
        Band(869.7, 870, 0.01),
    ),
    "eu433": (Band(433.05, 434.79, 0.1),),
    # 0.4 s on a channel in any 20 s
    "us915": (Band(902, 928, 0.02, 0.4),),
    "au915": (Band(915, 928, 0.02, 0.4),),
}


class DutyCycle:
    """After a transmission its band owes a silence, which a restart does not forgive."""

    def __init__(self, region: str | None, path: Path) -> None:
        self._region = region
        self._path = path
        self._free_at: dict[str, float] = {}
        if state := read_state(path, VERSION):
            elapsed_s = max(0.0, time.time() - state["time"])
            self._free_at = {band: time.monotonic() + owed_s - elapsed_s for band, owed_s in state["owed_s"].items()}

    async def book(self, frequency_mhz: float, airtime_s: float) -> float:
        """Record a transmission and return 0, or return how long its band must first stay silent."""
        bands = [band for band in REGIONS.get(self._region or "", ()) if band.low_mhz <= frequency_mhz <= band.high_mhz]
        if not bands:
            raise RefusedError(f"{frequency_mhz:g} MHz is outside the bands of the region {self._region}")
        if airtime_s > bands[0].longest_s:
            raise RefusedError(f"it would be {airtime_s:.2f} s on air, and the region allows {bands[0].longest_s:g} s")
        now = time.monotonic()
        if (wait_s := max(self._free_at.get(band.name, now) for band in bands) - now) > 0:
            return wait_s
        self._free_at |= {band.name: now + airtime_s / band.duty for band in bands}
        state = {"time": time.time(), "owed_s": {name: at - now for name, at in self._free_at.items() if at > now}}
        try:
            await in_daemon_thread(lambda: write_state(self._path, VERSION, state))
        except OSError as error:
            raise RefusedError(f"the duty cycle cannot be recorded: {error.strerror}") from error
        # The disk may have been slow, and the silence counts from the transmission.
        self._free_at |= {band.name: time.monotonic() + airtime_s / band.duty for band in bands}
        return 0.0
