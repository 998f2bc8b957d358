import re
from dataclasses import dataclass
from typing import Annotated

from modegate.drivers.packet import Packet
from modegate.drivers.radio import RadioError
from modegate.drivers.serial_radio import Baud, RebootedError, SerialRadio, SerialSettings
from modegate.drivers.settings import About
from modegate.firmware_bridge.codec import Dropped
from modegate.firmware_bridge.text import LineCodec

Frame = Packet | str


@dataclass(frozen=True, kw_only=True)
class Settings(SerialSettings):
    baud: Baud = 9600
    cable_loss_db: Annotated[float, About("Added to each signal strength.", minimum=0, maximum=20)] = 0


@dataclass(frozen=True, kw_only=True)
class Mode:
    channel: Annotated[int, About("As set on the sensors.", minimum=1, maximum=8)]


class TinyLinkCodec(LineCodec[Frame]):
    def parse(self, line: str) -> Frame | Dropped:
        if match := re.search(r"RX (\d{1,3}) (-\d{1,3}) ((?:[0-9A-F]{2})+)$", line):
            data = bytes.fromhex(match[3])
            if sum(data) % 256:
                return Dropped("bad_checksum")
            return Packet(data[:-1], address=str(int(match[1])), rssi_dbm=int(match[2]))
        match = re.search(r"(BOOT|VER \S+|CH \d)$", line)
        return match[1] if match else Dropped("unknown_line")


class TinyLink(SerialRadio[Settings, Mode, Frame]):
    kind = "lora"
    settings_type = Settings
    mode_type = Mode
    _channel = 0

    @classmethod
    def parse_address(cls, text: str) -> str:
        return str(int(text))

    @classmethod
    def power_mw(cls, settings: Settings, mode: Mode | None) -> float:
        return 40

    def new_codec(self) -> TinyLinkCodec:
        return TinyLinkCodec()

    async def start(self) -> str:
        version = await self._ask("VER?", "VER ", attempts=10)  # it may still be booting
        await self.rest()
        return version

    async def listen(self, mode: Mode | None) -> None:
        await self.rest()  # packets of the old mode come before this reply
        self.mode = mode
        await self._tune(mode.channel if mode else 1)

    async def rest(self) -> None:
        await self._tune(0)

    async def probe(self) -> None:
        if await self._ask("CH?", "CH ") != str(self._channel):
            raise RadioError("the module left its channel")

    def received(self, frame: Frame, at: float) -> None:
        if isinstance(frame, Packet) and frame.rssi_dbm is not None:
            frame.rssi_dbm += self.settings.cable_loss_db
            self.hand_over(frame, at)
        elif frame == "BOOT" and self._channel:
            self.fail(RebootedError())

    async def _tune(self, channel: int) -> None:
        await self._ask(f"CH {channel}", f"CH {channel}")
        self._channel = channel

    async def _ask(self, command: str, prefix: str, attempts: int = 2) -> str:
        def answer(frame: Frame) -> str | None:
            return frame.removeprefix(prefix) if isinstance(frame, str) and frame.startswith(prefix) else None

        return await self.request(f"{command}\n".encode(), answer, timeout_s=0.2, attempts=attempts)
