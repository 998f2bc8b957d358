"""Chooses the exemplars that stand for history too old to keep (Rebuffi et al., iCaRL)."""

import numpy as np
from numpy.typing import NDArray

from ...models.heads import Floats, matching_columns
from ...models.progressive import ProgressiveNetwork
from .history import MOST_EXEMPLARS
from .scoring import in_chunks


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
    task = in_chunks(lambda rows: matching_columns(network.outputs(rows)), states)
    tasks = np.unique(task)

    def kept(column: int) -> NDArray[np.int8]:
        own = states[task == column]
        features = in_chunks(lambda rows: network.forward(rows)[column].layers[-2], own)
        return np.asarray(own[herded(features, MOST_EXEMPLARS // len(tasks))])

    return np.concatenate([states[:0], *map(kept, tasks)])
