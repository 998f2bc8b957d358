"""Steers a coordinator's rounds by a budget, by contracts, or by both."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from operator import le
from statistics import median_low

import numpy as np

from ..messages import Assessment
from ..model import Model
from ..rules import Rules
from ..state import Outcome, RoundRecord, State
from .accounts import Accounts, Credit
from .allocation import Amount
from .bidding import upload_bits
from .contribution import Jury, ballot_size, judges_needed
from .convergence import Estimates, pooled
from .menus import DEADLINE_SHARE, draw_up, typical_costs
from .planner import InfeasibleError
from .settings import BudgetSettings, ContractSettings
from .spending import AGGREGATION_S, frame_for, spend
from .terms import Bid, Costs, Pace, Probe, Terms

#: A gateway that claims to be this much dearer than the median one is left out, or it could use up the budget alone.
DEAREST_RATIO = 100
#: How much of the estimates the latest round makes.
FOLLOW = 0.5

Choose = Callable[[Mapping[str, Assessment]], list[str]]


class Economy:
    def __init__(
        self, budget: BudgetSettings | None, contracts: ContractSettings | None, rules: Rules, state: State
    ) -> None:
        self.budget = budget
        self.contracts = contracts
        self.accounts: Accounts = state.accounts
        self.jury = Jury(contracts, self.accounts) if contracts else None
        #: Of the open round.
        self.bids: dict[str, Bid] = {}
        self.probes: dict[str, Probe] = {}
        self._rules = rules
        self._state = state
        if not contracts:
            self.accounts.menu, self.accounts.judges, self.accounts.ballots = None, [], {}
        self.accounts.obstacle = None  # it may be of other settings

    @property
    def terms(self) -> Terms:
        return Terms(self.accounts.menu)

    def recruit(
        self, model: Model, record: RoundRecord, choose: Choose, waited_s: float, rng: np.random.Generator
    ) -> Outcome | None:
        """Fill in who trains, on the terms that `accounts` then holds, or return why nobody does."""
        if record.grew or self.accounts.task != _task_of(model):
            self._begin_task(model)
        if record.grew:  # the bids were for the column before
            self.bids = {}
        willing = self._willing(model, record.reports)
        if len(willing) < self._rules.quorum:
            declined = self.accounts.menu and sum(bid.able for bid in self.bids.values()) >= self._rules.quorum
            return "no_takers" if declined else "watched"
        try:
            record.chosen = self._hire(model, choose(willing), list(willing), waited_s, rng)
        except InfeasibleError as error:
            self.accounts.obstacle = str(error)
            return "over_budget"
        record.steps = self.accounts.steps
        return None

    def _begin_task(self, model: Model) -> None:
        accounts = self.accounts
        accounts.task, accounts.rounds, accounts.spent_s, accounts.spent_j = _task_of(model), 0, 0.0, 0.0
        accounts.estimates, accounts.best_steps, accounts.obstacle = [], 0, None

    def _willing(self, model: Model, reports: Mapping[str, Assessment]) -> dict[str, Assessment]:
        """The reports of those that may be chosen."""
        menu, bits = self.accounts.menu, upload_bits(model)
        self.bids = _plausible({name: bid for name, bid in self.bids.items() if name in reports}, bits)
        able = {name: bid for name, bid in self.bids.items() if bid.able}
        if self.contracts:
            items = range(len(menu.speeds) if menu else 0)
            return {name: reports[name] for name, bid in able.items() if bid.item in items}
        least_steps, deadline_s = self.budget.steps[0] if self.budget else 0, self._rules.deadline_s
        quick = [name for name, bid in able.items() if _quickest_s(bid.costs, least_steps, bits) < deadline_s]
        # With too few left, the planner should see the slow ones and say that the deadline binds.
        return {name: reports[name] for name in (quick if len(quick) >= self._rules.quorum else able)}

    def _hire(
        self, model: Model, chosen: Sequence[str], willing: Sequence[str], waited_s: float, rng: np.random.Generator
    ) -> list[str]:
        """Those of `chosen` that train. Raises `InfeasibleError`."""
        accounts, menu = self.accounts, self.accounts.menu
        costs = self._under_contract(chosen) if menu else {name: self.bids[name].costs for name in chosen}
        if len(costs) < self._rules.quorum:
            raise InfeasibleError("Rewards bind: they do not pay for a quorum. Raise `contracts.rewards_per_round`.")
        if self.contracts:
            wanted = judges_needed(self.contracts, model, len(costs))
            accounts.judges = [willing[index] for index in rng.permutation(len(willing))[:wanted].tolist()]
        if self.budget:
            frame = frame_for(self._rules, upload_bits(model), [bid.costs for bid in self.bids.values()], waited_s)
            judged, judges = min(len(costs), ballot_size(model)), accounts.judges if menu else []
            judging_j = sum(self.bids[name].costs.judgement_j(judged) for name in judges)
            frame = replace(frame, overhead=Amount(frame.overhead.time_s, frame.overhead.energy_j + judging_j))
            spend(self.budget, accounts, frame, costs, menu.steps if menu else None)
            accounts.allowed_s -= AGGREGATION_S
        elif menu:
            accounts.steps = menu.steps
            accounts.paces = {name: Pace(it.max_speed, it.max_transmit_w) for name, it in costs.items()}
        accounts.rounds, accounts.obstacle = accounts.rounds + 1, None
        return list(costs)

    def deadline_s(self, waited_s: float) -> float:
        """A gateway that is slower than it said must not take the round past the time budget."""
        deadline_s, accounts = self._rules.deadline_s, self.accounts
        return min(deadline_s, accounts.allowed_s - waited_s) if accounts.charged_s else deadline_s

    def close(self, model: Model, record: RoundRecord, took_s: float) -> list[Credit]:
        """At a round's end. Returns the rewards that it earned."""
        accounts, jury = self.accounts, self.jury
        if accounts.charged_s:
            accounts.spent_s += max(min(took_s, accounts.allowed_s) - accounts.charged_s, 0)
        if probes := [self.probes[name] for name in record.accepted if name in self.probes]:
            latest = pooled(probes)
            earlier = Estimates(*accounts.estimates) if accounts.estimates else latest
            accounts.estimates = [old + FOLLOW * (new - old) for old, new in zip(earlier, latest, strict=True)]
        earned = {name: accounts.promised[name] for name in record.accepted if name in accounts.promised}
        if self.bids:
            accounts.typical = typical_costs([bid.costs for bid in self.bids.values()])
        self._draw_up(model, record)
        accounts.scores = {name: score for name, score in accounts.scores.items() if name in self._state.members}
        accounts.charged_s, accounts.promised, self.bids, self.probes = 0.0, {}, {}, {}
        return [Credit(record.number, name, jury.owner(name), reward) for name, reward in earned.items() if jury]

    def _under_contract(self, chosen: Sequence[str]) -> dict[str, Costs]:
        """The menu meets the reward budget on average. This makes every round meet it, and fixes the speeds."""
        accounts, menu, hired = self.accounts, self.accounts.menu, {}
        assert menu and self.contracts
        accounts.promised, left = {}, self.contracts.rewards_per_round
        for name in chosen:
            costs, item = self.bids[name].costs, self.bids[name].item or 0
            if menu.rewards[item] <= left * (1 + 1e-12):
                left -= menu.rewards[item]
                speed = min(max(menu.speeds[item], costs.min_speed), costs.max_speed)
                accounts.promised[name] = menu.rewards[item]
                hired[name] = replace(costs, min_speed=speed, max_speed=speed)
        return hired

    def _draw_up(self, model: Model, record: RoundRecord) -> None:
        """The next round's menu."""
        accounts, rules = self.accounts, self._rules
        if not (self.contracts and accounts.typical and self.bids):
            return
        steps = (accounts.best_steps or self.budget.steps[0]) if self.budget else rules.steps
        scores = [record.reports[name].cross_entropy for name, bid in self.bids.items() if bid.able]
        try:
            accounts.menu = draw_up(self.contracts, rules, accounts.typical, upload_bits(model), steps, scores)
        except InfeasibleError as error:
            accounts.menu, accounts.obstacle = None, str(error)


def _task_of(model: Model) -> str:
    return f"{model.lineage} {model.active.task}"


def _quickest_s(costs: Costs, steps: int, bits: float) -> float:
    return (costs.work_s(steps) / costs.max_speed + costs.upload_s(bits, costs.max_transmit_w)) / DEADLINE_SHARE


def _plausible(bids: Mapping[str, Bid], bits: float) -> dict[str, Bid]:
    def claims(it: Costs) -> tuple[float, ...]:
        sending_j = it.max_transmit_w * it.upload_s(bits, it.max_transmit_w)
        return it.work_j(it.step_s, it.min_speed), it.report_j() + it.judgement_j(1) + sending_j

    claimed = {name: claims(bid.costs) for name, bid in bids.items()}
    limits = [DEAREST_RATIO * median_low(column) for column in zip(*claimed.values(), strict=True)]
    return {name: bids[name] for name, own in claimed.items() if all(map(le, own, limits))}
