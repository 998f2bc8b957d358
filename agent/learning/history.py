"""What a gateway remembers of its own listening: the latest episodes, and exemplars of all that came before."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...models.heads import INPUT_STEP, Floats
from ..scheduling.rows import WINDOW
from ..scheduling.state_vectors import FEATURES

#: One labelled row. It holds no value that a sensor measured, and no name.
ROW = np.dtype(
    [
        ("state", np.int8, len(FEATURES)),
        ("kind", np.uint8),
        # Checksums of the names of its sender and its mode.
        ("sender", "<u4"),
        ("mode", "<u4"),
        # The worth that the tracker gave it.
        ("prior", "<f4"),
        # How much we listened: a share of a window, or else seconds.
        ("exposure", "<f4"),
        ("worth", "<f4"),
        ("readings", "<f4"),
        # How many rows this one stands for.
        ("weight", "<f4"),
        # Kept from training, for the promotion gate.
        ("held_out", np.bool_),
    ]
)
Rows = NDArray[Any]
NO_ROWS: Rows = np.zeros(0, ROW)

EPISODE_S = 3600.0
EPISODE_ROWS = 2000
MOST_EPISODES = 24
MOST_EXEMPLARS = 1024


class Episode(NamedTuple):
    rows: Rows
    duration_s: float


class History(NamedTuple):
    #: Oldest first.
    episodes: tuple[Episode, ...] = ()
    #: State vectors, in int8, of what this gateway met before those episodes.
    exemplars: NDArray[np.int8] = NO_ROWS["state"]

    def part(self, *, held_out: bool) -> Rows:
        """Filled in place, since the rows are most of the trainer's memory."""
        masks = [episode.rows["held_out"] == held_out for episode in self.episodes]
        rows, start = np.empty(sum(map(np.count_nonzero, masks)), ROW), 0
        for episode, mask in zip(self.episodes, masks, strict=True):
            chosen = episode.rows[mask]
            rows[start : start + len(chosen)] = chosen
            start += len(chosen)
        return rows

    def latest(self, duration_s: float) -> Rows:
        """The rows of the fewest episodes that reach back so far."""
        reach_s = np.cumsum([episode.duration_s for episode in reversed(self.episodes)])
        return _rows_of(self.episodes[-1 - int(np.searchsorted(reach_s, 0.99 * duration_s)) :])


def _rows_of(episodes: Sequence[Episode]) -> Rows:
    return np.concatenate([NO_ROWS, *(episode.rows for episode in episodes)])


def quantised(states: Floats) -> NDArray[np.int8]:
    return np.asarray(np.rint(states * (1 / INPUT_STEP)), np.int8)


def states_of(stored: NDArray[np.int8]) -> Floats:
    return np.asarray(stored * np.float32(INPUT_STEP))


def thinning(rows: Rows, most: int, rng: np.random.Generator) -> NDArray[np.intp]:
    """Choose at most `most` of the rows, and raise their weights in place so that every mean stays as it was.

    Each outcome of each sender has an equal claim, so one rare return outlives a thousand routine windows."""
    if len(rows) <= most:
        return np.arange(len(rows))
    outcome = rows["sender"].astype(np.int64) * 4 + (rows["kind"] == WINDOW) * 2 + (rows["readings"] > 0)
    group = np.unique(outcome, return_inverse=True)[1]
    appeal = rows["weight"] / np.bincount(group, rows["weight"])[group]
    # Priority sampling: the first row that misses the cut sets the level, which makes the weights unbiased.
    priority = appeal / (1.0 - rng.random(len(rows)))
    order = np.argpartition(-priority, most)
    kept = np.sort(order[:most])
    rows["weight"][kept] *= np.maximum(priority[order[most]] / appeal[kept], 1.0)
    return kept


def merged(earlier: Episode, later: Episode, rng: np.random.Generator) -> Episode:
    rows = _rows_of((earlier, later))
    kept = thinning(rows, EPISODE_ROWS, rng)
    return Episode(rows[kept], earlier.duration_s + later.duration_s)
