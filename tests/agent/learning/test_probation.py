import numpy as np
import pytest

from modegate.agent.learning.labelling import Labeller
from modegate.agent.learning.probation import CHECKS_AFTER, Count, CoverageMeter, Probation
from modegate.agent.scheduling.network_policy import load_network
from modegate.agent.scheduling.replay import Receiver
from modegate.agent.scheduling.scheduler import Scheduler
from modegate.agent.scheduling.trace import Trace
from support.traffic import busy_site, share_heard


def falls(before, after, seed):
    rng = np.random.default_rng(seed)

    def counts(share, sent):
        return {f"s{number}": Count(rng.binomial(sent, share), sent, 1.0) for number in range(12)}

    probation = Probation(counts(before, 360))
    found = [probation.check(counts(after, 10)) for _ in range(CHECKS_AFTER)]
    assert probation.over
    return any(found)


def test_chance_is_no_fall_but_ten_points_are():
    assert sum(falls(0.8, 0.8, seed) for seed in range(40)) <= 2
    assert all(falls(0.8, 0.7, seed) for seed in range(40))


def test_senders_that_are_never_heard_again_count_only_at_the_end():
    probation = Probation({name: Count(90, 100, 1.0) for name in ("kept", "a", "b", "c")})
    found = [probation.check({"kept": Count(9, 10, 1.0)}) for _ in range(CHECKS_AFTER)]
    assert not any(found[:-1]) and found[-1] == pytest.approx(0.675)


def test_the_meter_is_near_the_true_coverage():
    trace = Trace([it for it in busy_site(3, 1300).packets if it.start < 1200])  # every sender goes on to the end
    labeller, meter = Labeller(load_network(), trace.rig(), (), 0.0), CoverageMeter()
    receiver = Receiver(trace, Scheduler(trace.rig(), appraiser=labeller))
    for now in (600, 1200):
        receiver.run_until(now)
        counts = meter.read(labeller.tracks, now)
    truth = [share_heard(trace, receiver.result().heard, sender, after_s=600) for sender in counts]
    assert len(counts) >= 9
    assert np.mean([it.heard / it.sent for it in counts.values()]) == pytest.approx(np.mean(truth), abs=0.03)
