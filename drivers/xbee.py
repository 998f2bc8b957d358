"""Digi XBee 3 and S2C with ZigBee firmware, as a network's coordinator."""

import math
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, Any

from ..firmware_bridge.xbee import (
    DIGI_PROFILE,
    IO_CLUSTER,
    SERIAL_CLUSTER,
    Delivery,
    Frame,
    Message,
    ModemStatus,
    transmit,
)
from .packet import Packet
from .payloads.addresses import hex_address
from .payloads.zcl import read_header
from .radio import Host, RadioError, RefusedError
from .serial_radio import Baud, SerialSettings
from .settings import About, NoSettings
from .xbee_api import UnknownCommandError, XbeeApi
from .xbee_network import NETWORK_UP, bring_up
from .zigbee_backup import Network
from .zigbee_commissioning import DEVICE_ANNOUNCE, ZDO_PROFILE, Commissioner

LONGEST_JOIN_S = 254
#: Three tries, each of which may wait for a sleeping sensor to ask its parent.
_DELIVERY_S = 35.0
_MAX_EARLY = 256
_BYTE_S, _HEADER_BYTES = 32e-6, 50
_UNKNOWN_ADDRESS = (1 << 64) - 1
_DIGI_CONTENTS = {SERIAL_CLUSTER: "", IO_CLUSTER: "xbee:io", None: "xbee:unlabelled"}
#: Firmware update queries and poll control; then reads, and responses to writes, configuration and commands.
_HOUSEKEEPING_CLUSTERS, _HOUSEKEEPING_COMMANDS = (0x0019, 0x0020), (0x00, 0x04, 0x07, 0x0B)
_FATAL_STATUSES = {
    0x00: "the module rebooted. If that repeats, check its power supply",
    0x01: "the module's watchdog rebooted it",
    0x03: "the module left its network",
}
_UNDELIVERED = {
    0x01: "the next node did not acknowledge",
    0x02: "the channel is busy",
    0x21: "the sensor did not acknowledge",
    0x22: "the module has no network",
    0x24: "no node has this address",
    0x25: "there is no route to the sensor",
    0x74: "the message is too long",
}


@dataclass(frozen=True, kw_only=True)
class XbeeSettings(SerialSettings):
    baud: Baud = 9600
    report_every_s: Annotated[
        int, About("How often a sensor that joins is told to report a value that has not changed.", 1, 65534)
    ] = 60


