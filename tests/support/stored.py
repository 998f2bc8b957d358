"""What the writer of stored samples and their tests have in common."""

import numpy as np

from modegate.agent.learning.base import load_base
from modegate.agent.learning.history import states_of
from modegate.agent.scheduling.network_policy import load_network


async def set_up_gateway(bench, release):
    await bench.add_radio("lora", "rak3172", payload="gas-node")
    bench.settings |= {
        "schedule": {"model": str(release / "model")},
        "sensors": {"ch4-return": {"radio": "lora", "address": 12}},
        "page": {"enabled": False},
    }


def heads_of(folder):
    """What the int8 model there says of a few of its own exemplars."""
    return np.round(load_network(folder).score(states_of(load_base(folder).anchors[:4])).astype(float), 4).tolist()
