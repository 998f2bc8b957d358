"""Trains one column after another: first on what rows were really worth, then by A3C, keeping the best checkpoint."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from math import inf
from statistics import fmean
from typing import NamedTuple

import numpy as np

from ...models.fitting import with_new_column
from ...models.progressive import ProgressiveNetwork
from ..scheduling.state_vectors import FEATURES
from .a3c import Workers
from .experience import Memory
from .objectives import study

MOST_ROWS = 1_500_000
MOST_ROWS_A_SITE = 2000
STUDY_STEPS_A_SITE = 30
A3C_RATE = 1.5e-3
#: Validation is noisy by about this much, so a later checkpoint, which has seen more, wins unless it is worse by more.
TOLERANCE = 0.025
#: What a column that must improve has to win.
LEAST_GAIN = 0.005
DISTILLATION_ROWS = 100_000


class Stage(NamedTuple):
    task: str
    #: Sites played before the column first learns, and then in each round of A3C.
    first_sites: int
    rounds: tuple[int, ...] = ()
    validation_sites: int = 0
    #: Whether the new column is dropped unless it beats the network without it.
    must_improve: bool = False

    @property
    def rehearsal(self) -> bool:
        """Such a stage adds no column. It gathers exemplars of a task that the network already knows."""
        return not self.rounds

    @property
    def training_sites(self) -> int:
        return self.first_sites + sum(self.rounds)

    @property
    def sites(self) -> int:
        """All that the stage plays. The tracker, the first study and every round are validated."""
        return self.training_sites + self.validation_sites * (2 + self.must_improve + len(self.rounds))


class Point(NamedTuple):
    """Coverage of a task's validation sites, after so many of its training sites."""

    task: str
    sites: int
    coverage: float
    tracker: float


@dataclass
class Progress:
    """All that an interrupted course needs in order to go on."""

    memory: Memory
    #: The network that finished stages have made, and the present stage's latest and best.
    finished: ProgressiveNetwork | None = None
    latest: ProgressiveNetwork | None = None
    best: ProgressiveNetwork | None = None
    best_coverage: float = 0.0
    #: What a checkpoint of the present stage must pass.
    bar: float = -inf
    stage: int = 0
    #: Zero is the stage's first sites, and the rounds of A3C follow.
    step: int = 0
    played: int = 0
    curve: list[Point] = field(default_factory=list)

    @classmethod
    def begin(cls, stages: Sequence[Stage], network: ProgressiveNetwork | None = None) -> "Progress":
        capacity = _rows_a_site(stages) * sum(stage.training_sites for stage in stages)
        return cls(Memory(capacity, len(FEATURES)), network)


class Course:
    def __init__(
        self, stages: Sequence[Stage], progress: Progress, workers: Workers, on_site: Callable[[], None] = lambda: None
    ) -> None:
        self._stages = stages
        self._progress = progress
        self._workers = workers
        self._on_site = on_site
        self._keep = _rows_a_site(stages)

    def steps(self) -> Iterator[None]:
        """Run to the end, pausing wherever the progress can be saved. `progress.finished` is then the result."""
        progress = self._progress
        while progress.stage < len(self._stages):
            stage = self._stages[progress.stage]
            rng = np.random.default_rng([progress.stage, progress.step])
            if progress.latest:
                self._improve(stage, progress.latest, rng)
            else:
                self._begin(stage, rng)
            progress.step += 1
            if progress.step > len(stage.rounds):
                progress.finished = progress.best or progress.finished
                progress.latest, progress.best, progress.best_coverage, progress.bar = None, None, 0.0, -inf
                progress.stage, progress.step = progress.stage + 1, 0
                progress.memory.begin_task()
            yield

    def _begin(self, stage: Stage, rng: np.random.Generator) -> None:
        progress, memory = self._progress, self._progress.memory
        network = progress.finished or ProgressiveNetwork.first(stage.task, len(FEATURES), rng)
        for experience in self._workers.play(network, stage.task, range(stage.first_sites), self._keep):
            memory.add(experience)
            self._count_site()
        if stage.rehearsal:
            return
        if stage.must_improve:
            progress.bar = self._coverage(stage, network) + LEAST_GAIN
        if progress.finished:
            network = with_new_column(network, stage.task, memory.draw(DISTILLATION_ROWS, rng).rows.states, rng)
        study(network, memory, STUDY_STEPS_A_SITE * stage.first_sites, rng)
        self._validate(stage, network, stage.first_sites, tracker=self._coverage(stage, None))

    def _improve(self, stage: Stage, network: ProgressiveNetwork, rng: np.random.Generator) -> None:
        progress = self._progress
        first = stage.first_sites + sum(stage.rounds[: progress.step - 1])
        numbers = range(first, first + stage.rounds[progress.step - 1])
        rates = {number: A3C_RATE * (stage.training_sites - number) / sum(stage.rounds) for number in numbers}
        for experience in self._workers.improve(network, stage.task, rates, self._keep, progress.memory, rng):
            progress.memory.add(experience)
            self._count_site()
        self._validate(stage, network, numbers.stop, progress.curve[-1].tracker)

    def _validate(self, stage: Stage, network: ProgressiveNetwork, sites: int, tracker: float) -> None:
        progress, coverage = self._progress, self._coverage(stage, network)
        progress.latest = network
        progress.curve.append(Point(stage.task, sites, coverage, tracker))
        if coverage > max(progress.best_coverage - TOLERANCE, progress.bar):
            progress.best = network.with_active(network.active.flat.copy())
            progress.best_coverage = max(coverage, progress.best_coverage)

    def _coverage(self, stage: Stage, network: ProgressiveNetwork | None) -> float:
        coverages = []
        for coverage in self._workers.coverages(network, stage.task, stage.validation_sites):
            coverages.append(coverage)
            self._count_site()
        return fmean(coverages)

    def _count_site(self) -> None:
        self._progress.played += 1
        self._on_site()


def _rows_a_site(stages: Sequence[Stage]) -> int:
    return min(MOST_ROWS_A_SITE, MOST_ROWS // sum(stage.training_sites for stage in stages))
