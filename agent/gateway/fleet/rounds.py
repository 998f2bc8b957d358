"""Joins the gateway's end of a round to the broker and to the learner."""

import asyncio
import logging
import time
from typing import Any

from ...federation import topics
from ...federation.messages import Call
from ...federation.model import Model
from ...federation.participant import Participant
from ...federation.progressive import to_model, to_network
from ...scheduling.state_vectors import LAYOUT
from ...service.mqtt_connection import Message
from ..context import Context, joined
from ..learn.errors import LearningError
from ..learn.learner import Learner
from .marks import Marks
from .settings import FederationSettings
from .worker import Worker

log = logging.getLogger(__name__)


async def take_part(context: Context, settings: FederationSettings) -> None:
    learner = context.shared(Learner)
    with learner.federated():
        if not (base := await learner.base()):
            log.warning("this gateway has no model to learn with, so it takes no part in rounds")
            return
        await Member(context, learner, settings, to_model(base, LAYOUT)).run()


class Member:
    def __init__(self, context: Context, learner: Learner, settings: FederationSettings, base: Model) -> None:
        public_key = settings.public_key()
        self._context = context
        self._learner = learner
        self._base = base
        self._worker = Worker(learner, settings.limits)
        self._marks = Marks(context.config.settings.state_dir, public_key)
        self._participant = Participant(context.config.name, LAYOUT, public_key, base.columns, self._marks.newest)
        self._changed = asyncio.Event()
        self._doing: str | None = None
        self._heard_at: float | None = None
        self._verdict: str | None = None

    async def run(self) -> None:
        context = self._context
        await self._worker.reset_power()
        with (
            joined(context.status_parts, lambda: {"round": self._status()}),
            # Letters first, since the retained call may lead to one.
            context.subscribed(topics.to_gateway(context.config.name), self._received),
            context.subscribed(topics.CALL, self._received),
        ):
            while True:
                await self._changed.wait()
                self._changed.clear()
                while await self._do_next():
                    self._send()

    async def _do_next(self) -> bool:
        """What the fleet waits for comes first. Returns whether there was anything to do."""
        participant, marks, worker = self._participant, self._marks, self._worker
        model, call = participant.model, participant.call
        if participant.mark != marks.newest:
            marks.newest = participant.mark
            await marks.save()
        elif model and (ballot := participant.ballot_due):
            self._doing = "scoring others' updates"
            participant.judge(ballot, await worker.judge(model, participant.open_ballot(model)))
        elif due := participant.report_due:
            self._doing = "reporting"
            participant.report(due, *(await worker.assess(model, due.terms) if model else (None, None)))
        elif model and (order := participant.order_due):
            self._doing = "training"
            trained = await worker.train(model, order)
            async with worker.uploading(model):
                participant.update(order, model, trained)
                self._send()
        elif model and call and model.version > marks.offered:
            await self._offer(model, call)
            marks.offered = model.version
            await marks.save()
        else:
            self._doing = None
            return False
        return True

    async def _offer(self, model: Model, call: Call) -> None:
        # One that was away during a rollback must also leave the model that the operator withdrew.
        forced = call.forced_version == model.version or 0 < self._marks.offered < call.forced_version
        if model.digests == self._base.digests and not forced:
            return
        self._doing = "judging"
        try:
            verdict = await self._learner.offer(to_network(model), f"fleet-{model.version}", force=forced)
            self._verdict = f"model {model.version} {'taken' if verdict.accepted else 'left'}: {verdict.reason}"
        except LearningError as error:
            self._verdict = f"model {model.version} not judged: {error}"
            log.warning("fleet %s", self._verdict)

    def _received(self, message: Message) -> None:
        participant = self._participant
        participant.receive(message.payload)
        for reason in participant.refused:
            if not self._context.drops[f"fleet_{reason}"]:
                log.warning("refused a message from the aggregator: %s", reason.replace("_", " "))
            self._context.drops[f"fleet_{reason}"] += 1
        if not participant.refused:
            self._heard_at = time.monotonic()
        participant.refused.clear()
        self._send()
        self._changed.set()

    def _send(self) -> None:
        outgoing = self._participant.outgoing
        while outgoing:
            self._context.notify(Message(topics.from_gateway(self._participant.name), outgoing.pop(0)))

    def _status(self) -> dict[str, Any]:
        call = self._participant.call
        if not call or self._heard_at is None:
            return {"number": None, "state": "waiting for the aggregator"}
        if call.layout != LAYOUT:
            state = "standing aside: the fleet's model is for another release"
        else:
            state = self._doing or ("idle" if self._participant.model else "catching up")
        return {
            "number": call.round,
            "state": state,
            "model_version": call.version,
            "columns": len(call.digests),
            "aggregator_heard_ago_s": round(time.monotonic() - self._heard_at),
            "judged_version": self._marks.offered,
            "verdict": self._verdict,
            **self._worker.status(),
        }
