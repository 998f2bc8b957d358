"""A network's floating-point weights as a versioned safetensors file."""

import json
from pathlib import Path

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from .column import LAYERS, Column, parameter_count
from .errors import ModelError
from .files import RETRAIN, check_layout, read_model_file, replace_file
from .progressive import ProgressiveNetwork

FORMAT = 1


def save_weights(network: ProgressiveNetwork, path: Path, layout: int) -> None:
    replace_file(path, encode_weights(network, layout))


def load_weights(path: Path, layout: int) -> ProgressiveNetwork:
    return decode_weights(read_model_file(path), path, layout)


def encode_weights(network: ProgressiveNetwork, layout: int) -> bytes:
    tasks = [column.task for column in network.columns]
    about = {"format": FORMAT, "layout": layout, "inputs": network.active.inputs, "tasks": tasks}
    # A tensor, since safetensors gives a file's metadata only to a reader that maps it into memory.
    tensors = {"about": np.frombuffer(json.dumps(about).encode(), np.uint8)}
    columns = {
        f"{index}.{name}": values
        for index, column in enumerate(network.columns)
        for name, values in (("parameters", column.flat), ("ranges", column.ranges))
    }
    return safetensors.numpy.save({**tensors, **columns})


def decode_weights(content: bytes, path: Path, layout: int) -> ProgressiveNetwork:
    """`path` says in errors where the content came from."""
    try:
        tensors = safetensors.numpy.load(content)
        about = json.loads(tensors["about"].tobytes())
        if about["format"] != FORMAT:
            raise ModelError(f"{path}: has format {about['format']}, but this release reads format {FORMAT}. {RETRAIN}")
        check_layout(path, about["layout"], layout)
        columns = []
        for index, task in enumerate(about["tasks"]):
            flat = tensors[f"{index}.parameters"].astype(np.float32).reshape(parameter_count(about["inputs"], index))
            ranges = tensors[f"{index}.ranges"].astype(np.float32).reshape(LAYERS - 1)
            columns.append(Column(task, about["inputs"], index, flat, ranges))
    except (SafetensorError, KeyError, TypeError, ValueError) as error:
        raise ModelError(f"{path}: not the weights of a modegate model, or damaged. {RETRAIN}") from error
    if not columns or not all(np.isfinite([*column.flat, *column.ranges]).all() for column in columns):
        raise ModelError(f"{path}: its weights are missing or not finite. {RETRAIN}")
    return ProgressiveNetwork(tuple(columns))
