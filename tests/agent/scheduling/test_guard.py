from itertools import cycle, pairwise
from math import inf, nan

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from modegate.agent.scheduling.guard import LEAST_SHARE, Guard
from modegate.agent.scheduling.listening import ListeningLog
from modegate.agent.scheduling.replay import replay
from modegate.agent.scheduling.rig import Mode, Rig
from modegate.agent.scheduling.scheduler import Scheduler
from modegate.agent.scheduling.trace import Packet, Trace
from modegate.agent.scheduling.turns import budget_problem
from support.traffic import MODES, busy_site, run


@st.composite
def rigs(draw):
    radios = "abcd"[: draw(st.integers(1, 4))]
    modes = tuple(
        Mode(
            f"{radio}{number}", radio, "lora", draw(st.sampled_from((10, 40, 100))), draw(st.sampled_from((0, 0.05, 1)))
        )
        for radio in radios
        for number in range(draw(st.integers(1, 3)))
    )
    some = st.frozensets(st.sampled_from(radios), max_size=2)
    most, budget_mw = draw(st.none() | st.integers(1, 3)), draw(st.none() | st.integers(100, 250))
    rig = Rig(modes, most, budget_mw, draw(some), tuple(draw(st.lists(some, max_size=2))))
    assume(budget_problem(rig) is None)
    return rig


class Model:
    def __init__(self, gain):
        self.gain = gain

    def gains(self, now, rows):
        return [self.gain(row) for row in rows]


def least_in_an_hour_s(schedule, mode, switch_s, until):
    times, totals = [0.0], [0.0]
    for on, since, end in stays(schedule, mode, until):
        if on and end > since + switch_s:
            times += [since + switch_s, end]
            totals += [totals[-1], totals[-1] + end - since - switch_s]
    starts = np.clip([*times, *(time - 3600 for time in times)], 0, until - 3600)
    return min(np.interp(starts + 3600, times, totals) - np.interp(starts, times, totals))


def stays(schedule, mode, until):
    changes = [(None, 0.0)]
    for time, modes in schedule:
        if (mode in modes) != changes[-1][0]:
            changes.append((mode in modes, time))
    return [(on, since, end) for (on, since), (_, end) in pairwise([*changes[1:], (None, until)])]


@settings(max_examples=25)
@given(rigs(), st.sampled_from(("tracker", "rotation")))
def test_every_decision_keeps_the_limits(rig, policy):
    names = [mode.name for mode in rig.modes]
    trace = Trace([Packet(1.7 * count, f"s{count % 7}", names[count % 7 % len(names)], 0.01) for count in range(150)])
    schedule = replay(trace, Scheduler(rig, policy), until=600).schedule
    for _, on in schedule:
        modes = [mode for mode in rig.modes if mode.name in on]
        radios = [mode.radio for mode in modes]
        assert len(set(radios)) == len(radios) <= (rig.max_radios_on or inf)
        assert sum(mode.power_mw for mode in modes) <= (rig.power_budget_mw or inf)
        assert rig.always_on <= set(radios)
        assert all(len(shared & set(radios)) <= 1 for shared in rig.exclusive)
    assert {name for _, on in schedule for name in on} == set(names)


@settings(max_examples=30)
@given(
    st.lists(st.tuples(st.sampled_from([(0,), (1,), (0, 1), (9,), ()]), st.floats() | st.just(inf)), min_size=1),
    st.sampled_from((0.0, 0.05, 2.0)),
)
def test_whatever_a_policy_says_each_mode_gets_its_share_of_every_hour(wishes, switch_s):
    logs = [ListeningLog() for _ in range(4)]
    guard = Guard([(0,), (1,), (2,), (3,)], logs, [switch_s] * 4, -inf)
    now, ready, schedule = 0.0, 0.0, []
    for wanted, seconds in cycle(wishes):
        lineup, until = guard.review(now, wanted, now + max(seconds, 0.5) if seconds > 0 else now + seconds)
        assert len(lineup) == 1 and now < until < inf
        if not schedule or lineup != schedule[-1][1]:
            for log in logs:
                log.close(now)
            schedule.append((now, lineup))
            ready = now + switch_s
        if until >= ready:
            logs[lineup[0]].open(ready)
        if (now := until) > 5000:
            break
    assert min(least_in_an_hour_s(schedule, mode, switch_s, 5000) for mode in range(4)) >= LEAST_SHARE * 3600


@pytest.mark.parametrize(
    "gain",
    [
        lambda row: nan,
        lambda row: 0.0,
        lambda row: -inf,
        lambda row: inf if row.mode == 0 else 0.0,
        lambda row: hash((row.centre, row.worth)) % 1000 / 10,
    ],
    ids=["nan", "zero", "negative", "one mode", "random"],
)
def test_a_bad_model_silences_no_mode(gain):
    schedule = run(busy_site(0, 4500, senders=3), "pnn", until=4500, appraiser=Model(gain))[1].schedule
    assert min(least_in_an_hour_s(schedule, mode, 0.05, 4500) for mode in MODES) >= LEAST_SHARE * 3600
