import json

import pytest

from modegate.agent.scheduling.neighbours import MOST_REPORTED, REPORT_EVERY_S, SILENT_S
from modegate.agent.scheduling.replay import Receiver, replay_together
from modegate.agent.scheduling.rig import Sighting
from modegate.agent.scheduling.scheduler import Scheduler
from modegate.agent.scheduling.trace import Packet, Trace
from support.traffic import MODES, busy_site, periodic, run, share_heard, trace_of


def gateways(trace, **audible):
    return {
        name: Receiver(trace, Scheduler(trace.rig(), "tracker", seed=seed, name=name), audible.get(name))
        for seed, name in enumerate("ab")
    }


def test_two_that_cooperate_miss_less_than_two_that_do_not():
    trace = busy_site(0, 900, senders=40)
    apart, together = (replay_together(gateways(trace), every_s).overall for every_s in (None, REPORT_EVERY_S))
    assert 1 - together < 0.75 * (1 - apart)


def test_a_sender_coming_our_way_is_expected():
    trace = trace_of(periodic("truck", "lora-sf9", 53.7, 5, 2400), periodic("fan", "zigbee", 60, 3, 1800))
    leaving = [index for index, packet in enumerate(trace.packets) if packet.start < 1800]
    arriving = [index for index, packet in enumerate(trace.packets) if packet.start > 1800]
    pair = gateways(trace, a=leaving, b=arriving)
    replay_together(pair, REPORT_EVERY_S)
    assert pair["b"].result().heard == arriving


def test_a_neighbours_search_counts_as_ours():
    def undiscovered(every_s):
        pair = gateways(trace_of([Packet(300, "end", "ble", 0.001)]))
        replay_together(pair, every_s)
        return sum(traffic.undiscovered for traffic in pair["a"].scheduler.tracker.traffic)

    assert undiscovered(REPORT_EVERY_S) < 0.9 * undiscovered(None)


def test_senders_out_of_the_owners_range_stay_our_work():
    trace = busy_site(1, 900)
    pair = gateways(trace, b=[])
    assert replay_together(pair, REPORT_EVERY_S).overall > run(trace)[1].coverage.overall - 0.15
    assert share_heard(trace, pair["a"].result().heard, "sensor-1", after_s=600) > 0.8


def test_work_is_taken_back_from_a_silent_neighbour():
    pair = gateways(busy_site(2, 400))
    replay_together(pair, REPORT_EVERY_S)
    tracker = pair["a"].scheduler.tracker

    def least_duty():
        return min(part.duty for part in (*tracker.traffic, *tracker.tracks(400)))

    assert least_duty() < 0.5
    pair["a"].run_until(400 + SILENT_S + 20)
    assert least_duty() == 1.0


def test_the_clocks_need_not_agree():
    trace = trace_of(periodic("gas", "ble", 20, 5, 900))
    report = json.loads(json.dumps(run(trace, until=900)[0].report(900), allow_nan=False))
    scheduler = Scheduler(trace.rig(), "tracker", now=77_000, name="b")
    scheduler.neighbour_said("a", report, 77_000)
    (row,) = scheduler.tracker.windows(77_000, 77_010)
    assert row.centre == pytest.approx(77_005, abs=0.05)


def test_reports_are_bounded_both_ways():
    scheduler = Scheduler(Trace([], MODES).rig(), "tracker")
    for number in range(2 * MOST_REPORTED):
        scheduler.heard(Sighting(f"tag-{number}", "ble", 1.0, 0.001))
    report = scheduler.report(2)
    assert len(report["senders"]) == MOST_REPORTED
    with pytest.raises(ValueError, match="at most 256"):
        scheduler.neighbour_said("b", report | {"senders": report["senders"] * 2}, 2)
