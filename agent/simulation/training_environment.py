"""Replays sites through the gateway's own scheduler, and tells training what came of each row."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...models.heads import GAIN, Floats
from ..learning.experience import Experience, joined
from ..scheduling.network_policy import Network, NetworkAppraiser
from ..scheduling.replay import Replay, replay
from ..scheduling.rows import Appraiser, Row
from ..scheduling.scheduler import Scheduler
from ..scheduling.trace import Trace
from .training_hindsight import Appraisal, Hindsight, sender_numbers
from .training_sites import OWN_TASK, Scene, own_scene, random_scene


@dataclass(frozen=True)
class SiteEnvironment:
    own_traces: Sequence[Trace] = ()

    def play(self, task: str, number: int, network: Network) -> Experience:
        scene = self._scene(task, number, validation=False)
        recorder = _Recorder(scene, network)
        heard = _replay(scene, recorder, number).heard
        hindsight = Hindsight(scene.trace, heard, recorder.appraisals)
        return joined([hindsight.experience(np.concatenate(recorder.states), np.concatenate(recorder.actions))])

    def coverage(self, task: str, number: int, network: Network | None) -> float:
        scene = self._scene(task, number, validation=True)
        appraiser = NetworkAppraiser(network, scene.rig, scene.hints) if network else None
        return _replay(scene, appraiser, number).coverage.overall

    def _scene(self, task: str, number: int, validation: bool) -> Scene:
        if task == OWN_TASK:
            return own_scene(self.own_traces, number, validation)
        return random_scene(task, number, validation)


def _replay(scene: Scene, appraiser: Appraiser | None, seed: int) -> Replay:
    policy = "pnn" if appraiser else "tracker"
    return replay(scene.trace, Scheduler(scene.rig, policy, hints=scene.hints, seed=seed, appraiser=appraiser))


class _Recorder:
    """Stands on both sides of the gateway's appraiser, to note the rows that go in and the states that come out."""

    def __init__(self, scene: Scene, network: Network) -> None:
        self._network = network
        self._appraiser = NetworkAppraiser(self, scene.rig, scene.hints)
        self._senders = sender_numbers(scene.trace)
        self.appraisals: list[Appraisal] = []
        self.states: list[Floats] = []
        self.actions: list[Floats] = []

    def gains(self, now: float, rows: list[Row]) -> Sequence[float]:
        for row in rows:
            sender = self._senders[row.track.sender] if row.track else -1
            belief = row.rhythm.weight if row.rhythm else 0.0
            self.appraisals.append(
                Appraisal(now, row.kind, row.mode, sender, row.worth, row.chance, row.centre, row.spread_s, belief)
            )
        return self._appraiser.gains(now, rows)

    def score(self, rows: Floats) -> Floats:
        heads = self._network.score(rows)
        self.states.append(rows)
        self.actions.append(heads[:, GAIN])
        return heads
