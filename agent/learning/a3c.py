"""A3C: worker processes play their own sites and step one shared vector of weights, without waiting for each other."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from functools import partial
from typing import Any, Self

import numpy as np

from ...models.column import parameter_count
from ...models.export import export_int8
from ...models.fitting import MAX_COLUMNS, gradient
from ...models.heads import GAIN, Floats
from ...models.interpreter import Int8Network
from ...models.optimiser import Adam
from ...models.progressive import ProgressiveNetwork
from ..scheduling.state_vectors import FEATURES, LAYOUT
from .environment import Environment
from .experience import Batch, Experience, Memory
from .objectives import (
    BATCH,
    CALIBRATION_ROWS,
    EXPLORATION,
    WEIGHT_DECAY,
    actor_critic_objective,
    hindsight_objective,
    noisy,
)

STEPS_A_SITE = 24


def quantised(network: ProgressiveNetwork) -> Int8Network:
    return Int8Network(export_int8(network, LAYOUT))


class Workers:
    """A pool of worker processes. Each method yields once a site, in the order that they finish."""

    def __init__(self, environment: Environment, count: int) -> None:
        context = multiprocessing.get_context("spawn")
        shared = context.RawArray("f", parameter_count(len(FEATURES), MAX_COLUMNS - 1))
        self._shared = np.ctypeslib.as_array(shared)
        self._count = count
        self._pool = ProcessPoolExecutor(count, context, _start_worker, (environment, shared))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.shutdown(cancel_futures=True)

    def coverages(self, network: ProgressiveNetwork | None, task: str, sites: int) -> Iterator[float]:
        """Of the int8 export on validation sites."""
        return self._run(partial(_coverage, network, task, number) for number in range(sites))

    def play(self, network: ProgressiveNetwork, task: str, numbers: range, keep: int) -> Iterator[Experience]:
        """Gather up to `keep` rows a site, and learn nothing."""
        return self._run(partial(_play, network, task, number, keep) for number in numbers)

    def improve(
        self,
        network: ProgressiveNetwork,
        task: str,
        rates: dict[int, float],
        keep: int,
        memory: Memory,
        rng: np.random.Generator,
    ) -> Iterator[Experience]:
        """Train the active column in place, on the numbered sites at their learning rates."""
        shared = self._shared[: len(network.active.flat)]
        shared[:] = network.active.flat
        yield from self._run(
            partial(_improve, network, task, number, keep, memory.draw(STEPS_A_SITE * BATCH, rng), rate)
            for number, rate in rates.items()
        )
        network.active.flat[:] = shared
        network.calibrate(memory.draw(CALIBRATION_ROWS, rng).rows.states)

    def _run(self, jobs: Iterable[Callable[[], Any]]) -> Iterator[Any]:
        """A job is made only when a worker is free, so that it draws on the latest experience."""
        running: set[Future[Any]] = set()
        for job in jobs:
            running.add(self._pool.submit(job))
            if len(running) >= self._count:
                done, running = wait(running, return_when=FIRST_COMPLETED)
                yield from (future.result() for future in done)
        yield from (future.result() for future in running)


class _Explorer:
    """The Gaussian policy around the int8 network's gains."""

    def __init__(self, network: ProgressiveNetwork, rng: np.random.Generator) -> None:
        self._network = quantised(network)
        self._rng = rng

    def score(self, rows: Floats) -> Floats:
        heads = self._network.score(rows)
        heads[:, GAIN] += self._rng.normal(0, EXPLORATION, len(rows))
        return heads


class _Worker:
    """What a worker process keeps between jobs."""

    environment: Environment
    shared: Floats
    optimisers: dict[tuple[str, int], Adam]


def _start_worker(environment: Environment, shared: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent winds the pool down
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    _Worker.environment, _Worker.shared, _Worker.optimisers = environment, np.ctypeslib.as_array(shared), {}


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _coverage(network: ProgressiveNetwork | None, task: str, number: int) -> float:
    return _Worker.environment.coverage(task, number, quantised(network) if network else None)


def _play(network: ProgressiveNetwork, task: str, number: int, keep: int) -> Experience:
    rng = np.random.default_rng(number)
    return _Worker.environment.play(task, number, _Explorer(network, rng)).thinned(keep, rng)


def _improve(network: ProgressiveNetwork, task: str, number: int, keep: int, replay: Batch, rate: float) -> Experience:
    rng = np.random.default_rng(number)
    shared = _Worker.shared[: len(network.active.flat)]
    optimiser = _Worker.optimisers.setdefault((task, len(shared)), Adam(shared, WEIGHT_DECAY))
    local = network.with_active(shared.copy())
    local.calibrate(replay.rows.states[: 2 * BATCH])
    played = _Worker.environment.play(task, number, _Explorer(local, rng))
    fresh = rng.permutation(played.size)[: STEPS_A_SITE * BATCH]
    for step, rows in enumerate(np.array_split(fresh, STEPS_A_SITE)):
        local.active.flat[:] = shared
        recent, stored = played.take(rows), replay.take(slice(step * BATCH, (step + 1) * BATCH))
        # One site's rows are much alike. Stored ones keep the step from fitting that site alone.
        total = gradient(local, recent.states, actor_critic_objective(recent))
        total += gradient(local, noisy(stored.rows.states, rng), hindsight_objective(stored))
        optimiser.step(total, rate)
    return played.thinned(keep, rng)
