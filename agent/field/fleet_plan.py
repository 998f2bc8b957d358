"""What a fleet's budgets buy, by the solvers that its aggregator runs."""

import time
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from ...models.errors import ModelError
from ...models.fitting import fit
from ..federation.economy.allocation import Allocation, Amount, Team
from ..federation.economy.bidding import steps_of, utilities
from ..federation.economy.convergence import Estimates
from ..federation.economy.menus import draw_up
from ..federation.economy.planner import InfeasibleError, best_plan, most_affordable
from ..federation.economy.settings import BudgetSettings, ContractSettings
from ..federation.economy.spending import as_it_sends, frame_for
from ..federation.economy.terms import Costs, Timings
from ..federation.model import Model
from ..federation.progressive import grow, to_model, to_network
from ..federation.rules import Rules
from ..gateway.fleet.settings import OwnLimits
from ..learning.base import Base, load_base
from ..learning.history import states_of
from ..learning.local import HALF_BATCH, SLOPE_ROWS
from ..scheduling.state_vectors import LAYOUT
from ..service.errors import InputError
from ..service.yaml_file import open_document
from .wording import table

COMPARED_STEPS = (1, 5, 20, 100)
TIMED_STEPS = 50

Answer = Mapping[str, Any]


def base_in(folder: Path) -> Base:
    try:
        return load_base(folder)
    except ModelError as error:
        raise InputError(str(error)) from None


def grown(base: Base) -> Model:
    """With the column that a new task would train."""
    return Model(LAYOUT, grow(to_model(base.network, LAYOUT), np.random.default_rng(0)))


def limits_in(gateway_yaml: Path | None) -> OwnLimits:
    """The rest of the file is not read, since the files that it names are on its gateway."""
    federation = open_document(gateway_yaml).child("federation") if gateway_yaml else None
    if gateway_yaml and not federation:
        raise InputError(f"{gateway_yaml}: there is no `federation` in it. Name the YAML of a gateway in a fleet.")
    limits = federation.child("limits") if federation else None
    return limits.read(OwnLimits) if limits else OwnLimits()


def timed_here(base: Base) -> Timings:
    """This command's own start stands in for the trainer's."""
    network = to_network(grown(base))
    rows, start_s = states_of(base.anchors[: 2 * HALF_BATCH]), time.process_time()
    fit(network, lambda: (rows, lambda heads: heads - 1), TIMED_STEPS)
    step_s = (time.process_time() - start_s) / TIMED_STEPS
    return Timings(step_s, start_s, start_s, step_s * SLOPE_ROWS / HALF_BATCH)


