"""Our end of the comparison with Flower: the real aggregator and a gateway's end of a round, on bare weights."""

import asyncio
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from modegate.agent.federation.messages import Assessment, Trained
from modegate.agent.federation.model import Column, Model
from modegate.agent.scheduling.state_vectors import LAYOUT


class Drifter:
    def __init__(self, seed, size):
        self._change = np.random.default_rng(seed).normal(0, 0.01, size).astype(np.float32)

    def assess(self, _model):
        return Assessment(0.1, 0.1, 0.0, 100)

    def train(self, model, _order):
        return Trained({"w": model.active.vector + self._change}, 100)


def aggregate(config, size):
    from modegate.agent.aggregator.config import load_config
    from modegate.agent.aggregator.process import run_aggregator

    base = Model(LAYOUT, (Column("bare", {"w": np.ones(size, np.float32)}),))
    run_aggregator(replace(load_config(config), base=base, grow=None))


async def take_part(part, size, port):
    from support.fleet import StandIn, broker_settings, running_session

    async with running_session(broker_settings(part, port)) as session:
        StandIn(session, part, Drifter(int(part.name), size))
        await asyncio.Future()


if __name__ == "__main__":
    role, path, size = sys.argv[1], Path(sys.argv[2]), int(sys.argv[3])
    if role == "server":
        aggregate(path, size)
    else:
        asyncio.run(take_part(path, size, int(sys.argv[4])))
