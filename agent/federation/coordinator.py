"""The aggregator's end of a round: call for reports, choose, wait for updates, average, rest."""

from collections import Counter
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from .admission import admit
from .averaging import RECENT_LENGTHS, Contribution, average
from .detection import SETTLING_ROUNDS, Detector
from .differences import compress, expand
from .economy.accounts import Credit
from .messages import Assessment, Call, Judgement, Newer, Order, Report, Update, Wanted, WholeColumn
from .model import Column, Grow, Model
from .rules import MAX_GATEWAYS, Rules
from .selection import MAX_STREAK, choose
from .signing import Signer
from .state import Member, Outcome, RoundRecord, State
from .wire import RefusedError, decode, encode

if TYPE_CHECKING:
    from .economy.steering import Economy

#: How often in a round one gateway is sent columns, or its order again. Each reconnection needs one of each.
MAX_FAVOURS = 16
#: Refusals that say the gateway has answered its order, so that the round need not wait for it.
_SPOILT = ("wrong_lineage", "oversized", "malformed", "non_finite")


class Version(NamedTuple):
    model: Model
    reason: str
    #: Anything but the average of a round.
    milestone: bool


@dataclass
class Effects:
    """Store the first four before sending anything, or a restart could sign two models with one version."""

    state_changed: bool = False
    versions: list[Version] = field(default_factory=list)
    rounds: list[RoundRecord] = field(default_factory=list)
    credits: list[Credit] = field(default_factory=list)
    #: For every gateway, and to be retained.
    call: bytes | None = None
    letters: list[tuple[str, bytes]] = field(default_factory=list)


@lru_cache(maxsize=16)
def _letter_with(column: Column) -> bytes:
    """A whole fleet asks for a new column at once, and its letters must share one copy while they wait."""
    return encode(WholeColumn(column.task), column.to_bytes())


