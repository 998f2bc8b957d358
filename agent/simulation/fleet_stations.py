"""The gateways of a simulated fleet. Each trains with the daemon's code, on hours that it lived through in replay."""

from collections.abc import Callable, Sequence

import numpy as np

from ...models.heads import Floats
from ..federation.messages import Assessment, Order, Trained
from ..federation.model import Model, Vector
from ..federation.progressive import grow, to_column, to_model, to_network
from ..learning import gate, local, scoring
from ..learning.base import Base
from ..learning.history import Episode, History
from ..scheduling.network_policy import load_network
from ..scheduling.state_vectors import LAYOUT
from .fleet_sites import OLD_HOURS, fleet_site, gather

#: Hours of the new traffic that are recorded.
NEW_HOURS = 3


class Station:
    """A learner for `LocalFleet`. It knows the first `hours` of its recording, which was made with the base model."""

    def __init__(self, recording: Sequence[Episode], base: Base, seed: int) -> None:
        self.hours = len(recording)
        #: The latest model to pass its promotion gate.
        self.running = base.network
        self._recording = tuple(recording)
        self._anchors = base.anchors
        self._seed = seed
        self._assessed = base.network
        self._slope: Callable[[Floats], tuple[float, Floats]] | None = None

    @property
    def history(self) -> History:
        return History(self._recording[: self.hours])

    def assess(self, model: Model) -> Assessment:
        self._assessed, self._slope = to_network(model), None
        return Assessment(*scoring.score(self._assessed, self.history))

    def train(self, model: Model, order: Order) -> Trained:
        network, seed = to_network(model), hash((self._seed, order.round)) % 2**32
        flat, samples = local.train(network, self.history, self._anchors, order.steps, seed)
        return Trained(to_column(network.with_active(flat).active).weights, samples)

    def slope(self, weights: Vector) -> tuple[float, Vector]:
        """With these weights in the active column of the model that it last assessed."""
        self._slope = self._slope or local.slope_of(self._assessed, self.history, self._anchors)
        size = self._assessed.active.flat.size
        loss, gradient = self._slope(weights[:size])
        return loss, np.pad(gradient.astype(np.float32), (0, weights.size - size))  # the int8 ranges do not train

    def offer(self, model: Model) -> None:
        network = to_network(model)
        if gate.judge(network, self.running, self.history, self._anchors, must_improve=False).accepted:
            self.running = network


def recording(site: int, meets_new_traffic: bool) -> tuple[Episode, ...]:
    """Its first `OLD_HOURS` are always of the old traffic alone."""
    hours = OLD_HOURS + NEW_HOURS * meets_new_traffic
    return gather(fleet_site(site, hours, OLD_HOURS if meets_new_traffic else None), load_network())


def recorded_stations(count: int, with_new_traffic: int, base: Base, seed: int) -> dict[str, Station]:
    """By name. The first `with_new_traffic` have met it."""
    sites = enumerate(range(seed * count, (seed + 1) * count))
    return {f"g{it + 1:03}": Station(recording(site, it < with_new_traffic), base, site) for it, site in sites}


def with_new_column(base: Base, seed: int) -> Model:
    """The fleet's model just after a new task was declared."""
    return Model(LAYOUT, grow(to_model(base.network, LAYOUT), np.random.default_rng(seed)))
