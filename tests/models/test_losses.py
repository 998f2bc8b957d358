import numpy as np
import pytest

from modegate.models.losses import actor_gradient, logistic_gradient, worth_gradient

HEADS = np.linspace(-3, 3, 13)


def slope(loss):
    return (loss(HEADS + 1e-6) - loss(HEADS - 1e-6)) / 2e-6


def test_the_worth_gradient_is_that_of_its_loss():
    prior, exposure, worth, trifle = 4.0, 7.0, 50.0, 2.0

    def loss(gain):
        padded = np.log(prior * np.exp(gain) + trifle)
        return exposure * padded + worth / trifle * (padded - gain)

    assert worth_gradient(HEADS, prior, exposure, worth, trifle) == pytest.approx(slope(loss), abs=1e-5)


def test_a_rare_prize_is_priced_at_its_mean():
    worth = np.array([0.0] * 99 + [300.0])
    assert worth_gradient(np.full(100, np.log(1.5)), 2.0, 1.0, worth, 1.0).sum() == pytest.approx(0, abs=1e-9)


def test_the_logistic_gradient_is_that_of_the_cross_entropy():
    expected = slope(lambda odds: 0.3 * np.log1p(np.exp(-odds)) + 0.7 * np.log1p(np.exp(odds)))
    assert logistic_gradient(HEADS, 0.3) == pytest.approx(expected, abs=1e-6)


def test_the_actor_gradient_is_that_of_the_weighted_log_likelihood():
    expected = slope(lambda mean: -1.7 * np.log(np.exp(-0.5 * ((0.4 - mean) / 0.5) ** 2)))
    assert actor_gradient(HEADS, 0.4, 1.7, 0.5) == pytest.approx(expected, abs=1e-5)
