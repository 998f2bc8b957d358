"""A fleet's model: columns of named arrays, each known by the hash of its content."""

import hashlib
import json
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from ...models.heads import Floats

Weights = Mapping[str, Floats]
Vector = Floats


def flattened(weights: Weights) -> Vector:
    return np.concatenate([weights[name].ravel() for name in sorted(weights)], dtype=np.float32)


def read_arrays(content: bytes) -> dict[str, NDArray[np.generic]]:
    """Raises `ValueError` unless this is safetensors."""
    try:
        return safetensors.numpy.load(content)
    except (safetensors.SafetensorError, KeyError, TypeError) as error:  # the last two: a type that numpy lacks
        raise ValueError("not safetensors") from error


@dataclass(frozen=True, eq=False)
class Column:
    """Never change the arrays of one: its digest is kept."""

    task: str
    weights: Weights

    @cached_property
    def vector(self) -> Vector:
        return flattened(self.weights)

    @cached_property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        return {name: self.weights[name].shape for name in sorted(self.weights)}

    @cached_property
    def digest(self) -> str:
        digest = hashlib.sha256(json.dumps([self.task, self.shapes]).encode())
        digest.update(self.vector.data)
        return digest.hexdigest()

    def moved(self, difference: Vector) -> "Column":
        rest, weights = self.vector + difference, {}
        for name, shape in self.shapes.items():
            size = math.prod(shape)
            weights[name], rest = rest[:size].reshape(shape), rest[size:]
        return Column(self.task, weights)

    def to_bytes(self) -> bytes:
        return safetensors.numpy.save({name: np.array(array, np.float32) for name, array in self.weights.items()})

    @classmethod
    def from_bytes(cls, task: str, content: bytes) -> "Column":
        """Raises `ValueError`."""
        if not (arrays := read_arrays(content)):
            raise ValueError("no arrays")
        return cls(task, {name: array.astype(np.float32) for name, array in arrays.items()})


@dataclass(frozen=True, eq=False)
class Model:
    #: The version of the inputs. Gateways whose release makes another cannot run this model.
    layout: int
    columns: tuple[Column, ...]
    #: It only ever rises: a rollback is old columns under a new version.
    version: int = 1
    #: Whether the last column may train. The others never do.
    trainable: bool = True

    @property
    def active(self) -> Column:
        return self.columns[-1]

    @property
    def digests(self) -> tuple[str, ...]:
        return tuple(column.digest for column in self.columns)

    @cached_property
    def lineage(self) -> str:
        """What the active column stands on. An update makes sense only on the same."""
        return hashlib.sha256(json.dumps([self.layout, self.digests[:-1]]).encode()).hexdigest()[:16]

    def moved(self, difference: Vector) -> "Model":
        return replace(self, columns=(*self.columns[:-1], self.active.moved(difference)), version=self.version + 1)


#: Gives all the columns of a model that has a new one for a new task.
Grow = Callable[[Model, np.random.Generator], tuple[Column, ...]]