@dataclass(frozen=True)
class Outlook:
    """A fleet of like gateways. Its methods raise `InfeasibleError`."""

    rules: Rules
    gateways: int
    costs: Costs
    upload_bits: float
    estimates: Estimates

    @property
    def team(self) -> Team:
        frame = frame_for(self.rules, self.upload_bits, [self.costs] * self.gateways)
        return Team([as_it_sends(self.costs)] * min(self.rules.gateways_per_round, self.gateways), frame)

    def planned(self, budget: BudgetSettings) -> dict[str, Any]:
        team = self.team
        plan = best_plan(team, _whole(budget), self.estimates, budget.phi, budget.steps)
        return self._priced(budget, plan.steps, plan.allocation)

    def fixed(self, budget: BudgetSettings, steps: int) -> dict[str, Any]:
        return self.planned(replace(budget, steps=(steps, steps)))

    def flat_out(self, budget: BudgetSettings, steps: int) -> dict[str, Any]:
        return self._priced(budget, steps, self.team.flat_out(steps))

    def most_steps(self, budget: BudgetSettings, most: int) -> int:
        return most_affordable(self.team, _whole(budget), (1, most))

    def menu(self, contracts: ContractSettings, steps: int) -> list[dict[str, Any]]:
        menu = draw_up(contracts, self.rules, self.costs, self.upload_bits, steps, ())
        each = [steps_of(menu.types, type_, steps) for type_ in range(len(menu.types))]
        gains = [utilities(menu, self.costs, it, self.upload_bits, menu.price_per_j) for it in each]
        return [
            {"type": level, "steps": each[n], "cpu_share": menu.speeds[n], "reward": menu.rewards[n]}
            | {"gain": gains[n][n], "gains": [gain if np.isfinite(gain) else None for gain in gains[n]]}
            for n, level in enumerate(menu.types)
        ]

    def answer(self, budget: BudgetSettings | None, contracts: ContractSettings | None) -> dict[str, Any]:
        answer: dict[str, Any] = {"gateways": self.gateways, "costs": asdict(self.costs)}
        steps = self.rules.steps
        if budget:
            plans = {"planned": self.planned(budget)}
            steps, most = plans["planned"]["steps"], self.most_steps(budget, COMPARED_STEPS[-1])
            plans["flat out"] = self.flat_out(budget, steps)
            plans |= {f"fixed {it}": self.fixed(budget, it) for it in COMPARED_STEPS if it <= most}
            reports_j = self.team.frame.overhead.energy_j
            answer |= {"budget": _whole(budget)._asdict() | {"reports_j": reports_j}, "plans": plans}
        return answer | ({"menu": self.menu(contracts, steps)} if contracts else {})

    def rounds_bought(self, budget: BudgetSettings, energy_j: float, steps: int) -> tuple[int, int]:
        """With another energy budget: as planned, and flat out."""
        other = replace(budget, energy_j=energy_j)
        try:
            return self.fixed(other, steps)["rounds"], self.flat_out(other, steps)["rounds"]
        except InfeasibleError:
            return 0, 0

    def _priced(self, budget: BudgetSettings, steps: int, allocation: Allocation) -> dict[str, Any]:
        whole, cost = _whole(budget), allocation.cost
        rounds = allocation.rounds(whole)
        return {
            "steps": steps,
            "rounds": int(rounds + 1e-9),
            "cpu_share": float(allocation.speeds[0]),
            "transmit_w": float(allocation.transmit_w[0]),
            "round_s": cost.time_s,
            "round_j": cost.energy_j,
            "binds": _binding(whole, cost, rounds),
            "bound": self.estimates.bound(steps, rounds, budget.phi),
        }


def _whole(budget: BudgetSettings) -> Amount:
    return Amount(budget.time_s, budget.energy_j)


def _binding(whole: Amount, cost: Amount, rounds: float) -> str:
    used = {"time": rounds * cost.time_s / whole.time_s, "energy": rounds * cost.energy_j / whole.energy_j}
    return " and ".join(name for name, share in used.items() if share > 0.999)


def text(answer: Answer, source: str) -> str:
    costs = answer["costs"]
    lines = [
        f"{answer['gateways']:,} gateways. Each takes {1000 * costs['step_s']:.3g} ms a step and "
        f"{1000 * costs['setup_s']:,.0f} ms to start ({source}). Energy is modelled, not metered."
    ]
    if budget := answer.get("budget"):
        rows = [
            (
                *(name, str(it["steps"]), f"{it['rounds']:,}", f"{it['cpu_share']:.0%}", f"{it['transmit_w']:.3g} W"),
                *(_amount(it, 1), _amount(it, it["rounds"]), it["binds"]),
            )
            for name, it in answer["plans"].items()
        ]
        lines += "", f"{figure(budget['time_s'])} s and {figure(budget['energy_j'])} J buy, for each new task:"
        lines += table(("", "steps", "rounds", "CPU", "transmit", "a round", "in all", "limited by"), rows)
        lines.append(f"Reports are {figure(budget['reports_j'])} J of a round, and go on when nothing trains.")
    if menu := answer.get("menu"):
        items = [
            (figure(it["type"]), str(it["steps"]), f"{it['cpu_share']:.0%}", figure(it["reward"]), figure(it["gain"]))
            for it in menu
        ]
        lines += "", "The menu, if the types are equally common:"
        lines += table(("type", "steps", "CPU", "reward", "left after energy"), items)
    return "\n".join(lines)


def figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 1000 else f"{value:.3g}"


def _amount(plan: Answer, rounds: int) -> str:
    return f"{figure(rounds * plan['round_s'])} s, {figure(rounds * plan['round_j'])} J"
