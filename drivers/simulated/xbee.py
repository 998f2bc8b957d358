"""An XBee 3 with ZigBee firmware: transparent, command and API modes, and the sensors in its network."""

import time
from functools import partial
from pathlib import Path

from .air import Air, Channel, Transmission
from .emulator import Keys
from .firmware import SerialEmulator
from .xbee_stack import OK, WELL_KNOWN_LINK_KEY, Pan, Stack
from .zigbee_sensor import ZigbeeSensor

ZIGBEE = Channel("zigbee")
EXAMPLE_ADDRESS = "0013A20040522BAA"
_DIGI_CLUSTERS = {"": 0x0011, "xbee:io": 0x0092}
_LONGEST_MESSAGE = 255


class XbeeEmulator(SerialEmulator):
    """Starts as the coordinator of an encrypted network in API mode 2, or with `factory` as a module out of its bag."""

    faults = (*SerialEmulator.faults, "route_records", "unreachable")
    baud = 9600
    #: From booting, or from a change of network settings, until the network is up. Real modules take seconds.
    network_start_s = 0.03
    guard_s = 1.0

    def __init__(self, air: Air, path: Path, *, factory: bool = False, address: int = 0x0013A20041000001) -> None:
        super().__init__(air, path)
        self.address = address
        self.stack = Stack(self._restart_network, self._count_flash_write)
        if not factory:
            self.stack.flash |= {"AP": 2, "CE": 1, "ZS": 2, "EE": 1, "KY": WELL_KNOWN_LINK_KEY, "NJ": 0}
            self.stack.applied = dict(self.stack.flash)
            self.stack.pan = Pan(0x6D6F646567617465, 0x1A62, 15, key=address)
        self._sensors: dict[int, ZigbeeSensor] = {}
        self._in_command_mode = False
        self._last_input = 0.0
        self._network_starts = 0

    def channel_for(self, keys: Keys) -> Channel:
        return ZIGBEE

    def example(self, keys: Keys, number: int) -> Transmission:
        report = bytes([0x18, number % 256, 0x0A, 0, 0, 0x29]) + ((0x117E + number) % 0x8000).to_bytes(2, "little")
        return Transmission(ZIGBEE, report, EXAMPLE_ADDRESS, "zcl:0402")

    async def start(self) -> None:
        await super().start()
        if self.powered:
            self._network_starts += 1
            self._start_network(self._network_starts)

    def reset(self) -> None:
        self._in_command_mode = False
        self.stack.boot()
        self.emit(b"\x8a\x00")
        self._restart_network()

    def pair(self, sensor: ZigbeeSensor) -> bool:
        """Press a sensor's pairing button. It joins only a standard network whose joining is open."""
        settings = self.stack.applied
        if not (self.channel and self.stack.joining_open):
            return False
        if (settings["ZS"], settings["EE"], settings["KY"]) != (2, 1, WELL_KNOWN_LINK_KEY):
            return False
        sensor.bindings.clear()
        sensor.intervals_s.clear()
        sensor.network = self.stack.pan
        return self.rejoin(sensor)

    def rejoin(self, sensor: ZigbeeSensor) -> bool:
        """A sensor that has the network's key comes back, which needs no open joining."""
        if not self.channel or sensor.network != self.stack.pan:
            return False
        self._sensors[sensor.address] = sensor
        sensor.joined(self.address, partial(self._receive, sensor.address, sensor.short_address))
        return True

    def hear(self, transmission: Transmission) -> None:
        address = int(transmission.address or EXAMPLE_ADDRESS, 16)
        if transmission.content in _DIGI_CLUSTERS:
            route = 0xE8, _DIGI_CLUSTERS[transmission.content], 0xC105
        else:
            cluster, _, endpoint = transmission.content.removeprefix("zcl:").partition("/")
            route = int(endpoint or 1), int(cluster, 16), 0x0104
        self._receive(address, address % 0xFFF0 + 1, *route, transmission.data)

    def emit(self, frame_data: bytes, *, corrupt: bool = False) -> None:
        """Write one API frame, given its type and body."""
        mode = self.stack.applied["AP"]
        if not mode or self._in_command_mode:
            return
        checksum = (255 - sum(frame_data) + corrupt) % 256
        wire = bytearray(b"~")
        for byte in (*divmod(len(frame_data), 256), *frame_data, checksum):
            wire.extend((0x7D, byte ^ 0x20) if mode == 2 and byte in b"~}\x11\x13" else (byte,))
        self.write(bytes(wire))

    def consume(self, buffer: bytearray) -> int:
        if self._in_command_mode:
            return self._consume_line(buffer)
        now = time.monotonic()
        if buffer == b"+++" and now - self._last_input >= self.guard_s:
            self.later(self.guard_s, partial(self._enter_command_mode, now))
        self._last_input = now
        return self._consume_frame(buffer) if self.stack.applied["AP"] else len(buffer)

    def _enter_command_mode(self, asked_at: float) -> None:
        if self._last_input == asked_at:
            self._in_command_mode = True
            self.write(b"OK\r")

    def _consume_line(self, buffer: bytearray) -> int:
        line, ended, _ = buffer.decode("latin-1").upper().partition("\r")
        if not ended:
            return 0
        name, digits = line[2:4], line[4:].strip()
        if not line.startswith("AT") or digits.strip("0123456789ABCDEF"):
            self.write(b"ERROR\r")
        elif name in ("", "CN"):
            self.write(b"OK\r")
            if name:
                self._in_command_mode = False
                self.stack.apply()
        else:
            status, value = self._command(name, bytes.fromhex(digits.zfill(len(digits) + len(digits) % 2)))
            self.write(b"ERROR\r" if status else b"%X\r" % int.from_bytes(value) if value else b"OK\r")
        return len(line) + 1

    def _consume_frame(self, buffer: bytearray) -> int:
        if buffer[0] != 0x7E:
            return len(buffer.partition(b"~")[0])
        escaping, flip, frame = self.stack.applied["AP"] == 2, 0, bytearray()
        for position, byte in enumerate(buffer[1:], start=1):
            if escaping and byte == 0x7E:
                return position
            if escaping and byte == 0x7D:
                flip = 0x20
                continue
            frame.append(byte ^ flip)
            flip = 0
            if len(frame) >= 2 and frame[0] > 1:
                return 1
            if len(frame) >= 3 and len(frame) == frame[0] * 256 + frame[1] + 3:
                if len(frame) >= 7 and sum(frame[2:]) % 256 == 255:
                    self._act(frame[2], frame[3], bytes(frame[4:-1]))
                return position + 1
        return 0

    def _act(self, kind: int, frame_id: int, body: bytes) -> None:
        if kind in (0x08, 0x09):
            name = body[:2].decode("latin-1").upper()
            status, value = self._command(name, body[2:])
            if frame_id:
                self.emit(bytes([0x88, frame_id]) + body[:2] + bytes([status]) + value)
            if kind == 0x08 or name == "AC":
                self.stack.apply()
        elif kind == 0x10 and len(body) >= 12:
            self._transmit(frame_id, body[:8], body[12:])
        elif kind == 0x11 and len(body) >= 18:
            if self.channel and (sensor := self._sensors.get(int.from_bytes(body[:8]))):
                sensor.receive(body[11], int.from_bytes(body[12:14]), int.from_bytes(body[14:16]), body[18:])
            self._report_delivery(frame_id, 0)

    def _command(self, name: str, value: bytes) -> tuple[int, bytes]:
        serial = self.address.to_bytes(8)
        fixed = {"HV": b"\x42\x47", "VR": b"\x10\x12", "SH": serial[:4], "SL": serial[4:], "NI": b" ", "NP": b"\0\xff"}
        if name == "FR":
            self.later(0.1, self.reboot)
            return OK, b""
        return (OK, fixed[name]) if name in fixed else self.stack.command(name, value)

    def _transmit(self, frame_id: int, address: bytes, data: bytes) -> None:
        if not self.channel:
            status = 0x22
        elif len(data) > _LONGEST_MESSAGE:
            status = 0x74
        elif "unreachable" in self.active_faults:
            status = 0x24
        else:
            status = 0
            self.sent.append(Transmission(ZIGBEE, data, address.hex().upper()))
        self._report_delivery(frame_id, status)

    def _report_delivery(self, frame_id: int, status: int) -> None:
        if frame_id:
            self.emit(bytes([0x8B, frame_id]) + (b"\xff\xfd" if status else b"\x7d\x84") + bytes([0, status, 0]))

    def _receive(self, address: int, short: int, endpoint: int, cluster: int, profile: int, data: bytes) -> None:
        if not self.channel:
            return
        if not self.stack.applied["AP"]:
            self.write(data)
            return
        source, corrupt = address.to_bytes(8) + short.to_bytes(2), "bad_checksum" in self.active_faults
        if "route_records" in self.active_faults:
            self.emit(b"\xa1" + source + b"\x01\x01\x7e\x11")
        if self.stack.applied["AO"]:
            ours = endpoint if endpoint in (0, 0xE8) else 1
            route = bytes([endpoint, ours]) + cluster.to_bytes(2) + profile.to_bytes(2)
            self.emit(b"\x91" + source + route + b"\x01" + data, corrupt=corrupt)
        elif profile:
            kind = b"\x92" if (profile, cluster) == (0xC105, 0x0092) else b"\x90"
            self.emit(kind + source + b"\x01" + data, corrupt=corrupt)

    def _restart_network(self) -> None:
        self.tune(None)
        self._network_starts += 1
        self.later(self.network_start_s, partial(self._start_network, self._network_starts))

    def _start_network(self, attempt: int) -> None:
        if attempt == self._network_starts:
            self.stack.start_network()
            if self.stack.is_up:
                self.tune(ZIGBEE)
                self.emit(b"\x8a\x06" if self.stack.applied["CE"] else b"\x8a\x02")

    def _count_flash_write(self) -> None:
        self.flash_writes += 1
