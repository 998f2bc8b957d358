"""How often the aggregator sees a new task, and how often one that is not there, by each of the scores in a report.

Fleets of 30 are drawn, with replacement, from the recorded gateways. Geophones come to six after the first hour.
"""

import random
from statistics import median

from federation_recordings import GATEWAYS, ROUNDS_AN_HOUR, TEACHERS, ordinary, with_geophones

from modegate.agent.federation.detection import Detector
from modegate.agent.federation.rules import Rules
from modegate.agent.simulation.fleet_sites import OLD_HOURS

FLEETS = 300
#: A score and its rise. The first is the published rule, and the last is ours.
RULES = (("entropy", 1.2), ("entropy", 0.05), ("cross_entropy", 0.2), ("surprise", Rules.surprise_rise))


def judged_by(score, reports):
    """Puts the rise of that score since the first hour where the detector looks."""
    if score == "surprise":
        return reports
    usual = getattr(reports[ROUNDS_AN_HOUR - 1], score)
    return [it._replace(surprise=(getattr(it, score) - usual) * (n >= ROUNDS_AN_HOUR)) for n, it in enumerate(reports)]


def alarms(fleet, rise):
    """The round of each, and its witnesses."""
    detector, rules = Detector(), Rules(surprise_rise=rise)
    for number, reports in enumerate(zip(*fleet, strict=True), 1):
        if detector.sees_new_task(rules, dict(enumerate(reports))):
            yield number, [it for it in range(len(fleet)) if detector.is_surprised(it)]


def rates(score, rise):
    """The percentages detected and of rounds with a false alarm, and the hours to each detection."""
    rng, hours, false = random.Random(0), [], 0
    calm = [judged_by(score, it.reports) for it in ordinary()]
    new = [judged_by(score, it.reports[(OLD_HOURS - 1) * ROUNDS_AN_HOUR :]) for it in with_geophones()]
    for _ in range(FLEETS):
        false += len(list(alarms(rng.choices(calm, k=GATEWAYS), rise)))
        fleet = rng.choices(new, k=TEACHERS) + rng.choices(calm, k=GATEWAYS - TEACHERS)
        found = [number for number, witnesses in alarms(fleet, rise) if min(witnesses) < TEACHERS]
        hours += [number / ROUNDS_AN_HOUR - 1 for number in found if number > ROUNDS_AN_HOUR][:1]
    return 100 * len(hours) / FLEETS, 100 * false / (FLEETS * len(calm[0])), hours


def detection(report):
    for score, rise in RULES[:-1]:
        detected, false, _ = rates(score, rise)
        report.note(f"detection, {score} rises {rise}: detected", detected, "%")
        report.note(f"detection, {score} rises {rise}: rounds with a false alarm", false, "%")
    detected, false, hours = rates(*RULES[-1])
    report.at_least("detection by surprise: detected", detected, 95, "%")
    report.at_most("detection by surprise: rounds with a false alarm", false, 1, "%")
    report.note("detection by surprise: median delay", median(hours or [float("nan")]), "h")
