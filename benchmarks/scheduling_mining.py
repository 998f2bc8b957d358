"""The experiment of Ma, Fu, Xu and Li, simulated: every sensor is on one radio, and gateways start on the others."""

from random import Random

import numpy as np

from modegate.agent.scheduling.replay import replay
from modegate.agent.scheduling.scheduler import Decision, Scheduler
from modegate.agent.scheduling.trace import Trace
from modegate.agent.simulation.site import Senders, Site
from modegate.agent.simulation.traffic import simulate

#: Each mode, and how far from the gateway its sensors stand.
REACH_M = {"lora-sf7": 300, "zigbee": 150, "rfid": 3, "ble": 80}
DURATION_S, JUDGED_FROM_S, MOST_LOST = 1800, 1200, 0.05
WRONG_START_S = 5.0
#: A gateway has locked on from the first of this many readings in a row that it hears.
LOCKED_RUN = 20


class WrongStart(Scheduler):
    def __init__(self, rig, policy, seed, first_mode):
        super().__init__(rig, policy, seed=seed)
        assert self.policy == policy, self.fallback_reason
        self._first_mode = first_mode

    def decide(self, now):
        return Decision((self._first_mode,), WRONG_START_S) if now < WRONG_START_S else super().decide(now)


def mining(report, options, pool):
    for mode in REACH_M:
        starts = [first for first in REACH_M if first != mode for _ in range(options.sites)]
        jobs = [(options.policies[-1], mode, first, seed) for seed, first in enumerate(starts)]
        lost, lock_s = np.transpose(pool.starmap(_gateway, jobs))
        report.at_least(f"mining, {mode}: of {len(starts)} gateways, succeed", 100 * np.mean(lost < MOST_LOST), 99, "%")
        report.note(f"mining, {mode}: lost in minutes 20 to 30", 100 * lost.mean(), "%")
        report.note(f"mining, {mode}: time to lock on, median", np.median(lock_s), "s")
        report.note(f"mining, {mode}: time to lock on, longest", lock_s.max(), "s")


def _gateway(policy, mode, first_mode, seed):
    """Each gateway has its own 4 to 20 sensors, in two groups with periods from 10 to 120 s, and no hints."""
    draw = Random(f"{mode} {seed}")
    groups = {
        name: Senders(
            modes=(mode,),
            count=draw.randint(2, 10),
            period_s=(draw.choice((10, 15, 20, 30, 60, 120)),),
            jitter_s=draw.choice((0.01, 0.05, 0.3)),
            loss=0.02,
            along_m=(0, REACH_M[mode]),
        )
        for name in "ab"
    }
    site = Site(senders=groups, seed=seed, duration_s=DURATION_S, tunnels={"main": ((0, 0, 0), (300, 0, 0))})
    trace = Trace(simulate(site)[0].trace.packets, REACH_M)
    heard = np.zeros(len(trace.packets), dtype=bool)
    heard[replay(trace, WrongStart(trace.rig(), policy, seed, first_mode)).heard] = True
    start = np.array([packet.start for packet in trace.packets])
    runs = np.flatnonzero(np.convolve(heard, np.ones(LOCKED_RUN), "valid") == LOCKED_RUN)
    return 1 - heard[start >= JUDGED_FROM_S].mean(), start[runs[0]] if len(runs) else DURATION_S
