"""Decides from the reports that the fleet has met a new task.

The sign is surprise, not entropy: a model can be sure and wrong, and traffic can be unpredictable and yet well served.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field

from .messages import Assessment
from .rules import Rules

#: Scores swing while a new column trains, so for this many rounds no other task is declared.
SETTLING_ROUNDS = 10
#: What is left of a gateway's usual surprise after each round in which it reports less.
FADE = 0.998
#: Any large fleet has a few odd sites, so this many reports ask for one more witness.
REPORTS_A_WITNESS = 50


@dataclass
class Usual:
    #: What the last new column did not cure at this gateway, and a further one would not either.
    surprise: float = 0.0
    surprised: bool = False


@dataclass
class Detector:
    usual: dict[str, Usual] = field(default_factory=dict)
    settling: int = 0

    def is_surprised(self, name: str) -> bool:
        """A new task's witnesses stay so while it settles, since they hold what the fleet has to learn."""
        return name in self.usual and self.usual[name].surprised

    def sees_new_task(self, rules: Rules, reports: Mapping[str, Assessment]) -> bool:
        for name, report in reports.items():
            usual = self.usual.setdefault(name, Usual())
            risen = report.surprise > usual.surprise + rules.surprise_rise
            usual.surprised = risen or (usual.surprised and self.settling > 0)
            if self.settling == 1:
                self.usual[name] = Usual(report.surprise)
            elif report.surprise < usual.surprise:
                usual.surprise *= FADE
        if self.settling:
            self.settling -= 1
            return False
        if sum(map(self.is_surprised, reports)) < rules.witnesses + len(reports) // REPORTS_A_WITNESS:
            return False
        self.settling = SETTLING_ROUNDS
        return True
