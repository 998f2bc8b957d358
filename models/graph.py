"""Writes a graph of int8 operators in TFLite's flatbuffer format."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import flatbuffers
import numpy as np
import tflite
from numpy.typing import NDArray

from .heads import Floats

Operator = tflite.BuiltinOperator
#: The versions that take int8. tflite-runtime 2.14 refuses much newer ones.
VERSIONS = {Operator.FULLY_CONNECTED: 4, Operator.LOGISTIC: 2, Operator.CONCATENATION: 2, Operator.QUANTIZE: 2}
SCHEMA_VERSION = 3
#: The zero point of a tensor that is never negative.
UNSIGNED = -128


@dataclass(frozen=True)
class Tensor:
    index: int
    width: int
    scale: float
    zero_point: int


class Graph:
    """Every activation is `[1, width]`; the interpreter resizes the first dimension."""

    def __init__(self) -> None:
        self._builder = flatbuffers.Builder()
        self._tensors: list[int] = []
        self._operators: list[int] = []
        self._buffers = [self._table("Buffer")]  # by convention the first is empty

    def activation(self, width: int, scale: float, zero_point: int) -> Tensor:
        index = self._tensor((1, width), tflite.TensorType.INT8, scale, zero_point, buffer=0)
        return Tensor(index, width, scale, zero_point)

    def dense(self, source: Tensor, weight: Floats, bias: Floats, scale: float, zero_point: int) -> Tensor:
        """`source @ weight + bias`. An UNSIGNED result saturates at zero, which is a ReLU."""
        # Without the floor, tiny weights make the int32 bias overflow silently.
        floor = max(float(np.abs(bias).max()) / source.scale / 2**30, 1e-7)
        step = max(float(np.abs(weight).max()) / 127, floor)
        bias_step = step * source.scale
        weights = self._constant(np.rint(weight.T / step).astype(np.int8), tflite.TensorType.INT8, step)
        biases = self._constant(
            np.rint(bias.astype(np.float64) / bias_step).astype("<i4"), tflite.TensorType.INT32, bias_step
        )
        result = self.activation(len(bias), scale, zero_point)
        self._operator(Operator.FULLY_CONNECTED, [source.index, weights, biases], result, "FullyConnectedOptions")
        return result

    def sigmoid(self, source: Tensor) -> Tensor:
        result = self.activation(source.width, 1 / 256, UNSIGNED)  # the only scale that the builtin kernel takes
        self._operator(Operator.LOGISTIC, [source.index], result)
        return result

    def concatenate(self, parts: Sequence[Tensor]) -> Tensor:
        """The parts share a zero point. The operator also needs one scale, so they move to the coarsest."""
        if len(parts) == 1:
            return parts[0]
        scale = max(part.scale for part in parts)
        sources = [self._rescaled(part, scale).index for part in parts]
        result = self.activation(sum(part.width for part in parts), scale, parts[0].zero_point)
        self._operator(Operator.CONCATENATION, sources, result, "ConcatenationOptions", Axis=1)
        return result

    def finish(self, source: Tensor, result: Tensor) -> bytes:
        codes = [
            self._table("OperatorCode", DeprecatedBuiltinCode=code, BuiltinCode=code, Version=version)
            for code, version in VERSIONS.items()
        ]
        subgraph = self._table(
            "SubGraph",
            Tensors=self._tables(self._tensors),
            Inputs=self._numbers([source.index], "<i4"),
            Outputs=self._numbers([result.index], "<i4"),
            Operators=self._tables(self._operators),
        )
        model = self._table(
            "Model",
            Version=SCHEMA_VERSION,
            OperatorCodes=self._tables(codes),
            Subgraphs=self._tables([subgraph]),
            Buffers=self._tables(self._buffers),
        )
        self._builder.Finish(model, file_identifier=b"TFL3")
        return bytes(self._builder.Output())

    def _rescaled(self, source: Tensor, scale: float) -> Tensor:
        if source.scale == scale:
            return source
        result = self.activation(source.width, scale, source.zero_point)
        self._operator(Operator.QUANTIZE, [source.index], result)
        return result

    def _constant(self, values: NDArray[Any], kind: int, scale: float) -> int:
        self._builder.Prep(16, values.nbytes)  # ARM kernels read constants in place, with aligned loads
        self._buffers.append(self._table("Buffer", Data=self._builder.CreateByteVector(values.tobytes())))
        return self._tensor(values.shape, kind, scale, 0, buffer=len(self._buffers) - 1)

    def _tensor(self, shape: Sequence[int], kind: int, scale: float, zero_point: int, buffer: int) -> int:
        quantization = self._table(
            "QuantizationParameters", Scale=self._numbers([scale], "<f4"), ZeroPoint=self._numbers([zero_point], "<i8")
        )
        self._tensors.append(
            self._table(
                "Tensor",
                Name=self._builder.CreateString(str(len(self._tensors))),
                Shape=self._numbers(shape, "<i4"),
                Type=kind,
                Buffer=buffer,
                Quantization=quantization,
            )
        )
        return len(self._tensors) - 1

    def _operator(self, code: int, sources: Sequence[int], result: Tensor, options: str = "", **settings: int) -> None:
        fields = {
            "OpcodeIndex": list(VERSIONS).index(code),
            "Inputs": self._numbers(sources, "<i4"),
            "Outputs": self._numbers([result.index], "<i4"),
        }
        if options:
            fields["BuiltinOptionsType"] = getattr(tflite.BuiltinOptions, options)
            fields["BuiltinOptions"] = self._table(options, **settings)
        self._operators.append(self._table("Operator", **fields))

    def _table(self, name: str, /, **fields: int) -> int:
        """Call the schema's generated Start, Add and End functions for the table `name`."""
        getattr(tflite, f"{name}Start")(self._builder)
        for field, value in fields.items():
            getattr(tflite, f"{name}Add{field}")(self._builder, value)
        end: Callable[[Any], int] = getattr(tflite, f"{name}End")
        return end(self._builder)

    def _numbers(self, values: Sequence[float], dtype: str) -> int:
        return int(self._builder.CreateNumpyVector(np.array(values, dtype)))

    def _tables(self, offsets: Sequence[int]) -> int:
        self._builder.StartVector(4, len(offsets), 4)
        for offset in reversed(offsets):
            self._builder.PrependUOffsetTRelative(offset)
        return int(self._builder.EndVector())
