"""BTHome v2 advertisements, plain or encrypted."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from ..packet import Packet
from ..settings import About
from .bthome_objects import OBJECTS
from .format import Decoded, MisfitError, PayloadFormat
from .key_file import read_keys
from .quantity import add
from .replays import Replays

_ENCRYPTED, _HAS_ADDRESS = 0x01, 0x02
_PACKET_ID, _COMMAND, _TEXT, _RAW = 0x00, 0x3B, 0x53, 0x54
# Besides the packet id: the device type and two forms of firmware version, which are not measurements.
_OTHER_SIZES = {_PACKET_ID: 1, 0xF0: 2, 0xF1: 4, 0xF2: 3}
_MAX_BYTES = 255


@dataclass(frozen=True, kw_only=True)
class BtHomeSettings:
    keys: Annotated[Path | None, About("A file with a row for each sensor that encrypts: address, key.")] = None


class BtHome(PayloadFormat[BtHomeSettings]):
    settings_type = BtHomeSettings

    def __init__(self, settings: BtHomeSettings) -> None:
        super().__init__(settings)
        self._keys = read_keys(settings.keys, 12, ["a key"]) if settings.keys else {}
        self._replays = Replays()

    def decode(self, packet: Packet) -> Decoded:
        data = packet.data
        if packet.content != "service:fcd2" or not 2 <= len(data) <= _MAX_BYTES or data[0] >> 5 != 2:
            raise MisfitError("not BTHome v2")
        address = (packet.address or "").replace(":", "").upper()
        body = data[7:] if data[0] & _HAS_ADDRESS else data[1:]
        if not data[0] & _ENCRYPTED:
            if address in self._keys:
                raise MisfitError("not encrypted, though this sensor has a key")
            return _read_objects(body)
        plain, counter = self._decrypt(address, data[:1], body)
        self._replays.admit(address, counter, data)
        decoded = _read_objects(plain)
        if decoded.counter is None:
            decoded.counter = counter
        return decoded

    def _decrypt(self, address: str, header: bytes, body: bytes) -> tuple[bytes, int]:
        if address not in self._keys:
            raise MisfitError("encrypted, and `keys` has no row for this sensor")
        if len(body) <= 8:
            raise MisfitError("too short for encrypted BTHome")
        from cryptography.exceptions import InvalidTag  # 7 MiB, for those who encrypt
        from cryptography.hazmat.primitives.ciphers.aead import AESCCM

        ciphertext, counter, tag = body[:-8], body[-8:-4], body[-4:]
        nonce = bytes.fromhex(address) + b"\xd2\xfc" + header + counter
        try:
            plain = AESCCM(self._keys[address][0], tag_length=4).decrypt(nonce, ciphertext + tag, None)
        except InvalidTag:
            raise MisfitError("does not decrypt: the key is wrong, or the packet forged") from None
        return plain, int.from_bytes(counter, "little")


def _read_objects(data: bytes) -> Decoded:
    """Objects carry no length, so an unknown one ends the reading."""
    decoded, at = Decoded({}), 0
    while at < len(data):
        kind, start = data[at], at + 1
        quantity = OBJECTS.get(kind)
        if quantity:
            size = quantity.size
        elif kind in _OTHER_SIZES:
            size = _OTHER_SIZES[kind]
        elif kind in (_TEXT, _RAW, _COMMAND):
            size = int.from_bytes(data[start : start + 1])
            size = (size & 0x1F) + 1 if kind == _COMMAND else size
            start += 1
        else:
            decoded.error = f"unknown BTHome object {kind:#04x}"
            break
        at = start + size
        if at > len(data):
            decoded.error = f"BTHome object {kind:#04x} is cut short"
            break
        chunk = data[start:at]
        if quantity:
            quantity.add(decoded, int.from_bytes(chunk, "little", signed=quantity.signed))
        elif kind == _PACKET_ID:
            decoded.counter = chunk[0]
        elif kind == _TEXT:
            add(decoded, "text", chunk.decode(errors="replace"))
        elif kind in (_RAW, _COMMAND):
            add(decoded, "bytes" if kind == _RAW else "command", chunk.hex())
    if decoded.error and not decoded.values:
        raise MisfitError(decoded.error)
    return decoded
