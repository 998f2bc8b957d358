from bisect import bisect_right

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from modegate.agent.scheduling.replay import replay
from modegate.agent.scheduling.scheduler import POLICIES, Scheduler
from modegate.agent.scheduling.trace import Packet, Trace
from support.traffic import MODES, busy_site, run, trace_of

packets = st.builds(
    Packet,
    start=st.integers(0, 6000).map(lambda tick: tick / 20),
    sender=st.sampled_from("abcde"),
    mode=st.sampled_from(MODES),
    airtime_s=st.sampled_from((0.0, 0.001, 0.05, 2.0)),
    priority=st.sampled_from((0.0, 1.0, 5.0)),
    counter=st.none() | st.integers(0, 5),
)


@pytest.mark.parametrize("policy", POLICIES)
def test_deleting_the_unheard_packets_leaves_the_schedule_unchanged(policy):
    trace = busy_site(1, 900)
    _, whole = run(trace, policy, until=900)
    assert 0 < len(whole.heard) < len(trace.packets)
    only_heard = Trace([trace.packets[index] for index in sorted(whole.heard)], trace.modes)
    assert run(only_heard, policy, until=900)[1].schedule == whole.schedule


@pytest.mark.parametrize("policy", POLICIES)
def test_cutting_the_trace_at_a_switch_leaves_the_schedule_up_to_then_unchanged(policy):
    trace = busy_site(2, 200)
    schedule = run(trace, policy)[1].schedule
    assert len(schedule) > 20
    for cut in range(1, len(schedule), len(schedule) // 12):
        time = schedule[cut][0]
        # A packet that is still in the air goes too: the switch must not depend on it.
        ended = [packet for packet in trace.packets if packet.start + packet.airtime_s <= time + 1e-6]
        assert run(Trace(ended, trace.modes), policy, until=time)[1].schedule == schedule[: cut + 1]


def test_the_seed_fixes_the_schedule():
    trace = busy_site(3, 300)
    first, again, other = (run(trace, seed=seed)[1].schedule for seed in (1, 1, 2))
    assert first == again != other


@settings(max_examples=30)
@given(st.lists(packets, max_size=120), st.sampled_from(("tracker", "rotation")))
def test_a_packet_is_heard_exactly_when_the_schedule_covers_its_airtime(sent, policy):
    trace = Trace(sorted(sent, key=lambda packet: packet.start), MODES)
    result = run(trace, policy)[1]
    times = [time for time, _ in result.schedule] + [float("inf")]

    def covered(packet):
        stay = bisect_right(times, packet.start + packet.airtime_s - 1e-6) - 1
        return stay >= 0 and result.schedule[stay][1] == (packet.mode,) and times[stay] + 0.05 - 1e-6 <= packet.start

    assert times == sorted(times)
    assert sorted(result.heard) == [index for index, packet in enumerate(trace.packets) if covered(packet)]


def test_coverage_counts_copies_once_and_weighs_senders_by_priority():
    trace = trace_of(
        [Packet(time, "gas", "ble", 0.001, priority=3.0, counter=count) for time, count in ((1, 7), (2, 7), (3, 8))],
        [Packet(time, "dust", "ble", 0.001) for time in (4, 5, 6, 7)],
    )
    coverage = trace.coverage([0, 1, 3])
    assert coverage.senders == {"gas": (1, 2, 3.0), "dust": (1, 4, 1.0)}
    assert coverage.overall == pytest.approx((3 * 1 / 2 + 1 / 4) / 4)


def test_more_receivers_hear_more():
    trace = busy_site(4, 600, senders=24)
    one, two, four = (replay(trace, Scheduler(trace.rig(count), "tracker")) for count in (1, 2, 4))
    assert one.coverage.overall < two.coverage.overall < four.coverage.overall == 1.0
    assert four.decisions == 1
