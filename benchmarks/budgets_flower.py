"""Two sites, each a real aggregator and broker, learn one column through a real Flower SuperLink.

All of it runs in a network namespace with only loopback.
"""

import asyncio
import json
import os
import sys
from contextlib import AsyncExitStack, closing
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from environments import FLOWER_PYTHON, install_flower
from isolation import in_namespace

from modegate.agent.aggregator.store import Store
from modegate.agent.learning.base import load_base
from support.fleet import Fleet, Process
from support.fleet_learners import Nudger
from support.mosquitto import is_listening
from support.waiting import eventually

APP = Path(__file__).parents[1] / "docs/flower-app"
ROUNDS, SITE_ROUNDS, PORT, PATIENCE_S = 3, 3, 8000, 600
SHIFTS = 0.03, 0.01
NAMES = ("a", "b", "c")


class Shifter(Nudger):
    """Moves the active column's first weight by its site's own amount."""

    def train(self, model, order):
        trained = super().train(model, order)
        trained.weights["parameters"][0] += self.target
        return trained


def means_taken(fleet):
    with closing(Store(fleet.state_dir, 10**5, 10**6)) as store:
        return [store.model(it["version"]) for it in store.models(10**5) if it["reason"] == "mean of the sites"]


async def federate(folder):
    def process(program, *arguments):
        return Process(folder / f"{program}.log", *map(str, arguments), python=programs / program)

    programs = FLOWER_PYTHON.parent
    os.environ.update(FLWR_HOME=str(folder), PATH=f"{programs}:{os.environ['PATH']}")
    (folder / "config.toml").write_text(f'[superlink.sites]\naddress = "127.0.0.1:{PORT}"\ninsecure = true\n')
    async with AsyncExitStack() as stack:
        enter, sites = stack.enter_async_context, []
        await enter(process("flower-superlink", "--insecure", "--disable-runtime-dependency-installation"))
        await eventually(lambda: is_listening(PORT), PATIENCE_S)
        for number, target in enumerate(SHIFTS):
            site = await enter(Fleet(folder / f"site-{number}", NAMES, every_s=0.5, report_s=2, gateways_per_round=3))
            site.settings["flower"] = True
            site.gateways = [await site.stand_in(name, Shifter(target)) for name in NAMES]
            await enter(site.aggregator())
            own = "--port", 9094 + number, "--node-config", f'state-dir="{site.state_dir}"'
            await enter(process("flower-supernode", "--insecure", "--superlink", f"127.0.0.1:{PORT}", *own))
            sites.append(site)
        await sites[0].show_new_task(sites[0].gateways)  # the other site never meets it
        settings = f"rounds={ROUNDS} site-rounds={SITE_ROUNDS} timeout-s={PATIENCE_S}"
        run = await enter(process("flwr", "run", APP, "sites", "--stream", "--run-config", settings))
        await asyncio.wait_for(run.child.wait(), PATIENCE_S)
        print(run.log.read_text(), file=sys.stderr)
        first, second = map(means_taken, sites)
        held = {it.participant.call.digests[:-1] for site in sites for it in site.gateways}
        moves = np.diff([[model.active.vector[0] for model in means] for means in (first, second)])
        return {
            "shared_means": len({it.digests for it in first} & {it.digests for it in second}),
            "columns_added": min(len(it[-1].columns) for it in (first, second)) - len(load_base().network.columns),
            "lineages": len(held),
            "error_of_mean": float(np.abs(moves / (SITE_ROUNDS * np.mean(SHIFTS)) - 1).max()),
        }


def flower(report):
    install_flower()
    figures = in_namespace(__file__)
    report.at_least("Flower: models that both sites took from the SuperLink", figures["shared_means"], ROUNDS)
    report.at_least("Flower: columns added at both, for one site's new task", figures["columns_added"], 1)
    report.at_most("Flower: and no more", figures["columns_added"], 1)
    report.at_most("Flower: sets of frozen columns among all gateways", figures["lineages"], 1)
    report.at_most("Flower: a weight's relative error from the sites' mean move", figures["error_of_mean"], 0.01)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        print(json.dumps(asyncio.run(federate(Path(scratch)))))
