"""Makes a sensor that has joined start reporting: finds its endpoints, binds them, and sets their intervals."""

import itertools
import logging
import struct
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from ..firmware_bridge.xbee import Frame, Message, transmit_explicit
from .payloads.zcl import read_header
from .payloads.zcl_clusters import CLUSTERS, FLOAT32, POWER_CLUSTER, S16, U8, U16, Attribute
from .serial_radio import NoAnswerError
from .xbee_api import XbeeApi

log = logging.getLogger(__name__)

ZDO_PROFILE, HOME_AUTOMATION = 0x0000, 0x0104
DEVICE_ANNOUNCE = 0x0013
_SIMPLE_DESCRIPTOR, _ACTIVE_ENDPOINTS, _BIND, _PERMIT_JOINING = 0x0004, 0x0005, 0x0021, 0x0036
_RESPONSE = 0x8000
_CONFIGURE_REPORTING, _CONFIGURE_RESPONSE, _DEFAULT_RESPONSE = 0x06, 0x07, 0x0B
_BROADCAST, _ALL_ROUTERS = 0xFFFF, 0xFFFC
_OUR_ENDPOINT = 1
_LONG_ADDRESS_MODE = 3
_CHANGE_CODES = {U8: "<B", U16: "<H", S16: "<h", FLOAT32: "<f"}
_BATTERY_INTERVALS_S = 600, 3600
_MAX_DEVICES, _MAX_AT_ONCE, _MAX_ENDPOINTS, _MAX_TRIES = 256, 8, 32, 3


@dataclass
class Device:
    address: int
    short_address: int
    #: `waiting`, `configuring`, `reporting`, `nothing_to_report` or `unanswered`.
    state: str = "waiting"
    values: list[str] = field(default_factory=list)
    tries: int = 0


