"""The mean of a round's updates, which no minority can drag far.

Updates are clipped, not trimmed: the one gateway that holds a new task looks like an outlier, and must not be erased.
"""

import math
from collections.abc import Mapping, Sequence
from statistics import median_low
from typing import NamedTuple

import numpy as np

from .differences import expand
from .model import Column, Vector

#: An update may be this much longer than the round's median one.
ROUND_RATIO = 1.5
#: And than the lower quartile of recent rounds, which holds when bad gateways are most of those with anything to send.
RECENT_RATIO = 4.0
RECENT_LENGTHS = 25
#: No training gives an update this many times too long, so such a one is clipped to nothing.
ABSURD_RATIO = 10.0


class Contribution(NamedTuple):
    #: Still compressed, so that a round of hundreds stays small.
    difference: bytes
    length: float
    samples: int


class Average(NamedTuple):
    difference: Vector
    clipped: list[str]
    #: Each update's factor in the sum, clipping included.
    factors: dict[str, float]


def length_of(vector: Vector) -> float:
    wide = vector.astype(np.float64)  # the squares of finite float32 can overflow
    return float(np.sqrt(wide @ wide))


def average(column: Column, updates: Mapping[str, Contribution], recent: Sequence[float], clip: bool) -> Average:
    """`recent` are the lengths of earlier rounds' updates."""
    longest = most_samples = math.inf
    if clip:
        longest = ROUND_RATIO * median_low(update.length for update in updates.values())
        # A length of zero says nothing of the scale, and must not stop the fleet for good.
        for limit in (RECENT_RATIO * sorted(recent or [0])[len(recent) // 4], length_of(column.vector)):
            longest = min(longest, limit or longest)
        most_samples = median_low(update.samples for update in updates.values())  # a count is only a claim
    shares = {name: min(update.samples, most_samples) for name, update in updates.items()}
    shares |= {name: 0 for name, update in updates.items() if update.length > ABSURD_RATIO * longest}
    total_share = sum(shares.values()) or 1
    total, clipped, factors = np.zeros_like(column.vector), [], {}
    for name, update in sorted(updates.items()):
        share = shares[name] / total_share
        if update.length > longest:
            share *= longest / update.length
            clipped.append(name)
        factors[name] = share
        total += np.float32(share) * expand(update.difference, total.size)
    return Average(total, clipped, factors)
