"""Scaling that gives the decimal a person expects: 42 * 0.01 is 0.42, with no binary noise after it."""

import math
import struct
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction

_FLOAT32 = struct.Struct("f")


def integer_scaler(scale: float, offset: float = 0) -> Callable[[int], float]:
    """Whole numbers stay whole. Otherwise the only rounding is that of one division."""
    exact_scale, exact_offset = Fraction(str(scale)), Fraction(str(offset))
    divisor = math.lcm(exact_scale.denominator, exact_offset.denominator)
    factor, shift = int(exact_scale * divisor), int(exact_offset * divisor)
    if divisor == 1:
        return lambda raw: raw * factor + shift
    return lambda raw: (raw * factor + shift) / divisor


def scaled(number: float, scale: float, offset: float = 0) -> float | None:
    """`None` if the result is not finite."""
    if math.isfinite(number) and (scale != 1 or offset):
        number = float(Decimal(str(number)) * Decimal(str(scale)) + Decimal(str(offset)))
    return number if math.isfinite(number) else None


def short_float32(number: float) -> float:
    """The shortest decimal that stands for the same 32-bit float."""
    for digits in (".6g", ".7g", ".8g"):
        candidate = float(format(number, digits))
        if _FLOAT32.unpack(_FLOAT32.pack(candidate))[0] == number:
            return candidate
    return float(format(number, ".9g"))
