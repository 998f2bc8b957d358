"""A simulated site, as its YAML describes it."""

import math
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Annotated, Literal

from ...drivers.settings import About, KeyPath, SettingError
from ..scheduling.rig import Position
from .columns import MAX_PACKETS
from .modes import KINDS, kind_of, spreading_factor

WEEK_S = 7 * 86400
MAX_SENDERS = 20_000
Span = tuple[float, float]


@dataclass(frozen=True, kw_only=True)
class Propagation:
    lora_exponent: Annotated[float, About("Path loss exponent below 1 GHz", 1, 6)] = 1.25
    microwave_exponent: Annotated[float, About("Path loss exponent at 2.4 GHz (assumed)", 1, 6)] = 1.8
    loss_db_per_100m: Annotated[float, About("Loss to the walls (assumed)", 0, 100)] = 2.0
    corner_loss_db: Annotated[float, About("Loss at a right-angled corner (assumed)", 0, 100)] = 12.0
    shadowing_db: Annotated[float, About("Lasting spread between senders", 0, 30)] = 3.0
    fading_db: Annotated[float, About("Spread between packets", 0, 30)] = 3.0


@dataclass(frozen=True, kw_only=True)
class Place:
    tunnel: Annotated[str | None, About("The tunnel it stands in; the first if left out")] = None
    along_m: Annotated[float, About("Distance from the tunnel's first point", 0)] = 0.0


@dataclass(frozen=True, kw_only=True)
class Senders:
    """Senders that behave alike. Each has its own place, clock and phase."""

    modes: Annotated[tuple[str, ...], About("The mode they send in, such as lora-sf7, or several")]
    count: Annotated[int, About("How many there are", 1, 5000)] = 1
    mode_order: Annotated[
        Literal["step", "hop", "all"], About("With several modes: each in turn, one at random, or all at once")
    ] = "step"
    kind: Annotated[str | None, About("What they measure, such as gas")] = None
    priority: Annotated[float, About("Their weight in coverage", 0.001, 1000)] = 1.0
    named: Annotated[bool, About("Whether the gateway's YAML names them")] = True
    airtime_ms: Annotated[float | None, About("Length of a packet; by default typical of the mode", 0, 10000)] = None

    tunnel: Annotated[str | None, About("The tunnel they are in; the first if left out")] = None
    along_m: Annotated[Span | None, About("The stretch they stand in or travel; by default all of it")] = None
    speed_m_s: Annotated[float, About("Speed of travel to and fro", 0, 50)] = 0.0
    crew: Annotated[bool, About("Whether they travel together")] = False

    period_s: Annotated[tuple[float, ...], About("Time between reports, or several to jump among", 0.05, WEEK_S)] = ()
    period_hold: Annotated[float, About("Mean number of reports between such jumps", 1)] = 10.0
    clock_error: Annotated[float, About("Largest share by which a sender's period is off", 0, 0.5)] = 0.001
    drift_ppm: Annotated[float, About("Slow swing of the clock, as with temperature", 0, 10000)] = 0.0
    jitter_s: Annotated[float, About("Spread of each report about its due time", 0, 3600)] = 0.01
    wander_s: Annotated[float, About("Spread of each interval, which adds up", 0, 3600)] = 0.0
    in_phase_s: Annotated[float | None, About("All report within this time of each other", 0, 3600)] = None

    events_per_hour: Annotated[float, About("Rate of events, at random times", 0, 36000)] = 0.0
    event_packets: Annotated[float, About("Mean number of packets in an event", 1, 10000)] = 1.0
    event_gap_s: Annotated[float, About("Mean time between those packets", 0.01, 3600)] = 1.0
    event_returns: Annotated[float, About("Chance that an event is soon followed by another", 0, 0.95)] = 0.0
    shared_events: Annotated[bool, About("Whether an event sets off the whole group")] = False

    copies: Annotated[int, About("Times that each reading is sent", 1, 50)] = 1
    retry_chance: Annotated[float, About("Chance of one more copy, as after a lost acknowledgement", 0, 0.9)] = 0.0
    copy_gap_s: Annotated[float, About("Time between copies", 0.001, 600)] = 0.1
    loss: Annotated[float, About("Share of packets lost on the way, whatever the signal", 0, 1)] = 0.0
    relay_delay_s: Annotated[float, About("Mean delay in mesh relays, which can reorder packets", 0, 600)] = 0.0
    slot_s: Annotated[float | None, About("Packets wait for a slot that comes this often", 0.001, 60)] = None
    counter: Annotated[Literal["reading", "visit", "none"], About("What the counter counts")] = "reading"
    counter_bits: Annotated[int, About("Width of the counter", 2, 32)] = 16
    restarts_per_hour: Annotated[float, About("Rate of reboots, which reset counter and phase", 0, 60)] = 0.0

    appear_s: Annotated[Span | None, About("Each starts at some time between these two")] = None
    die_s: Annotated[Span | None, About("Each stops for good between these two times")] = None
    change_mode_s: Annotated[Span | None, About("Each moves to `later_mode` between these two times")] = None
    later_mode: Annotated[str | None, About("The mode they move to")] = None
    active_hours: Annotated[Span | None, About("Hours of the day between which they send", 0, 24)] = None
    address_life_s: Annotated[float | None, About("Each takes a new address this often, as phones do", 10)] = None

    def __post_init__(self) -> None:
        if not self.modes:
            raise SettingError("modes", "no mode is given", "Name one, such as lora-sf7.")
        for mode in self.all_modes:
            _check_mode("later_mode" if mode == self.later_mode else "modes", mode)
        if len({kind_of(mode) for mode in self.all_modes}) > 1:
            raise SettingError("modes", "these are modes of different radios", "Make a group for each radio.")
        if not self.period_s and not self.events_per_hour:
            raise SettingError("period_s", "these senders never send", "Give period_s, events_per_hour or both.")
        if (self.later_mode is None) != (self.change_mode_s is None):
            given = "later_mode" if self.later_mode else "change_mode_s"
            raise SettingError(given, "later_mode and change_mode_s go together", "Give both or neither.")
        for key in ("along_m", "appear_s", "die_s", "change_mode_s"):
            span = getattr(self, key)
            if span and not 0 <= span[0] <= span[1]:
                raise SettingError(key, "this is no range from zero upwards", "Write the smaller number first.")

    @property
    def all_modes(self) -> tuple[str, ...]:
        return (*self.modes, self.later_mode) if self.later_mode else self.modes

    @property
    def packets_per_s(self) -> float:
        """An upper estimate for the whole group."""
        reports = 1 / min(self.period_s) if self.period_s else 0
        events = self.events_per_hour / 3600 * self.event_packets / (1 - self.event_returns)
        copies = self.copies + self.retry_chance / (1 - self.retry_chance)
        return self.count * (reports + events) * copies * (len(self.modes) if self.mode_order == "all" else 1)


