"""A world in which the right gain for every row is known, for training to find."""

import numpy as np

from modegate.agent.learning.experience import Experience, joined
from modegate.agent.learning.objectives import TRUST
from modegate.agent.scheduling.state_vectors import FEATURES
from modegate.models.heads import GAIN


def toy_rows(task, count, seed):
    """The first feature tells the tasks apart, and the second sets the right gain, in opposite senses."""
    sign = {"up": 1, "down": -1}[task]
    states = np.zeros((count, len(FEATURES)), np.float32)
    states[:, 0] = 0.5 * sign
    states[:, 1] = np.random.default_rng(seed).uniform(-1, 1, count)
    return states, sign * states[:, 1]


class ToyEnvironment:
    """Without `hindsight` the rows carry no worth, and only the reward can teach."""

    def __init__(self, hindsight=True):
        self.hindsight = hindsight

    def play(self, task, number, network):
        states, right = toy_rows(task, 2000, number)
        action = network.score(states)[:, GAIN]
        ones = np.ones(len(states))
        exposure = ones * self.hindsight
        rows = Experience(
            states=states,
            prior=ones,
            exposure=exposure,
            worth=exposure * np.exp(right / TRUST),
            readings=ones,
            window=ones,
            trifle=ones,
            usual_exposure=ones,
            action=action,
            reward=-((action - right) ** 2),
            weight=ones,
        )
        return joined([rows])

    def coverage(self, task, number, network):
        states, right = toy_rows(task, 500, 10_000 + number)
        return 1 - float(np.abs((network.score(states)[:, GAIN] if network else 0) - right).mean())
