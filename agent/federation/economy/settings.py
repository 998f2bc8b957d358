"""The YAML of budgets and contracts: the aggregator's two sections, and a gateway's own limits."""

from dataclasses import dataclass, field
from itertools import pairwise
from typing import Annotated

from ....drivers.settings import About, SettingError
from ..rules import MAX_STEPS
from .terms import Costs, Timings

MAX_TYPES = 16


def _check_range(settings: object, *keys: str) -> None:
    for key in keys:
        least, most = getattr(settings, key)
        if least > most:
            raise SettingError(key, "the least is above the most", f"Write [{most:g}, {least:g}].")


@dataclass(frozen=True, kw_only=True)
class BudgetSettings:
    time_s: Annotated[float, About("How long the rounds that train one task may take in all.", 0.001, 1e9)]
    energy_j: Annotated[float, About("The modelled energy that all gateways may spend on them.", 0.001, 1e12)]
    steps: Annotated[tuple[int, int], About("The least and the most steps of a round.", 1, MAX_STEPS)] = (1, 300)
    phi: Annotated[float, About("The convergence bound's free constant. Lower means more steps.", 1e-12, 1e3)] = 1e-5

    def __post_init__(self) -> None:
        _check_range(self, "steps")


@dataclass(frozen=True, kw_only=True)
class ContractSettings:
    rewards_per_round: Annotated[float, About("The most credit that a round's rewards come to.", 1e-6, 1e12)]
    bonus_per_round: Annotated[float, About("Credit shared out by contribution, on top of rewards.", 0, 1e12)] = 0
    price_per_j: Annotated[float, About("The credit that makes up for one joule.", 1e-9, 1e9)] = 1
    margin: Annotated[
        float, About("A gateway whose costs are this share above the typical one's still gains by joining.", 0, 100)
    ] = 0.5
    haste: Annotated[
        float, About("What time to spare is worth, as a multiple of one gateway's share of the rewards.", 1e-6, 1e6)
    ] = 1
    types: Annotated[
        tuple[float, ...], About("Levels of data quality, rising. Twice the level needs half the steps.", 0.001, 1000)
    ] = (1, 2, 4)
    judges: Annotated[int, About("How many other gateways score each update for the bonus.", 1, 25)] = 5
    owners: Annotated[
        dict[str, tuple[str, ...]], About("Each owner's gateways. One that is not listed is its own owner.")
    ] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not 0 < len(self.types) <= MAX_TYPES or any(low >= high for low, high in pairwise(self.types)):
            raise SettingError("types", f"these must be 1 to {MAX_TYPES} rising numbers", "Write, say, [1, 2, 4].")
        seen: dict[str, str] = {}
        for owner, gateways in self.owners.items():
            for gateway in gateways:
                if seen.setdefault(gateway, owner) != owner:
                    cause = f"{gateway!r} already belongs to {seen[gateway]!r}"
                    raise SettingError(("owners", owner), cause, "List each gateway once.")


@dataclass(frozen=True, kw_only=True)
class Limits:
    cpu_share: Annotated[
        tuple[float, float], About("The least and the most of one core that work for the fleet may use.", 0.01, 1)
    ] = (0.25, 1.0)
    transmit_w: Annotated[
        tuple[float, float], About("The least and the most transmit power of the uplink.", 1e-6, 100)
    ] = (0.02, 0.1)
    max_steps: Annotated[int, About("The most steps to train in one round.", 1, MAX_STEPS)] = MAX_STEPS
    price_per_j: Annotated[
        float | None, About("The credit that a joule is worth here; never sent. Default: the fleet's.", 0, 1e9)
    ] = None
    cpu_w: Annotated[float, About("What one busy core draws at full speed.", 0.001, 1000)] = 1.5
    bandwidth_hz: Annotated[float, About("The uplink's bandwidth.", 1, 1e10)] = 1e6
    snr_db: Annotated[float, About("The uplink's ratio of signal to noise at the most power.", -30, 60)] = 20

    def __post_init__(self) -> None:
        _check_range(self, "cpu_share", "transmit_w")

    def costs(self, timings: Timings, sets_power: bool) -> Costs:
        gain = 10 ** (self.snr_db / 10) / self.transmit_w[1]
        ranges = *self.cpu_share, *self.transmit_w
        return Costs(*timings, self.cpu_w, *ranges, self.bandwidth_hz, gain, sets_power)
