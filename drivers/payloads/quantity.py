"""The names and units of the values that the built-in formats give."""

from .decimals import integer_scaler
from .format import Decoded, Value

_SPELLINGS = {
    "%": "percent",
    "°": "deg",
    "°/s": "deg_s",
    "°C": "c",
    "m/s": "m_s",
    "m/s²": "m_s2",
    "m³": "m3",
    "m³/h": "m3_h",
    "µS/cm": "us_cm",
    "µg/m³": "ug_m3",
}


class Quantity:
    """An integer on the wire, and what it stands for. The unit becomes the end of the name."""

    def __init__(
        self,
        stem: str,
        unit: str = "",
        scale: float = 1,
        *,
        offset: float = 0,
        size: int = 2,
        signed: bool = False,
        invalid: int | None = None,
    ) -> None:
        self.name = f"{stem}_{_SPELLINGS.get(unit, unit.lower())}" if unit else stem
        self.unit = unit
        self.size = size
        self.signed = signed
        self._invalid = invalid
        self._scaled = integer_scaler(scale, offset)

    def value(self, raw: int) -> Value:
        return None if raw == self._invalid else self._scaled(raw)

    def add(self, decoded: Decoded, raw: int, suffix: str = "") -> None:
        add(decoded, self.name + suffix, self.value(raw), self.unit)


class Flag(Quantity):
    def __init__(self, name: str) -> None:
        super().__init__(name, size=1)

    def value(self, raw: int) -> Value:
        return bool(raw)


def add(decoded: Decoded, name: str, value: Value, unit: str = "") -> None:
    """A name that is taken becomes `name_2`, then `name_3`."""
    free, count = name, 1
    while free in decoded.values:
        count += 1
        free = f"{name}_{count}"
    decoded.values[free] = value
    if unit:
        decoded.units[free] = unit


def record(quantities: tuple[Quantity, ...], raws: tuple[int, ...]) -> Decoded:
    decoded = Decoded({})
    for quantity, raw in zip(quantities, raws, strict=True):
        quantity.add(decoded, raw)
    return decoded
