"""`modegate plan`"""

from __future__ import annotations

import json
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..service.errors import InputError, UserError
from .aggregate import DEFAULT_CONFIG
from .plot_check import check_plot

if TYPE_CHECKING:
    from ..federation.economy.terms import Costs
    from ..learning.base import Base


def add_arguments(parser: ArgumentParser) -> None:
    from ..federation.rules import MAX_GATEWAYS

    add, amount = parser.add_argument, _between(0.001, 1e9)
    add("-c", "--config", type=Path, metavar="FILE", help=f"the aggregator's YAML (default: {DEFAULT_CONFIG}, if any)")
    add("--time-s", type=amount, metavar="S", help="in place of `budget.time_s`")
    add("--energy-j", type=amount, metavar="J", help="in place of `budget.energy_j`")
    add("--rewards", type=amount, metavar="CREDIT", help="in place of `contracts.rewards_per_round`")
    add("--gateways", type=_between(1, MAX_GATEWAYS), metavar="N", help="default: those that report, or one round's")
    add("--limits", type=Path, metavar="FILE", help="a gateway's YAML, whose `federation.limits` all are taken to have")
    add("--step-ms", type=amount, metavar="MS", help="a gateway's processor time for a step (default: measured)")
    add("--start-ms", type=amount, metavar="MS", help="and for the rest of a report or an order")
    add("--json", action="store_true", help="print JSON")
    add("--plot", type=Path, metavar="FILE", help="draw it (.png, .svg or .pdf)")


def run(arguments: Namespace) -> int:
    from ...models.files import SHIPPED
    from ..aggregator.settings import AggregatorSettings
    from ..federation.economy.bidding import upload_bits
    from ..federation.economy.convergence import Estimates
    from ..federation.economy.planner import InfeasibleError
    from ..federation.economy.settings import BudgetSettings, ContractSettings
    from ..federation.rules import Rules
    from ..field import fleet_plan
    from ..service.control_client import ask
    from ..service.yaml_file import load

    path = arguments.config or (DEFAULT_CONFIG if DEFAULT_CONFIG.exists() else None)
    if arguments.plot:
        check_plot(arguments.plot, path)
    settings = load(path, AggregatorSettings) if path else None
    budget, contracts = (settings.budget, settings.contracts) if settings else (None, None)
    if given := {key: value for key in ("time_s", "energy_j") if (value := getattr(arguments, key))}:
        if not budget and len(given) < 2:
            raise InputError("A budget needs both --time-s and --energy-j. Give the other too.")
        budget = replace(budget, **given) if budget else BudgetSettings(**given)
    if rewards := arguments.rewards:
        contracts = replace(contracts or ContractSettings(rewards_per_round=rewards), rewards_per_round=rewards)
    if not (budget or contracts):
        raise InputError("Nothing to plan. Give --time-s and --energy-j, --rewards, or a --config that has them.")
    live: dict[str, Any] = {}
    with suppress(UserError):  # a plan needs no running aggregator
        live = next(ask(settings.state_dir, "status")) if settings else {}
    rules, base = settings.rounds if settings else Rules(), fleet_plan.base_in((settings and settings.model) or SHIPPED)
    costs, source = _costs(arguments, live.get("typical_costs"), base)
    gateways = arguments.gateways or max(len(live.get("gateways", ())), rules.gateways_per_round)
    estimates = Estimates(**(live.get("budget") or {}).get("estimates", {}))
    outlook = fleet_plan.Outlook(rules, gateways, costs, upload_bits(fleet_plan.grown(base)), estimates)
    try:
        answer = outlook.answer(budget, contracts)
    except InfeasibleError as error:
        raise UserError(str(error)) from None
    print(json.dumps(answer, indent=2) if arguments.json else fleet_plan.text(answer, source))
    if arguments.plot:
        from ..field.fleet_plan_plot import draw

        draw(arguments.plot, outlook, budget, answer)
    return 0


def _costs(arguments: Namespace, reported: dict[str, Any] | None, base: Base) -> tuple[Costs, str]:
    """With where its times are from."""
    from ..federation.economy.terms import Costs, Timings
    from ..field.fleet_plan import limits_in, timed_here

    timings = Timings(*(reported[key] for key in Timings._fields)) if reported else timed_here(base)
    source = "as the fleet reports" if reported else "measured on this machine"
    if arguments.step_ms:
        timings = timings._replace(step_s=arguments.step_ms / 1000)
    if arguments.start_ms:
        timings = timings._replace(setup_s=arguments.start_ms / 1000, score_s=arguments.start_ms / 1000)
    if arguments.step_ms or arguments.start_ms:
        source = "as given" if arguments.step_ms and arguments.start_ms else f"one given, one {source}"
    if reported and not arguments.limits:
        return Costs(**reported | timings._asdict()), source
    limits = limits_in(arguments.limits)
    return limits.costs(timings, bool(limits.transmit_command)), source


def _between(least: float, most: float) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not least <= (value := type(least)(text)) <= most:
            raise ArgumentTypeError(f"use {least:g} to {most:g}")
        return value

    return number
