"""Runs an int8 model. The only part of the network that the daemon loads."""

import sys
from pathlib import Path

import numpy as np

from .files import INT8_NAME, read_model_file
from .heads import HEADS, INPUT_STEP, OUTPUT_STEP, Floats, filtered
from .seal import check_seal

if sys.version_info >= (3, 12):
    from ai_edge_litert.interpreter import Interpreter, OpResolverType
else:
    from tflite_runtime.interpreter import Interpreter, OpResolverType

#: Resizing an interpreter reallocates it, so there is one for each of these numbers of rows.
BATCHES = (1, 2, 4, 8, 16, 32, 64)


class _Batch:
    def __init__(self, content: bytes, size: int) -> None:
        # The XNNPACK delegate announces itself on stderr, and rounds unlike the kernels that both runtimes share.
        self._interpreter = Interpreter(
            model_content=content,
            num_threads=1,
            experimental_op_resolver_type=OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
        )
        source = self._interpreter.get_input_details()[0]
        self._source = source["index"]
        self._result = self._interpreter.get_output_details()[0]["index"]
        self._rows = np.zeros((size, source["shape"][1]), np.int8)
        self._interpreter.resize_tensor_input(self._source, self._rows.shape)
        self._interpreter.allocate_tensors()

    def run(self, rows: Floats) -> Floats:
        count = len(rows)
        self._rows[:count] = np.rint(rows * (1 / INPUT_STEP))
        self._interpreter.set_tensor(self._source, self._rows)
        self._interpreter.invoke()
        heads: Floats = self._interpreter.get_tensor(self._result)[:count] * OUTPUT_STEP
        return heads.reshape(count, heads.shape[1] // HEADS, HEADS)


class Int8Network:
    """Scores rows whose every input lies between -1 and 1."""

    def __init__(self, content: bytes) -> None:
        batches = {size: _Batch(content, size) for size in BATCHES}
        self._fitting = [batches[min(size for size in BATCHES if size >= rows)] for rows in range(BATCHES[-1] + 1)]

    @classmethod
    def load(cls, path: Path, layout: int) -> "Int8Network":
        """Load a .tflite file, or the one in a model's folder, if it is whole and reads state vectors of `layout`."""
        if path.is_dir():
            path /= INT8_NAME
        content = read_model_file(path)
        check_seal(path, content, layout)
        return cls(content)

    def outputs(self, rows: Floats) -> Floats:
        """Every column's heads, as `[row, column, head]`."""
        most = BATCHES[-1]
        if len(rows) <= most:
            return self._fitting[len(rows)].run(rows)
        return np.concatenate([self.outputs(rows[start : start + most]) for start in range(0, len(rows), most)])

    def score(self, rows: Floats) -> Floats:
        """The matching column's heads, as `[row, head]`."""
        return filtered(self.outputs(rows))
