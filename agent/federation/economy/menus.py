"""Turns the operator's settings and the fleet's costs into the menu that a call carries."""

from collections.abc import Sequence
from dataclasses import fields
from statistics import median_high

from ..rules import Rules
from .bidding import steps_of, type_of
from .contracts import Market, best_items
from .settings import ContractSettings
from .terms import Costs, Menu

#: Plans use this much of the deadline, since a measured cost is only an average.
DEADLINE_SHARE = 0.8
#: The lowest type is set by the gateway this far up the fleet's cross-entropies.
_LOWEST_TYPE_QUANTILE = 0.9


def typical_costs(costs: Sequence[Costs]) -> Costs:
    return Costs(*(median_high(getattr(it, field.name) for it in costs) for field in fields(Costs)))


def market_for(
    settings: ContractSettings, rules: Rules, typical: Costs, bits: float, steps: int, tallies: Sequence[int]
) -> Market:
    """`tallies` are the gateways of each type."""
    upload_s, places = typical.upload_s(bits, typical.max_transmit_w), rules.gateways_per_round
    return Market(
        counts=[places * (tally + 1) / (sum(tallies) + len(tallies)) for tally in tallies],
        work_s=[typical.work_s(steps_of(settings.types, type_, steps)) for type_ in range(len(tallies))],
        cost_per_s=settings.price_per_j * typical.cpu_w,
        fixed_cost=settings.price_per_j * typical.max_transmit_w * upload_s,
        deadline_s=DEADLINE_SHARE * rules.deadline_s - upload_s,
        min_speed=typical.min_speed,
        max_speed=typical.max_speed,
        satisfaction=settings.haste * settings.rewards_per_round / places,
        budget=settings.rewards_per_round / (1 + settings.margin),
    )


def draw_up(
    settings: ContractSettings, rules: Rules, typical: Costs, bits: float, steps: int, cross_entropies: Sequence[float]
) -> Menu:
    """With no `cross_entropies`, the types are taken to be equally common. Raises `InfeasibleError`."""
    lowest = sorted(cross_entropies)[int(_LOWEST_TYPE_QUANTILE * len(cross_entropies))] if cross_entropies else 1.0
    types = [type_of(settings.types, lowest, it) for it in cross_entropies]
    tallies = [types.count(type_) for type_ in range(len(settings.types))]
    items = best_items(market_for(settings, rules, typical, bits, steps, tallies))
    margin = settings.margin * items[0].reward  # the same sum on every item changes nobody's choice
    speeds, rewards = tuple(it.speed for it in items), tuple(it.reward + margin for it in items)
    deadline_s = DEADLINE_SHARE * rules.deadline_s
    return Menu(steps, deadline_s, settings.price_per_j, lowest, settings.types, speeds, rewards)
