"""Trains the active column on one gateway's history, by balanced replay and distillation."""

import math
from collections.abc import Callable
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
from .scoring import RECENT_S, by_kind, heads_of, in_chunks, new_rows

#: A batch holds this many rows of the new task, and as many of the old ones.
HALF_BATCH = 96
RATE = 6e-3
MOST_LOG_GAIN = math.log(MOST_GAIN)
DISTILLATION_WEIGHT = 0.1
MOST_FAMILIAR_ROWS = 2048
#: However few the exemplars of the column's own task, they are drawn this often for each other old row.
EXEMPLAR_SHARE = 0.3
#: The rows of each kind over which a loss and its gradient are measured.
SLOPE_ROWS = 512
#: Older columns count what a reading teaches the tracker on top of its own worth. This keeps the two comparable.
LESSON_PREMIUM = 2.0
#: For a window and for a rate: the worth above which errors count relative to the estimate, and the exposure that
#: counts as one row. With a lower worth, a rare rich reading lifts the estimate further than silence brings it down.
TRIFLES = (100.0, 20.0)
USUAL_EXPOSURES = (1.0, 10.0)
#: A new kind of sender may turn up anywhere, so training moves its rows to other sites by swapping these features.
_ELSEWHERE = [
    index
    for index, name in enumerate(FEATURES)
    if name in {*MODE, *SURROUNDINGS, "signal", "age_s", "settled", "priority", "airtime_s"}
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
    new, familiar = new_and_familiar(network, history, rng)
    return Replay(network, new, [anchors, familiar], history.exemplars, rng) if len(new) else None, len(new)


def new_and_familiar(
    network: ProgressiveNetwork, history: History, rng: np.random.Generator
) -> tuple[Rows, NDArray[np.int8]]:
    """The training rows that are new to the frozen columns, and a sample of the other rows' state vectors."""
    rows = history.part(held_out=False)
    new = new_rows(first_columns(network, 1), rows, history.latest(RECENT_S))
    return rows[new], rows["state"][rng.permutation(np.flatnonzero(~new))[:MOST_FAMILIAR_ROWS]]


def slope_of(
    network: ProgressiveNetwork, history: History, anchors: NDArray[np.int8]
) -> Callable[[Floats], tuple[float, Floats]]:
    """The training loss on one fixed sample, and its gradient, for any weights of the active column.

    Both are zero for a gateway that has nothing to learn."""
    replay, _ = replay_of(network, history, anchors, np.random.default_rng(0))
    if not replay:
        return lambda flat: (0.0, np.zeros_like(flat))
    batch = replay.batch(SLOPE_ROWS)
    frozen = first_columns(network, 1).forward(batch.states)

    def slope(flat: Floats) -> tuple[float, Floats]:
        column = network.active.with_parameters(flat)
        own = column.forward(batch.states, frozen)
        return batch.loss(own.layers[-1]), column.backward(own, batch.error(own.layers[-1]))

    return slope


def worth_loss(rows: Rows, gain: Floats) -> Floats:
    """The loss of each row, of which training follows the gradient."""
    estimate = rows["prior"] * np.exp(gain.clip(-MOST_LOG_GAIN, MOST_LOG_GAIN))
    loss = _mean_loss(estimate, rows["exposure"], LESSON_PREMIUM * rows["worth"], by_kind(rows, *TRIFLES))
    return np.asarray(loss / by_kind(rows, *USUAL_EXPOSURES))


def _mean_loss(estimate: Floats, exposure: Floats, outcome: Floats, trifle: Floats | float) -> Floats:
    """The integral of `worth_gradient`: time wasted on the estimate, and the outcome that it did not foresee."""
    return np.asarray(exposure * np.log1p(estimate / trifle) + outcome / trifle * np.log1p(trifle / (estimate + 1e-6)))


class Batch(NamedTuple):
    """The first half of `states` are those of `new`. For the second, `answers` are what the column should say."""

    states: Floats
    new: Rows
    answers: Floats

    def error(self, heads: Floats) -> Floats:
        """The gradient of `loss`."""
        new, (own, old), errors = self.new, np.split(heads, 2), np.zeros_like(heads)
        worth, trifle, half = LESSON_PREMIUM * new["worth"], by_kind(new, *TRIFLES), len(new)
        gain, forecast = own[:, GAIN], own[:, FORECAST]
        gain_error = worth_gradient(gain, new["prior"], new["exposure"], worth, trifle) / by_kind(new, *USUAL_EXPOSURES)
        errors[:half, GAIN] = np.where(_excess(gain), _excess(gain), gain_error)
        of_rate = worth_gradient(forecast, 1.0, new["exposure"], new["readings"], SLOW_RATE) / USUAL_EXPOSURES[1]
        of_window = logistic_gradient(forecast, new["readings"])
        errors[:half, FORECAST] = FORECAST_WEIGHT * np.where(new["kind"] == WINDOW, of_window, of_rate)
        errors[half:] = DISTILLATION_WEIGHT * (old - self.answers)
        errors[:, MATCH] = MATCH_WEIGHT * logistic_gradient(heads[:, MATCH], self._claims)
        return errors / len(heads)

    def loss(self, heads: Floats) -> float:
        new, (own, old) = self.new, np.split(heads, 2)
        gain, forecast = own[:, GAIN], own[:, FORECAST]
        of_rate = _mean_loss(np.exp(forecast), new["exposure"], new["readings"], SLOW_RATE) / USUAL_EXPOSURES[1]
        of_forecast = np.where(new["kind"] == WINDOW, _cross_entropy(forecast, new["readings"]), of_rate)
        parts = (
            worth_loss(new, gain) + _excess(gain) ** 2 / 2,
            FORECAST_WEIGHT * of_forecast,
            DISTILLATION_WEIGHT * np.delete(old - self.answers, MATCH, axis=1) ** 2 / 2,
            MATCH_WEIGHT * _cross_entropy(heads[:, MATCH], self._claims),
        )
        return float(sum(part.sum() for part in parts)) / len(heads)

    @property
    def _claims(self) -> Floats:
        return np.concatenate([np.ones(len(self.new)), self.answers[:, MATCH]])


def _excess(gain: Floats) -> Floats:
    """Over what the tracker allows."""
    return np.asarray(gain - gain.clip(-MOST_LOG_GAIN, MOST_LOG_GAIN))


def _cross_entropy(log_odds: Floats, truth: Floats) -> Floats:
    return np.asarray(np.logaddexp(0, log_odds) - truth * log_odds)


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
        own = in_chunks(lambda states: network.outputs(states)[:, -1], exemplars)
        claimed = np.flatnonzero(own[:, MATCH] > 0)
        own[:, MATCH] = 1
        places = len(self._old) - len(exemplars) + claimed
        self._answers[places] = own[claimed]
        repeated = np.resize(places, round(EXEMPLAR_SHARE * len(self._old)) if len(places) else 0)
        self._lots = np.concatenate([np.arange(len(self._old)), repeated])

    def batch(self, half: int) -> Batch:
        rng = self._rng
        new = self._new[np.searchsorted(self._running_weight, rng.random(half) * self._running_weight[-1])]
        old = self._lots[rng.integers(len(self._lots), size=half)]
        states = np.concatenate([new["state"], self._old[old]])
        states[:half, _ELSEWHERE] = states[half:, _ELSEWHERE]
        return Batch(noisy(states_of(states), rng), new, self._answers[old])

    def draw(self) -> tuple[Floats, Objective]:
        batch = self.batch(HALF_BATCH)
        return batch.states, batch.error
