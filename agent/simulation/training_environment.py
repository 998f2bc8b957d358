"""Replays sites through the gateway's own scheduler, and tells training what came of each row."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...models.heads import GAIN, Floats
from ..learning.experience import Experience, joined
from ..scheduling.neighbours import REPORT_EVERY_S
from ..scheduling.network_policy import Network, NetworkAppraiser
from ..scheduling.replay import Receiver, Replay, replay, replay_together
from ..scheduling.rows import RATE, Appraiser, Row
from ..scheduling.scheduler import Scheduler
from ..scheduling.state_vectors import SETTLED_S
from ..scheduling.trace import Trace
from ..scheduling.track import RANDOM_BELOW
from .training_hindsight import Appraisal, Hindsight, sender_numbers
from .training_sites import OWN_TASK, SETTLED_TASK, Scene, own_scene, random_scene


@dataclass(frozen=True)
class SiteEnvironment:
    own_traces: Sequence[Trace] = ()

    def play(self, task: str, number: int, network: Network) -> Experience:
        scene = self._scene(task, number, validation=False)
        recorder = _Recorder(scene, network)
        scheduler = _scheduler(scene, recorder, number)
        if scene.neighbour:
            other = _scheduler(scene, NetworkAppraiser(network, scene.rig, scene.hints), number + 1)
            result, taken = _replay_beside(scene.trace, scheduler, scene.neighbour, other)
        else:
            result, taken = replay(scene.trace, scheduler), []
        hindsight = Hindsight(scene.trace, recorder.appraisals, result.schedule, result.heard, taken)
        rows = joined([hindsight.experience(np.concatenate(recorder.states), np.concatenate(recorder.actions))])
        if task != SETTLED_TASK:
            return rows
        rows = rows.take(np.flatnonzero([appraisal.time > SETTLED_S for appraisal in recorder.appraisals]))
        # What a row is worth by now turns on how often senders come and go, which a simulator can only guess. So this
        # column learns its forecasts, and keeps the tracker's worths.
        return rows._replace(worth=rows.prior * rows.exposure, trifle=rows.trifle / 1000)

    def coverage(self, task: str, number: int, network: Network | None) -> float:
        scene = self._scene(task, number, validation=True)
        appraiser = NetworkAppraiser(network, scene.rig, scene.hints) if network else None
        return replay(scene.trace, _scheduler(scene, appraiser, number)).coverage.overall

    def _scene(self, task: str, number: int, validation: bool) -> Scene:
        if task == OWN_TASK:
            return own_scene(self.own_traces, number, validation)
        return random_scene(task, number, validation)


def _scheduler(scene: Scene, appraiser: Appraiser | None, seed: int) -> Scheduler:
    policy = "pnn" if appraiser else "tracker"
    return Scheduler(scene.rig, policy, hints=scene.hints, seed=seed, appraiser=appraiser, name=str(seed))


def _replay_beside(ours: Trace, scheduler: Scheduler, theirs: Trace, other: Scheduler) -> tuple[Replay, list[int]]:
    """Our replay, and the indices of our packets that the neighbour heard."""
    both = Trace(ours.packets + theirs.packets, ours.modes)
    us = Receiver(both, scheduler, range(len(ours.packets)))
    them = Receiver(both, other, range(len(ours.packets), len(both.packets)))
    replay_together({"us": us, "them": them}, REPORT_EVERY_S)
    taken = {(both.packets[index].start, both.packets[index].sender) for index in them.result().heard}
    return us.result(), [i for i, packet in enumerate(ours.packets) if (packet.start, packet.sender) in taken]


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
            sender = self._senders.get(row.track.sender, -1) if row.track else -1
            belief = row.rhythm.weight if row.rhythm else 0.0
            # The planner scales a random sender's worth by its mode's activity, so the gain must not do so again.
            random = row.kind is RATE and row.track and row.track.periodic_chance < RANDOM_BELOW
            worth = row.worth * (row.traffic.activity if random else 1.0)
            self.appraisals.append(
                Appraisal(now, row.kind, row.mode, sender, worth, row.chance, row.centre, row.spread_s, belief)
            )
        return self._appraiser.gains(now, rows)

    def score(self, rows: Floats) -> Floats:
        heads = self._network.score(rows)
        self.states.append(rows)
        self.actions.append(heads[:, GAIN])
        return heads
