"""Thirty simulated gateways train a new column: by each rule of selection, beside other methods, and with liars.

Each seed draws the six that have the geophones, the liars, and the sites on which models are tried. Rounds count from
the one that grows the column. Coverage is with the model that an honest gateway's gate has passed, and that gateway has
never met a geophone unless all have.
"""

from bisect import bisect
from functools import cache
from statistics import fmean, stdev

import numpy as np
from federation_recordings import BASE, GATEWAYS, TEACHERS, in_parallel, with_geophones

from modegate.agent.federation.local import LocalFleet
from modegate.agent.federation.messages import Trained
from modegate.agent.federation.progressive import to_column, to_network
from modegate.agent.federation.rules import Rules
from modegate.agent.learning import alone, local
from modegate.agent.learning.history import History, states_of
from modegate.agent.scheduling.network_policy import default_appraiser
from modegate.agent.scheduling.replay import Receiver
from modegate.agent.scheduling.scheduler import Scheduler
from modegate.agent.scheduling.trace import Trace
from modegate.agent.simulation.fleet_sites import OLD_HOURS, as_int8, mean_heard, trial_scenes
from modegate.agent.simulation.fleet_stations import Station, with_new_column
from modegate.models.fitting import fit
from modegate.models.heads import HEADS

SEEDS = range(5)
ROUNDS, MOST_ROUNDS = 6, 30
#: A trial site runs the shipped model until the geophones come, and is scored from then on.
SITES, HOURS, SWAP_HOUR = 3, 2, 0.75
SELECTIONS = ("gated", "entropy", "random")
LIES = {
    "garbage": lambda change, rng: rng.normal(0, 10 ** rng.uniform(-2, 3), change.shape).astype(np.float32),
    "scaled": lambda change, _rng: 100 * change,
    "sign-flipped": lambda change, _rng: -10 * change,
}


class Liar:
    """It never declines an order."""

    def __init__(self, station, lie, rng):
        self.assess, self._station, self._lie, self._rng = station.assess, station, lie, rng

    def train(self, model, order):
        honest, start = self._station.train(model, order).weights, model.active.weights
        return Trained({key: it + self._lie(honest[key] - it, self._rng) for key, it in start.items()}, 10**6)


class PlainStation(Station):
    """Trains on all of its own rows, with no replay of old tasks and no distillation."""

    def train(self, model, order):
        network, rows, rng = to_network(model), self.history.part(held_out=False), np.random.default_rng(order.round)

        def draw():
            new = rng.choice(rows, local.HALF_BATCH, p=rows["weight"].astype(float) / rows["weight"].sum(dtype=float))
            batch = local.Batch(states_of(new["state"]), new, np.zeros((len(new), HEADS)))
            return batch.states, lambda heads: batch.error(np.tile(heads, (2, 1)))[: len(new)]

        fit(network, draw, order.steps, local.RATE)
        return Trained(to_column(network.active).weights, len(rows))


def coverage_after_swap(network, scene):
    appraiser, packets = default_appraiser(scene.rig, scene.hints), scene.trace.packets
    receiver = Receiver(scene.trace, Scheduler(scene.rig, hints=scene.hints, appraiser=appraiser))
    receiver.run_until(3600 * SWAP_HOUR)
    appraiser.network = network
    receiver.run_until(receiver.end_s)
    first = bisect(packets, 3600 * SWAP_HOUR, key=lambda packet: packet.start)
    return Trace(packets[first:]).coverage(index - first for index in receiver.result().heard if index >= first)


