"""Does what a round asks of this gateway, at the ordered pace and within its own limits."""

import asyncio
import logging
import secrets
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from typing import Any, TypeVar

from ...federation.economy.bidding import Bidder, Duty, upload_bits
from ...federation.economy.terms import Bid, Terms, Timings
from ...federation.messages import Assessment, Order, Trained
from ...federation.model import Model, Vector
from ...federation.progressive import to_column, to_network
from ..learn.errors import LearningError
from ..learn.learner import Learner
from . import jobs
from .clock import Clock
from .settings import OwnLimits
from .transmitter import set_power

log = logging.getLogger(__name__)

T = TypeVar("T")


class Worker:
    def __init__(self, learner: Learner, limits: OwnLimits) -> None:
        self._learner = learner
        self._limits = limits
        self._bidder = Bidder(limits, sets_power=False)
        self._clock = Clock(limits.cpufreq)
        self._bid: Bid | None = None
        self._duty: Duty | None = None

    async def reset_power(self) -> None:
        """Which also finds out whether it can be set."""
        if command := self._limits.transmit_command:
            self._bidder.sets_power = await set_power(command, self._limits.transmit_w[1])

    async def assess(self, model: Model, terms: Terms | None) -> tuple[Assessment | None, Bid | None]:
        slowest, fastest = self._limits.cpu_share
        try:
            (scores, timings, able), clock = await self._run(
                slowest if terms else fastest, jobs.assess, model, bool(terms)
            )
        except LearningError as error:
            log.warning("no report on the fleet's model %d: %s", model.version, error)
            return None, None
        self._learner.scores, self._bid = scores, None
        if terms and timings:
            at_full_clock = Timings(*(clock * seconds for seconds in timings))
            self._bid = self._bidder.bid(terms, model, at_full_clock, scores.cross_entropy, able)
        return Assessment(*scores), self._bid

    async def train(self, model: Model, order: Order) -> Trained | None:
        duty = self._duty = self._bidder.duty(order)
        seeds = secrets.randbits(32), order.round if order.pace else None
        try:
            (flat, samples, probe), _ = await self._run(duty.speed, jobs.train, model, duty.steps, *seeds)
        except LearningError as error:
            log.warning("no update for round %d: %s", order.round, error)
            return None
        return Trained(to_column(to_network(model).with_active(flat).active).weights, samples, probe)

    async def judge(self, model: Model, shifts: Sequence[Vector]) -> list[float]:
        try:
            return (await self._run(self._limits.cpu_share[0], jobs.judge, model, shifts))[0]
        except LearningError as error:
            log.warning("no judgement of the fleet's model %d: %s", model.version, error)
            return []

    @asynccontextmanager
    async def uploading(self, model: Model) -> AsyncIterator[None]:
        """At the ordered power, for as long as the upload should take: readings share the link."""
        duty, bid = self._duty, self._bid
        if not (duty and bid and self._bidder.sets_power):
            yield
            return
        try:
            await set_power(self._limits.transmit_command, duty.transmit_w)
            yield
            await asyncio.sleep(bid.costs.upload_s(upload_bits(model), duty.transmit_w))
        finally:
            await self.reset_power()

    def status(self) -> dict[str, Any]:
        shown: dict[str, Any] = {}
        if bid := self._bid:
            shown |= {"step_ms": round(1000 * bid.costs.step_s, 3), "report_ms": round(1000 * bid.costs.score_s)}
            shown |= {} if bid.item is None else {"type": self._bidder.type + 1, "menu_item": bid.item + 1}
        if duty := self._duty:
            power = "transmit_w" if self._bidder.sets_power else "advised_transmit_w"
            shown |= {"steps": duty.steps, "cpu_share": round(duty.speed, 3), power: float(f"{duty.transmit_w:.3g}")}
        return shown

    async def _run(self, speed: float, job: Callable[..., T], model: Model, *arguments: object) -> tuple[T, float]:
        """With the clock at which it ran. Rests make up what the clock cannot."""
        with self._clock.slowed_to(speed) as clock:
            return await self._learner.call(jobs.paced, to_network(model), speed / clock, job, *arguments), clock
