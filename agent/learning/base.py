"""The model that a gateway starts from: the shipped one, or the one that its YAML names."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...models.exemplars import load_exemplars
from ...models.files import EXEMPLARS_NAME, SHIPPED, WEIGHTS_NAME
from ...models.progressive import ProgressiveNetwork
from ...models.weights import load_weights
from ..scheduling.state_vectors import LAYOUT
from .history import quantised


class Base(NamedTuple):
    network: ProgressiveNetwork
    #: State vectors of the tasks that it was trained on, which no later column may disturb.
    anchors: NDArray[np.int8]


def load_base(folder: Path = SHIPPED) -> Base:
    """Raises ModelError."""
    anchors = quantised(load_exemplars(folder / EXEMPLARS_NAME, LAYOUT))
    return Base(load_weights(folder / WEIGHTS_NAME, LAYOUT), anchors)
