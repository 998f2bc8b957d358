"""Gateways that teach the progressive network a new kind of traffic, on boards about ten times slower than a server."""

from functools import cache
from statistics import fmean

from modegate.agent.federation.economy.settings import Limits
from modegate.agent.federation.economy.terms import Timings
from modegate.agent.learning.base import load_base
from modegate.agent.simulation.fleet_stations import Station, recording, with_new_column
from modegate.agent.simulation.metered import Metered

TIMINGS = Timings(step_s=0.015, setup_s=3, score_s=3, loss_s=0.1)
#: Gateways share the recordings of this many sites, and a model is scored on some others.
SITES, UNSEEN_SITES, FIRST_SITE = 10, 4, 2000


class SharedStation(Station):
    """Scores each model once, however many gateways it stands for."""

    _scored = None, None

    def assess(self, model):
        if self._scored[0] != model.digests:
            self._scored = model.digests, super().assess(model)
        return self._scored[1]


@cache
def recordings():
    return [recording(FIRST_SITE + site, True) for site in range(SITES + UNSEEN_SITES)]


def network_gateways(count, seed, flat_out=False):
    """The first model, the gateways by name, and a model's mean loss at sites that did not train it."""
    base, limits = load_base(), Limits(cpu_share=(1, 1)) if flat_out else Limits()
    stations = [SharedStation(it, base, seed + site) for site, it in enumerate(recordings())]
    model, unseen = with_new_column(base, seed), stations[SITES:]
    for station in unseen:
        station.assess(model)
    gateways = {f"g{it}": Metered(stations[it % SITES], limits, TIMINGS, sets_power=False) for it in range(count)}
    return model, gateways, lambda model: fmean(it.slope(model.active.vector)[0] for it in unseen)
