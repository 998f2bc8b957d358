"""State vectors from all of a model's tasks. A later column learns from them which rows are not its own."""

from pathlib import Path

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from .errors import ModelError
from .files import RETRAIN, check_layout, read_model_file, replace_file
from .heads import INPUT_STEP, Floats


def save_exemplars(states: Floats, path: Path, layout: int) -> None:
    rounded = np.rint(states / INPUT_STEP).astype(np.int8)
    replace_file(path, safetensors.numpy.save({"layout": np.array([layout]), "states": rounded}))


def load_exemplars(path: Path, layout: int) -> Floats:
    try:
        tensors = safetensors.numpy.load(read_model_file(path))
        check_layout(path, tensors["layout"].item(), layout)
        return tensors["states"].astype(np.float32) * INPUT_STEP
    except (SafetensorError, KeyError, ValueError) as error:
        raise ModelError(f"{path}: not the exemplars of a modegate model, or damaged. {RETRAIN}") from error
