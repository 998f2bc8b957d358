"""The Electronic Product Code of a UHF tag."""

from ..packet import Packet
from ..settings import NoSettings
from .format import Decoded, MisfitError, PayloadFormat

_SIZES = range(2, 63, 2)


class Epc(PayloadFormat[NoSettings]):
    def decode(self, packet: Packet) -> Decoded:
        if packet.content not in ("", "epc") or len(packet.data) not in _SIZES:
            raise MisfitError("not an EPC, which has 1 to 31 words of two bytes")
        return Decoded({"epc": packet.data.hex().upper()})
