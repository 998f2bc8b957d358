"""Small progressive networks for tests."""

import numpy as np

from modegate.models.progressive import ProgressiveNetwork


def random_rows(count, inputs=10, seed=1):
    return np.random.default_rng(seed).uniform(-1, 1, (count, inputs)).astype(np.float32)


def random_network(columns, inputs=10, seed=0):
    """Calibrated, with no parameter left at zero."""
    rng = np.random.default_rng(seed)
    network = None
    for index in range(columns):
        task = f"task-{index}"
        network = network.grown(task, rng) if network else ProgressiveNetwork.first(task, inputs, rng)
        network.active.flat += rng.normal(0, 0.15, network.active.flat.shape).astype(np.float32)
        network.calibrate(random_rows(2000, inputs))
    return network
