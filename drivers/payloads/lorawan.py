"""LoRaWAN 1.0 data uplinks from sensors whose session keys are known (ABP)."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from hmac import compare_digest
from pathlib import Path
from typing import Annotated

from cryptography.hazmat.primitives.ciphers import Cipher, modes
from cryptography.hazmat.primitives.ciphers.algorithms import AES
from cryptography.hazmat.primitives.cmac import CMAC

from ..packet import Packet
from ..settings import About
from .addresses import hex_address
from .format import Decoded, MisfitError, PayloadFormat
from .key_file import read_keys
from .replays import Replays

_UPLINKS = (0x40, 0x80)
_HEADER_SIZE, _MIC_SIZE = 8, 4
_APPLICATION_PORTS = range(1, 224)
_ROLL_OVER = 1 << 16
# Only the counter's low half is sent. For a sensor not yet heard this covers a frame a minute for 30 years.
_ROLL_OVERS_SEARCHED = 256


@dataclass(frozen=True, kw_only=True)
class LoRaWanSettings:
    keys: Annotated[Path, About("A file with a row for each sensor: DevAddr, NwkSKey, AppSKey.")]
    payload: Annotated[str | None, About("The format of the decrypted bytes. Without it they are given in hex.")] = None
    port: Annotated[tuple[int, ...], About("The ports that `payload` applies to. All, if left out.", 1, 223)] = ()


class LoRaWan(PayloadFormat[LoRaWanSettings]):
    settings_type = LoRaWanSettings

    def __init__(self, settings: LoRaWanSettings) -> None:
        super().__init__(settings)
        self._keys = read_keys(settings.keys, 8, ["NwkSKey", "AppSKey"])
        self._replays = Replays()

    def decode(self, packet: Packet) -> Decoded:
        data = packet.data
        if not _HEADER_SIZE + _MIC_SIZE <= len(data) <= 255 or data[0] not in _UPLINKS:
            raise MisfitError("not a LoRaWAN data uplink")
        sender, port_at = data[4:0:-1].hex().upper(), _HEADER_SIZE + (data[5] & 0x0F)
        if port_at > len(data) - _MIC_SIZE:
            raise MisfitError("the LoRaWAN options are cut short")
        if sender not in self._keys:
            raise MisfitError(f"`keys` has no row for DevAddr {sender}")
        network_key, application_key = self._keys[sender]
        counter = self._authenticate(sender, network_key, data)
        self._replays.admit(sender, counter, data)
        body = data[port_at:-_MIC_SIZE]
        if not body or body[0] not in _APPLICATION_PORTS:
            return Decoded({}, sender=sender, counter=counter, error="the uplink holds no application data")
        stream = Cipher(AES(application_key), modes.CTR(_block(0x01, data, counter, 1))).decryptor()
        decoded = self._decode_plain(body[0], replace(packet, data=stream.update(body[1:]), address=sender))
        return replace(decoded, sender=sender, counter=counter)

    def parse_sender(self, text: str) -> str:
        return hex_address(text, "a DevAddr", "26011BDA")

    def _authenticate(self, sender: str, key: bytes, data: bytes) -> int:
        """The whole 32-bit counter: the one that the MIC was made with."""
        frame, low = data[:-_MIC_SIZE], int.from_bytes(data[6:8], "little")
        for high in self._likely_roll_overs(sender):
            counter = high * _ROLL_OVER + low
            mic = CMAC(AES(key))
            mic.update(_block(0x49, data, counter, len(frame)) + frame)
            if compare_digest(mic.finalize()[:_MIC_SIZE], data[-_MIC_SIZE:]):
                return counter
        raise MisfitError(f"the MIC of DevAddr {sender} is wrong: check its NwkSKey, which comes before the AppSKey")

    def _likely_roll_overs(self, sender: str) -> Iterable[int]:
        latest = self._replays.latest_counter(sender)
        if latest is None:
            return range(_ROLL_OVERS_SEARCHED)
        high = latest // _ROLL_OVER
        # The last two are refused as replays, which says more than a wrong MIC would.
        return (each for each in (high, high + 1, high + 2, high - 1, 0) if 0 <= each < _ROLL_OVER)

    def _decode_plain(self, port: int, plain: Packet) -> Decoded:
        if self.inner is None or (self.settings.port and port not in self.settings.port):
            return Decoded({"port": port, "payload": plain.data.hex()})
        try:
            return self.inner.decode(plain)
        except MisfitError as error:
            return Decoded({}, error=f"port {port}, decrypted as {plain.data.hex()}: {error}")


def _block(kind: int, data: bytes, counter: int, last: int) -> bytes:
    return bytes([kind, 0, 0, 0, 0, 0]) + data[1:5] + counter.to_bytes(4, "little") + bytes([0, last])
