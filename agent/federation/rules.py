"""How a fleet's rounds are run. This is also the `rounds` section of the aggregator's YAML."""

from dataclasses import dataclass
from typing import Annotated, Literal

from ...drivers.settings import About, SettingError

MAX_GATEWAYS = 5000
MAX_STEPS = 10_000
_DAY_S = 86_400


@dataclass(frozen=True, kw_only=True)
class Rules:
    every_s: Annotated[float, About("The time from one round's start to the next.", 0, 30 * _DAY_S)] = 600
    report_s: Annotated[float, About("How long to wait for the gateways' reports.", 0.1, _DAY_S)] = 60
    deadline_s: Annotated[float, About("How long the chosen gateways have to train.", 0.1, _DAY_S)] = 240
    gateways_per_round: Annotated[int, About("How many gateways train in a round.", 1, MAX_GATEWAYS)] = 5
    quorum: Annotated[int, About("With fewer updates than this, a round changes nothing.", 1, MAX_GATEWAYS)] = 2
    steps: Annotated[int, About("The training steps of each chosen gateway.", 1, MAX_STEPS)] = 100
    selection: Annotated[
        Literal["gated", "entropy", "random"], About("How gateways are chosen. `entropy` is Yang et al.'s algorithm 1.")
    ] = "gated"
    surprise_rise: Annotated[float, About("A gateway is surprised when its surprise rises this much.", 0)] = 0.09
    witnesses: Annotated[
        int, About("How many surprised gateways make a new task. Each 50 gateways add one.", 1, MAX_GATEWAYS)
    ] = 2

    def __post_init__(self) -> None:
        if self.quorum > self.gateways_per_round:
            advice = "Lower it, or raise `gateways_per_round`."
            raise SettingError("quorum", f"no round of {self.gateways_per_round} can meet it", advice)