class Commissioner:
    #: A sleeping sensor collects a message from its parent within 7.68 s.
    answer_s = 9.0

    def __init__(self, module: XbeeApi[Any], own_address: int, report_every_s: int) -> None:
        self._module = module
        self._own_address = own_address
        self._report_every_s = report_every_s
        self._sequences = itertools.cycle(range(1, 128))
        self._busy = 0
        #: Those that announced themselves since the radio was opened.
        self.devices: dict[int, Device] = {}

    def permit_joining(self, seconds: int) -> None:
        """Tell the routers, through which distant sensors join."""
        data = bytes([next(self._sequences), seconds, 1])
        self._send(Message(_BROADCAST, _ALL_ROUTERS, 0, 0, _PERMIT_JOINING, ZDO_PROFILE, data))

    def acknowledge(self, report: Message) -> None:
        """A sensor that asked for a response repeats its report, or leaves, if none comes."""
        header = read_header(report.data)
        if header and header.wants_response:
            # The same manufacturer code and sequence number, in the other direction.
            control = 0x10 | report.data[0] & 0x04 | ~report.data[0] & 0x08
            data = bytes([control, *report.data[1 : header.size - 1], _DEFAULT_RESPONSE, header.command, 0])
            self._send(replace(report, data=data))

    def announced(self, message: Message) -> None:
        if len(message.data) < 11:
            self._module.host.dropped("bad_announcement")
            return
        short_address, address = struct.unpack_from("<xHQ", message.data)
        if known := self.devices.get(address):
            known.short_address, known.tries = short_address, 0
            known.state = "configuring" if known.state == "configuring" else "waiting"
        else:
            if len(self.devices) >= _MAX_DEVICES:
                oldest = next(each for each in self.devices.values() if each.state != "configuring")
                del self.devices[oldest.address]
                self._module.host.dropped("device_forgotten")
            self.devices[address] = Device(address, short_address)
        self._start_waiting()

    def awake(self, address: int) -> None:
        """A sensor that fell asleep half way is tried again when it next speaks."""
        device = self.devices.get(address)
        if device and device.state == "unanswered" and device.tries < _MAX_TRIES:
            device.state = "waiting"
            self._start_waiting()

    def _start_waiting(self) -> None:
        for device in self.devices.values():
            if device.state == "waiting" and self._busy < _MAX_AT_ONCE:
                device.state = "configuring"
                self._busy += 1
                self._module.spawn(self._commission(device))

    async def _commission(self, device: Device) -> None:
        device.tries += 1
        device.values = []
        try:
            for endpoint in await self._endpoints(device):
                for cluster in await self._measurement_clusters(device, endpoint):
                    await self._subscribe(device, endpoint, cluster)
        except NoAnswerError:
            device.state = "unanswered"
            log.warning("ZigBee device %016X stopped answering. Wake it, or pair it again", device.address)
        else:
            device.state = "reporting" if device.values else "nothing_to_report"
            log.info("ZigBee device %016X reports %s", device.address, ", ".join(device.values) or "no standard value")
        self._busy -= 1
        self._start_waiting()

    async def _endpoints(self, device: Device) -> bytes:
        answer = await self._ask_zdo(device, _ACTIVE_ENDPOINTS, struct.pack("<H", device.short_address))
        return answer[3 : 3 + min(answer[2], _MAX_ENDPOINTS)] if answer and len(answer) > 3 else b""

    async def _measurement_clusters(self, device: Device, endpoint: int) -> list[int]:
        answer = await self._ask_zdo(device, _SIMPLE_DESCRIPTOR, struct.pack("<HB", device.short_address, endpoint))
        if not answer or len(answer) < 10 or int.from_bytes(answer[4:6], "little") != HOME_AUTOMATION:
            return []
        served = struct.unpack_from(f"<{min(answer[9], (len(answer) - 10) // 2)}H", answer, 10)
        # The battery comes last: if the sensor falls asleep, its measurements matter more.
        return sorted(CLUSTERS.keys() & served, reverse=True)

    async def _subscribe(self, device: Device, endpoint: int, cluster: int) -> None:
        source, target = (device.address, endpoint, cluster), (_LONG_ADDRESS_MODE, self._own_address, _OUR_ENDPOINT)
        if await self._ask_zdo(device, _BIND, struct.pack("<QBHBQB", *source, *target)) is None:
            return
        for number, attribute in CLUSTERS[cluster].items():
            if await self._configure(device, endpoint, cluster, number, attribute):
                device.values.append(attribute.quantity.name)

    async def _configure(self, device: Device, endpoint: int, cluster: int, number: int, attribute: Attribute) -> bool:
        sequence = next(self._sequences)
        intervals = _BATTERY_INTERVALS_S if cluster == POWER_CLUSTER else (1, self._report_every_s)
        data = struct.pack("<xBBxHBHH", sequence, _CONFIGURE_REPORTING, number, attribute.type, *intervals)
        if attribute.change is not None:
            data += struct.pack(_CHANGE_CODES[attribute.type], attribute.change)

        def outcome(reply: Message) -> bytes | None:
            header = read_header(reply.data)
            if not header or (reply.profile, reply.cluster, header.sequence) != (HOME_AUTOMATION, cluster, sequence):
                return None
            status_at = {_CONFIGURE_RESPONSE: 0, _DEFAULT_RESPONSE: 1}.get(header.command)
            return None if status_at is None or not header.is_general else reply.data[header.size + status_at :]

        request = Message(device.address, device.short_address, endpoint, _OUR_ENDPOINT, cluster, HOME_AUTOMATION, data)
        return (await self._ask(request, outcome)).startswith(b"\0")

    async def _ask_zdo(self, device: Device, cluster: int, arguments: bytes) -> bytes | None:
        """What follows the response's status, or `None` if the device refuses."""
        sequence = bytes([next(self._sequences)])

        def outcome(reply: Message) -> bytes | None:
            matches = (reply.profile, reply.cluster, reply.data[:1]) == (ZDO_PROFILE, cluster | _RESPONSE, sequence)
            return reply.data[1:] if matches else None

        request = Message(device.address, device.short_address, 0, 0, cluster, ZDO_PROFILE, sequence + arguments)
        answer = await self._ask(request, outcome)
        return answer[1:] if answer.startswith(b"\0") else None

    async def _ask(self, request: Message, outcome: Callable[[Message], bytes | None]) -> bytes:
        def answer(frame: Frame) -> bytes | None:
            if not isinstance(frame, Message):
                return None
            is_theirs = frame.address == request.address or frame.short_address == request.short_address
            return outcome(frame) if is_theirs else None

        frame = self._module.frame(transmit_explicit(request))
        return await self._module.request(frame, answer, timeout_s=self.answer_s, attempts=3)

    def _send(self, message: Message) -> None:
        self._module.write(self._module.frame(transmit_explicit(message)))
