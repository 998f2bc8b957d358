from collections import Counter

import numpy as np
import pytest

from modegate.agent.federation.messages import Assessment
from modegate.agent.federation.rules import Rules
from modegate.agent.federation.selection import RANDOM_ROUNDS, choose

#: By rising entropy. The last two are far above the median.
REPORTS = {number: Assessment(1 + number / 100 + 5 * (number > 27), 0, 0, 10) for number in range(30)}


def draws(selection, task_round=0, tired=(), surprised=()):
    rules, rng = Rules(selection=selection), np.random.default_rng(0)
    return [frozenset(choose(rules, REPORTS, task_round, tired, surprised.__contains__, rng)) for _ in range(1000)]


@pytest.mark.parametrize(("task_round", "shares"), [(0, (0.4, 0.4)), (RANDOM_ROUNDS, (0.4, 0.6))])
def test_algorithm_1_takes_the_lowest_the_highest_or_any(task_round, shares):
    teams = Counter(draws("entropy", task_round))
    lowest, highest = teams[frozenset(range(5))], teams[frozenset(range(25, 30))]
    assert (lowest / 1000, highest / 1000) == pytest.approx(shares, abs=0.05)


def test_gated_selection_keeps_places_for_chance_and_for_the_rested():
    teams = draws("gated", surprised=(1, 2, 3), tired=(29,))
    assert all(len(team) == 5 and {28, 3, 2} <= team for team in teams)
    assert set().union(*teams) == set(REPORTS)
    assert sum(29 in team for team in teams) < 150


def test_random_selection_has_no_favourites():
    counts = Counter(name for team in draws("random", surprised=(1, 2)) for name in team)
    assert max(counts.values()) < 1.6 * min(counts.values())
