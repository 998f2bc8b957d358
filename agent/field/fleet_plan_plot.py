"""Draws what a fleet's budgets buy. Needs matplotlib, the `plot` extra."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..federation.economy.settings import BudgetSettings
from .fleet_plan import Answer, Outlook

POINTS = 30


def draw(path: Path, outlook: Outlook, budget: BudgetSettings | None, answer: Answer) -> None:
    count = 2 * bool(budget) + ("menu" in answer)
    figure = Figure(figsize=(4.4 * count, 3.6), layout="constrained")
    panels = list(figure.subplots(1, count, squeeze=False)[0])
    if budget:
        _by_steps(panels[0], outlook, budget, answer["plans"]["planned"])
        _by_energy(panels[1], outlook, budget, answer["plans"]["planned"])
    if "menu" in answer:
        _menu(panels[-1], answer["menu"])
    for axes in panels:
        axes.legend(frameon=False)
    figure.savefig(path, dpi=110)


def _by_steps(axes: Axes, outlook: Outlook, budget: BudgetSettings, plan: Answer) -> None:
    most = outlook.most_steps(budget, min(2 * plan["steps"] + 10, budget.steps[1]))
    steps = sorted({round(it) for it in np.geomspace(1, most, POINTS)})
    axes.loglog(steps, [outlook.fixed(budget, it)["bound"] for it in steps])
    axes.plot(plan["steps"], plan["bound"], "ko", label=f"planned: {plan['steps']} steps")
    axes.set(title="How many steps", xlabel="steps a round", ylabel="bound on the loss that is left")


def _by_energy(axes: Axes, outlook: Outlook, budget: BudgetSettings, plan: Answer) -> None:
    energies = np.geomspace(budget.energy_j / 30, budget.energy_j * 10, POINTS)
    rounds = [outlook.rounds_bought(budget, float(it), plan["steps"]) for it in energies]
    axes.semilogx(energies, rounds, label=["at the planned speed", "flat out"])
    axes.plot(budget.energy_j, plan["rounds"], "ko", label=f"this budget: {plan['rounds']:,} rounds")
    axes.set(title="What energy buys", xlabel="energy budget, J (modelled)", ylabel="rounds")


def _menu(axes: Axes, menu: list[Answer]) -> None:
    for index, it in enumerate(menu):
        (line,) = axes.plot(np.array(it["gains"], float), label=f"type {it['type']:g}")
        axes.plot(index, it["gains"][index], "o", color=line.get_color())
    axes.set_xticks(range(len(menu)), [f"{it['cpu_share']:.0%}\n{it['reward']:.3g}" for it in menu])
    axes.set(title="Each type does best on its own item", xlabel="item: CPU, reward", ylabel="left after energy")
