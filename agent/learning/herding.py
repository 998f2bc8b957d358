"""Chooses the exemplars that stand for history too old to keep (Rebuffi et al., iCaRL)."""

import numpy as np
from numpy.typing import NDArray

from ...models.heads import Floats, matching_columns
from ...models.progressive import ProgressiveNetwork
from .history import MOST_EXEMPLARS, states_of


def herded(features: Floats, count: int) -> list[int]:
    """The indices of `count` rows, in an order such that the mean of any first few is near the mean of all."""
    unit = features / (np.linalg.norm(features, axis=1, keepdims=True) + 1e-9)
    mean = unit.mean(axis=0)
    penalty = 0.5 * (unit * unit).sum(axis=1)
    wanted, chosen = mean.copy(), []
    for _ in range(min(count, len(unit))):
        best = int(np.argmax(unit @ wanted - penalty))
        chosen.append(best)
        penalty[best] = np.inf
        wanted += mean - unit[best]
    return chosen


def exemplars_of(network: ProgressiveNetwork, states: NDArray[np.int8]) -> NDArray[np.int8]:
    """Each column's task gets an equal share, however rare it has become."""
    rows = states_of(states)
    task, passes = matching_columns(network.outputs(rows)), network.forward(rows)
    tasks = np.unique(task)
    kept = [
        states[task == column][herded(passes[column].layers[-2][task == column], MOST_EXEMPLARS // len(tasks))]
        for column in tasks
    ]
    return np.concatenate([states[:0], *kept])
