"""How well a model foresaw what a gateway heard."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...models.heads import FORECAST, GAIN, Floats
from ...models.progressive import ProgressiveNetwork
from ..scheduling.rows import WINDOW
from ..scheduling.state_vectors import FEATURES, normalised
from .history import EPISODE_S, History, Rows, quantised, states_of

#: Scores cover this much of the latest history.
RECENT_S = 2 * EPISODE_S
#: Traffic is new to a model if its readings were worth this many times what the model said, over this many of them.
NEW_RATIO = 1.8
NEW_READINGS = 5
#: Many ordinary sites have a little such traffic. Below this surprise, training on it gained nothing.
WORTH_LEARNING = 0.05
#: Rows scored at once, which bounds the trainer's memory.
CHUNK = 512
_UNHEARD = list(FEATURES).index("unheard_s")
_JUST_HEARD = quantised(normalised([60.0] * len(FEATURES)))[0, _UNHEARD]


class Scores(NamedTuple):
    #: Of the forecast that a row will sound, in nats a row.
    entropy: float
    cross_entropy: float
    #: How far the model undervalued new traffic: the Poisson divergence, for each unit of all the worth heard.
    surprise: float
    rows: int


def in_chunks(function: Callable[[Floats], NDArray[Any]], states: NDArray[np.int8]) -> NDArray[Any]:
    starts = range(0, max(len(states), 1), CHUNK)
    return np.concatenate([function(states_of(states[start : start + CHUNK])) for start in starts])


def heads_of(network: ProgressiveNetwork, states: NDArray[np.int8]) -> Floats:
    return in_chunks(network.score, states)


def score(network: ProgressiveNetwork, history: History) -> Scores:
    rows = history.latest(RECENT_S)
    if not len(rows):
        return Scores(0.0, 0.0, 0.0, 0)
    heads = heads_of(network, rows["state"])
    entropy, cross_entropy = np.average(_entropies(rows, heads[:, FORECAST]), axis=1, weights=rows["weight"])
    # In a gateway's first minutes a few lucky readings are much of all the worth heard, and would pass for a new task.
    maturity = min(sum(episode.duration_s for episode in history.episodes) / RECENT_S, 1.0)
    return Scores(float(entropy), float(cross_entropy), maturity * sum(_surprises(rows, heads).values()), len(rows))


def _entropies(rows: Rows, forecast: Floats) -> tuple[Floats, Floats]:
    """A window's forecast is the log-odds of a reading, and a rate's the logarithm of the readings a second."""
    window, heard, mean = rows["kind"] == WINDOW, rows["readings"] > 0, np.exp(forecast) * rows["exposure"]
    if_silent = np.where(window, np.logaddexp(0, forecast), mean)
    chance = -np.expm1(-if_silent)
    if_heard = -np.log(chance)
    return chance * if_heard + (1 - chance) * if_silent, np.where(heard, if_heard, if_silent)


def new_rows(network: ProgressiveNetwork, rows: Rows, recent: Rows) -> NDArray[np.bool_]:
    """Marks the windows, or the rates, of each mode on which the network badly undervalued them, ever or of late."""
    found = [_surprises(part, heads_of(network, part["state"])) for part in (rows, recent)]
    return np.isin(_streams(rows), [stream for each in found for stream in each if each[stream] >= WORTH_LEARNING])


def _streams(rows: Rows) -> NDArray[np.int64]:
    return np.asarray(rows["mode"].astype(np.int64) * 2 + (rows["kind"] == WINDOW))


def _surprises(rows: Rows, heads: Floats) -> dict[int, float]:
    """By stream. Senders that were just heard are judged apart, or they would hide what a silent one is worth."""
    keys, group = np.unique(_streams(rows) * 2 + (rows["state"][:, _UNHEARD] > _JUST_HEARD), return_inverse=True)
    foreseen = rows["prior"] * np.exp(heads[:, GAIN]) * rows["exposure"] + 1e-6
    worth, expected = (np.bincount(group, rows["weight"] * part) for part in (rows["worth"], foreseen))
    surprises: dict[int, float] = defaultdict(float)
    readings = np.bincount(group, rows["readings"] > 0)
    for it in np.flatnonzero((worth > NEW_RATIO * expected) & (readings >= NEW_READINGS)):
        divergence = worth[it] * np.log(worth[it] / expected[it]) - worth[it] + expected[it]
        surprises[keys[it] // 2] += float(divergence / worth.sum())
    return surprises


def by_kind(rows: Rows, for_window: float, for_rate: float) -> Floats:
    return np.where(rows["kind"] == WINDOW, np.float32(for_window), np.float32(for_rate))
