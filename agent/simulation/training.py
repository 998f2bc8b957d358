"""The curriculum behind `modegate train`, and one run of it from the command line's point of view."""

import hashlib
from collections.abc import Callable, Sequence
from concurrent.futures.process import BrokenProcessPool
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
from ...models.weights import encode_weights, load_weights
from ..learning.a3c import Workers
from ..learning.checkpoint import restore_progress, save_progress
from ..learning.course import Course, Point, Progress, Stage
from ..scheduling.state_vectors import LAYOUT
from ..scheduling.trace import Trace
from ..service.errors import InputError, UserError
from .trace_file import read_trace
from .training_environment import SiteEnvironment
from .training_sites import LEAST_OWN_PACKETS, OWN_TASK, SETTLED_TASK

FROM_NOTHING = (
    Stage("mixed", 165, (143, 143), validation_sites=16),
    Stage("irregular", 60, (60, 60), validation_sites=8),
    Stage(SETTLED_TASK, 20, (12,), validation_sites=3),
)
#: A column trained on one site alone collapses on the next hours of it, so random sites are rehearsed beside it.
ON_OWN_TRACES = (
    Stage("mixed", 66),
    Stage(SETTLED_TASK, 8),
    Stage(OWN_TASK, 24, (24, 24), validation_sites=12, must_improve=True),
)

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


def train(folder: Path, trace_paths: Sequence[Path], base: Path | None, effort: float, workers: int) -> None:
    """Write a model to `folder`: `base` or the shipped one with a column for the traces, or with none a new one."""
    console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
    traces = [_own_trace(path) for path in trace_paths]
    stages = scaled(ON_OWN_TRACES if traces else FROM_NOTHING, effort)
    checkpoint = folder / CHECKPOINT_NAME
    try:
        start = load_weights((base or SHIPPED) / WEIGHTS_NAME, LAYOUT) if traces else None
        weights = start and encode_weights(start, LAYOUT)
        identity = hashlib.sha256(repr((stages, weights, [trace.packets for trace in traces])).encode()).hexdigest()
        progress = Progress.begin(stages, start)
        if checkpoint.exists():
            restore_progress(progress, checkpoint, identity)
            console.print(f"Resuming from {checkpoint}")
    except ModelError as error:
        raise InputError(str(error)) from error

    folder.mkdir(parents=True, exist_ok=True)
    save_progress(progress, checkpoint, identity)  # so that a folder that cannot be written fails before the work
    try:
        with Workers(SiteEnvironment(traces), workers) as pool:
            _follow(stages, progress, pool, console, lambda: save_progress(progress, checkpoint, identity))
    except KeyboardInterrupt:
        console.print(f"Stopped. The same command goes on from {checkpoint}")
        raise
    except BrokenProcessPool as error:
        raise UserError("A worker was killed, perhaps for want of memory. The same command goes on.") from error

    assert progress.finished
    save_model(progress.finished, folder, LAYOUT)
    exemplars = progress.memory.draw(EXEMPLARS, np.random.default_rng(0)).rows.states
    save_exemplars(exemplars, folder / EXEMPLARS_NAME, LAYOUT)
    checkpoint.unlink()
    if encode_weights(progress.finished, LAYOUT) == weights:
        console.print("No new column beat the model without it on the last quarter of the traces, so none was added.")
    tasks = ", ".join(column.task for column in progress.finished.columns)
    console.print(f"Wrote {folder / INT8_NAME}, with columns for: {tasks}")
    console.print(_plot(progress.curve, folder / PLOT_NAME))


def _follow(
    stages: Sequence[Stage], progress: Progress, pool: Workers, console: Console, save: Callable[[], None]
) -> None:
    total, shown = sum(stage.sites for stage in stages), len(progress.curve)
    console.print(f"Playing {total - progress.played} sites.")
    columns = (bars.BarColumn(), bars.MofNCompleteColumn(), "sites", bars.TimeElapsedColumn())
    with bars.Progress(*columns, console=console, transient=True) as bar:
        task = bar.add_task("", total=total, completed=progress.played)
        for _ in Course(stages, progress, pool, lambda: bar.advance(task)).steps():
            save()
            for point in progress.curve[shown:]:
                console.print(_describe(point))
            shown = len(progress.curve)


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
