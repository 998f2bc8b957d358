"""How a gateway with no fleet decides to learn, and what."""

import numpy as np
from numpy.typing import NDArray

from ...models.heads import MATCH
from ...models.progressive import ProgressiveNetwork
from .columns import grow, learned_columns
from .history import History, states_of
from .local import train
from .scoring import CHUNK, RECENT_S, new_rows, score

#: More than a fleet asks of a witness, since this one has no second.
LEAST_SURPRISE = 0.1
STEPS = 1500


def propose(
    running: ProgressiveNetwork, history: History, anchors: NDArray[np.int8], seed: int
) -> ProgressiveNetwork | None:
    """A candidate for the gate, if the running model has been surprised enough."""
    if score(running, history).surprise < LEAST_SURPRISE:
        return None
    rng = np.random.default_rng(seed)
    if not _active_column_has_begun(running, history, rng):
        running = grow(running, f"task {learned_columns(running) + 1}", rng)
    update = train(running, history, anchors, STEPS, seed)
    return running.with_active(update.flat) if update.samples else None


def _active_column_has_begun(running: ProgressiveNetwork, history: History, rng: np.random.Generator) -> bool:
    """Whether a learned column already claims most of what is still surprising."""
    if not learned_columns(running):
        return False
    rows = history.latest(RECENT_S)
    surprising = rng.permutation(rows["state"][new_rows(running, rows, rows)])[:CHUNK]
    return bool(2 * np.count_nonzero(running.outputs(states_of(surprising))[:, -1, MATCH] > 0) >= len(surprising))
