"""The two ways a column learns: from what each row was really worth, and from the reward that its own actions won."""

import numpy as np

from ...models.fitting import Objective, fit
from ...models.heads import FORECAST, GAIN, MATCH, VALUE, Floats, sigmoid
from ...models.losses import actor_gradient, logistic_gradient, worth_gradient
from ...models.progressive import ProgressiveNetwork
from .experience import Batch, Experience, Memory

BATCH = 512
CALIBRATION_ROWS = 8192
#: The deviation of the noise on state vectors in training, and on the logarithm of each gain in exploration.
STATE_NOISE = 0.04
EXPLORATION = 0.15
#: A site has thousands of rows but only a few dozen senders to find, which a column would otherwise learn by heart.
WEIGHT_DECAY = 0.5
#: A gain goes this share of the way from the tracker's worth to that of hindsight, since both err.
TRUST = 0.6
#: How hard every gain is pulled towards one, which decides it where the evidence is thin.
CAUTION = 0.05
#: The weight of each loss, beside that on the rows' worth.
FORECAST_WEIGHT = 0.3
MATCH_WEIGHT = 0.2
CRITIC_WEIGHT = 0.1
ACTOR_WEIGHT = 0.05
#: Readings a second below which a forecast's relative error stops mattering.
SLOW_RATE = 0.03


def noisy(states: Floats, rng: np.random.Generator) -> Floats:
    return np.asarray(states + STATE_NOISE * rng.standard_normal(states.shape, np.float32))


def hindsight_objective(batch: Batch) -> Objective:
    rows = batch.rows

    def error(heads: Floats) -> Floats:
        errors = np.empty_like(heads)
        errors[:, GAIN] = rows.worth_error(heads[:, GAIN] / TRUST)
        errors[:, GAIN] += CAUTION * heads[:, GAIN] * rows.exposure / rows.usual_exposure
        # Earlier tasks' gains matter to this column only so far as the filter may give it their rows.
        errors[:, GAIN] *= np.maximum(batch.own, np.minimum(3 * sigmoid(heads[:, MATCH]), 1))
        errors[:, VALUE] = CRITIC_WEIGHT * (heads[:, VALUE] - rows.reward)
        errors[:, FORECAST] = FORECAST_WEIGHT * _forecast_error(rows, heads[:, FORECAST])
        errors[:, MATCH] = MATCH_WEIGHT * logistic_gradient(heads[:, MATCH], batch.own)
        return np.asarray(errors * (rows.weight / rows.size)[:, None])

    return error


def actor_critic_objective(rows: Experience) -> Objective:
    """For rows just played. The action's effect is over when its row is, so the return is the row's own reward."""

    def error(heads: Floats) -> Floats:
        advantage = rows.reward - heads[:, VALUE]
        # A row that an older column claimed may have been played far from this column's mean.
        played = np.abs(rows.action - heads[:, GAIN]) < 4 * EXPLORATION
        errors = np.zeros_like(heads)
        errors[:, GAIN] = ACTOR_WEIGHT * played * actor_gradient(heads[:, GAIN], rows.action, advantage, EXPLORATION)
        errors[:, VALUE] = -CRITIC_WEIGHT * advantage
        return np.asarray(errors / BATCH)

    return error


def study(network: ProgressiveNetwork, memory: Memory, steps: int, rng: np.random.Generator) -> None:
    """Train the active column directly on stored experience."""

    def draw() -> tuple[Floats, Objective]:
        batch = memory.draw(BATCH, rng)
        return noisy(batch.rows.states, rng), hindsight_objective(batch)

    fit(network, draw, steps, decay=WEIGHT_DECAY)
    network.calibrate(memory.draw(CALIBRATION_ROWS, rng).rows.states)


def _forecast_error(rows: Experience, forecast: Floats) -> Floats:
    of_rate = worth_gradient(forecast, 1.0, rows.exposure, rows.readings, SLOW_RATE) / rows.usual_exposure
    return np.where(rows.window, rows.exposure * logistic_gradient(forecast, rows.readings), of_rate)
