"""The progressive network as a fleet's model, and back."""

import numpy as np

from ...models import column as network_column
from ...models.progressive import ProgressiveNetwork
from ..learning import columns
from .model import Column, Model


def to_column(column: network_column.Column) -> Column:
    return Column(column.task, {"parameters": column.flat.copy(), "ranges": column.ranges.copy()})


def to_model(network: ProgressiveNetwork, layout: int) -> Model:
    """A fleet's first model. What it has learned stays frozen: the fleet trains only columns that it grew."""
    return Model(layout, tuple(map(to_column, network.columns)), trainable=False)


def to_network(model: Model) -> ProgressiveNetwork:
    """A copy, which may be trained in place."""
    fixed = network_column.parameter_count(0, 0)
    inputs = (model.columns[0].weights["parameters"].size - fixed) // network_column.HIDDEN
    return ProgressiveNetwork(
        tuple(
            network_column.Column(it.task, inputs, index, it.weights["parameters"].copy(), it.weights["ranges"].copy())
            for index, it in enumerate(model.columns)
        )
    )


def grow(model: Model, rng: np.random.Generator) -> tuple[Column, ...]:
    return tuple(map(to_column, columns.grow(to_network(model), f"fleet-{model.version + 1}", rng).columns))
