"""Which gateways train in a round."""

from collections.abc import Callable, Collection, Mapping, Sequence
from statistics import median

import numpy as np

from .messages import Assessment
from .rules import Rules

#: Algorithm 1's two coefficients, and the round of a task from which it stops choosing at random.
LAMBDA_LOW = 0.2
LAMBDA_HIGH = 0.6
RANDOM_ROUNDS = 10

#: Gated selection gives up to this share of the places to gateways that are surprised, or this far above the
#: median entropy.
GATED_SHARE = 0.6
GATE_RATIO = 2.0
#: A noisy or lying gateway also reports a high entropy, so after this many rounds in a row it loses its preference.
MAX_STREAK = 3


def choose(
    rules: Rules,
    reports: Mapping[str, Assessment],
    task_round: int,
    tired: Collection[str],
    is_surprised: Callable[[str], bool],
    rng: np.random.Generator,
) -> list[str]:
    """`task_round` counts from 0 at each new task. `tired` are those at `MAX_STREAK`."""
    places = rules.gateways_per_round
    shuffled = sorted(reports)
    rng.shuffle(shuffled)
    highest_first = sorted(shuffled, key=lambda name: -reports[name].entropy)
    if rules.selection == "entropy":
        return list(_algorithm_1(shuffled, highest_first, task_round, rng.random())[:places])
    preferred = []
    if rules.selection == "gated":
        gate = GATE_RATIO * median(report.entropy for report in reports.values())
        preferred = [
            name for name in highest_first if name not in tired and (reports[name].entropy > gate or is_surprised(name))
        ]
    return list(dict.fromkeys([*preferred[: round(GATED_SHARE * places)], *shuffled]))[:places]


def _algorithm_1(shuffled: Sequence[str], highest_first: Sequence[str], task_round: int, draw: float) -> Sequence[str]:
    if task_round < RANDOM_ROUNDS and draw < LAMBDA_LOW:
        return shuffled
    return highest_first[::-1] if LAMBDA_LOW <= draw < LAMBDA_HIGH else highest_first
