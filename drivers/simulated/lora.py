"""What the emulated LoRa modules share."""

from collections.abc import Callable
from dataclasses import replace
from typing import ClassVar

from ..lora import LoRaMode
from .air import Channel, Transmission
from .emulator import Keys
from .firmware import TextEmulator


class LoRaEmulator(TextEmulator):
    example_modes: ClassVar[tuple[Keys, ...]] = (
        {"frequency_mhz": 868.1, "spreading_factor": 7},
        {"frequency_mhz": 868.3, "spreading_factor": 9},
    )
    #: The transceiver's settings, and its sync word or network.
    tuning: LoRaMode
    network = "private"

    def channel_for(self, keys: Keys) -> Channel:
        tuning = self.tuning
        if keys.get("frequency_mhz"):
            tuning = LoRaMode(frequency_mhz=keys["frequency_mhz"], spreading_factor=keys["spreading_factor"])
            tuning = replace(tuning, bandwidth_khz=keys.get("bandwidth_khz", 125))
        network = keys.get("sync_word") or self.network
        return Channel("lora", tuning.frequency_hz, tuning.spreading_factor, tuning.bandwidth_khz, network)

    def transmit(self, data: bytes, done: Callable[[], None], address: str | None = None, overhead: int = 0) -> None:
        """Send with the present settings, deaf until `done`."""
        self.tune(None)
        airtime_s = self.tuning.airtime_s(len(data) + overhead)
        transmission = Transmission(self.channel_for({}), data, address, airtime_s=airtime_s)
        self.sent.append(transmission)
        self.air.transmit(transmission)
        self.later(airtime_s, done)
