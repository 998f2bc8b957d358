"""Which columns were learned in the field, and how one is added."""

import numpy as np
from numpy.typing import NDArray

from ...models.progressive import ProgressiveNetwork
from .history import states_of

LEARNED = "field: "
#: Each column slows every decision, so past this many the newest goes on learning.
MOST_LEARNED = 3
#: A gateway may never have met a learned column's traffic, so it leaves this much room above what it has seen.
HEADROOM = 1.5
#: More would cost the trainer memory.
CALIBRATION_ROWS = 768


def learned_columns(network: ProgressiveNetwork) -> int:
    return sum(column.task.startswith(LEARNED) for column in network.columns)


def first_columns(network: ProgressiveNetwork, dropped: int) -> ProgressiveNetwork:
    return ProgressiveNetwork(network.columns[: len(network.columns) - dropped])


def grow(network: ProgressiveNetwork, task: str, rng: np.random.Generator) -> ProgressiveNetwork:
    """A network whose active column may train. It needs no data, and changes no answer until it has."""
    return network if learned_columns(network) >= MOST_LEARNED else network.grown(LEARNED + task, rng)


def calibrated(network: ProgressiveNetwork, anchors: NDArray[np.int8]) -> ProgressiveNetwork:
    """A copy with int8 ranges for its learned columns. They rest on the anchors alone, so a fleet exports one file."""
    result = first_columns(network, learned_columns(network))
    for column in network.columns[len(result.columns) :]:
        result = ProgressiveNetwork((*result.columns, column.with_parameters(column.flat)))
        result.calibrate(states_of(anchors[:: -(-len(anchors) // CALIBRATION_ROWS)]))
        result.active.ranges *= HEADROOM
    return result
