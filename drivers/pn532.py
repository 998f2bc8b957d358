"""NXP PN532 on its UART, reading the UID of ISO 14443 type A cards."""

from ..firmware_bridge import pn532
from ..firmware_bridge.pn532 import Acknowledged, Card, Frame, Pn532Codec, Response
from .serial_radio import SerialSettings, only
from .settings import NoSettings
from .tag_reader import TagReader

NORMAL_MODE = b"\x01\x00\x00"
RETRY_FOR_EVER = b"\x05\xff\x01\xff"
FIELD_OFF = b"\x01\x00"
ONE_TYPE_A_CARD = b"\x01\x00"
WAKE_ON_UART = b"\x10"
#: A search ends with its first card. This pause spares the host a flood of reads from one that stays.
BETWEEN_READS_S = 0.1


class Pn532(TagReader[SerialSettings, NoSettings, Frame]):
    settings_type = SerialSettings
    default_payloads = ("uid",)
    switch_s = 0.02

    @classmethod
    def power_mw(cls, settings: SerialSettings, mode: NoSettings | None) -> float:
        return 500

    def new_codec(self) -> Pn532Codec:
        return Pn532Codec()

    async def start(self) -> str:
        await self.end_search()
        version = await self._ask(pn532.GET_VERSION)
        self.tend_in(self.sleep_after_s)
        return f"PN5{version[:1].hex()} v{'.'.join(map(str, version[1:3]))}"

    async def begin_search(self) -> None:
        await self._wake()
        await self._ask(pn532.CONFIGURE_RF, RETRY_FOR_EVER)
        await self.request(pn532.encode(pn532.LIST_TARGETS, ONE_TYPE_A_CARD), only(Acknowledged))

    async def end_search(self) -> None:
        await self._wake()
        await self._ask(pn532.CONFIGURE_RF, FIELD_OFF)

    async def sleep(self) -> None:
        await self._wake()
        await self._ask(pn532.POWER_DOWN, WAKE_ON_UART)

    def received(self, frame: Frame, at: float) -> None:
        if isinstance(frame, Card):
            self.found(frame.uid, at)
            if self.searching:
                self.tend_in(BETWEEN_READS_S)

    async def _wake(self) -> None:
        """Bring it to attention whether it is asleep, searching or booting."""
        await self._ask(pn532.CONFIGURE_SAM, NORMAL_MODE, before=pn532.WAKE + pn532.ABORT)

    async def _ask(self, command: int, data: bytes = b"", before: bytes = b"") -> bytes:
        def answer(frame: Frame) -> Response | None:
            return frame if isinstance(frame, Response) and frame.command == command else None

        return (await self.request(before + pn532.encode(command, data), answer, timeout_s=0.2, attempts=6)).data
