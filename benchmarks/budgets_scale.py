"""One aggregator, with a budget and contracts, and a thousand clients of a real Mosquitto with TLS and the ACL.

Each client is a gateway's real end of a round, on the real network's columns. It only skips the training.
"""

import asyncio
import resource
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
from federation_peers import cpu_s

from modegate.agent.aggregator import ledger
from modegate.agent.federation.economy.bidding import Bidder
from modegate.agent.federation.economy.settings import Limits
from modegate.agent.federation.economy.terms import SKETCH_SIZE, Probe
from modegate.agent.federation.messages import Trained
from support.budgets import Hireling
from support.fleet import Fleet, memory_mib

GATEWAYS, CHOSEN = 1000, 100
WARM_ROUNDS, ROUNDS = 10, 30
PATIENCE_S = 600


class Jitterer(Hireling):
    def __init__(self, rng):
        super().__init__()
        self.bidder = Bidder(Limits(snr_db=rng.uniform(10, 30), cpu_w=rng.uniform(1.2, 1.6)), sets_power=True)
        self._rng = rng

    def train(self, model, _order):
        weights = model.active.weights
        moved = weights["parameters"] + self._rng.normal(0, 0.01, weights["parameters"].size).astype(np.float32)
        probe = Probe(0.05, 0.2, 0.05, tuple(self._rng.normal(0, 0.06, SKETCH_SIZE).round(3).tolist()))
        return Trained({**weights, "parameters": moved}, self.samples, probe)


async def serve(folder):
    """For each full round: the aggregator's processor time, its peak memory so far, and the time that passed."""
    names, rng = [f"g{number}" for number in range(GATEWAYS)], np.random.default_rng(0)
    async with Fleet(folder, names, every_s=0, report_s=20, gateways_per_round=CHOSEN, quorum=CHOSEN) as fleet:
        fleet.settings["budget"] = {"time_s": 1e7, "energy_j": 1e7}
        fleet.settings["contracts"] = {"rewards_per_round": 1000, "bonus_per_round": 100}
        clients = [await fleet.stand_in(name, Jitterer(rng)) for name in names]
        for client in clients:
            client.learner.entropy += 5
        aggregator, watched, marks = await fleet.enter_async_context(fleet.aggregator()), clients[0].participant, {}
        async with asyncio.timeout(PATIENCE_S + 30 * ROUNDS):
            while len(marks) <= WARM_ROUNDS + ROUNDS:
                if watched.call and watched.call.version > 2:
                    pid = aggregator.child.pid
                    marks.setdefault(watched.call.round, (cpu_s([pid]), time.monotonic(), memory_mib(pid)))
                await asyncio.sleep(0.05)
        numbers = list(marks)[WARM_ROUNDS:]
        assert numbers[-1] - numbers[0] == ROUNDS
        records = [(await fleet.ask("round", number=number))[0] for number in numbers[:-1]]
        assert all((it["reports"], len(it["accepted"])) == (GATEWAYS, CHOSEN) for it in records)
        assert sum(it.bonus for it in ledger.entries(fleet.state_dir)) > 0
        await fleet.ask("status")
        return np.array([marks[number] for number in numbers]), memory_mib(aggregator.child.pid)


def scale(report):
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    with TemporaryDirectory() as scratch:
        marks, peak_mib = asyncio.run(serve(Path(scratch)))
    used_s, passed_s, grown_mib = np.diff(marks, axis=0).T
    name = f"{GATEWAYS:,} clients, {CHOSEN} chosen:"
    report.at_most(f"{name} aggregator's CPU in the worst round", max(used_s), 2, "s")
    report.note(f"{name} in the median round", median(used_s), "s")
    report.note(f"{name} its length, clients' work included", median(passed_s), "s")
    report.at_most(f"{name} aggregator's peak memory", peak_mib, 100, "MiB")
    report.at_most(f"{name} its growth over {ROUNDS} rounds", sum(grown_mib), 3, "MiB")