class Xbee(XbeeApi[XbeeSettings]):
    kind = "zigbee"
    settings_type = XbeeSettings
    default_payloads = ("zcl", "xbee-io")
    always_on = True
    rests_powered = True
    switch_s = 0.001

    _network: Network
    _address: int
    _is_coordinator: bool
    _longest_message: int
    _commissioner: Commissioner | None = None
    _listening = False
    _joining_until = 0.0

    def __init__(self, settings: XbeeSettings, modes: Sequence[NoSettings], host: Host) -> None:
        super().__init__(settings, modes, host)
        # Sensors announce themselves and report the moment a network is back, which is before `start` has ended.
        self._early: list[tuple[Message, float]] | None = []

    @classmethod
    def parse_address(cls, text: str) -> str:
        return hex_address(text, "a ZigBee address", "0013A20040522BAA")

    @classmethod
    def power_mw(cls, settings: XbeeSettings, mode: NoSettings | None) -> float:
        return 102.0  # an S2C; an XBee 3 draws about half

    @classmethod
    def send_power_mw(cls, settings: XbeeSettings, mode: NoSettings | None) -> float:
        return 149.0

    async def start(self) -> str:
        await self.find_api_mode()
        version = await self.get("VR")
        try:
            await self.get("ZS")
            self._network = await bring_up(self)
        except UnknownCommandError as error:
            raise RefusedError(
                f"{error} (firmware {version:04X}). Use an XBee 3 or S2C, and load its ZigBee firmware with XCTU"
            ) from None
        self._address = await self.get("SH") << 32 | await self.get("SL")
        self._is_coordinator = bool(await self.get("CE"))
        self._longest_message = await self.get("NP")
        await self.put("AO", 1)
        if self._is_coordinator:
            await self.put("NJ", 0)
        self._commissioner = Commissioner(self, self._address, self.settings.report_every_s)
        return f"{version:04X}"

    async def listen(self, mode: NoSettings | None) -> None:
        self.mode, self._listening = mode, True
        early, self._early = self._early, None
        for message, at in early or ():
            self.received(message, at)

    async def rest(self) -> None:
        """The firmware cannot turn a coordinator's receiver off. Only a power line does; this discards what comes."""
        self._listening = False

    async def probe(self) -> None:
        if await self.get("AI") != NETWORK_UP or await self.get("AO") != 1:
            raise RadioError("the module restarted or lost its network")

    async def prepare_send(self, size: int) -> tuple[float | None, float]:
        if not 0 < size <= self._longest_message:
            raise RefusedError(f"this XBee sends 1 to {self._longest_message} bytes, not {size}")
        return None, (size + _HEADER_BYTES) * _BYTE_S

    async def send(self, data: bytes, address: str | None) -> None:
        await self.prepare_send(len(data))
        try:
            target = int(self.parse_address(address or ""), 16)
        except ValueError as error:
            raise RefusedError(f"a downlink needs the sensor's own address: {error}") from None
        frame_id = self.next_frame_id()

        def answer(frame: Frame) -> int | None:
            return frame.status if isinstance(frame, Delivery) and frame.frame_id == frame_id else None

        frame = self.frame(transmit(frame_id, target, data))
        if status := await self.request(frame, answer, timeout_s=_DELIVERY_S, attempts=1):
            raise RefusedError(f"not delivered: {_UNDELIVERED.get(status, f'status {status:02X}')}")

    async def command(self, name: str, arguments: Mapping[str, Any]) -> dict[str, Any]:
        if self._commissioner is None or name not in ("join", "network"):
            return await super().command(name, arguments)
        if name == "join":
            await self._open_joining(self._commissioner, arguments.get("seconds"))
        return self._describe(self._commissioner)

    def received(self, frame: Frame, at: float) -> None:
        if isinstance(frame, Message):
            if self._early is not None and len(self._early) < _MAX_EARLY:
                self._early.append((frame, at))
            elif self._commissioner is None:
                self.host.dropped("not_listening")
            else:
                with suppress(RadioError):  # a failed write has told the host already
                    self._take(self._commissioner, frame, at)
        elif isinstance(frame, ModemStatus) and self._commissioner and frame.status in _FATAL_STATUSES:
            self.fail(RadioError(_FATAL_STATUSES[frame.status]))

    def _take(self, commissioner: Commissioner, message: Message, at: float) -> None:
        if (message.profile, message.cluster) == (ZDO_PROFILE, DEVICE_ANNOUNCE):
            commissioner.announced(message)
            return
        commissioner.awake(message.address)
        content = _content(message)
        if content is None or not self._listening:
            self.host.dropped("housekeeping" if content is None else "not_listening")
            return
        # A module that has not yet matched a short address to its long one gives all ones.
        address = None if message.address == _UNKNOWN_ADDRESS else f"{message.address:016X}"
        self.hand_over(Packet(message.data, address, content), at)
        if message.profile != DIGI_PROFILE:
            commissioner.acknowledge(message)

    async def _open_joining(self, commissioner: Commissioner, seconds: object) -> None:
        if type(seconds) is not int or not 0 <= seconds <= LONGEST_JOIN_S:
            raise RefusedError(f"joining opens for a whole number of seconds up to {LONGEST_JOIN_S}; 0 closes it")
        if not self._is_coordinator:
            raise RefusedError("the module is a member of another coordinator's network. Open joining there")
        await self.put("NJ", 0)  # the module's timer starts only when the value changes
        await self.put("NJ", seconds)
        commissioner.permit_joining(seconds)
        self._joining_until = time.monotonic() + seconds

    def _describe(self, commissioner: Commissioner) -> dict[str, Any]:
        network = self._network
        return {
            "role": "coordinator" if self._is_coordinator else "member",
            "address": f"{self._address:016X}",
            "extended_pan_id": f"{network.extended_pan_id:016X}",
            "pan_id": f"{network.pan_id:04X}",
            "channel": network.channel,
            "encrypted": network.encrypted,
            "restorable": self._is_coordinator and network.restorable,
            "joining_s": max(0, math.ceil(self._joining_until - time.monotonic())),
            "devices": {
                f"{device.address:016X}": {"state": device.state, "values": list(device.values)}
                for device in commissioner.devices.values()
            },
        }


def _content(message: Message) -> str | None:
    """`None` for the network's own chatter."""
    if message.profile == DIGI_PROFILE:
        return _DIGI_CONTENTS.get(message.cluster)
    if message.profile == ZDO_PROFILE or message.cluster in _HOUSEKEEPING_CLUSTERS:
        return None
    header = read_header(message.data)
    if header and header.is_general and header.command in _HOUSEKEEPING_COMMANDS:
        return None
    return f"zcl:{message.cluster:04x}" + ("" if message.endpoint == 1 else f"/{message.endpoint}")
