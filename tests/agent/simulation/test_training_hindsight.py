import numpy as np
import pytest

from modegate.agent.scheduling.rows import DISCOVERY, RATE, WINDOW
from modegate.agent.scheduling.trace import Packet, Trace
from modegate.agent.simulation.training_hindsight import Appraisal, Hindsight, regularity

#: Ten readings in 1,000 s at priority 2, so each is worth 200.
STEADY = Trace([Packet(100.0 * n, "gas", "lora", 0.1, priority=2.0) for n in range(1, 11)], ["lora", "zigbee"])
ALL_BUT_THE_THIRD = [0, 1, *range(3, 10)]


def window(centre, belief=1.0):
    return Appraisal(centre - 5, WINDOW, 0, 0, 50.0, 0.9, centre, 0.2, belief)


def standing(kind, time, mode=0):
    return Appraisal(time, kind, mode, 0 if kind is RATE else -1, 0.0, 1.0, 0.0, 0.0, 0.0)


def judged(rows, heard=(), taken=(), trace=STEADY, schedule=((0.0, ("zigbee",)),)):
    return Hindsight(trace, rows, schedule, heard, taken).experience(np.zeros((len(rows), 1)), np.zeros(len(rows)))


def test_a_window_is_worth_its_reading_whether_or_not_it_was_heard():
    rows = judged([window(200.0), window(300.0), window(350.0)], heard=ALL_BUT_THE_THIRD)
    assert rows.worth == pytest.approx([200, 200, 0], abs=25)
    assert rows.readings.tolist() == [1, 1, 0]
    assert rows.reward[0] > 0 > rows.reward[1]


def test_rival_windows_share_one_reading():
    (whole,) = judged([window(300.0)], heard=[0]).worth
    assert judged([window(300.0, 0.5), window(300.0, 0.5)], heard=[0]).worth == pytest.approx([whole / 2] * 2)


def test_a_missed_reading_is_worth_more_the_longer_we_then_waited_for_the_next():
    soon, late = (judged([window(200.0)], heard=[0, *range(first, 10)]).worth[0] for first in (2, 7))
    assert late > 2.5 * soon


def test_a_lucky_reading_is_worth_more_on_a_mode_that_is_seldom_on():
    often, seldom = (
        judged([standing(DISCOVERY, 0.0)], heard=range(10), schedule=[(0.0, (mode,))]).worth[0]
        for mode in ("lora", "zigbee")
    )
    assert often == pytest.approx(200, abs=25)
    assert seldom > 5 * often


def test_a_reading_that_a_neighbour_heard_is_worth_nothing():
    rows = judged([window(200.0), window(300.0)], heard=ALL_BUT_THE_THIRD, taken=[2])
    assert rows.worth == pytest.approx([200, 0], abs=25)


def test_a_rate_row_counts_the_readings_outside_windows_until_one_is_heard():
    rows = judged([standing(RATE, 101.0), window(300.0)], heard=[0, 3])
    assert (rows.exposure[0], rows.readings[0]) == pytest.approx((299, 2))


def test_discovery_counts_only_senders_not_yet_heard_on_its_own_mode():
    rows = judged([standing(DISCOVERY, 0.0), standing(DISCOVERY, 0.0, mode=1), standing(DISCOVERY, 450.0)], heard=[1])
    assert rows.readings.tolist() == [2, 0, 0]


def test_copies_are_one_reading():
    copies = Trace(Packet(100.0 * n + gap, "tag", "ble", 0.001, counter=n) for n in (1, 2, 3) for gap in (0, 0.1, 0.2))
    assert judged([standing(DISCOVERY, 0.0)], trace=copies).readings.tolist() == [3]


def test_regularity_forgives_lost_readings_but_not_chance():
    rng = np.random.default_rng(0)
    assert regularity(np.flatnonzero(rng.random(300) < 0.8) * 30.0) > 0.9
    assert regularity(np.cumsum(rng.exponential(30.0, 300))) < 0.3