class Trial:
    def __init__(self, seed):
        self.seed = seed
        self._scenes = trial_scenes(SITES * len(SEEDS), HOURS, SWAP_HOUR)[seed :: len(SEEDS)]
        self._recordings = [with_geophones()[it].episodes for it in np.random.default_rng(seed).permutation(GATEWAYS)]
        self._heard = {}

    def heard(self, network):
        if (key := network.active.flat.tobytes()) not in self._heard:
            exported = as_int8(network, BASE)
            self._heard[key] = mean_heard([coverage_after_swap(exported, scene) for scene in self._scenes])
        return self._heard[key]

    def stations(self, teachers, kind=Station):
        return {
            f"g{number:02}": kind(episodes if number < teachers else episodes[:OLD_HOURS], BASE, number)
            for number, episodes in enumerate(self._recordings)
        }

    def rounds(self, selection=Rules.selection, teachers=TEACHERS, lie=None):
        """Gives the last gateway's model after each."""
        rng, learners = np.random.default_rng(self.seed), self.stations(teachers)
        *others, last = learners
        for name in rng.choice(others, GATEWAYS // 5 if lie else 0, replace=False):
            learners[name] = Liar(learners[name], LIES[lie], rng)
        fleet = LocalFleet(Rules(selection=selection), with_new_column(BASE, self.seed), learners, seed=self.seed)
        while True:
            if fleet.round().accepted:
                learners[last].offer(fleet.model)
            yield learners[last].running

    def at_the_end(self, networks):
        return self.heard([next(networks) for _ in range(ROUNDS)][-1])

    def plain(self):
        rules, learners = Rules(selection="random"), self.stations(TEACHERS, PlainStation)
        fleet = LocalFleet(rules, with_new_column(BASE, self.seed), learners, seed=self.seed, clip=False)
        while True:
            fleet.round()
            yield to_network(fleet.model)

    def trained_on(self, recordings):
        """In one place, on the rows that each of these gateways would train on."""
        network, rng = to_network(with_new_column(BASE, self.seed)), np.random.default_rng(self.seed)
        new, familiar = zip(*(local.new_and_familiar(network, History(it), rng) for it in recordings), strict=True)
        if not sum(map(len, new)):
            return self.heard(BASE.network)
        others = [BASE.anchors, rng.permutation(np.concatenate(familiar))[: local.MOST_FAMILIAR_ROWS]]
        replay = local.Replay(network, np.concatenate(new), others, History().exemplars, rng)
        fit(network, replay.draw, alone.STEPS, local.RATE)
        return self.heard(network)

    def compare(self):
        """What each method hears, and each rule's rounds to 90% of centralised training's gain on the new traffic."""
        shipped, central = self.heard(BASE.network), self.trained_on(self._recordings[:TEACHERS])
        goal = shipped.new + 0.9 * (central.new - shipped.new)
        heard = {
            "shipped model": shipped,
            "centralised": central,
            "one of the six alone": self.trained_on(self._recordings[:1]),
            "plain FedAvg": self.at_the_end(self.plain()),
            "federated": self.at_the_end(self.rounds()),
            "federated, all have it": self.at_the_end(self.rounds(teachers=GATEWAYS)),
        }
        needed = {}
        for selection in SELECTIONS:
            numbered = zip(range(1, MOST_ROUNDS), self.rounds(selection), strict=False)
            needed[selection] = next((n for n, network in numbered if self.heard(network).new >= goal), MOST_ROUNDS)
        return heard, needed


def _compare(seed):
    return Trial(seed).compare()


def _with_liars(case):
    seed, teachers, lie = case
    trial = Trial(seed)
    return trial.at_the_end(trial.rounds(teachers=teachers, lie=lie)).site


@cache
def comparisons():
    with_geophones()  # before the workers fork
    return list(zip(*in_parallel(_compare, SEEDS), strict=True))


def fleet(report):
    heard, needed = comparisons()
    for method in heard[0]:
        report.note(f"fleet, {method}: new traffic heard", 100 * fmean(it[method].new for it in heard), "%")
        report.note(f"fleet, {method}: coverage of its sites", 100 * fmean(it[method].site for it in heard), "%")
    rounds = {selection: [it[selection] for it in needed] for selection in SELECTIONS}
    for selection, counts in rounds.items():
        report.note(f"fleet, {selection}: rounds to 90% of the gain {counts}", fmean(counts))
    report.at_most(
        "fleet: the default's rounds, to random's", sum(rounds[Rules.selection]) / sum(rounds["random"]), 0.5
    )


def liars(report):
    honest = {GATEWAYS: "federated, all have it", TEACHERS: "federated"}
    for teachers, lie in (*((GATEWAYS, lie) for lie in LIES), (TEACHERS, "garbage")):
        after = in_parallel(_with_liars, [(seed, teachers, lie) for seed in SEEDS])
        lost = [100 * (it[honest[teachers]].site - site) for it, site in zip(comparisons()[0], after, strict=True)]
        name = f"a fifth {lie}, traffic at {teachers}: lost (s.e. {stdev(lost) / len(lost) ** 0.5:.1f})"
        report.at_most(name, fmean(lost), 1, "points")
