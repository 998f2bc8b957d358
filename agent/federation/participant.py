"""A gateway's end of a round. It says what work is due, and its owner does that work and hands back the result."""

from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress

from ... import __version__
from .differences import compress, expand
from .economy.contribution import shifts_of
from .economy.terms import Bid
from .messages import Assessment, Ballot, Call, Judgement, Newer, Order, Report, Trained, Update, Wanted, WholeColumn
from .model import Column, Model, Vector, flattened
from .rules import MAX_STEPS
from .wire import RefusedError, decode, encode


class Participant:
    def __init__(self, name: str, layout: int, public_key: bytes, columns: Iterable[Column] = (), mark: bytes = b""):
        """`columns` need not be fetched. `mark` is what that attribute held before a restart."""
        self.name = name
        self.layout = layout
        self.call: Call | None = None
        #: The model of `call`, once all its columns are here.
        self.model: Model | None = None
        #: The signed call of the newest model seen. Store it before using `model`: it is what stops a replay.
        self.mark = b""
        self.refused = Counter[str]()
        self.outgoing: list[bytes] = []
        self._public_key = public_key
        self._columns = {column.digest: column for column in columns}
        self._newest: Call | None = None
        self._newest_signed = b""
        self._order: Order | None = None
        self._report: tuple[int, bytes] | None = None
        self._update: tuple[Order, bytes] | None = None
        self._ballot: tuple[Ballot, bytes] | None = None
        self._judged = 0
        with suppress(RefusedError):  # none yet, or signed by a key that has since been replaced
            if isinstance(call := decode(mark, public_key)[0], Call):
                self._newest, self._newest_signed, self.mark = call, mark, mark

    @property
    def report_due(self) -> Call | None:
        call = self.call
        if not call or not call.asking or (self._report and self._report[0] == call.round):
            return None
        return call if self.model or call.layout != self.layout else None

    @property
    def order_due(self) -> Order | None:
        order, call = self._order, self.call
        if not order or not call or not self.model or (self._update and self._update[0] == order):
            return None
        return order if call.asking and (order.round, order.version) == (call.round, call.version) else None

    @property
    def ballot_due(self) -> Ballot | None:
        ballot, model = self._ballot and self._ballot[0], self.model
        return ballot if ballot and model and model.version == ballot.version else None

    def receive(self, payload: bytes) -> None:
        try:
            body, attachment = decode(payload, self._public_key)
            if isinstance(body, Call):
                self._take_call(body, payload[: len(payload) - len(attachment)], attachment)
            elif isinstance(body, Order):
                self._take_order(body)
            elif isinstance(body, Ballot):
                self._take_ballot(body, attachment)
            elif isinstance(body, WholeColumn):
                self._take_column(body.task, attachment)
            else:
                raise RefusedError("malformed")
        except RefusedError as error:
            self.refused[error.reason] += 1

    def report(self, call: Call, assessment: Assessment | None, bid: Bid | None = None) -> None:
        entropy, cross_entropy, surprise, samples = assessment or (0, 0, 0, 0)
        scores = float(entropy), float(cross_entropy), float(surprise), int(samples)
        self._report = call.round, encode(Report(call.round, call.version, __version__, self.layout, *scores, bid))
        self.outgoing.append(self._report[1])

    def update(self, order: Order, model: Model, trained: Trained | None) -> None:
        """`model` is the one that was trained. `None` declines, so that the round need not wait."""
        difference = compress(flattened(trained.weights) - model.active.vector) if trained else b""
        samples, probe = (int(trained.samples), trained.probe) if trained else (0, None)
        update = Update(order.round, order.version, model.lineage, samples, probe)
        self._update = order, encode(update, difference)
        self.outgoing.append(self._update[1])

    def open_ballot(self, model: Model) -> list[Vector]:
        """The differences of the ballot that is due, which is then due no more."""
        assert self._ballot
        (ballot, content), self._ballot = self._ballot, None
        self._judged = ballot.round
        try:
            return shifts_of(ballot, content, model)
        except ValueError:
            self.refused["malformed"] += 1
            return []

    def judge(self, ballot: Ballot, gains: Sequence[float]) -> None:
        self.outgoing.append(encode(Judgement(ballot.round, tuple(map(float, gains)))))

    def _take_ballot(self, ballot: Ballot, content: bytes) -> None:
        if ballot.gateway != self.name:
            raise RefusedError("malformed")
        if ballot.round <= self._judged:
            raise RefusedError("replayed")
        self._ballot = ballot, content

    def _take_call(self, call: Call, signed: bytes, difference: bytes) -> None:
        if self._newest and not call.follows(self._newest):
            self.outgoing.append(encode(Newer(), self._newest_signed))
            raise RefusedError("replayed")
        if not self._newest or call.version > self._newest.version:
            self.mark = signed
        again, earlier = call == self.call, self.model
        self.call, self._newest, self._newest_signed = call, call, signed
        if again and call.asking and self._report and self._report[0] == call.round:  # one end has reconnected
            self.outgoing.append(self._report[1])
        if earlier and earlier.version == call.version:
            return
        self.model = None
        if call.layout != self.layout:
            return
        if earlier and difference:
            with suppress(ValueError):  # if this is not the column that it is for, the hash will not match
                moved = earlier.active.moved(expand(difference, earlier.active.vector.size))
                self._columns[moved.digest] = moved
        self._columns = {digest: self._columns[digest] for digest in call.digests if digest in self._columns}
        if missing := self._assemble(call):
            self.outgoing.append(encode(Wanted(missing)))

    def _take_column(self, task: str, content: bytes) -> None:
        try:
            column = Column.from_bytes(task, content)
        except ValueError:
            raise RefusedError("malformed") from None
        if not self.call or column.digest not in self.call.digests:
            raise RefusedError("unknown_column")
        if not self.model and self.call.layout == self.layout:
            self._columns[column.digest] = column
            self._assemble(self.call)

    def _assemble(self, call: Call) -> tuple[str, ...]:
        """Returns the columns that are still missing."""
        if not (missing := tuple(digest for digest in call.digests if digest not in self._columns)):
            columns = tuple(self._columns[digest] for digest in call.digests)
            self.model = Model(call.layout, columns, call.version, call.trainable)
        return missing

    def _take_order(self, order: Order) -> None:
        if order.gateway != self.name or order.steps > MAX_STEPS:
            raise RefusedError("malformed")
        if self._newest and order.round < self._newest.round:
            raise RefusedError("replayed")
        self._order = order
        if self._update and self._update[0] == order:
            self.outgoing.append(self._update[1])
