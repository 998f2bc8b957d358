"""Leave-one-out scores: how much worse the new model does on other gateways' data without one gateway's update."""

import hashlib
import math
from collections.abc import Iterator, Mapping, Sequence
from statistics import median

from ..averaging import Contribution
from ..differences import compress, expand, most_bytes
from ..messages import Ballot, Judgement
from ..model import Model, Vector
from ..wire import RefusedError
from .accounts import Accounts, Credit
from .settings import ContractSettings

#: Keeps a ballot well inside what the broker and a gateway accept.
BALLOT_BYTES = 150_000
MOST_ON_A_BALLOT = 32
#: How much of a gateway's score its latest round makes.
FOLLOW = 0.25
#: Scores run from -1 to 1. Noise helps by chance about half the time, but by less than this.
LEAST_SCORE = 0.05
#: Each update costs several judges their time, so a larger round has only a sample judged.
MOST_JUDGED = 128


def ballot_size(model: Model) -> int:
    return max(min(BALLOT_BYTES // most_bytes(model.active.vector.size), MOST_ON_A_BALLOT), 1)


def judges_needed(settings: ContractSettings, model: Model, updates: int) -> int:
    """One more than the settings say, since nobody scores its own update."""
    groups = math.ceil(min(updates, MOST_JUDGED) / ballot_size(model))
    return (settings.judges + 1) * groups if settings.bonus_per_round else 0


def shifts_of(ballot: Ballot, content: bytes, model: Model) -> list[Vector]:
    """For a judge. Raises `ValueError`."""
    if hashlib.sha256(content).hexdigest() != ballot.digest or not 0 < ballot.count <= len(content):
        raise ValueError("not this ballot's")
    each = len(content) // ballot.count
    return [expand(content[at : at + each], model.active.vector.size) for at in range(0, len(content), each)]


def shared_out(bonus: float, scores: Mapping[str, float]) -> dict[str, float]:
    """With no score above chance, nothing is paid."""
    earning = {name: score for name, score in scores.items() if score > LEAST_SCORE}
    total = sum(earning.values())
    return {name: bonus * score / total for name, score in earning.items()}


class Jury:
    def __init__(self, settings: ContractSettings, accounts: Accounts) -> None:
        self._settings = settings
        self._accounts = accounts
        self._owners = {name: owner for owner, names in settings.owners.items() for name in names}

    def owner(self, name: str) -> str:
        return self._owners.get(name, name)

    def ballots(
        self, number: int, model: Model, updates: Mapping[str, Contribution], factors: Mapping[str, float]
    ) -> Iterator[tuple[Ballot, bytes]]:
        """`model` is the round's result. A ballot names no gateway."""
        accounts, names = self._accounts, [name for name in self._accounts.paces if name in updates][:MOST_JUDGED]
        if len(names) < 2 or not accounts.judges:
            return
        # Only its own part is taken back. A mean of the others would step further, and pay noise for damping it.
        size = model.active.vector.size
        shifts = {name: compress(-factors[name] * expand(updates[name].difference, size)) for name in names}
        groups = math.ceil(len(names) / ballot_size(model))
        accounts.judged_round, accounts.gains = number, {name: [] for name in names}
        for index, judge in enumerate(accounts.judges):
            others = [name for name in names[index % groups :: groups] if self.owner(name) != self.owner(judge)]
            if listed := sorted(others, key=lambda name: hashlib.sha256(shifts[name]).digest()):
                accounts.ballots[judge] = listed
                content = b"".join(shifts[name] for name in listed)
                yield Ballot(judge, number, model.version, len(listed), hashlib.sha256(content).hexdigest()), content

    def take(self, judge: str, judgement: Judgement) -> None:
        """Raises `RefusedError`."""
        accounts = self._accounts
        if judgement.round != accounts.judged_round or judge not in accounts.ballots:
            raise RefusedError("late_judgement")
        if len(judgement.gains) not in (0, len(accounts.ballots[judge])):
            raise RefusedError("malformed")
        for name, gain in zip(accounts.ballots.pop(judge), judgement.gains, strict=False):
            accounts.gains[name].append(gain)

    def settle(self) -> Sequence[Credit]:
        """Close the open bonus on the judgements that have come."""
        accounts, scores = self._accounts, self._accounts.scores
        judged = {name: median(gains) for name, gains in accounts.gains.items() if gains}
        accounts.gains, accounts.ballots = {}, {}
        # Gains shrink as the model learns, so each round's are put on one scale before they are smoothed.
        if not (scale := max(map(abs, judged.values()), default=0)):
            return []
        for name, gain in judged.items():
            scores[name] = (1 - FOLLOW) * scores.get(name, 0) + FOLLOW * gain / scale
        bonuses = shared_out(self._settings.bonus_per_round, {name: scores[name] for name in judged})
        return [Credit(accounts.judged_round, name, self.owner(name), bonus=it) for name, it in bonuses.items()]
