"""A gateway with no fleet, under its defaults, beside the same gateway with `learning: false`.

It reviews each hour as the daemon does. Probation is left out, so that whatever passes the gate counts.
"""

from statistics import fmean

from federation_recordings import BASE, FIRST_SITE, in_parallel, ordinary, ordinary_site

from modegate.agent.learning import alone as learning
from modegate.agent.learning.gate import judge
from modegate.agent.learning.history import History
from modegate.agent.scheduling.network_policy import load_network
from modegate.agent.simulation.fleet_sites import SimulatedGateway, as_int8, fleet_site

HOURS, NEW_SITES = 8, 6


def lived(site, learns):
    """Its coverage, and the hour of its first promotion."""
    gateway, running, episodes, first = SimulatedGateway(site, load_network()), BASE.network, (), None
    for hour in range(1, HOURS + 1):
        episodes += (gateway.episode(),)
        history = History(episodes)
        candidate = learns and hour < HOURS and learning.propose(running, history, BASE.anchors, hour)
        if candidate and judge(candidate, running, history, BASE.anchors, must_improve=True).accepted:
            running, gateway.labeller.network, first = candidate, as_int8(candidate, BASE), first or hour
    return 100 * gateway.receiver.result().coverage.overall, first


def gain(site):
    coverage, first = lived(site, learns=True)
    return (coverage - lived(site, learns=False)[0] if first else 0.0), first


def alone(report):
    # A gateway that is never surprised trains nothing, and decides exactly as it would without learning.
    surprised = [n for n, it in enumerate(ordinary()) if max(r.surprise for r in it.reports) >= learning.LEAST_SURPRISE]
    gains = [points for points, _ in in_parallel(gain, [ordinary_site(number, HOURS) for number in surprised])]
    report.note(f"alone: of {len(ordinary())} ordinary sites, those ever surprised", len(surprised))
    report.at_most("alone: most coverage lost on an ordinary site", max([0, *(-it for it in gains)]), 0.5, "points")
    found = in_parallel(gain, [fleet_site(FIRST_SITE + number, HOURS, 0) for number in range(NEW_SITES)])
    report.note(f"alone: of {NEW_SITES} sites with geophones, those that learned", sum(bool(it) for _, it in found))
    report.note(f"alone: ... at hours {[it for _, it in found]}; mean gain", fmean(it for it, _ in found), "points")
    report.at_least("alone: ... least gain", min(it for it, _ in found), -0.5, "points")
