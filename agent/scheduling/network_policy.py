"""The `pnn` policy: the progressive network rescales each row's worth, and the tracker's planner decides."""

from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import Protocol

import numpy as np

from ...models.files import SHIPPED
from ...models.heads import GAIN, Floats
from ...models.interpreter import Int8Network
from .rig import Hint, Rig
from .rows import Row
from .state_vectors import LAYOUT, StateVectors


class Network(Protocol):
    def score(self, rows: Floats) -> Floats:
        """The heads for each state vector."""


class NetworkAppraiser:
    """Serves one scheduler, since state vectors remember what they have seen. `network` may be replaced live."""

    def __init__(self, network: Network, rig: Rig, hints: Iterable[Hint] = ()) -> None:
        self.network = network
        #: The state vectors of the rows that were scored last.
        self.states: Floats = np.empty(0)
        self._vectors = StateVectors(rig, hints)

    def gains(self, now: float, rows: list[Row]) -> Sequence[float]:
        self.states = self._vectors.encode(now, rows)
        gains: list[float] = np.exp(self.network.score(self.states)[:, GAIN]).tolist()
        return gains


def load_network(path: Path | None = None) -> Network:
    """The model in a folder or .tflite file, or else the shipped one. Raises ModelError."""
    return Int8Network.load(path, LAYOUT) if path else _shipped_network()


def default_appraiser(rig: Rig, hints: Iterable[Hint]) -> NetworkAppraiser:
    return NetworkAppraiser(load_network(), rig, hints)


@cache
def _shipped_network() -> Network:
    return Int8Network.load(SHIPPED, LAYOUT)
