"""Puts a simulated gateway under budgets and contracts, and meters what it does apart from the aggregator's books."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Protocol

from ..federation.economy.bidding import Bidder, upload_bits
from ..federation.economy.convergence import probe, rises
from ..federation.economy.settings import Limits
from ..federation.economy.terms import Bid, Terms, Timings
from ..federation.local import Learner
from ..federation.messages import Assessment, Order, Trained
from ..federation.model import Model, Vector, flattened


class Differentiable(Learner, Protocol):
    def slope(self, weights: Vector) -> tuple[float, Vector]:
        """The loss on its own data with these weights in the active column, and the gradient."""


class Metered:
    """`timings` stand in for what a daemon measures."""

    def __init__(self, learner: Differentiable, limits: Limits, timings: Timings, sets_power: bool = True) -> None:
        self.learner = learner
        self.bidder = Bidder(limits, sets_power)
        self.costs = limits.costs(timings, sets_power)
        self.spent_j = 0.0
        #: What its last report took, and its last training and upload.
        self.reporting_s = self.training_s = 0.0
        self._timings = timings

    def assess(self, model: Model) -> Assessment | None:
        self.spent_j += self.costs.report_j()
        self.reporting_s = self.costs.score_s / self.costs.min_speed
        return self.learner.assess(model)

    def bid(self, model: Model, terms: Terms, assessment: Assessment) -> Bid:
        return self.bidder.bid(terms, model, self._timings, assessment.cross_entropy)

    def train(self, model: Model, order: Order) -> Trained | None:
        costs, (steps, speed, transmit_w) = self.costs, self.bidder.duty(order)
        transmit_w = transmit_w if costs.sets_power else costs.max_transmit_w
        work_s, upload_s = costs.work_s(steps), costs.upload_s(upload_bits(model), transmit_w)
        self.training_s = work_s / speed + upload_s
        self.spent_j += costs.work_j(work_s, speed) + transmit_w * upload_s
        if not (trained := self.learner.train(model, replace(order, steps=steps))):
            return None
        start, end = model.active.vector, flattened(trained.weights)
        return trained._replace(probe=probe(self.learner.slope, start, end, steps, order.round))

    def judge(self, model: Model, shifts: Sequence[Vector]) -> list[float]:
        self.spent_j += self.costs.judgement_j(len(shifts))
        return rises(self.learner.slope, model.active.vector, shifts)
