"""Trains the active column on one gateway's history, by balanced replay and distillation."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...models.fitting import Objective, fit
from ...models.heads import FORECAST, GAIN, MATCH, Floats
from ...models.losses import logistic_gradient, worth_gradient
from ...models.progressive import ProgressiveNetwork
from ..scheduling.rows import WINDOW
from ..scheduling.state_vectors import FEATURES, MODE
from ..scheduling.surroundings import SURROUNDINGS
from ..scheduling.tracker import MOST_GAIN
from .columns import first_columns
from .history import History, Rows, states_of
from .objectives import FORECAST_WEIGHT, MATCH_WEIGHT, SLOW_RATE, noisy
from .scoring import RECENT_S, by_kind, heads_of, new_rows

#: A batch holds this many rows of the new task, and as many of the old ones.
HALF_BATCH = 96
RATE = 6e-3
MOST_LOG_GAIN = math.log(MOST_GAIN)
DISTILLATION_WEIGHT = 0.1
MOST_FAMILIAR_ROWS = 2048
#: Older columns count what a reading teaches the tracker on top of its own worth. This keeps the two comparable.
LESSON_PREMIUM = 2.0
#: For a window and for a rate: the worth above which errors count relative to the estimate, and the exposure that
#: counts as one row. With a lower worth, a rare rich reading throws the estimate up further than silence brings it down.
TRIFLES = (100.0, 20.0)
USUAL_EXPOSURES = (1.0, 10.0)
#: A new kind of sender may turn up anywhere, so training moves its rows to other sites by swapping these features.
_ELSEWHERE = [
    index
    for index, name in enumerate(FEATURES)
    if name in {*MODE, *SURROUNDINGS, "signal", "age_s", "priority", "airtime_s"}
]


class Update(NamedTuple):
    flat: Floats
    #: The rows of the new task. With none, the gateway has nothing to teach and `flat` is unchanged.
    samples: int


def train(network: ProgressiveNetwork, history: History, anchors: NDArray[np.int8], steps: int, seed: int) -> Update:
    """The active column after `steps` steps. `anchors` are the state vectors that came with the first columns."""
    student = network.with_active(network.active.flat.copy())
    replay, samples = replay_of(network, history, anchors, np.random.default_rng(seed))
    if replay:
        fit(student, replay.draw, steps, RATE)
    return Update(student.active.flat, samples)


def replay_of(
    network: ProgressiveNetwork, history: History, anchors: NDArray[np.int8], rng: np.random.Generator
) -> tuple["Replay | None", int]:
    """Batches for the active column, and the number of rows that are new to the columns before it."""
    rows = history.rows
    rows = rows[~rows["held_out"]]
    new = new_rows(first_columns(network, 1), rows, history.latest(RECENT_S))
    if not new.any():
        return None, 0
    familiar = rng.permutation(rows["state"][~new])[:MOST_FAMILIAR_ROWS]
    return Replay(network, rows[new], [anchors, familiar], history.exemplars, rng), int(new.sum())


def worth_loss(rows: Rows, gain: Floats) -> Floats:
    """The loss of each row, of which training follows the gradient."""
    estimate, trifle = rows["prior"] * np.exp(gain).clip(1 / MOST_GAIN, MOST_GAIN) + 1e-6, by_kind(rows, *TRIFLES)
    wasted = rows["exposure"] * np.log1p(estimate / trifle)
    unforeseen = LESSON_PREMIUM * rows["worth"] / trifle * np.log1p(trifle / estimate)
    return np.asarray((wasted + unforeseen) / by_kind(rows, *USUAL_EXPOSURES))


class Replay:
    """The new task learns from its labels. Every other row learns what the network already says of it."""

    def __init__(
        self,
        network: ProgressiveNetwork,
        new: Rows,
        others: list[NDArray[np.int8]],
        exemplars: NDArray[np.int8],
        rng: np.random.Generator,
    ) -> None:
        self._new, self._rng = new, rng
        self._running_weight = np.cumsum(new["weight"], dtype=float)
        self._old = np.concatenate([*others, exemplars])
        self._answers = heads_of(first_columns(network, 1), self._old)
        self._answers[:, MATCH] = 0
        # Exemplars may be of the active column's own task, from before the episodes that are kept.
        own = network.outputs(states_of(exemplars))[:, -1]
        claimed = np.flatnonzero(own[:, MATCH] > 0)
        own[:, MATCH] = 1
        self._answers[len(self._old) - len(exemplars) + claimed] = own[claimed]

    def draw(self) -> tuple[Floats, Objective]:
        rng = self._rng
        new = self._new[np.searchsorted(self._running_weight, rng.random(HALF_BATCH) * self._running_weight[-1])]
        old = rng.integers(len(self._old), size=HALF_BATCH)
        states = np.concatenate([new["state"], self._old[old]])
        states[:HALF_BATCH, _ELSEWHERE] = states[HALF_BATCH:, _ELSEWHERE]
        answers = self._answers[old]

        def error(heads: Floats) -> Floats:
            errors = np.zeros_like(heads)
            own, worth = heads[:HALF_BATCH], LESSON_PREMIUM * new["worth"]
            gain_error = worth_gradient(own[:, GAIN], new["prior"], new["exposure"], worth, by_kind(new, *TRIFLES))
            excess = own[:, GAIN] - own[:, GAIN].clip(-MOST_LOG_GAIN, MOST_LOG_GAIN)
            errors[:HALF_BATCH, GAIN] = gain_error / by_kind(new, *USUAL_EXPOSURES) + excess
            errors[:HALF_BATCH, FORECAST] = FORECAST_WEIGHT * _forecast_error(new, own[:, FORECAST])
            errors[HALF_BATCH:] = DISTILLATION_WEIGHT * (heads[HALF_BATCH:] - answers)
            claims = np.concatenate([np.ones(HALF_BATCH), answers[:, MATCH]])
            errors[:, MATCH] = MATCH_WEIGHT * logistic_gradient(heads[:, MATCH], claims)
            return errors / len(heads)

        return noisy(states_of(states), rng), error


def _forecast_error(rows: Rows, forecast: Floats) -> Floats:
    of_rate = worth_gradient(forecast, 1.0, rows["exposure"], rows["readings"], SLOW_RATE) / USUAL_EXPOSURES[1]
    return np.where(rows["kind"] == WINDOW, logistic_gradient(forecast, rows["readings"]), of_rate)
