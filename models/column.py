"""One column: two hidden layers and the heads, with a sigmoid adapter from earlier columns into the upper two."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from .heads import HEADS, Floats, sigmoid

HIDDEN = 48
ADAPTER = 12
LAYERS = 3


def parameter_shapes(inputs: int, predecessors: int) -> dict[str, tuple[int, ...]]:
    widths = (inputs, HIDDEN, HIDDEN, HEADS)
    shapes: dict[str, tuple[int, ...]] = {}
    for layer in range(LAYERS):
        shapes[f"weight{layer}"] = (widths[layer], widths[layer + 1])
        shapes[f"bias{layer}"] = (widths[layer + 1],)
        if layer and predecessors:
            shapes[f"alpha{layer}"] = (predecessors,)
            shapes[f"adapter_weight{layer}"] = (predecessors * HIDDEN, ADAPTER)
            shapes[f"adapter_bias{layer}"] = (ADAPTER,)
            shapes[f"lateral{layer}"] = (ADAPTER, widths[layer + 1])
    return shapes


def parameter_count(inputs: int, predecessors: int) -> int:
    return sum(map(math.prod, parameter_shapes(inputs, predecessors).values()))


@dataclass
class Activations:
    """A forward pass. `layers` starts with the input and ends with the heads."""

    layers: list[Floats]
    borrowed: dict[int, Floats] = field(default_factory=dict)
    adapted: dict[int, Floats] = field(default_factory=dict)


class Column:
    """All parameters are views of the one vector `flat`, which is what optimisers step and workers share."""

    def __init__(self, task: str, inputs: int, predecessors: int, flat: Floats, ranges: Floats | None = None) -> None:
        self.task = task
        self.inputs = inputs
        self.predecessors = predecessors
        self.flat = flat
        self.parameters = self._views(flat)
        #: The top of each hidden layer's int8 range. It freezes with the weights, or old outputs would shift.
        self.ranges: Floats = np.ones(LAYERS - 1, np.float32) if ranges is None else ranges

    @classmethod
    def random(cls, task: str, inputs: int, predecessors: int, rng: np.random.Generator) -> "Column":
        """A column whose heads start at zero, so that it changes no worth until it has learned to."""
        column = cls(task, inputs, predecessors, np.zeros(parameter_count(inputs, predecessors), np.float32))
        for name, values in column.parameters.items():
            if name.startswith("alpha"):
                values[:] = 0.5
            elif name.startswith("adapter_weight") or name in ("weight0", "weight1"):
                values[:] = rng.normal(0, math.sqrt(2 / len(values)), values.shape)
        return column

    def with_parameters(self, flat: Floats) -> "Column":
        return Column(self.task, self.inputs, self.predecessors, flat, self.ranges)

    def adapter_weight(self, layer: int) -> Floats:
        """The adapter's matrix with each predecessor's scalar folded in."""
        alpha = np.repeat(self.parameters[f"alpha{layer}"], HIDDEN)
        return np.asarray(alpha[:, None] * self.parameters[f"adapter_weight{layer}"])

    def forward(self, rows: Floats, earlier: Sequence[Activations]) -> Activations:
        own = Activations([rows])
        for layer in range(LAYERS):
            total = own.layers[layer] @ self.parameters[f"weight{layer}"] + self.parameters[f"bias{layer}"]
            if layer and earlier:
                borrowed = own.borrowed[layer] = np.concatenate([other.layers[layer] for other in earlier], axis=1)
                own.adapted[layer] = sigmoid(
                    borrowed @ self.adapter_weight(layer) + self.parameters[f"adapter_bias{layer}"]
                )
                total += own.adapted[layer] @ self.parameters[f"lateral{layer}"]
            own.layers.append(total if layer == LAYERS - 1 else np.maximum(total, 0))
        return own

    def backward(self, own: Activations, error: Floats) -> Floats:
        """The gradient of `flat`, given that of the heads. Nothing flows into earlier columns."""
        flat = np.zeros_like(self.flat)
        gradient = self._views(flat)
        for layer in reversed(range(LAYERS)):
            gradient[f"weight{layer}"][:] = own.layers[layer].T @ error
            gradient[f"bias{layer}"][:] = error.sum(axis=0)
            if layer in own.adapted:
                adapted = own.adapted[layer]
                inner = error @ self.parameters[f"lateral{layer}"].T * adapted * (1 - adapted)
                folded = own.borrowed[layer].T @ inner
                by_predecessor = (folded * self.parameters[f"adapter_weight{layer}"]).reshape(self.predecessors, -1)
                alpha = np.repeat(self.parameters[f"alpha{layer}"], HIDDEN)
                gradient[f"lateral{layer}"][:] = adapted.T @ error
                gradient[f"adapter_weight{layer}"][:] = alpha[:, None] * folded
                gradient[f"adapter_bias{layer}"][:] = inner.sum(axis=0)
                gradient[f"alpha{layer}"][:] = by_predecessor.sum(axis=1)
            if layer:
                error = error @ self.parameters[f"weight{layer}"].T * (own.layers[layer] > 0)
        return flat

    def _views(self, flat: Floats) -> dict[str, Floats]:
        views = {}
        start = 0
        for name, shape in parameter_shapes(self.inputs, self.predecessors).items():
            end = start + math.prod(shape)
            views[name] = flat[start:end].reshape(shape)
            start = end
        return views
