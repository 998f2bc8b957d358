"""Positions in a network of tunnels, and the way that a signal takes through it."""

import heapq
import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np

from ..scheduling.rig import Position
from .columns import Floats

NO_WAY_M = 1e9


class Tunnel:
    def __init__(self, points: Sequence[Position]) -> None:
        self.points = list(points)
        self.marks_m = np.cumsum([0.0, *(math.dist(*ends) for ends in pairwise(points))])
        self.length_m = float(self.marks_m[-1])

    def position(self, along_m: float) -> Position:
        x, y, z = (float(np.interp(along_m, self.marks_m, axis)) for axis in zip(*self.points, strict=True))
        return x, y, z

    def split(self, along_m: float) -> tuple["Tunnel", Position]:
        """The same tunnel with a point at `along_m`, and that point."""
        nearest = int(np.abs(self.marks_m - along_m).argmin())
        if abs(self.marks_m[nearest] - along_m) < 0.01:
            return self, self.points[nearest]
        index, point = int(np.searchsorted(self.marks_m, along_m)), self.position(along_m)
        return Tunnel([*self.points[:index], point, *self.points[index:]]), point


class Routes:
    """The shortest way from one gateway to everywhere. Rock lets nothing through."""

    def __init__(self, tunnels: Mapping[str, Tunnel], home: str, along_m: float) -> None:
        divided, self.position = tunnels[home].split(along_m)
        self._tunnels = {**tunnels, home: divided}
        self._reached = self._explore()
        self._ends = {name: self._stretch_ends(tunnel) for name, tunnel in self._tunnels.items()}

    def to(self, tunnel: str, along_m: Floats) -> tuple[Floats, Floats]:
        """Metres travelled, and right angles turned."""
        marks = self._tunnels[tunnel].marks_m
        stretch = np.searchsorted(marks[1:-1], along_m)
        near_m, near_turns, far_m, far_turns = self._ends[tunnel][:, stretch]
        onward, back = near_m + along_m - marks[stretch], far_m + marks[stretch + 1] - along_m
        # At a stretch's end both ways are as long, but one of them turns back on itself.
        goes_on = np.where(np.abs(onward - back) < 1e-6, near_turns <= far_turns, onward < back)
        return np.minimum(onward, back), np.where(goes_on, near_turns, far_turns)

    def _explore(self) -> dict[Position, tuple[float, float, Position]]:
        neighbours = defaultdict(list)
        for tunnel in self._tunnels.values():
            for one, other in pairwise(tunnel.points):
                neighbours[one].append(other)
                neighbours[other].append(one)
        reached: dict[Position, tuple[float, float, Position]] = {}
        frontier = [(0.0, 0.0, self.position, self.position)]
        while frontier:
            metres, turns, previous, point = heapq.heappop(frontier)
            if point not in reached:
                reached[point] = metres, turns, previous
                for onward in neighbours[point]:
                    step = metres + math.dist(point, onward), turns + _turn(previous, point, onward), point, onward
                    heapq.heappush(frontier, step)
        return reached

    def _stretch_ends(self, tunnel: Tunnel) -> Floats:
        return np.array([(*self._enter(a, b), *self._enter(b, a)) for a, b in pairwise(tunnel.points)]).T

    def _enter(self, point: Position, towards: Position) -> tuple[float, float]:
        metres, turns, previous = self._reached.get(point, (NO_WAY_M, 0.0, point))
        return metres, turns + _turn(previous, point, towards)


def _turn(before: Position, at: Position, after: Position) -> float:
    lengths = math.dist(before, at) * math.dist(at, after)
    if not lengths:
        return 0.0
    cosine = sum((b - a) * (c - b) for a, b, c in zip(before, at, after, strict=True)) / lengths
    return math.acos(max(-1.0, min(1.0, cosine))) / (math.pi / 2)
