"""Finds out which module is on a port. These are the real drivers, with a start that asks and stores nothing."""

import asyncio
import re
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...drivers.m100 import M100
from ...drivers.packet import Packet
from ...drivers.pn532 import NORMAL_MODE, Pn532
from ...drivers.radio import RadioError
from ...drivers.rak3172 import Rak3172
from ...drivers.rn2483 import Rn2483
from ...drivers.rylr import Rylr
from ...drivers.serial_radio import NoAnswerError, SerialRadio, SerialSettings, only
from ...drivers.xbee import Xbee
from ...firmware_bridge import m100, pn532, rak3172, rn2483, rylr, xbee
from ...firmware_bridge.errors import LinkError

BAUDS = (115200, 9600, 57600, 19200, 38400)
ANSWER_S = 0.15
ATTEMPTS = 3
#: A gateway whose radio has failed tries it again and again, and lets go of the port in between.
_LOOK_EVERY_S = 0.05


@dataclass(frozen=True)
class Module:
    driver: str
    baud: int
    firmware: str
    #: What the gateway will store in it at its first start.
    change: str = ""


class PortError(Exception):
    """The port did not open."""


class _Probe(SerialRadio[Any, Any, Any]):
    driver: str
    change = ""

    async def greet(self, question: bytes, answer: Any) -> Any:
        """The first attempts may only end what another module's question left in its buffer."""
        return await self.request(question, answer, timeout_s=ANSWER_S, attempts=ATTEMPTS)

    def received(self, frame: Any, at: float) -> None:
        pass


class _Rak3172(_Probe, Rak3172):
    driver = "rak3172"

    async def start(self) -> str:
        await self.greet(b"AT+VER=?\r\n", only(rak3172.Value))
        if await self._query("NWM") != "0":
            self.change = "take it from LoRaWAN to point-to-point mode"
        return await self._query("VER")


class _Rylr(_Probe, Rylr):
    driver = "rylr"

    async def start(self) -> str:
        def answer(frame: rylr.Frame) -> str | None:
            return frame.value if isinstance(frame, rylr.Reply) and frame.name == "VER" else None

        return str(await self.greet(b"AT+VER?\r\n", answer))


class _Rn2483(_Probe, Rn2483):
    driver = "rn2483"

    async def start(self) -> str:
        return str((await self.greet(b"sys get ver\r\n", only(rn2483.Banner))).text)


class _M100(_Probe, M100):
    driver = "m100"

    async def start(self) -> str:
        def answer(frame: m100.Frame) -> bytes | None:
            return frame.parameters if isinstance(frame, m100.Response) and frame.command == m100.GET_VERSION else None

        question = b"".join(m100.encode(head, m100.GET_VERSION, b"\x00") for head in m100.TAILS)
        return str((await self.greet(question, answer))[1:].decode("ascii", "replace"))


class _Pn532(_Probe, Pn532):
    driver = "pn532"

    async def start(self) -> str:
        # After power-up it answers nothing until it is told its mode, which it keeps only in RAM.
        await self.greet(
            pn532.WAKE + pn532.ABORT + pn532.encode(pn532.CONFIGURE_SAM, NORMAL_MODE), only(pn532.Response)
        )
        version = await self._ask(pn532.GET_VERSION)
        return f"PN5{version[:1].hex()} v{'.'.join(map(str, version[1:3]))}"


class _Xbee(_Probe, Xbee):
    driver = "xbee"

    async def start(self) -> str:
        await self._ask_api_mode(ATTEMPTS)
        if not await self.get("CE") and await self.get("AI"):
            self.change = "form a ZigBee network on it"
        return f"{await self.get('VR'):04X}"


class _TransparentXbee(_Xbee):
    change = "put it in API mode, and form a ZigBee network if it has none"

    async def start(self) -> str:
        self.codec = xbee.CommandModeCodec()
        await asyncio.sleep(self.guard_s)
        await self.request(
            b"+++", lambda frame: frame == xbee.Answer("OK") or None, timeout_s=self.guard_s + 0.5, attempts=1
        )
        await self.request(b"ATCN\r", only(xbee.Answer), attempts=1)
        return "in transparent mode"


#: Text comes first: the RN2483 takes the zeros of a binary frame at a low speed for a request to change its own.
PROBES: tuple[type[_Probe], ...] = (_Rak3172, _Rylr, _Rn2483, _M100, _Pn532, _Xbee, _TransparentXbee)
DRIVERS = frozenset(probe.driver for probe in PROBES)


class DeafHost:
    state_dir = Path("/nonexistent")

    def heard(self, packet: Packet) -> None: ...

    def dropped(self, reason: str) -> None: ...

    def failed(self, error: RadioError) -> None: ...


async def identify(port: str, expected: tuple[str, int] | None = None, *, patience_s: float = 0) -> Module | None:
    """Tries the `expected` driver and speed, then each factory's speed, then the other speeds.

    Raises `PortError` if the port does not open within `patience_s`.
    """
    first = [(probe, expected[1]) for probe in PROBES if expected and probe.driver == expected[0]]
    at_factory_speed = [(probe, probe.settings_type.baud) for probe in PROBES]
    # The speed of a serial server is set on the server.
    others = [] if re.match(r"\w+://", port) else [(probe, baud) for probe in PROBES for baud in BAUDS]
    others.sort(key=lambda trial: (trial[0] is _TransparentXbee, not expected or trial[0].driver != expected[0]))
    for probe, baud in dict.fromkeys([*first, *at_factory_speed, *others]):
        if module := await _try(probe, SerialSettings(port=port, baud=baud), patience_s):
            return module
    return None


async def _try(probe: type[_Probe], settings: SerialSettings, patience_s: float) -> Module | None:
    deadline = time.monotonic() + patience_s
    while True:
        radio = probe(settings, (), DeafHost())
        try:
            with suppress(NoAnswerError):
                firmware = await radio.open()
                return Module(probe.driver, settings.baud, firmware, radio.change)
            return None
        except RadioError as error:
            if not isinstance(error.__cause__, LinkError):
                return None
            if time.monotonic() >= deadline:
                raise PortError(str(error)) from error
        finally:
            await radio.close()
        await asyncio.sleep(_LOOK_EVERY_S)


async def find_bluetooth(adapter: str | None = None) -> str:
    """BlueZ's version. Raises `RadioError` if there is no adapter to use. One that is off is left off."""
    from ...drivers.bluez_adapter import Adapter

    class Untouched(Adapter):
        async def _power(self, on: bool) -> None:
            pass

    try:
        found = Untouched(lambda error: None)
        try:
            async with asyncio.timeout(5):
                await found.find(adapter)
        finally:
            with suppress(Exception):
                found.close()
    except TimeoutError:
        raise RadioError("BlueZ does not answer. Try `systemctl restart bluetooth`") from None
    except (OSError, EOFError, ValueError):
        raise RadioError("the system bus cannot be reached. Install and start dbus and bluez") from None
    return found.version
