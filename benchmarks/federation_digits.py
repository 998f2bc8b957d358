"""The fleet's round logic on data that we did not make: scikit-learn's digits (Alpaydin and Kaynak, UCI).

Thirty nodes share a classifier with 64 hidden units, and meet the ten digits as three tasks of 30 rounds each. In "all"
every node gets each task. In "few" six do, and the others keep what they had.
"""

from statistics import fmean

import numpy as np
from sklearn.datasets import load_digits

from modegate.agent.federation.local import LocalFleet
from modegate.agent.federation.messages import Assessment, Trained
from modegate.agent.federation.model import Column, Model
from modegate.agent.federation.rules import Rules
from modegate.agent.learning.herding import herded

TASKS = ((0, 1, 2, 3), (4, 5, 6), (7, 8, 9))
NODES, FEW, ROUNDS, SCORED_ROUNDS = 30, 6, 30, 5
STEPS, BATCH, RATE, EXEMPLARS, HIDDEN = 10, 32, 0.2, 20, 64
HELD_OUT = 0.25
SEEDS = range(5)
TARGETS = {"all": 93, "few": 90}

_DIGITS = load_digits()
IMAGES, LABELS = (_DIGITS.data / 16).astype(np.float32), _DIGITS.target


def first_model(rng):
    weights = {
        "w1": rng.normal(0, (2 / 64) ** 0.5, (64, HIDDEN)),
        "b1": np.zeros(HIDDEN),
        "w2": rng.normal(0, (2 / HIDDEN) ** 0.5, (HIDDEN, 10)),
        "b2": np.zeros(10),
    }
    return Model(1, (Column("digits", {name: it.astype(np.float32) for name, it in weights.items()}),))


def forward(weights, samples):
    """The hidden layer, and the logarithm of each digit's chance."""
    hidden = np.maximum(IMAGES[samples] @ weights["w1"] + weights["b1"], 0)
    logits = hidden @ weights["w2"] + weights["b2"]
    logits -= logits.max(axis=1, keepdims=True)
    return hidden, logits - np.log(np.exp(logits).sum(axis=1, keepdims=True))


class Node:
    """It holds indices into the data: those of its present task, and exemplars of earlier ones."""

    def __init__(self, rng):
        self._rng = rng
        self._share = int(rng.integers(120, 201)) // len(TASKS)
        self._present = np.zeros(0, int)
        self._exemplars = {}

    def meet(self, task, pool, model):
        for digit in np.unique(LABELS[self._present]):
            own = self._present[LABELS[self._present] == digit]
            self._exemplars[digit] = own[herded(forward(model.active.weights, own)[0], EXEMPLARS)]
        self._exemplars = {digit: own[: EXEMPLARS // len(self._exemplars)] for digit, own in self._exemplars.items()}
        counts = self._rng.multinomial(self._share, self._rng.dirichlet([0.5] * len(task)))
        drawn = (self._rng.choice(pool[LABELS[pool] == it], n, False) for it, n in zip(task, counts, strict=True))
        self._present = np.concatenate(list(drawn))

    def assess(self, model):
        logs, count = forward(model.active.weights, self._present)[1], len(self._present)
        entropy, cross_entropy = -(np.exp(logs) * logs).sum() / count, -logs[range(count), LABELS[self._present]].mean()
        return Assessment(entropy, cross_entropy, np.mean(logs.argmax(axis=1) != LABELS[self._present]), count)

    def train(self, model, order):
        weights = {name: it.copy() for name, it in model.active.weights.items()}
        known = np.concatenate([self._present, *self._exemplars.values()])
        balance = 1 / np.bincount(LABELS[known])[LABELS[known]]
        for batch in self._rng.choice(known, (order.steps, BATCH), p=balance / balance.sum()):
            hidden, logs = forward(weights, batch)
            error = (np.exp(logs) - np.eye(10, dtype=np.float32)[LABELS[batch]]) * (RATE / BATCH)
            inner = error @ weights["w2"].T * (hidden > 0)
            for layer, below, change in (("2", hidden, error), ("1", IMAGES[batch], inner)):
                weights["w" + layer] -= below.T @ change
                weights["b" + layer] -= change.sum(axis=0)
        return Trained(weights, len(known))


def accuracy(setting, selection, seed):
    """In percent, on held-out images of all ten digits, over the last rounds."""
    rng = np.random.default_rng(seed)
    test, pool = np.split(rng.permutation(len(LABELS)), [int(HELD_OUT * len(LABELS))])
    nodes = {str(number): Node(rng) for number in range(NODES)}
    fleet, scores = LocalFleet(Rules(steps=STEPS, selection=selection), first_model(rng), nodes, seed=seed), []
    for task in TASKS:
        for name in rng.choice(list(nodes), FEW if setting == "few" and task != TASKS[0] else NODES, replace=False):
            nodes[name].meet(task, pool, fleet.model)
        for _ in range(ROUNDS):
            fleet.round()
            scores.append(np.mean(forward(fleet.model.active.weights, test)[1].argmax(axis=1) == LABELS[test]))
    return 100 * fmean(scores[-SCORED_ROUNDS:])


def digits(report):
    for setting, target in TARGETS.items():
        for selection in ("gated", "entropy", "random"):
            name, mean = f"digits, {setting}: {selection}", fmean(accuracy(setting, selection, seed) for seed in SEEDS)
            if selection == Rules.selection:
                report.at_least(name, mean, target, "%")
            else:
                report.note(name, mean, "%")
