"""The last minutes of each mode: when it really listened, and when it heard something."""

import time
from collections import defaultdict, deque
from itertools import pairwise
from typing import Any

from ..context import Context
from ..intake import Heard

STEP_S = 0.25
STEPS = 480


class Timeline:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._heard: dict[str, deque[int]] = defaultdict(lambda: deque([-STEPS], maxlen=STEPS))

    def note(self, heard: Heard) -> None:
        steps, step = self._heard[heard.mode.label], int(heard.packet.at / STEP_S)
        if steps[-1] != step:
            steps.append(step)

    def describe(self) -> dict[str, Any]:
        """`listening` has a digit a step, from 0 for deaf to 9 for throughout. `packets` lists steps."""
        first = int(time.monotonic() / STEP_S) - STEPS
        lanes = []
        for label, traffic in self._context.director.scheduler.tracker.by_name.items():
            totals_s = [traffic.log.total_at((first + step) * STEP_S) for step in range(STEPS + 1)]
            listening = "".join([str(round(9 * (after - before) / STEP_S)) for before, after in pairwise(totals_s)])
            packets = [step - first for step in self._heard[label] if 0 <= step - first < STEPS]
            lanes.append({"mode": label, "listening": listening, "packets": packets})
        return {"step_s": STEP_S, "lanes": lanes}
