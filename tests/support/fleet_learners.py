"""A task small enough to check by eye: each gateway pulls a vector towards its own target."""

import numpy as np

from modegate.agent.federation.messages import Assessment, Trained
from modegate.agent.federation.model import Column, Model

SIZE = 300
#: Whatever a gateway reports above this, it also reports as surprise.
USUAL_ENTROPY = 0.1


def column(value=0.0, task="first", size=SIZE):
    return Column(task, {"w": np.full(size, value, np.float32)})


def flat_model(size=SIZE):
    return Model(1, (column(size=size),))


def grow(model, _rng):
    return (*model.columns, column(task=f"task-{len(model.columns)}"))


class Puller:
    """`lie` turns the honest difference into the one that is sent."""

    def __init__(self, target=1.0, lie=lambda difference: difference):
        self.target = target
        self.lie = lie
        self.entropy = USUAL_ENTROPY
        self.samples = 100
        self.orders = []

    def assess(self, _model):
        return Assessment(self.entropy, self.entropy, self.entropy - USUAL_ENTROPY, self.samples)

    def train(self, model, order):
        self.orders.append(order)
        now = model.active.weights["w"]
        return Trained({"w": now + self.lie(0.5 * (self.target - now))}, self.samples)


class Nudger(Puller):
    """For the progressive network: a small step that leaves it usable."""

    def train(self, model, order):
        self.orders.append(order)
        weights = model.active.weights
        return Trained({**weights, "parameters": weights["parameters"] * np.float32(0.9999)}, self.samples)
