"""The fleet's work as the trainer does it: at a share of the processor, and timed."""

import signal
import time
from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from ....models.fitting import gradient
from ....models.heads import Floats
from ....models.progressive import ProgressiveNetwork
from ...federation.economy.convergence import probe, rises
from ...federation.economy.terms import Probe, Timings
from ...federation.model import Vector
from ...learning import local, scoring
from ...learning.history import History

T = TypeVar("T")
Anchors = NDArray[np.int8]

TIMED_STEPS = 10
LEAST_STEP_S = 1e-6
SLICE_S = 0.02


def paced(
    network: ProgressiveNetwork, history: History, anchors: Anchors, share: float, job: Callable[..., T], *rest: object
) -> T:
    """Rest after each slice of processor time, so that the whole process, with its start, uses `share` of a core."""
    began = time.monotonic() - time.process_time()

    def pause(*_: object) -> None:
        time.sleep(max(began + time.process_time() / share - time.monotonic(), 0))

    signal.signal(signal.SIGPROF, pause)
    signal.setitimer(signal.ITIMER_PROF, SLICE_S, SLICE_S)
    try:
        return job(network, history, anchors, *rest)
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        pause()


def assess(
    network: ProgressiveNetwork, history: History, anchors: Anchors, timed: bool
) -> tuple[scoring.Scores, Timings | None, bool]:
    """If `timed`, also what work costs here, and whether there is anything to teach."""
    start_s = time.process_time()
    scores = scoring.score(network, history)
    if not timed:
        return scores, None, False
    scored = time.process_time()
    replay, _ = local.replay_of(network, history, anchors, np.random.default_rng(0))
    prepared = time.process_time()
    for _ in range(TIMED_STEPS):
        if replay:
            gradient(network, *replay.draw())
    ended = time.process_time()
    step_s = max((ended - prepared) / TIMED_STEPS, LEAST_STEP_S)
    loss_s = step_s * local.SLOPE_ROWS / local.HALF_BATCH
    setup_s = start_s + 2 * (prepared - scored + loss_s)  # batches are prepared to train, and again to probe both ends
    return scores, Timings(step_s, setup_s, ended, loss_s), bool(replay)


def train(
    network: ProgressiveNetwork, history: History, anchors: Anchors, steps: int, seed: int, probe_seed: int | None
) -> tuple[Floats, int, Probe | None]:
    """The active column, its samples and, given a seed for one, the probe."""
    flat, samples = local.train(network, history, anchors, steps, seed)
    if probe_seed is None or not samples:
        return flat, samples, None
    slope = local.slope_of(network, history, anchors)
    return flat, samples, probe(slope, network.active.flat, flat, steps, probe_seed)


def judge(network: ProgressiveNetwork, history: History, anchors: Anchors, shifts: Sequence[Vector]) -> list[float]:
    flat = network.active.flat
    return rises(local.slope_of(network, history, anchors), flat, [shift[: flat.size] for shift in shifts])
