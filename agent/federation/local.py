"""A whole fleet in one process, on the same logic and the same bytes as the daemons."""

from collections.abc import Mapping, Sequence
from typing import Protocol, cast

import numpy as np

from .coordinator import Coordinator
from .economy.accounts import Credit
from .economy.settings import BudgetSettings, ContractSettings
from .economy.steering import Economy
from .economy.terms import Bid, Terms
from .key_files import KEY_BYTES
from .messages import Assessment, Order, Trained
from .model import Grow, Model, Vector
from .participant import Participant
from .rules import Rules
from .signing import Signer
from .state import RoundRecord, State


class Learner(Protocol):
    def assess(self, model: Model) -> Assessment | None: ...

    def train(self, model: Model, order: Order) -> Trained | None: ...


class Contractor(Learner, Protocol):
    """What a learner must be in a fleet that has a budget or contracts."""

    def bid(self, model: Model, terms: Terms, assessment: Assessment) -> Bid: ...

    def judge(self, model: Model, shifts: Sequence[Vector]) -> Sequence[float]: ...


def work(participant: Participant, learner: Learner) -> list[bytes]:
    """Do whatever is due, and return what is then to be sent."""
    model, contractor = participant.model, cast(Contractor, learner)
    if model and (ballot := participant.ballot_due):
        participant.judge(ballot, contractor.judge(model, participant.open_ballot(model)))
    if call := participant.report_due:
        assessment = learner.assess(model) if model else None
        bid = contractor.bid(model, call.terms, assessment) if model and assessment and call.terms else None
        participant.report(call, assessment, bid)
    if model and (order := participant.order_due):
        participant.update(order, model, learner.train(model, order))
    outgoing, participant.outgoing = participant.outgoing, []
    return outgoing


class LocalFleet:
    def __init__(
        self,
        rules: Rules,
        model: Model,
        learners: Mapping[str, Learner],
        *,
        grow: Grow | None = None,
        seed: int = 0,
        clip: bool = True,
        budget: BudgetSettings | None = None,
        contracts: ContractSettings | None = None,
    ) -> None:
        """Without `clip` this is plain FedAvg, for comparison."""
        signer = Signer(np.random.default_rng(seed).bytes(KEY_BYTES))
        self.learners = learners
        state = State()
        economy = Economy(budget, contracts, rules, state) if budget or contracts else None
        self.coordinator = Coordinator(
            rules, signer, model, state, grow=grow, seed=seed, now=0.0, clip=clip, economy=economy
        )
        self.credits: list[Credit] = []
        self.participants = {
            name: Participant(name, model.layout, signer.public_key, model.columns) for name in learners
        }
        #: Gateways that hear and say nothing.
        self.away: set[str] = set()
        self._now = 0.0

    @property
    def model(self) -> Model:
        return self.coordinator.model

    def round(self) -> RoundRecord:
        """Run one round to its end. Time leaps to the next deadline whenever nobody has anything to say."""
        coordinator = self.coordinator
        while True:
            coordinator.tick(self._now)
            effects = coordinator.take_effects()
            self.credits += effects.credits
            said = []
            calls = [(name, effects.call) for name in self.participants if effects.call]
            for name, payload in [*calls, *effects.letters]:
                if name not in self.away:
                    self.participants[name].receive(payload)
                    said += [(name, answer) for answer in work(self.participants[name], self.learners[name])]
            for name, payload in said:
                coordinator.receive(name, payload)
            if effects.rounds:
                return effects.rounds[-1]
            if not said:
                self._now = coordinator.due
