"""The trainer: a process that does one job and ends. Its parent's pipes are the only source of what it unpickles."""

import pickle
import secrets
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np

from ....models.errors import ModelError
from ....models.export import export_int8
from ....models.files import INT8_NAME, WEIGHTS_NAME, replace_file
from ....models.progressive import ProgressiveNetwork
from ....models.weights import load_weights, save_weights
from ...learning import alone, gate, scoring
from ...learning.base import load_base
from ...learning.columns import calibrated
from ...learning.herding import exemplars_of
from ...scheduling.state_vectors import LAYOUT
from .errands import Outcome, Situation
from .promotions import digest_of, model_folder
from .store import HistoryStore


class Jobs:
    def __init__(self, situation: Situation) -> None:
        self._store = HistoryStore(situation.state_dir)
        self._anchors = load_base(situation.base).anchors
        self._running = load_weights(situation.running / WEIGHTS_NAME, LAYOUT)
        stored = self._store.load()
        self._history = stored._replace(episodes=(*stored.episodes, situation.episode))

    def call(self, function: Callable[..., object], network: ProgressiveNetwork, *arguments: object) -> object:
        return function(network, self._history, self._anchors, *arguments)

    def offer(self, network: ProgressiveNetwork, force: bool, must_improve: bool = False) -> Outcome:
        """Export the network if the gate passes it."""
        verdict = gate.Verdict(True, "the operator chose it")
        if not force:
            verdict = gate.judge(network, self._running, self._history, self._anchors, must_improve=must_improve)
        if not verdict.accepted:
            return Outcome(verdict)
        network = calibrated(network, self._anchors)
        content = export_int8(network, LAYOUT)
        digest = digest_of(content)
        folder = model_folder(self._store.folder, digest)
        folder.mkdir(parents=True, exist_ok=True)
        save_weights(network, folder / WEIGHTS_NAME, LAYOUT)
        replace_file(folder / INT8_NAME, content)
        return Outcome(verdict, digest)

    def review(self, may_learn: bool) -> tuple[scoring.Scores, Outcome | None]:
        """What follows each episode."""
        exemplars = self._history.exemplars
        while surplus := self._store.oldest_surplus():
            exemplars = exemplars_of(self._running, np.concatenate([exemplars, surplus[1]]))
            self._store.keep_exemplars(exemplars, surplus[0])
        candidate = may_learn and alone.propose(self._running, self._history, self._anchors, secrets.randbits(32))
        outcome = self.offer(candidate, False, must_improve=True) if candidate else None
        return scoring.score(self._running, self._history), outcome


def main() -> None:
    # If memory runs out, the kernel must choose the trainer and not the daemon.
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")
    situation, job, arguments = pickle.load(sys.stdin.buffer)
    try:
        result = getattr(Jobs(situation), job)(*arguments)
    except (ModelError, OSError) as error:
        sys.exit(str(error))
    pickle.dump(result, sys.stdout.buffer)


if __name__ == "__main__":
    main()
