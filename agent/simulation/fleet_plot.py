"""Draws a simulated fleet's coverage and entropy by round. Needs matplotlib, the `plot` extra."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from .fleet_course import Step
from .fleet_sites import OLD_HOURS


def plot_course(steps: Sequence[Step], path: Path) -> None:
    figure = Figure(figsize=(7.5, 7.5), layout="constrained")
    coverage, entropy, surprise = panels = figure.subplots(3, 1, sharex=True)
    rounds = [step.record.number for step in steps]
    coverage.plot(rounds, [100 * step.heard.new for step in steps], "o-", color="C2", label="the new traffic")
    coverage.plot(rounds, [100 * step.heard.site for step in steps], "o-", color="C4", label="whole sites")
    coverage.set(title="Coverage with the model of a gateway that never met the new traffic", ylabel="%", ylim=(0, 100))
    for label, colour, scores in (
        ("with the new traffic", "C1", [step.with_new_traffic for step in steps]),
        ("the others", "C0", [step.others for step in steps]),
    ):
        entropy.plot(rounds, [it.entropy for it in scores], "o-", color=colour, label=label)
        entropy.plot(rounds, [it.cross_entropy for it in scores], ":", color=colour)
        surprise.plot(rounds, [it.surprise for it in scores], "o-", color=colour, label=label)
    entropy.set(title="The gateways' mean entropy, and cross-entropy (dotted)", ylabel="nats", ylim=(0, None))
    surprise.set(title="Their surprise", xlabel="round", ylabel="nats")
    surprise.xaxis.set_major_locator(MaxNLocator(integer=True))
    events = [(OLD_HOURS + 0.5, "new traffic"), *((it.record.number, "new column") for it in steps if it.record.grew)]
    for panel in panels:
        for number, _ in events:
            panel.axvline(number, color="grey", linestyle="--", linewidth=1)
        panel.grid(alpha=0.3)
        panel.legend()
    for number, event in events:
        coverage.text(number, 97, event, rotation=90, ha="right", va="top", color="grey")
    figure.savefig(path, dpi=110)
