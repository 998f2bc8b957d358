"""What the aggregator must remember to resume a round, and what it records of each."""

from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from .detection import Detector, Usual
from .economy.accounts import Accounts
from .messages import Assessment

Phase = Literal["resting", "reporting", "training"]
Outcome = Literal["open", "averaged", "watched", "pinned", "no_quorum", "abandoned", "over_budget", "no_takers"]


@dataclass
class Member:
    """A gateway that has reported."""

    last_round: int = 0
    release: str = ""
    layout: int = 0
    #: Rounds in a row for which it was chosen.
    streak: int = 0
    accepted: int = 0
    refused: int = 0
    last_refusal: str | None = None


@dataclass
class RoundRecord:
    number: int = 0
    outcome: Outcome = "open"
    #: The model's version when it ended.
    version: int = 0
    #: Whether a new task was declared.
    grew: bool = False
    reports: dict[str, Assessment] = field(default_factory=dict)
    chosen: list[str] = field(default_factory=list)
    accepted: list[str] = field(default_factory=list)
    clipped: list[str] = field(default_factory=list)
    #: What the chosen were told to train.
    steps: int = 0
    #: Those who answered that they had nothing to teach.
    declined: list[str] = field(default_factory=list)
    refused: Counter[str] = field(default_factory=Counter)

    @classmethod
    def from_json(cls, given: dict[str, Any]) -> "RoundRecord":
        reports = {name: Assessment(*report) for name, report in given["reports"].items()}
        return replace(cls(**given), reports=reports, refused=Counter(given["refused"]))


@dataclass
class State:
    """Updates are left out: they count only when a round ends, and after a restart gateways send them again."""

    phase: Phase = "resting"
    round: RoundRecord = field(default_factory=RoundRecord)
    #: Whose updates went into the last round that ended.
    last_accepted: list[str] = field(default_factory=list)
    task_round: int = 0
    pinned: bool = False
    #: The latest version that the operator chose.
    forced_version: int = 0
    members: dict[str, Member] = field(default_factory=dict)
    detector: Detector = field(default_factory=Detector)
    recent_lengths: list[float] = field(default_factory=list)
    refused: Counter[str] = field(default_factory=Counter)
    accounts: Accounts = field(default_factory=Accounts)
    #: A site that may not grow columns itself has met a new task.
    wants_column: bool = False

    @classmethod
    def from_json(cls, given: dict[str, Any]) -> "State":
        usual = {name: Usual(**scores) for name, scores in given["detector"]["usual"].items()}
        parts: dict[str, Any] = {
            "round": RoundRecord.from_json(given["round"]),
            "members": {name: Member(**member) for name, member in given["members"].items()},
            "detector": Detector(**given["detector"] | {"usual": usual}),
            "refused": Counter(given["refused"]),
            "accounts": Accounts.from_json(given["accounts"]),
        }
        return cls(**given | parts)
