"""Gradient descent on the active column, and the distillation that bounds the network's growth."""

from collections.abc import Callable

import numpy as np

from .heads import MATCH, Floats
from .optimiser import DECAY, Adam
from .progressive import ProgressiveNetwork

MAX_COLUMNS = 4
BATCH = 256
DISTILLATION_STEPS = 4000

#: Takes the active column's heads, and gives the gradient of the loss with respect to them.
Objective = Callable[[Floats], Floats]


def gradient(network: ProgressiveNetwork, rows: Floats, objective: Objective) -> Floats:
    own = network.forward(rows)[-1]
    return network.active.backward(own, objective(own.layers[-1]))


def fit(
    network: ProgressiveNetwork,
    draw: Callable[[], tuple[Floats, Objective]],
    steps: int,
    rate: float = 3e-3,
    decay: float = DECAY,
) -> None:
    """Train the active column in place on batches from `draw`, at a rate that falls to zero."""
    optimiser = Adam(network.active.flat, decay)
    for step in range(steps):
        optimiser.step(gradient(network, *draw()), rate * (1 - step / steps))


def distilled(network: ProgressiveNetwork, rows: Floats, rng: np.random.Generator) -> ProgressiveNetwork:
    """One column that answers `rows` as the whole network does. They should come from all of its tasks."""
    answers = network.score(rows)
    answers[:, MATCH] = 0
    student = ProgressiveNetwork((network.columns[0],)).with_active(network.columns[0].flat.copy())
    student.active.task = "+".join(column.task for column in network.columns)

    def draw() -> tuple[Floats, Objective]:
        batch = rng.integers(len(rows), size=BATCH)
        return rows[batch], lambda heads: (heads - answers[batch]) / BATCH

    fit(student, draw, DISTILLATION_STEPS)
    student.calibrate(rows)
    return student


def with_new_column(
    network: ProgressiveNetwork, task: str, exemplars: Floats, rng: np.random.Generator
) -> ProgressiveNetwork:
    """Grow a column for `task`. A network at the cap is first distilled into one column on `exemplars`."""
    if len(network.columns) >= MAX_COLUMNS:
        network = distilled(network, exemplars, rng)
    return network.grown(task, rng)
