"""A bought ZigBee sensor: silent until it has joined, been bound, and been told to report."""

from collections.abc import Callable, Mapping

#: Endpoint, cluster, profile, data.
Uplink = Callable[[int, int, int, bytes], None]

_HOME_AUTOMATION = 0x0104
_UNSUPPORTED_ATTRIBUTE, _INVALID_TYPE, _MALFORMED = 0x86, 0x8D, 0x80
_NOT_ACTIVE, _NOT_SUPPORTED = 0x83, 0x84
#: Bytes of reportable change, by ZCL type. A bitmap has none.
_CHANGE_SIZES = {0x18: 0, 0x20: 1, 0x21: 2, 0x29: 2, 0x39: 4}


def _le(number: int, size: int = 2) -> bytes:
    return number.to_bytes(size, "little")


class ZigbeeSensor:
    """`attributes` gives the ZCL type of each (cluster, attribute). `XbeeEmulator.pair` brings it into a network."""

    def __init__(self, address: int, attributes: Mapping[tuple[int, int], int], endpoint: int = 1) -> None:
        self.address = address
        self.short_address = address % 0xFFF0 + 1
        self.attributes = attributes
        self.endpoint = endpoint
        self.asleep = False
        #: The network whose key it holds.
        self.network: object = None
        #: The coordinator's address for each bound cluster, and the longest interval of each configured attribute.
        self.bindings: dict[int, int] = {}
        self.intervals_s: dict[tuple[int, int], int] = {}
        self.acknowledged = 0
        self._uplink: Uplink | None = None
        self._coordinator = 0
        self._sequence = 0

    def joined(self, coordinator: int, uplink: Uplink) -> None:
        self._coordinator, self._uplink = coordinator, uplink
        uplink(0, 0x0013, 0, self._next_sequence() + _le(self.short_address) + _le(self.address, 8) + b"\x80")

    def measure(self, cluster: int, attribute: int, value: bytes) -> bool:
        """Report a value, given as sent, if the sensor has been set up to."""
        if not self._uplink or self.bindings.get(cluster) != self._coordinator:
            return False
        if (cluster, attribute) not in self.intervals_s:
            return False
        record = _le(attribute) + bytes([self.attributes[cluster, attribute]]) + value
        self._uplink(self.endpoint, cluster, _HOME_AUTOMATION, b"\x08" + self._next_sequence() + b"\x0a" + record)
        return True

    def receive(self, endpoint: int, cluster: int, profile: int, data: bytes) -> None:
        if self.asleep or not self._uplink or len(data) < 3:
            return
        if (endpoint, profile) == (0, 0):
            self._uplink(0, cluster | 0x8000, 0, data[:1] + self._device_object(cluster, data[1:]))
        elif (endpoint, profile, data[0] & 0x0F) == (self.endpoint, _HOME_AUTOMATION, 0):
            if data[2] == 0x06:
                self._uplink(
                    endpoint, cluster, profile, bytes([0x18, data[1], 0x07]) + self._configure(cluster, data[3:])
                )
            elif data[2:] == b"\x0b\x0a\x00":
                self.acknowledged += 1

    def _device_object(self, cluster: int, request: bytes) -> bytes:
        me = _le(self.short_address)
        if cluster == 0x0005 and request == me:
            return b"\0" + me + bytes([1, self.endpoint])
        if cluster == 0x0004 and request[:2] == me:
            if request[2:] != bytes([self.endpoint]):
                return bytes([_NOT_ACTIVE]) + me + b"\0"
            served = sorted({0x0000, 0x0003, *(cluster for cluster, _ in self.attributes)})
            descriptor = bytes([self.endpoint]) + _le(_HOME_AUTOMATION) + _le(0x0302) + bytes([1, len(served)])
            descriptor += b"".join(map(_le, served)) + b"\x01" + _le(0x0019)
            return b"\0" + me + bytes([len(descriptor)]) + descriptor
        source = _le(self.address, 8) + bytes([self.endpoint])
        if cluster == 0x0021 and len(request) == 21 and request.startswith(source) and request[11] == 3:
            self.bindings[int.from_bytes(request[9:11], "little")] = int.from_bytes(request[12:20], "little")
            return b"\0"
        return bytes([_NOT_SUPPORTED])

    def _configure(self, cluster: int, record: bytes) -> bytes:
        key = cluster, int.from_bytes(record[1:3], "little")
        if key not in self.attributes:
            status = _UNSUPPORTED_ATTRIBUTE
        elif record[3:4] != bytes([self.attributes[key]]):
            status = _INVALID_TYPE
        elif record[0] or len(record) != 8 + _CHANGE_SIZES[record[3]]:
            status = _MALFORMED
        else:
            self.intervals_s[key] = int.from_bytes(record[6:8], "little")
            return b"\0"
        return bytes([status]) + record[:3]

    def _next_sequence(self) -> bytes:
        self._sequence = (self._sequence + 1) % 256
        return bytes([self._sequence])
