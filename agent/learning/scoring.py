"""How well a model foresaw what a gateway heard."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...models.heads import FORECAST, GAIN, Floats, sigmoid
from ...models.progressive import ProgressiveNetwork
from ..scheduling.rows import WINDOW
from .history import EPISODE_S, History, Rows, states_of

#: Scores cover this much of the latest history.
RECENT_S = 2 * EPISODE_S
#: A source is new to a model if its readings were worth this many times what the model said, over this many of them.
NEW_RATIO = 3.0
NEW_READINGS = 10
#: Rows scored at once, which bounds the trainer's memory.
CHUNK = 2048


class Scores(NamedTuple):
    #: Of the forecast that a row will sound, in nats a row.
    entropy: float
    cross_entropy: float
    #: The share of all the worth heard that came, unforeseen, from sources that are new to the model.
    surprise: float
    rows: int


def heads_of(network: ProgressiveNetwork, states: NDArray[np.int8]) -> Floats:
    starts = range(0, max(len(states), 1), CHUNK)
    return np.concatenate([network.score(states_of(states[start : start + CHUNK])) for start in starts])


def score(network: ProgressiveNetwork, history: History) -> Scores:
    rows = history.latest(RECENT_S)
    if not len(rows):
        return Scores(0.0, 0.0, 0.0, 0)
    heads = heads_of(network, rows["state"])
    chance, weight = sigmoid(heads[:, FORECAST]), rows["weight"] * rows["heeded"]
    if_sounded, if_silent = -np.log(chance), -np.log1p(-chance)
    entropy = np.average(chance * if_sounded + (1 - chance) * if_silent, weights=weight)
    cross_entropy = np.average(np.where(rows["sounded"], if_sounded, if_silent), weights=weight)
    unforeseen = rows["weight"] * (rows["worth"] - _expected(rows, heads))
    surprise = unforeseen[new_rows(rows, heads)].sum() / (rows["weight"] @ rows["worth"] + 1.0)
    return Scores(float(entropy), float(cross_entropy), float(surprise), len(rows))


def new_rows(rows: Rows, heads: Floats) -> NDArray[np.bool_]:
    """Marks the rows of every source that the model with these heads badly undervalued."""
    source = np.unique(rows["source"], return_inverse=True)[1]
    worth, expected = (np.bincount(source, rows["weight"] * part) for part in (rows["worth"], _expected(rows, heads)))
    new = (worth > NEW_RATIO * expected) & (np.bincount(source, rows["sounded"]) >= NEW_READINGS)
    return np.asarray(new[source])


def _expected(rows: Rows, heads: Floats) -> Floats:
    return np.asarray(rows["prior"] * np.exp(heads[:, GAIN]) * rows["exposure"])


def by_kind(rows: Rows, for_window: float, for_rate: float) -> Floats:
    return np.where(rows["kind"] == WINDOW, np.float32(for_window), np.float32(for_rate))
