"""The sites that each task trains and validates on: random ones, or stretches of a user's own traces."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import count
from typing import NamedTuple

import numpy as np

from ..scheduling.rig import Hint, Rig
from ..scheduling.trace import Trace
from .random_sites import TRAFFIC_KINDS, random_site
from .traffic import simulate

#: The kinds of traffic in each task. A mixed site has a little of every kind, which keeps the first column broad.
TASKS = {
    "periodic": ("steady", "mixed", "sloppy", "mixed"),
    "bursty": ("bursty",),
    "sparse": ("sparse",),
    "any": TRAFFIC_KINDS,
}
OWN_TASK = "own traces"

HOUR_S = 3600.0
#: Most sites are young, since a scheduler has most to gain while it is still finding senders.
HOURS = (1, 1, 1, 1, 1, 2, 2, 6)
#: A busy site is cut short after this many packets: another site teaches more for the time.
MOST_PACKETS = 6000
#: The end of each of a user's traces is kept for validation.
VALIDATION_SHARE = 0.25
LEAST_OWN_PACKETS = 200


class Scene(NamedTuple):
    trace: Trace
    rig: Rig
    hints: tuple[Hint, ...] = ()


def random_scene(task: str, number: int, validation: bool) -> Scene:
    """Even seeds train and odd ones validate."""
    kind = TASKS[task][number % len(TASKS[task])]
    hours = (1 if validation else HOURS[number // len(TASKS[task]) % len(HOURS)]) * (2 if kind == "sparse" else 1)
    for attempt in count():
        view = simulate(random_site(2 * (number + (attempt << 32)) + validation, kind, hours * HOUR_S))[0]
        if len(view.trace.packets) >= 20:
            break
    trace = Trace(view.trace.packets[:MOST_PACKETS], view.trace.modes)
    return Scene(trace, replace(trace.rig(), position_m=view.position_m), view.hints)


def own_scene(traces: Sequence[Trace], number: int, validation: bool) -> Scene:
    """A stretch that starts at a random packet, so that the scheduler meets the same senders in ever new ways."""
    whole = traces[number % len(traces)]
    split = int(len(whole.packets) * (1 - VALIDATION_SHARE))
    packets = whole.packets[split:] if validation else whole.packets[:split]
    first = np.random.default_rng(number).integers(max(len(packets) - MOST_PACKETS, len(packets) // 2))
    packets = packets[first : first + MOST_PACKETS]
    origin = packets[0].start - 1.0
    trace = Trace((packet._replace(start=packet.start - origin) for packet in packets), whole.modes)
    return Scene(trace, trace.rig())
