"""What a column says of a row, and the filter that chooses which column to believe."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]

#: The policy: the logarithm of the factor on the row's worth.
GAIN = 0
#: The critic: the reward that the row is expected to earn.
VALUE = 1
#: For a window, the log-odds that it holds a reading. For other rows, the logarithm of the readings a second.
FORECAST = 2
#: The log-odds that the row comes from this column's task and not from an earlier one.
MATCH = 3
HEADS = 4

#: Inputs span -1 to 1 and outputs -8 to 8 in every model, so that int8 columns can be compared with each other.
INPUT_STEP = 1 / 127
OUTPUT_STEP = 1 / 16
OUTPUT_LIMIT = 127 * OUTPUT_STEP


def matching_columns(outputs: Floats) -> NDArray[np.intp]:
    """For each row of `outputs[row, column, head]`, the newest column that claims it, or else the first.

    The loudest column would be the wrong choice: an old one has never seen later tasks and fires on them too.
    """
    columns = np.arange(outputs.shape[1])
    return np.asarray(((outputs[:, :, MATCH] > 0) * columns).max(axis=1))


def filtered(outputs: Floats) -> Floats:
    """The heads of each row's matching column."""
    heads: Floats = outputs[np.arange(len(outputs)), matching_columns(outputs)]
    return heads


def sigmoid(x: Floats) -> Floats:
    return np.asarray(0.5 + 0.5 * np.tanh(0.5 * x))
