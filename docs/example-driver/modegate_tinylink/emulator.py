from dataclasses import replace

from modegate.drivers.simulated.air import Channel, Transmission
from modegate.drivers.simulated.emulator import Keys
from modegate.drivers.simulated.firmware import TextEmulator


class TinyLinkEmulator(TextEmulator):
    baud = 9600
    example_modes = ({"channel": 1}, {"channel": 2})

    def reset(self) -> None:
        self._number = 0
        self.say("BOOT")

    def channel_for(self, keys: Keys) -> Channel:
        return Channel("lora", network=f"tinylink-{keys.get('channel', 1)}")

    def example(self, keys: Keys, number: int) -> Transmission:
        return replace(super().example(keys, number), address="7")

    def command(self, line: str) -> None:
        match line.split():
            case ["VER?"]:
                self.say("VER 2.1")
            case ["CH?"]:
                self.say(f"CH {self._number}")
            case ["CH", digit] if digit in list("012345678"):
                self._number = int(digit)
                self.tune(self.channel_for({"channel": self._number}) if self._number else None)
                self.say(line)

    def hear(self, transmission: Transmission) -> None:
        check = (("bad_checksum" in self.active_faults) - sum(transmission.data)) % 256
        self.say(f"RX {transmission.address} {transmission.rssi_dbm:.0f} {transmission.data.hex().upper()}{check:02X}")
