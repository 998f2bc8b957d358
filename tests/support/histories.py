"""Made-up experience, which the shipped model foresees exactly or not at all, whatever that model is."""

from functools import cache

import numpy as np

from modegate.agent.learning.base import load_base
from modegate.agent.learning.columns import grow
from modegate.agent.learning.history import EPISODE_S, ROW, Episode, History
from modegate.agent.learning.local import train
from modegate.agent.learning.scoring import heads_of
from modegate.agent.scheduling.rows import WINDOW
from modegate.agent.scheduling.state_vectors import FEATURES, RHYTHM
from modegate.models.heads import GAIN

BASE = load_base()
ROWS = 300
_MARKED = [list(FEATURES).index(name) for name in RHYTHM]


def rows_of(seed, richer=1.0, mark=0):
    """Windows worth `richer` times what the shipped model says. A `mark` of 1 or -1 makes them unlike any it knows."""
    rng, rows = np.random.default_rng(seed), np.zeros(ROWS, ROW)
    rows["state"] = rng.permutation(BASE.anchors)[:ROWS]
    if mark:
        rows["state"][:, _MARKED] = mark * np.resize([120, -120], len(_MARKED))
    rows["kind"], rows["mode"], rows["sender"] = WINDOW, mark % 3, rng.integers(5, size=ROWS)
    rows["prior"], rows["exposure"], rows["readings"], rows["weight"] = 100, 1, 1, 1
    rows["worth"] = richer * rows["prior"] * np.exp(heads_of(BASE.network, rows["state"])[:, GAIN])
    rows["held_out"] = np.arange(ROWS) % 4 == 0
    return rows


def familiar_episode(seed=0):
    return Episode(rows_of(seed), EPISODE_S)


def surprising_episode(seed=0, mark=1):
    return Episode(np.concatenate([rows_of(seed), rows_of(seed + 1, richer=8, mark=mark)]), EPISODE_S)


def grown(network=BASE.network):
    return grow(network, "test", np.random.default_rng(0))


@cache
def learned():
    """The shipped model with a column for the surprising episodes."""
    network = grown()
    return network.with_active(train(network, History((surprising_episode(),)), BASE.anchors, 300, 0).flat)
