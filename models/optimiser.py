"""Adam with weight decay, on one vector of parameters."""

import numpy as np

from .heads import Floats

MOMENTUM = 0.9
SMOOTHING = 0.999
DECAY = 0.1


class Adam:
    def __init__(self, parameters: Floats, decay: float = DECAY) -> None:
        self._decay = decay
        self._parameters = parameters
        self._mean = np.zeros_like(parameters)
        self._square = np.zeros_like(parameters)
        self._steps = 0

    def step(self, gradient: Floats, rate: float) -> None:
        """Update the parameters in place, so that they may live in shared memory."""
        self._steps += 1
        self._mean += (1 - MOMENTUM) * (gradient - self._mean)
        self._square += (1 - SMOOTHING) * (gradient * gradient - self._square)
        unbiased = rate * (1 - SMOOTHING**self._steps) ** 0.5 / (1 - MOMENTUM**self._steps)
        decay = rate * self._decay * self._parameters
        self._parameters -= unbiased * self._mean / (np.sqrt(self._square) + 1e-8) + decay
