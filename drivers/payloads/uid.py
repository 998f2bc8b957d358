"""The identifier of an ISO 14443 type A card."""

from ..packet import Packet
from ..settings import NoSettings
from .format import Decoded, MisfitError, PayloadFormat


class Uid(PayloadFormat[NoSettings]):
    def decode(self, packet: Packet) -> Decoded:
        if packet.content not in ("", "uid") or len(packet.data) not in (4, 7, 10):
            raise MisfitError("not a card's UID, which has 4, 7 or 10 bytes")
        return Decoded({"uid": packet.data.hex().upper()})
