"""Finds where a falling function crosses zero. scipy would double the aggregator's memory."""

from collections.abc import Callable

_TOLERANCE = 1e-12
_MOST_STEPS = 200


def crossing(falling: Callable[[float], float], low: float, high: float) -> float:
    """The least point at which it is zero or below, or `high`. False position, by the Illinois rule."""
    if (below := falling(high)) >= 0:
        return high
    if (above := falling(low)) <= 0:
        return low
    side = 0
    for step in range(_MOST_STEPS):
        point = (low * below - high * above) / (below - above)
        if step % 4 == 3 or not low < point < high:  # halving now and then bounds the worst case
            point = (low + high) / 2
        if (value := falling(point)) > 0:
            low, above, below, side = point, value, below / 2 if side > 0 else below, 1
        else:
            high, below, above, side = point, value, above / 2 if side < 0 else above, -1
        if -_TOLERANCE < value <= 0 or high - low <= _TOLERANCE * abs(high):
            break
    return high
