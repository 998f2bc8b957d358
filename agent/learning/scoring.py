"""How well a model foresaw what a gateway heard."""

from typing import NamedTuple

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
#: Rows scored at once, which bounds the trainer's memory.
CHUNK = 2048
_UNHEARD = list(FEATURES).index("unheard_s")
_JUST_HEARD = quantised(normalised([60.0] * len(FEATURES)))[0, _UNHEARD]


class Scores(NamedTuple):
    #: Of the forecast that a row will sound, in nats a row.
    entropy: float
    cross_entropy: float
    #: How far the model undervalued new traffic: the Poisson divergence, for each unit of all the worth heard.
    surprise: float
    rows: int


class _Groups(NamedTuple):
    streams: NDArray[np.int64]
    worth: Floats
    expected: Floats


def heads_of(network: ProgressiveNetwork, states: NDArray[np.int8]) -> Floats:
    starts = range(0, max(len(states), 1), CHUNK)
    return np.concatenate([network.score(states_of(states[start : start + CHUNK])) for start in starts])


def score(network: ProgressiveNetwork, history: History) -> Scores:
    rows = history.latest(RECENT_S)
    if not len(rows):
        return Scores(0.0, 0.0, 0.0, 0)
    heads = heads_of(network, rows["state"])
    entropy, cross_entropy = np.average(_entropies(rows, heads[:, FORECAST]), axis=1, weights=rows["weight"])
    _, worth, expected = _undervalued(rows, heads)
    surprise = (worth * np.log(worth / expected) - worth + expected).sum() / (rows["weight"] @ rows["worth"] + 1.0)
    return Scores(float(entropy), float(cross_entropy), float(surprise), len(rows))


def _entropies(rows: Rows, forecast: Floats) -> tuple[Floats, Floats]:
    """A window's forecast is the log-odds of a reading, and a rate's the logarithm of the readings a second."""
    window, heard, mean = rows["kind"] == WINDOW, rows["readings"] > 0, np.exp(forecast) * rows["exposure"]
    if_silent = np.where(window, np.logaddexp(0, forecast), mean)
    chance = -np.expm1(-if_silent)
    if_heard = -np.log(chance)
    return chance * if_heard + (1 - chance) * if_silent, np.where(heard, if_heard, if_silent)


def new_rows(network: ProgressiveNetwork, rows: Rows, recent: Rows) -> NDArray[np.bool_]:
    """Marks the windows, or the rates, of each mode on which the network badly undervalued them, ever or of late."""
    streams = [_undervalued(part, heads_of(network, part["state"])).streams for part in (rows, recent)]
    return np.isin(_streams(rows), np.concatenate(streams))


def _streams(rows: Rows) -> NDArray[np.int64]:
    return np.asarray(rows["mode"].astype(np.int64) * 2 + (rows["kind"] == WINDOW))


def _undervalued(rows: Rows, heads: Floats) -> _Groups:
    """Senders that were just heard are judged apart, or their many readings would hide what a silent one is worth."""
    keys, group = np.unique(_streams(rows) * 2 + (rows["state"][:, _UNHEARD] > _JUST_HEARD), return_inverse=True)
    foreseen = rows["prior"] * np.exp(heads[:, GAIN]) * rows["exposure"] + 1e-6
    worth, expected = (np.bincount(group, rows["weight"] * part) for part in (rows["worth"], foreseen))
    new = (worth > NEW_RATIO * expected) & (np.bincount(group, rows["readings"] > 0) >= NEW_READINGS)
    return _Groups(keys[new] // 2, worth[new], expected[new])


def by_kind(rows: Rows, for_window: float, for_rate: float) -> Floats:
    return np.where(rows["kind"] == WINDOW, np.float32(for_window), np.float32(for_rate))
