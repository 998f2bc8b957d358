"""The part of a sensor's state vector that the YAML gives: where it is, how crowded it is there, what it measures."""

from collections.abc import Iterable
from math import dist, exp

import numpy as np

from .rig import Hint, Position

NEIGHBOURHOOD_M = 300.0
#: Kinds of data, grouped by how they tend to be sent. Any other kind is none of the three.
DATA_KINDS = {
    "air": {"gas", "airflow", "dust", "temperature", "humidity", "pressure"},
    "ground": {"vibration", "strain", "water"},
    "presence": {"tag", "person", "vehicle"},
}

#: Each feature with the value that maps to 0, as in `state_vectors`.
SURROUNDINGS = {
    "named": 0.05,
    "x": 1.0,
    "y": 1.0,
    "z": 1.0,
    "distance_m": 100.0,
    "neighbours": 10.0,
    **dict.fromkeys(DATA_KINDS, 0.05),
}
_NOWHERE = (1.0, 1.0, 1.0, 0.0)
UNKNOWN = (0.0, *_NOWHERE, 0.0, *(0.0 for _ in DATA_KINDS))


def surroundings(hints: Iterable[Hint], gateway_m: Position | None) -> dict[str, tuple[float, ...]]:
    named = list(hints)
    places = np.array([hint.position_m for hint in named if hint.position_m])
    return {
        hint.sender: (
            1.0,
            *(_bearing(hint.position_m, gateway_m) if hint.position_m and gateway_m else _NOWHERE),
            # A sensor counts itself, which keeps "alone" apart from "unknown".
            int((((places - hint.position_m) ** 2).sum(axis=1) <= NEIGHBOURHOOD_M**2).sum()) if hint.position_m else 0,
            *((hint.kind or "").lower() in kinds for kinds in DATA_KINDS.values()),
        )
        for hint in named
    }


def _bearing(sensor_m: Position, gateway_m: Position) -> tuple[float, ...]:
    """Offsets from the gateway, since a site's origin is arbitrary. The exponential makes them positive."""
    offsets = [exp(min((at - origin) / 100.0, 50.0)) for at, origin in zip(sensor_m, gateway_m, strict=True)]
    return (*offsets, dist(sensor_m, gateway_m) + 1.0)
