"""What scheduling costs in processor time, and what a broken model can cost a mode."""

import time
from math import nan
from random import Random

import numpy as np

from modegate.agent.scheduling.replay import replay
from modegate.agent.scheduling.rig import Sighting
from modegate.agent.scheduling.scheduler import Scheduler
from modegate.agent.scheduling.trace import Trace
from modegate.agent.scheduling.tracker import MOST_PENDING
from modegate.agent.simulation.comparison import run_policy
from modegate.agent.simulation.schedules import SWITCH_S
from modegate.agent.simulation.site import Senders, Site
from modegate.agent.simulation.traffic import simulate

PERIODS_S = {"lora-sf7": 60, "lora-sf9": 120, "zigbee": 30, "zigbee-ch20": 60, "ble": 30}
HOUR_S = 3600


def _trace(senders, duration_s):
    count = senders // len(PERIODS_S)
    groups = {mode: Senders(modes=(mode,), count=count, period_s=(period,)) for mode, period in PERIODS_S.items()}
    return simulate(Site(senders=groups, duration_s=duration_s))[0].trace


class Timed(Scheduler):
    """Charges each decision with its own time and with that of the packets taken in since the one before."""

    def __init__(self, rig):
        super().__init__(rig, "pnn")
        assert self.policy == "pnn", self.fallback_reason
        self.costs_s = []
        self._intake_s = 0.0

    def heard(self, sighting):
        began = time.thread_time()
        news = super().heard(sighting)
        self._intake_s += time.thread_time() - began
        return news

    def decide(self, now):
        began = time.thread_time()
        decision = super().decide(now)
        self.costs_s.append(time.thread_time() - began + self._intake_s)
        self._intake_s = 0.0
        return decision


def speed(report, options, pool):
    for senders, duration_s, target_us in ((50, HOUR_S, 200), (1000, HOUR_S / 2, 1000)):
        trace = _trace(senders, duration_s)
        scheduler = Timed(trace.rig())
        replay(trace, scheduler)
        settled_us = 1e6 * np.array(scheduler.costs_s[len(scheduler.costs_s) // 2 :])
        report.at_most(f"a decision with {senders} senders, mean", settled_us.mean(), target_us, "us")
        report.note(f"a decision with {senders} senders, 99th percentile", np.percentile(settled_us, 99), "us")
    _pauses(report)
    trace = _trace(50, 2 * HOUR_S)
    began = time.process_time()
    run_policy(trace, "pnn", 0)
    report.at_least("replay with 50 senders, over real time", 2 * HOUR_S / (time.process_time() - began), 2000, "x")


def _pauses(report):
    """The longest that the daemon's loop waits, when 5,000 senders have each left a full queue of packets."""
    scheduler = Scheduler(Trace([], PERIODS_S).rig(receivers=len(PERIODS_S)), "tracker")
    scheduler.listening("ble", 0.0)
    for count in range(MOST_PENDING):
        for number in range(5000):
            scheduler.heard(Sighting(f"s{number}", "ble", 10.0 * count + number / 500, 0.001, counter=count))
    now = 10.0 * MOST_PENDING
    began = time.thread_time()
    scheduler.report(now)
    report.note("a report with 5,000 senders", 1e3 * (time.thread_time() - began), "ms")
    times = [time.thread_time(), *(time.thread_time() for _ in scheduler.snapshot_in_steps(now))]
    report.note("a step of their snapshot, 99th percentile", 1e3 * np.percentile(np.diff(times), 99), "ms")


class BrokenModel:
    def __init__(self, fault):
        draw = Random(0)
        self._gain = {"random": lambda: draw.lognormvariate(0, 4), "constant": lambda: 0.0, "NaN": lambda: nan}[fault]

    def gains(self, now, rows):
        return [self._gain() for _ in rows]


def guard(report, options, pool):
    faults = ("random", "constant", "NaN")
    for fault, share in zip(faults, pool.map(_least_share, faults), strict=True):
        report.at_least(f"a mode's least share of any hour, {fault} model", 100 * share, 0.2, "%")


def _least_share(fault):
    """Time spent switching does not count. One mode is silent, so only the guard has a reason to visit it."""
    duration_s = 3 * HOUR_S
    trace = Trace(_trace(50, duration_s).packets, [*PERIODS_S, "rfid"])
    schedule = replay(trace, Scheduler(trace.rig(), appraiser=BrokenModel(fault)), until=duration_s).schedule
    changes = np.array([time for time, _ in schedule] + [duration_s])
    begins, ends = np.minimum(changes[:-1] + SWITCH_S, changes[1:]), changes[1:]
    hours = np.arange(0, duration_s - HOUR_S + 1, 10)
    least_s = HOUR_S
    for mode in trace.modes:
        stays = (ends - begins) * [mode in modes for _, modes in schedule]
        so_far = np.column_stack([begins, ends]).ravel(), np.column_stack([0 * stays, stays]).cumsum()
        least_s = min(least_s, (np.interp(hours + HOUR_S, *so_far) - np.interp(hours, *so_far)).min())
    return least_s / HOUR_S
