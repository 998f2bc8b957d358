"""What the aggregator must remember of budgets and contracts across a restart."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from .terms import Costs, Menu, Pace


class Credit(NamedTuple):
    round: int
    gateway: str
    owner: str
    reward: float = 0.0
    bonus: float = 0.0


@dataclass
class Accounts:
    #: The task that the spending is for.
    task: str = ""
    rounds: int = 0
    spent_s: float = 0.0
    spent_j: float = 0.0
    #: rho, beta, delta and eta, once gateways have trained on this task.
    estimates: list[float] = field(default_factory=list)
    #: The solver's last choice.
    best_steps: int = 0
    typical: Costs | None = None
    menu: Menu | None = None
    #: Why the last round could not train, if it was for a budget or for want of a menu.
    obstacle: str | None = None

    #: The last orders: their steps, each gateway's pace, and the reward for delivering.
    steps: int = 0
    paces: dict[str, Pace] = field(default_factory=dict)
    promised: dict[str, float] = field(default_factory=dict)
    #: The time already charged for the open round, and the most that it may take.
    charged_s: float = 0.0
    allowed_s: float = 0.0

    judges: list[str] = field(default_factory=list)
    #: The round whose bonus is open, whose updates each judge has yet to score, and each update's scores so far.
    judged_round: int = 0
    ballots: dict[str, list[str]] = field(default_factory=dict)
    gains: dict[str, list[float]] = field(default_factory=dict)
    #: Each gateway's contribution, smoothed over rounds.
    scores: dict[str, float] = field(default_factory=dict)

    @classmethod
    def from_json(cls, given: dict[str, Any]) -> "Accounts":
        accounts = cls(**given)
        accounts.paces = {name: Pace(**pace) for name, pace in given["paces"].items()}
        if typical := given["typical"]:
            accounts.typical = Costs(**typical)
        if menu := given["menu"]:
            accounts.menu = Menu(**menu | {key: tuple(menu[key]) for key in ("types", "speeds", "rewards")})
        return accounts
