"""A simulated fleet meets new traffic, round by round, on the aggregator's own logic."""

from collections.abc import Iterator, Mapping
from itertools import count
from statistics import fmean
from typing import NamedTuple

from ..federation.local import LocalFleet
from ..federation.progressive import grow, to_model
from ..federation.rules import Rules
from ..federation.state import RoundRecord
from ..learning.base import Base
from ..scheduling.state_vectors import LAYOUT
from .fleet_sites import OLD_HOURS, Heard, as_int8, heard_with, trial_scenes
from .fleet_stations import Station


class Scores(NamedTuple):
    """Means over some gateways' reports."""

    entropy: float
    cross_entropy: float
    surprise: float


class Step(NamedTuple):
    record: RoundRecord
    with_new_traffic: Scores
    others: Scores
    #: On sites that have the new traffic, with the model that a gateway which never met it then runs.
    heard: Heard


def course(stations: Mapping[str, Station], rules: Rules, base: Base, seed: int) -> Iterator[Step]:
    """An hour passes with each round, until the recordings end. At least one of them must lack the new traffic."""
    fleet = LocalFleet(rules, to_model(base.network, LAYOUT), stations, grow=grow, seed=seed)
    teachers = {name for name, station in stations.items() if station.hours > OLD_HOURS}
    bystander = stations[max(stations.keys() - teachers)]
    scenes, tried = trial_scenes(), bystander.running
    heard = heard_with(as_int8(tried, base), scenes)
    for hours in count(1):
        for station in stations.values():
            station.hours = hours
        record = fleet.round()
        if record.accepted:
            bystander.offer(fleet.model)
        if bystander.running is not tried:
            tried = bystander.running
            heard = heard_with(as_int8(tried, base), scenes)
        yield Step(record, _mean(record, teachers), _mean(record, stations.keys() - teachers), heard)


def _mean(record: RoundRecord, names: set[str]) -> Scores:
    reports = [record.reports[name] for name in names]
    return Scores(*(fmean(getattr(report, score) for report in reports) for score in Scores._fields))
