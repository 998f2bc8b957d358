"""The samples of its own pins that a remote XBee sends."""

import struct

from ..packet import Packet
from ..settings import NoSettings
from .format import Decoded, MisfitError, PayloadFormat, Value

_HEADER = struct.Struct(">BHB")
_SUPPLY_BIT = 7


class XbeeIo(PayloadFormat[NoSettings]):
    """Analog values stay in counts: the packet does not say which reference voltage the sender has."""

    def decode(self, packet: Packet) -> Decoded:
        data = packet.data
        if packet.content != "xbee:io" or len(data) <= _HEADER.size:
            raise MisfitError("not an XBee I/O sample")
        samples, digital_mask, analog_mask = _HEADER.unpack_from(data)
        count = bool(digital_mask) + analog_mask.bit_count()
        if samples != 1 or len(data) != _HEADER.size + 2 * count:
            raise MisfitError("the I/O sample's length and masks disagree")
        words = iter(struct.unpack_from(f">{count}H", data, _HEADER.size))
        levels = next(words) if digital_mask else 0
        values: dict[str, Value] = {
            f"dio{pin}": bool(levels >> pin & 1) for pin in range(16) if digital_mask >> pin & 1
        }
        for pin in range(8):
            if analog_mask >> pin & 1:
                values["supply_counts" if pin == _SUPPLY_BIT else f"ad{pin}_counts"] = next(words)
        return Decoded(values)