@dataclass(frozen=True, kw_only=True)
class Interference:
    modes: Annotated[tuple[str, ...], About("The modes that suffer")]
    during_s: Annotated[Span, About("When it starts and ends")]
    noise_db: Annotated[float, About("How much stronger a packet has to be", 0, 200)] = 20.0


@dataclass(frozen=True, kw_only=True)
class Fault:
    at_s: Annotated[float, About("When it happens", 0)]
    do: Annotated[str, About("A command as typed at the prompt, such as `unplug lora`")]


@dataclass(frozen=True, kw_only=True)
class Site:
    senders: Annotated[dict[str, Senders], About("Groups of senders, by name")]
    seed: Annotated[int, About("The same seed gives the same traffic", 0)] = 0
    duration_s: Annotated[float, About("How long the traffic lasts", 1, WEEK_S)] = 3600.0
    start_hour: Annotated[float, About("Time of day at the start", 0, 24)] = 8.0
    tunnels: Annotated[
        dict[str, tuple[Position, ...]], About("Each a line through points in metres; they meet at shared points")
    ] = field(default_factory=lambda: {"main": ((0.0, 0.0, 0.0), (100.0, 0.0, 0.0))})
    gateways: Annotated[dict[str, Place], About("Where each gateway stands")] = field(
        default_factory=lambda: {"simulated": Place()}
    )
    propagation: Annotated[Propagation, About("How signals fade")] = Propagation()
    interference: Annotated[tuple[Interference, ...], About("Spells of noise")] = ()
    drivers: Annotated[dict[str, str], About("The module to emulate for a kind of radio, as in `lora: rylr`")] = field(
        default_factory=dict
    )
    faults: Annotated[tuple[Fault, ...], About("Faults of the emulated modules")] = ()

    def __post_init__(self) -> None:
        for key in ("senders", "tunnels", "gateways"):
            if not getattr(self, key):
                raise SettingError(key, "this is empty", "Give at least one.")
        for name, points in self.tunnels.items():
            if len(points) < 2 or len(set(points)) < len(points):
                raise SettingError(("tunnels", name), "a tunnel needs two or more points, all different", "List them.")
        for name, place in self.gateways.items():
            self._check_place(("gateways", name), place.tunnel, place.along_m)
        for name, group in self.senders.items():
            self._check_place(("senders", name), group.tunnel, group.along_m[1] if group.along_m else 0)
        for index, spell in enumerate(self.interference):
            for mode in set(spell.modes) - set(self.modes):
                known = ", ".join(self.modes)
                raise SettingError(("interference", index, "modes"), f"nobody sends in {mode!r}", f"Use {known}.")
        self._check_size()

    @property
    def modes(self) -> tuple[str, ...]:
        return tuple(sorted({mode for group in self.senders.values() for mode in group.all_modes}))

    def tunnel_named(self, name: str | None) -> str:
        return name or next(iter(self.tunnels))

    def _check_place(self, key: KeyPath, tunnel: str | None, along_m: float) -> None:
        name = self.tunnel_named(tunnel)
        if name not in self.tunnels:
            raise SettingError((*key, "tunnel"), f"there is no tunnel {name!r}", f"Use {', '.join(self.tunnels)}.")
        length = sum(math.dist(*ends) for ends in pairwise(self.tunnels[name]))
        if along_m > length:
            raise SettingError((*key, "along_m"), f"{name!r} is {int(length)} m long", "Stay within it.")

    def _check_size(self) -> None:
        groups = self.senders.values()
        if sum(group.count for group in groups) > MAX_SENDERS:
            raise SettingError("senders", f"there are more than {MAX_SENDERS:,} senders", "Lower `count`.")
        packets = self.duration_s * sum(group.packets_per_s for group in groups) * len(self.gateways)
        if packets > MAX_PACKETS:
            cause = f"the site makes about {packets:,.0f} packets, and the limit is {MAX_PACKETS:,}"
            raise SettingError("senders", cause, "Shorten duration_s, or have fewer or slower senders.")


def _check_mode(key: str, mode: str) -> None:
    if kind_of(mode) not in KINDS:
        raise SettingError(key, f"{mode!r} is of no known kind of radio", f"Start it with {', '.join(KINDS)}.")
    if not 7 <= spreading_factor(mode) <= 12:
        raise SettingError(key, f"{mode!r} has no such spreading factor", "Use sf7 to sf12.")
