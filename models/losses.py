"""The gradient of each loss with respect to the head that it trains, one value a row."""

import numpy as np

from .heads import OUTPUT_LIMIT, Floats, sigmoid


def worth_gradient(
    gain: Floats, prior: Floats | float, exposure: Floats, worth: Floats, trifle: Floats | float
) -> Floats:
    """Zero on average when `prior * exp(gain)` is the mean worth for each unit of exposure.

    The planner adds worths up, so it needs their mean and not their median. Errors count relative to the estimate, down
    to a `trifle`."""
    estimate = prior * np.exp(gain.clip(-OUTPUT_LIMIT, OUTPUT_LIMIT))
    return np.asarray((estimate * exposure - worth) / (estimate + trifle))


def logistic_gradient(log_odds: Floats, truth: Floats) -> Floats:
    """Of the cross-entropy."""
    return np.asarray(sigmoid(log_odds) - truth)


def actor_gradient(mean: Floats, action: Floats, advantage: Floats, deviation: float) -> Floats:
    """Of minus the advantage times the log-likelihood of the action, under a Gaussian policy."""
    return np.asarray(advantage * (mean - action) / deviation**2)
