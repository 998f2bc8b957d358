"""Decides from the reports that the fleet has met a new task."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from .messages import Assessment
from .rules import Rules

#: How fast a gateway's usual scores follow its reports, while those are no surprise.
FOLLOW = 0.2
#: A surprise this many rounds old counts no more: it is that gateway's new normal.
SURPRISE_ROUNDS = 10
#: Scores swing while a new column trains, so for this many rounds none is a surprise.
SETTLING_ROUNDS = 10


@dataclass
class Usual:
    entropy: float
    cross_entropy: float
    surprised_rounds: int = 0


@dataclass
class Detector:
    """Each gateway is compared with its own past, since one site's calm is another's chaos."""

    usual: dict[str, Usual] = field(default_factory=dict)
    settling: int = 0

    def is_surprised(self, name: str) -> bool:
        return name in self.usual and self.usual[name].surprised_rounds > 0

    def sees_new_task(self, rules: Rules, reports: Mapping[str, Assessment]) -> bool:
        for name, report in reports.items():
            usual = self.usual.get(name)
            if self.settling or not usual or usual.surprised_rounds >= SURPRISE_ROUNDS:
                self.usual[name] = Usual(report.entropy, report.cross_entropy)
            elif (
                report.entropy - usual.entropy > rules.entropy_rise
                or report.cross_entropy - usual.cross_entropy > rules.cross_entropy_rise
            ):
                usual.surprised_rounds += 1
            else:
                usual.surprised_rounds = 0
                usual.entropy += FOLLOW * (report.entropy - usual.entropy)
                usual.cross_entropy += FOLLOW * (report.cross_entropy - usual.cross_entropy)
        self.settling = max(self.settling - 1, 0)
        if sum(map(self.is_surprised, reports)) < rules.witnesses:
            return False
        self.settling = SETTLING_ROUNDS
        return True
