"""Gateways that learn scikit-learn's digits, on the hardware of Yang et al.'s table 2."""

from functools import cache

import numpy as np
from sklearn.datasets import load_digits

from modegate.agent.federation.economy.bidding import upload_bits
from modegate.agent.federation.economy.settings import Limits
from modegate.agent.federation.economy.terms import Timings
from modegate.agent.federation.messages import Assessment, Trained
from modegate.agent.federation.model import Column, Model
from modegate.agent.simulation.metered import Metered

PIXELS, HIDDEN, CLASSES = 64, 32, 10
BATCH, RATE = 32, 0.2
TOP_HZ, KAPPA, CYCLES_A_SAMPLE = 10e9, 1e-28, 1e6
#: An upload takes as long as 640,000 bits on 100 kHz.
UPLOAD_BITS_A_HZ = 6.4


@cache
def digits():
    images, labels = load_digits(return_X_y=True)
    return np.column_stack([images / 16, np.ones(len(images))]).astype(np.float32), labels


def first_model(rng):
    weights = np.concatenate([rng.normal(0, 0.17, (PIXELS + 1) * HIDDEN), np.zeros(HIDDEN * CLASSES)])
    return Model(1, (Column("digits", {"w": weights.astype(np.float32)}),))


def forward(weights, images):
    first, second = weights[: -HIDDEN * CLASSES], weights[-HIDDEN * CLASSES :]
    hidden, second = np.maximum(images @ first.reshape(-1, HIDDEN), 0), second.reshape(HIDDEN, -1)
    scores = hidden @ second
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    return hidden, second, odds / odds.sum(axis=1, keepdims=True) + 1e-12


def slope(weights, images, labels):
    hidden, second, chances = forward(weights, images)
    right = np.arange(len(labels)), labels
    loss = -np.log(chances[right]).sum() / len(labels)
    chances[right] -= 1
    gradients = images.T @ (chances @ second.T * (hidden > 0)), hidden.T @ chances
    return float(loss), np.concatenate([it.ravel() for it in gradients]) / len(labels)


class Reader:
    """Holds 120 to 200 digits, with Dirichlet(0.5) shares of the classes."""

    def __init__(self, rng):
        images, labels = digits()
        odds = rng.dirichlet([0.5] * CLASSES)[labels]
        own = rng.choice(len(labels), rng.integers(120, 201), p=odds / odds.sum())
        self.images, self.labels, self._rng = images[own], labels[own], rng

    def slope(self, weights):
        return slope(weights, self.images, self.labels)

    def assess(self, model):
        chances = forward(model.active.vector, self.images)[2]
        logs, count = np.log(chances), len(chances)
        return Assessment(-(chances * logs).sum() / count, -logs[np.arange(count), self.labels].mean(), 0, count)

    def train(self, model, order):
        weights = model.active.vector.copy()
        for batch in self._rng.integers(len(self.labels), size=(order.steps, BATCH)):
            weights -= RATE * slope(weights, self.images[batch], self.labels[batch])[1]
        return Trained({"w": weights}, len(self.labels))


def on_table_2(reader, model, rng, flat_out):
    """1 to 10 GHz and 0.2 to 1 W. Computing the entropy costs a third of a step."""
    step_s = CYCLES_A_SAMPLE * len(reader.labels) / TOP_HZ
    limits = Limits(
        cpu_share=(1 if flat_out else 0.1, 1),
        transmit_w=(1 if flat_out else 0.2, 1),
        cpu_w=KAPPA * TOP_HZ**3,
        bandwidth_hz=upload_bits(model) / UPLOAD_BITS_A_HZ,
        snr_db=rng.uniform(13, 20),
    )
    return Metered(reader, limits, Timings(step_s, 0, step_s / 3, step_s))


def digit_gateways(count, seed, flat_out=False):
    """The first model, the gateways by name, and a model's mean loss on all their data."""
    rng = np.random.default_rng(seed)
    model, readers = first_model(rng), [Reader(rng) for _ in range(count)]
    gateways = {f"g{number}": on_table_2(it, model, rng, flat_out) for number, it in enumerate(readers)}
    images, labels = (np.concatenate([getattr(it, part) for it in readers]) for part in ("images", "labels"))
    return model, gateways, lambda model: slope(model.active.vector, images, labels)[0]
