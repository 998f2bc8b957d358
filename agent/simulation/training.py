"""The curriculum behind `modegate train`, and one run of it from the command line's point of view."""

import hashlib
from collections.abc import Sequence
from importlib.util import find_spec
from math import ceil
from pathlib import Path

import numpy as np
from rich import progress as bars
from rich.console import Console

from ...models.errors import ModelError
from ...models.exemplars import save_exemplars
from ...models.export import save_model
from ...models.files import EXEMPLARS_NAME, INT8_NAME, SHIPPED, WEIGHTS_NAME
from ...models.weights import load_weights
from ..learning.a3c import Workers
from ..learning.checkpoint import restore_progress, save_progress
from ..learning.course import Course, Point, Progress, Stage
from ..scheduling.state_vectors import LAYOUT
from ..scheduling.trace import Trace
from ..service.errors import InputError
from .trace_file import read_trace
from .training_environment import SiteEnvironment
from .training_sites import LEAST_OWN_PACKETS, OWN_TASK

FROM_NOTHING = (
    Stage("mixed", 120, (220, 220), validation_sites=20),
    Stage("bursty", 60, (90, 90), validation_sites=16),
    Stage("sparse", 100, (130, 130), validation_sites=30),
)
#: A column trained on one site alone collapses on the next hours of it, so random sites are rehearsed beside it.
ON_OWN_TRACES = (Stage("mixed", 200), Stage(OWN_TASK, 40, (40, 40), validation_sites=16, must_improve=True))

EXEMPLARS = 4096
CHECKPOINT_NAME = "checkpoint.safetensors"
PLOT_NAME = "learning-curve.png"


def scaled(stages: Sequence[Stage], effort: float) -> tuple[Stage, ...]:
    return tuple(
        stage._replace(
            first_sites=ceil(stage.first_sites * effort),
            rounds=tuple(ceil(sites * effort) for sites in stage.rounds),
            validation_sites=ceil(stage.validation_sites * effort),
        )
        for stage in stages
    )


def train(folder: Path, trace_paths: Sequence[Path], effort: float, workers: int) -> None:
    """Write a model to `folder`: the shipped one with a column for the traces, or with none a new one from nothing."""
    console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
    traces = [_own_trace(path) for path in trace_paths]
    stages = scaled(ON_OWN_TRACES if traces else FROM_NOTHING, effort)
    identity = hashlib.sha256(repr((stages, [trace.packets for trace in traces])).encode()).hexdigest()
    folder.mkdir(parents=True, exist_ok=True)
    checkpoint = folder / CHECKPOINT_NAME
    try:
        start = load_weights(SHIPPED / WEIGHTS_NAME, LAYOUT) if traces else None
        progress = Progress.begin(stages, start)
        if checkpoint.exists():
            restore_progress(progress, checkpoint, identity)
            console.print(f"Resuming from {checkpoint}")
    except ModelError as error:
        raise InputError(str(error)) from error

    columns = (bars.BarColumn(), bars.MofNCompleteColumn(), "sites", bars.TimeElapsedColumn())
    with (
        Workers(SiteEnvironment(traces), workers) as pool,
        bars.Progress(*columns, console=console, transient=True) as bar,
    ):
        task = bar.add_task("", total=sum(stage.sites for stage in stages), completed=progress.played)
        shown = len(progress.curve)
        for _ in Course(stages, progress, pool, lambda: bar.advance(task)).steps():
            save_progress(progress, checkpoint, identity)
            for point in progress.curve[shown:]:
                console.print(_describe(point))
            shown = len(progress.curve)

    assert progress.finished
    save_model(progress.finished, folder, LAYOUT)
    exemplars = progress.memory.draw(EXEMPLARS, np.random.default_rng(0)).rows.states
    save_exemplars(exemplars, folder / EXEMPLARS_NAME, LAYOUT)
    checkpoint.unlink()
    tasks = [column.task for column in progress.finished.columns]
    if traces and OWN_TASK not in tasks:
        console.print("No new column beat the shipped model on the last quarter of the traces, so none was added.")
    console.print(f"Wrote {folder / INT8_NAME}, with columns for: {', '.join(tasks)}")
    console.print(_plot(progress.curve, folder / PLOT_NAME))


def _own_trace(path: Path) -> Trace:
    trace = read_trace(path)
    if len(trace.packets) < LEAST_OWN_PACKETS:
        raise InputError(f"{path}: {len(trace.packets)} packets are too few. Record at least {LEAST_OWN_PACKETS}.")
    if len(trace.modes) < 2:
        raise InputError(f"{path}: every packet is on one mode, so there is no choice to learn. Record two or more.")
    return trace


def _describe(point: Point) -> str:
    return f"{point.task:<10} after {point.sites:>4} sites: coverage {point.coverage:.1%}, tracker {point.tracker:.1%}"


def _plot(curve: Sequence[Point], path: Path) -> str:
    if not find_spec("matplotlib"):
        return "No learning curve was drawn. For one, install matplotlib: pip install 'modegate[plot]'"
    from ..learning.curves import plot_curves

    plot_curves({"pnn": curve}, path)
    return f"Wrote {path}"
