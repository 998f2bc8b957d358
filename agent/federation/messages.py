"""What the two ends of a round say. Times are never sent: a gateway may have no clock."""

from dataclasses import dataclass
from typing import NamedTuple

from .economy.terms import Bid, Pace, Probe, Terms
from .model import Weights


class Assessment(NamedTuple):
    """How a model does on a gateway's own data. `surprise` is how far outcomes were from what it expected."""

    entropy: float
    cross_entropy: float
    surprise: float
    samples: int


class Trained(NamedTuple):
    #: The whole active column.
    weights: Weights
    samples: int
    probe: Probe | None = None


@dataclass(frozen=True)
class Call:
    """Signed, to every gateway. It names the columns by hash, so whatever carries them needs no signature.

    Attached to a new version is the active column's difference from the one before, if it has one.
    """

    round: int
    #: Whether the round is open.
    asking: bool
    version: int
    layout: int
    digests: tuple[str, ...]
    trainable: bool
    #: The latest version that the operator chose, by a pin or a rollback, or 0.
    forced_version: int
    terms: Terms | None = None

    def follows(self, other: "Call") -> bool:
        """Whether this may replace `other`. Each call follows itself."""
        if self.version == other.version:
            return self.digests == other.digests and self.round >= other.round
        return self.version > other.version


@dataclass(frozen=True)
class Order:
    """Signed, to one chosen gateway."""

    gateway: str
    round: int
    version: int
    steps: int
    pace: Pace | None = None


@dataclass(frozen=True)
class Ballot:
    """Signed, to a judge. Attached are `count` differences, each of which takes one update out of the model."""

    gateway: str
    round: int
    version: int
    count: int
    #: Of the attachment.
    digest: str


@dataclass(frozen=True)
class Judgement:
    """How much each difference of a ballot raised the loss. Empty if the judge could not say."""

    round: int
    gains: tuple[float, ...]


@dataclass(frozen=True)
class WholeColumn:
    """To a gateway that asked, with the weights attached."""

    task: str


@dataclass(frozen=True)
class Report:
    """With no samples, it says only that the gateway need not be waited for."""

    round: int
    version: int
    release: str
    layout: int
    entropy: float
    cross_entropy: float
    surprise: float
    samples: int
    bid: Bid | None = None


@dataclass(frozen=True)
class Update:
    """Attached is the difference that training made to the active column."""

    round: int
    version: int
    lineage: str
    samples: int
    probe: Probe | None = None


@dataclass(frozen=True)
class Wanted:
    """The columns that a gateway lacks."""

    digests: tuple[str, ...]


@dataclass(frozen=True)
class Newer:
    """Attached is a signed call that the aggregator has forgotten, as it does when restored from a backup."""


Body = Call | Order | Ballot | WholeColumn | Report | Update | Judgement | Wanted | Newer
