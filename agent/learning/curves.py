"""Draws learning curves. Needs matplotlib, the `plot` extra."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from matplotlib.figure import Figure

from .course import Point


def plot_curves(curves: Mapping[str, Sequence[Point]], path: Path, x_label: str = "training sites") -> None:
    """One panel a task, with a line for each named curve beside the tracker's level."""
    trackers = {point.task: point.tracker for curve in curves.values() for point in curve}
    figure = Figure(figsize=(1.5 + 3.5 * len(trackers), 3.6), layout="constrained")
    panels = figure.subplots(1, len(trackers), squeeze=False)[0]
    for panel, (task, tracker) in zip(panels, trackers.items(), strict=True):
        for name, curve in curves.items():
            points = [point for point in curve if point.task == task]
            panel.plot([point.sites for point in points], [100 * point.coverage for point in points], "o-", label=name)
        panel.axhline(100 * tracker, color="grey", linestyle="--", label="tracker")
        panel.set(title=task, xlabel=x_label, xlim=(0, None))
        panel.margins(y=0.2)
        panel.grid(alpha=0.3)
    panels[0].set_ylabel("coverage of validation sites, %")
    panels[0].legend()
    figure.savefig(path, dpi=110)
