"""Wang et al.'s bound on the loss that is left after some rounds of some steps, and the estimates that it needs."""

import math
from collections.abc import Callable, Sequence
from statistics import median
from typing import NamedTuple

import numpy as np

from ..model import Vector
from .terms import SKETCH_SIZE, Probe

_LEAST_BETA = 1e-5
_LEAST_ETA = 1e-9
_LEAST_DISTANCE = 1e-10
#: Beyond this power the drift rules a number of steps out anyway.
_MOST_EXPONENT = 100.0
#: A sketch counts as at most this much longer than the median one.
_SKETCH_RATIO = 3.0

#: A gateway's loss and its gradient at some weights of the active column, always on the same sample of its data.
Slope = Callable[[Vector], tuple[float, Vector]]


class Estimates(NamedTuple):
    """The defaults, which are usual for the shipped network, stand until gateways have trained."""

    #: How fast the loss and its gradient change with the weights.
    rho: float = 0.05
    beta: float = 0.2
    #: How far a gateway's gradient is from the fleet's.
    delta: float = 0.35
    eta: float = 0.05

    def drift(self, steps: float) -> float:
        """How far local training strays from training on everyone's data."""
        growth = math.expm1(min(steps * math.log1p(self.eta * self.beta), _MOST_EXPONENT))
        return max(self.delta * (growth / self.beta - self.eta * steps), 0.0)

    def bound(self, steps: float, rounds: float, phi: float) -> float:
        strayed, pull = self.rho * self.drift(steps), self.eta * phi * steps
        unfinished = 1 / (2 * pull * rounds)
        return unfinished + math.sqrt(unfinished**2 + strayed / pull) + strayed


def rises(slope: Slope, weights: Vector, shifts: Sequence[Vector]) -> list[float]:
    """How much each shift raises the loss."""
    loss = slope(weights)[0]
    return [slope(weights + shift)[0] - loss for shift in shifts]


def probe(slope: Slope, start: Vector, end: Vector, steps: int, seed: int) -> Probe:
    """All gateways of a round must use one `seed`."""
    (loss, gradient), (end_loss, end_gradient) = slope(start), slope(end)
    distance = float(np.linalg.norm(end - start))
    signed = gradient * np.random.default_rng(seed).choice((-1, 1), gradient.size)
    sums = np.bincount(np.arange(gradient.size) % SKETCH_SIZE, signed, SKETCH_SIZE)
    sketch = tuple(float(f"{value:.3g}") for value in sums)
    if distance < _LEAST_DISTANCE:
        return Probe(0.0, 0.0, 0.0, sketch)
    beta = float(np.linalg.norm(end_gradient - gradient)) / distance
    mean_slope = float(np.linalg.norm(gradient) + np.linalg.norm(end_gradient)) / 2
    return Probe(abs(end_loss - loss) / distance, beta, distance / (steps * mean_slope + _LEAST_DISTANCE), sketch)


def pooled(probes: Sequence[Probe]) -> Estimates:
    """Medians, so that no minority sets the fleet's steps."""
    sketches = np.array([it.sketch for it in probes])
    lengths = np.linalg.norm(sketches, axis=1, keepdims=True)
    sketches *= np.minimum(1, _SKETCH_RATIO * median(lengths[:, 0]) / (lengths + _LEAST_DISTANCE))
    return Estimates(
        rho=median(it.rho for it in probes),
        beta=max(median(it.beta for it in probes), _LEAST_BETA),
        delta=float(median(np.linalg.norm(sketches - sketches.mean(axis=0), axis=1))),
        eta=max(median(it.eta for it in probes), _LEAST_ETA),
    )