class Coordinator:
    """Call `tick` after `receive` and when `due` has come, and then act on `take_effects`."""

    def __init__(
        self,
        rules: Rules,
        signer: Signer,
        model: Model,
        state: State,
        *,
        grow: Grow | None,
        seed: int,
        now: float,
        clip: bool = True,
        economy: "Economy | None" = None,
    ) -> None:
        self.rules = rules
        self.model = model
        self.state = state
        self.economy = economy
        self._signer = signer
        self._grow = grow
        self._seed = seed
        self._clip = clip
        self._effects = Effects()
        self._difference = b""
        self._updates: dict[str, Contribution] = {}
        self._favours = Counter[str]()
        self._began = self._now = now
        self._awaited: set[str] | None = None
        self.due = now
        if state.phase == "reporting":
            self._await_reports(now)
        elif state.phase == "training":
            self._await_updates(now)

    def take_effects(self) -> Effects:
        effects, self._effects, self._difference = self._effects, Effects(), b""
        return effects

    def put_back(self, effects: Effects) -> None:
        """For when they could not be stored."""
        self._effects = effects

    def tick(self, now: float) -> None:
        self._now = now
        if self.state.phase == "reporting" and self._has_waited(now):
            self._choose(now)
        if self.state.phase == "training" and self._has_waited(now):
            self._average()
        if self.state.phase == "resting" and now >= self.due:
            self._open(now)

    def repeat(self, now: float) -> None:
        """After a break in the connection: say everything again, and allow the time again."""
        if self.state.phase == "reporting":
            self.due = now + self.rules.report_s
        elif self.state.phase == "training":
            self._await_updates(now)
        self._announce()

    def receive(self, name: str, payload: bytes) -> None:
        try:
            body, attachment = decode(payload, self._signer.public_key)
            if isinstance(body, Report):
                self._take_report(name, body)
            elif isinstance(body, Update):
                self._take_update(name, body, attachment)
            elif isinstance(body, Judgement):
                self._take_judgement(name, body)
            elif isinstance(body, Wanted):
                self._send_columns(name, body)
            elif isinstance(body, Newer):
                self._overtake(attachment)
            else:
                raise RefusedError("malformed")
        except RefusedError as error:
            self.state.refused[error.reason] += 1
            self.state.round.refused[error.reason] += 1
            if member := self.state.members.get(name):
                member.refused += 1
                member.last_refusal = error.reason

    def impose(self, model: Model, reason: str, *, pinned: bool = False, forced: bool = True) -> None:
        """Put other columns in place of the fleet's, under a new version."""
        self._abandon()
        self._adopt(replace(model, version=self.model.version + 1), reason)
        self.state.pinned, self.state.detector = pinned, Detector()
        self.state.forced_version = self.model.version if forced else 0
        self._announce()

    def follow(self, model: Model) -> None:
        """Go on from what a federation of sites has averaged."""
        self._abandon()
        state = self.state
        same_task = (model.lineage, model.active.task) == (self.model.lineage, self.model.active.task)
        if not same_task:
            state.wants_column, state.task_round, state.recent_lengths = False, 0, []
            state.detector.settling = SETTLING_ROUNDS  # or the same surprise would ask for another column
        if model.digests != self.model.digests:
            self.model = replace(model, version=self.model.version + 1)
            self._effects.versions.append(Version(self.model, "mean of the sites", milestone=not same_task))
        self._effects.state_changed, self._difference = True, b""
        self._announce()

    def unpin(self) -> None:
        self.state.pinned = False
        self._effects.state_changed = True

    def _has_waited(self, now: float) -> bool:
        judging = self.economy and self.state.phase == "reporting" and self.state.accounts.ballots
        return now >= self.due or (self._awaited == set() and not judging)

    def _open(self, now: float) -> None:
        self.state.round = RoundRecord(self.state.round.number + 1)
        self.state.phase, self._began = "reporting", now
        self._favours.clear()
        self._effects.state_changed = True
        self._await_reports(now)
        self._announce()

    def _await_reports(self, now: float) -> None:
        """Wait for those of the last round, or the whole time if they are too few to go on with."""
        number = self.state.round.number
        present = {name for name, member in self.state.members.items() if member.last_round >= number - 1}
        self._awaited = present if len(present) >= self.rules.quorum else None
        self.due = now + self.rules.report_s

    def _take_report(self, name: str, report: Report) -> None:
        state = self.state
        if report.round != state.round.number:
            raise RefusedError("stale_report")
        member = self._member(name)
        member.last_round, member.release, member.layout = report.round, report.release, report.layout
        if state.phase == "training" and self._awaited and name in self._awaited:  # it may have missed its order
            self._allow_favour(name)
            self._send_order(name)
        if state.phase != "reporting":
            return
        if report.samples and (report.version, report.layout) == (self.model.version, self.model.layout):
            scores = report.entropy, report.cross_entropy, report.surprise
            state.round.reports[name] = Assessment(*scores, report.samples)
            if self.economy and report.bid:
                self.economy.bids[name] = report.bid
        if self._awaited:
            self._awaited.discard(name)

    def _member(self, name: str) -> Member:
        members = self.state.members
        if name not in members and len(members) >= MAX_GATEWAYS:
            longest_away = min(members, key=lambda other: members[other].last_round)
            if members[longest_away].last_round >= self.state.round.number - 1:
                raise RefusedError("fleet_full")
            del members[longest_away]
            self.state.detector.usual.pop(longest_away, None)
        return members.setdefault(name, Member())

    def _choose(self, now: float) -> None:
        state, record = self.state, self.state.round
        self._settle_bonus()
        if state.pinned or len(record.reports) < self.rules.quorum:
            self._end("pinned" if state.pinned else "no_quorum")
            return
        rng = np.random.default_rng([self._seed, record.number])
        if state.detector.sees_new_task(self.rules, record.reports):
            record.grew, state.task_round = True, 0
            self._add_column(rng)
        if not self.model.trainable:
            self._end("watched")
            return
        tired = {name for name, member in state.members.items() if member.streak >= MAX_STREAK}
        among = partial(
            choose,
            self.rules,
            task_round=state.task_round,
            tired=tired,
            is_surprised=state.detector.is_surprised,
            rng=rng,
        )
        if not self.economy:
            record.chosen, record.steps = among(record.reports), self.rules.steps
        elif outcome := self.economy.recruit(self.model, record, among, now - self._began, rng):
            self._end(outcome)
            return
        chosen = set(record.chosen)
        for name, member in state.members.items():
            member.streak = member.streak + 1 if name in chosen else 0
        state.phase = "training"
        state.task_round += 1
        self._effects.state_changed = True
        self._await_updates(now)

    def _add_column(self, rng: np.random.Generator) -> None:
        model = self.model
        self.state.recent_lengths = []
        if self._grow:
            self._adopt(Model(model.layout, self._grow(model, rng), model.version + 1), "new task")
            self._announce()
        else:
            self.state.wants_column = True

    def _await_updates(self, now: float) -> None:
        self._awaited = set(self.state.round.chosen) - {*self._updates, *self.state.round.declined}
        self.due = now + (self.economy.deadline_s(now - self._began) if self.economy else self.rules.deadline_s)
        for name in sorted(self._awaited):
            self._send_order(name)

    def _take_update(self, name: str, update: Update, content: bytes) -> None:
        answered = self.state.phase == "training" and update.round == self.state.round.number
        try:
            if contribution := admit(self.state, self.model, self._updates, name, update, content):
                self._updates[name] = contribution
                if self.economy and update.probe:
                    self.economy.probes[name] = update.probe
            else:
                self.state.round.declined.append(name)
        except RefusedError as error:
            answered &= error.reason in _SPOILT
            raise
        finally:
            if answered and self._awaited:
                self._awaited.discard(name)

    def _average(self) -> None:
        state, updates = self.state, self._updates
        if len(updates) < self.rules.quorum:  # a fleet that has nothing to learn is not a failing one
            self._end("no_quorum" if len(updates) + len(state.round.declined) < self.rules.quorum else "watched")
            return
        mean, state.round.clipped, factors = average(self.model.active, updates, state.recent_lengths, self._clip)
        state.round.accepted = sorted(updates)
        state.recent_lengths += [updates[name].length for name in state.round.accepted]
        del state.recent_lengths[: -max(RECENT_LENGTHS, 3 * len(updates))]
        for name in updates:
            state.members[name].accepted += 1
        # The model moves by what gateways will read, so that all hold the same bits.
        difference = compress(mean)
        self._adopt(self.model.moved(expand(difference, mean.size)), f"round {state.round.number}", difference)
        if self.economy and (jury := self.economy.jury):
            for ballot, shifts in jury.ballots(state.round.number, self.model, updates, factors):
                self._effects.letters.append((ballot.gateway, encode(ballot, shifts, self._signer)))
        self._end("averaged")

    def _take_judgement(self, name: str, judgement: Judgement) -> None:
        if not (self.economy and self.economy.jury):
            raise RefusedError("late_judgement")
        self.economy.jury.take(name, judgement)
        if not self.state.accounts.ballots:
            self._settle_bonus()

    def _settle_bonus(self) -> None:
        if self.economy and self.economy.jury and self.state.accounts.gains:
            self._effects.credits += self.economy.jury.settle()
            self._effects.state_changed = True

    def _abandon(self) -> None:
        if self.state.phase != "resting":
            self._end("abandoned")

    def _end(self, outcome: Outcome) -> None:
        state = self.state
        state.round.outcome, state.round.version = outcome, self.model.version
        state.phase, state.last_accepted = "resting", state.round.accepted
        self._updates, self._awaited = {}, None
        self.due = self._began + self.rules.every_s
        if self.economy:
            self._effects.credits += self.economy.close(self.model, state.round, self._now - self._began)
        self._effects.rounds.append(replace(state.round, refused=state.round.refused.copy()))
        self._effects.state_changed = True
        self._announce()

    def _adopt(self, model: Model, reason: str, difference: bytes = b"") -> None:
        self.model, self._difference = model, difference
        self._effects.versions.append(Version(model, reason, milestone=not difference))
        self._effects.state_changed = True

    def _call(self) -> Call:
        state, model = self.state, self.model
        asking, forced = state.phase != "resting", state.forced_version
        terms = self.economy.terms if self.economy and model.trainable else None
        about = model.version, model.layout, model.digests, model.trainable
        return Call(state.round.number, asking, *about, forced, terms)

    def _announce(self) -> None:
        self._effects.call = encode(self._call(), self._difference, self._signer)

    def _send_order(self, name: str) -> None:
        record, pace = self.state.round, self.state.accounts.paces.get(name) if self.economy else None
        order = Order(name, record.number, self.model.version, record.steps, pace)
        self._effects.letters.append((name, encode(order, signer=self._signer)))

    def _send_columns(self, name: str, wanted: Wanted) -> None:
        self._allow_favour(name)
        for column in self.model.columns:
            if column.digest in wanted.digests:
                self._effects.letters.append((name, _letter_with(column)))

    def _allow_favour(self, name: str) -> None:
        if self._favours[name] >= MAX_FAVOURS or (name not in self._favours and len(self._favours) >= MAX_GATEWAYS):
            raise RefusedError("too_often")
        self._favours[name] += 1

    def _overtake(self, proof: bytes) -> None:
        """Count on from a call that we signed and forgot, since gateways accept nothing older."""
        call, _ = decode(proof, self._signer.public_key)
        if not isinstance(call, Call):
            raise RefusedError("malformed")
        if not self._call().follows(call):
            self._abandon()
            self.state.round = RoundRecord(max(self.state.round.number, call.round), "abandoned")
            self._adopt(replace(self.model, version=call.version + 1), "renumbered after lost state")
            if self.state.pinned:
                self.state.forced_version = self.model.version
            self._announce()
