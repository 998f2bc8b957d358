"""Rows that the network has scored, each with what came of it, and the store that training draws from."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...models.heads import Floats
from ...models.losses import worth_gradient


class Experience(NamedTuple):
    """One entry a row."""

    states: Floats
    #: The worth that the tracker gave the row, which the gain multiplies.
    prior: Floats
    #: How long the row stood, in the unit that its worth is quoted for.
    exposure: Floats
    #: The worth that listening throughout would have won, and the number of readings.
    worth: Floats
    readings: Floats
    #: One for a window, which holds one reading at most, and zero for a row that stands for a rate.
    window: Floats
    #: A worth too small to sway a decision, and the exposure that counts as much as one whole row.
    trifle: Floats
    usual_exposure: Floats
    #: The logarithm of the gain that was played, and the reward that followed.
    action: Floats
    reward: Floats
    #: How many rows this one stands for.
    weight: Floats

    @property
    def size(self) -> int:
        return len(self.prior)

    def take(self, rows: NDArray[np.intp] | slice) -> "Experience":
        return Experience(*(column[rows] for column in self))

    def worth_error(self, gain: Floats) -> Floats:
        return np.asarray(
            worth_gradient(gain, self.prior, self.exposure, self.worth, self.trifle) / self.usual_exposure
        )

    def thinned(self, most: int, rng: np.random.Generator) -> "Experience":
        """At most `most` rows. Surprises are rare and teach most, so they are likelier kept, and weigh less for it."""
        appeal = 0.5 + np.abs(self.worth_error(self.action))
        chance = np.minimum(appeal * most / appeal.sum(), 1.0)
        kept = rng.permutation(np.flatnonzero(rng.random(self.size) < chance))[:most]
        weight = 1 / chance[kept]
        return self.take(kept)._replace(weight=weight / weight.mean())


def joined(parts: Iterable[Experience]) -> Experience:
    return Experience(*(np.concatenate(columns, dtype=np.float32) for columns in zip(*parts, strict=True)))


class Batch(NamedTuple):
    rows: Experience
    #: One for a row of the present task, zero for an exemplar of an earlier one.
    own: Floats

    def take(self, rows: slice) -> "Batch":
        return Batch(self.rows.take(rows), self.own[rows])


class Memory:
    """Experience in the order it came, up to a fixed number of rows. The first `exemplars` are of earlier tasks."""

    def __init__(self, capacity: int, inputs: int) -> None:
        scalars = (np.zeros(capacity, np.float32) for _ in Experience._fields[1:])
        self._rows = Experience(np.zeros((capacity, inputs), np.float16), *scalars)
        self.size = 0
        self.exemplars = 0

    @property
    def rows(self) -> Experience:
        return self._rows.take(slice(self.size))

    def add(self, experience: Experience) -> None:
        end = self.size + experience.size
        for stored, column in zip(self._rows, experience, strict=True):
            stored[self.size : end] = column
        self.size = end

    def begin_task(self) -> None:
        self.exemplars = self.size

    def draw(self, count: int, rng: np.random.Generator) -> Batch:
        """The present task and the earlier ones in equal parts, where there are both."""
        own = rng.random(count) < (0.0 if self.size == self.exemplars else 0.5 if self.exemplars else 1.0)
        rows = rng.integers(np.where(own, self.exemplars, 0), np.where(own, self.size, self.exemplars))
        return Batch(joined([self._rows.take(rows)]), own.astype(np.float32))
