"""Turns a progressive network into a full-integer int8 .tflite file, without TensorFlow."""

from pathlib import Path

import numpy as np

from .column import LAYERS, Column
from .files import INT8_NAME, WEIGHTS_NAME, replace_file
from .graph import UNSIGNED, Graph, Tensor
from .heads import INPUT_STEP, OUTPUT_STEP
from .progressive import ProgressiveNetwork
from .seal import sealed
from .weights import save_weights

#: An adapter's sum spans -8 to 8; beyond that an int8 sigmoid no longer changes.
ADAPTER_STEP = 1 / 16


def export_int8(network: ProgressiveNetwork, layout: int) -> bytes:
    """A sealed model from rows of inputs to every column's heads, side by side.

    A column's scales depend on itself and its predecessors alone, so a later column never changes its outputs.
    """
    graph = Graph()
    source = graph.activation(network.active.inputs, INPUT_STEP, 0)
    built: list[list[Tensor]] = []
    for column in network.columns:
        built.append(_add_column(graph, column, source, built))
    return sealed(graph.finish(source, graph.concatenate([layers[-1] for layers in built])), layout)


def save_model(network: ProgressiveNetwork, folder: Path, layout: int) -> None:
    """Write the weights that training continues from, and the int8 file that a gateway runs."""
    save_weights(network, folder / WEIGHTS_NAME, layout)
    replace_file(folder / INT8_NAME, export_int8(network, layout))


def _add_column(graph: Graph, column: Column, source: Tensor, earlier: list[list[Tensor]]) -> list[Tensor]:
    parameters = column.parameters
    results = [*((max(float(top) / 255, 1e-6), UNSIGNED) for top in column.ranges), (OUTPUT_STEP, 0)]
    layers = [source]
    for layer in range(LAYERS):
        inputs, weight = layers[layer], parameters[f"weight{layer}"]
        if layer and earlier:
            borrowed = graph.concatenate([other[layer] for other in earlier])
            total = graph.dense(
                borrowed, column.adapter_weight(layer), parameters[f"adapter_bias{layer}"], ADAPTER_STEP, 0
            )
            inputs = graph.concatenate([inputs, graph.sigmoid(total)])
            weight = np.concatenate([weight, parameters[f"lateral{layer}"]])
        layers.append(graph.dense(inputs, weight, parameters[f"bias{layer}"], *results[layer]))
    return layers
