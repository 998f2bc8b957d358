"""What the scheduler is told before it has heard anything: the radios, their limits and the named sensors."""

from dataclasses import dataclass

Position = tuple[float, float, float]


@dataclass(frozen=True)
class Mode:
    """A radio with one set of parameters. A radio is in one mode at a time, or off."""

    name: str
    radio: str
    kind: str
    power_mw: float = 0.0
    #: How long the receiver is deaf on the way into this mode, until a measurement says otherwise.
    switch_s: float = 0.05
    #: About how long a packet lasts, if the mode's parameters tell.
    airtime_s: float | None = None


def lora_airtime_s(spreading_factor: int) -> float:
    """Roughly, for 20 bytes at 125 kHz."""
    return 0.057 * 1.88 ** (min(spreading_factor, 12) - 7)


@dataclass(frozen=True)
class Rig:
    modes: tuple[Mode, ...]
    max_radios_on: int | None = None
    power_budget_mw: float | None = None
    always_on: frozenset[str] = frozenset()
    #: Sets of radios that share a UART or an antenna, so that one of each set is on at a time.
    exclusive: tuple[frozenset[str], ...] = ()
    position_m: Position | None = None


@dataclass(frozen=True)
class Hint:
    """What the YAML says of a sensor. It speeds discovery, and may be wrong."""

    sender: str
    modes: tuple[str, ...]
    period_s: float | None = None
    priority: float = 1.0
    kind: str | None = None
    position_m: Position | None = None


@dataclass(frozen=True, slots=True)
class Sighting:
    """A packet that was heard, without its contents."""

    sender: str
    mode: str
    start: float
    airtime_s: float
    rssi_dbm: float | None = None
    counter: int | None = None
    priority: float = 1.0
    #: Whether it is another copy of a reading that was already heard.
    repeat: bool = False
