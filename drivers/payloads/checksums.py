"""The checksums that a layout can demand."""

from binascii import crc32, crc_hqx
from collections.abc import Callable
from functools import cache, reduce
from operator import xor
from typing import Literal

ChecksumName = Literal["sum8", "xor8", "crc8", "crc8-maxim", "crc16-ccitt", "crc16-xmodem", "crc16-modbus", "crc32"]


@cache
def _table(polynomial: int, reflected: bool) -> list[int]:
    table = list(range(256))
    for _ in range(8):
        if reflected:
            table = [crc >> 1 ^ (polynomial if crc & 1 else 0) for crc in table]
        else:
            table = [crc << 1 & 0xFF ^ (polynomial if crc & 0x80 else 0) for crc in table]
    return table


def _crc(data: bytes, polynomial: int, crc: int, *, reflected: bool) -> int:
    table = _table(polynomial, reflected)
    for byte in data:
        crc = crc >> 8 ^ table[(crc ^ byte) & 0xFF]
    return crc


#: The size in bytes, and the function.
CHECKSUMS: dict[ChecksumName, tuple[int, Callable[[bytes], int]]] = {
    "sum8": (1, lambda data: sum(data) & 0xFF),
    "xor8": (1, lambda data: reduce(xor, data, 0)),
    "crc8": (1, lambda data: _crc(data, 0x07, 0, reflected=False)),
    "crc8-maxim": (1, lambda data: _crc(data, 0x8C, 0, reflected=True)),
    "crc16-ccitt": (2, lambda data: crc_hqx(data, 0xFFFF)),
    "crc16-xmodem": (2, lambda data: crc_hqx(data, 0)),
    "crc16-modbus": (2, lambda data: _crc(data, 0xA001, 0xFFFF, reflected=True)),
    "crc32": (4, crc32),
}
