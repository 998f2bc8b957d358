"""Hours that gateways lived through in replay with the shipped model, which several parts of the benchmark share."""

from functools import cache
from multiprocessing import get_context
from typing import NamedTuple

from modegate.agent.federation.messages import Assessment
from modegate.agent.federation.rules import Rules
from modegate.agent.learning.base import load_base
from modegate.agent.learning.history import EPISODE_S, Episode, History
from modegate.agent.learning.scoring import score
from modegate.agent.scheduling.network_policy import load_network
from modegate.agent.simulation.fleet_sites import OLD_HOURS, SimulatedGateway, fleet_site
from modegate.agent.simulation.fleet_stations import NEW_HOURS
from modegate.agent.simulation.random_sites import TRAFFIC_KINDS, random_site

BASE = load_base()
GATEWAYS, TEACHERS = 30, 6
ORDINARY_SITES, ORDINARY_HOURS = 60, 4
ROUNDS_AN_HOUR = round(EPISODE_S / Rules.every_s)
#: Nothing was tuned on the sites from this one on.
FIRST_SITE = 2000


class Recording(NamedTuple):
    episodes: tuple[Episode, ...]
    #: What the gateway would have reported in each round.
    reports: list[Assessment]


def record(site):
    gateway, episodes, reports = SimulatedGateway(site, load_network()), (), []
    for number in range(1, round(site.duration_s / Rules.every_s) + 1):
        gateway.listen(Rules.every_s)
        reports.append(Assessment(*score(BASE.network, History((*episodes, gateway.labeller.episode(gateway.now))))))
        if number % ROUNDS_AN_HOUR == 0:
            episodes += (gateway.labeller.end_episode(gateway.now),)
    return Recording(episodes, reports)


def in_parallel(function, arguments):
    with get_context("fork").Pool() as pool:  # workers inherit the recordings
        return pool.map(function, arguments, chunksize=1)


def ordinary_site(number, hours=ORDINARY_HOURS):
    """Of the kinds that the shipped model knows, with their deaths, bursts and interference."""
    return random_site(FIRST_SITE + number, TRAFFIC_KINDS[number % len(TRAFFIC_KINDS)], hours * EPISODE_S)


@cache
def with_geophones():
    return in_parallel(
        record, [fleet_site(FIRST_SITE + it, OLD_HOURS + NEW_HOURS, OLD_HOURS) for it in range(GATEWAYS)]
    )


@cache
def ordinary():
    return in_parallel(record, map(ordinary_site, range(ORDINARY_SITES)))
