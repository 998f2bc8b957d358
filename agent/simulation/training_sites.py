"""The sites that each task trains and validates on: random ones, or stretches of a user's own traces."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..scheduling.rig import Hint, Rig
from ..scheduling.state_vectors import SETTLED_S
from ..scheduling.trace import Trace
from .modes import kind_of
from .random_sites import TRAFFIC_KINDS, random_site
from .site import Senders, Site
from .traffic import View, simulate

OWN_TASK, SETTLED_TASK = "own traces", "settled"
#: The kinds of traffic in each task. Most rows fall to the first column, so it meets every kind.
TASKS = {
    "mixed": (*TRAFFIC_KINDS, *TRAFFIC_KINDS, "visited"),
    "irregular": ("sparse", "bursty", "sparse", "visited"),
    SETTLED_TASK: ("visited", "steady", "sparse", "mixed", "visited", "sloppy", "sparse", "bursty"),
}

HOUR_S = 3600.0
#: Most is to be gained while senders are still being found, so only the settled task runs longer.
HOURS = {"sparse": (2,), "visited": (2,)}
USUAL_HOURS = (0.5, 0.5, 1, 1, 1, 2, 2)
SETTLED_HOURS = (4, 6, 12, 24)
#: Most busy sites are cut short, since another site teaches more for the time.
MOST_PACKETS = (2000, 2000, 3000, 3000, 4000, 8000)
SETTLED_PACKETS = 12_000
OWN_PACKETS = 5000
LEAST_PACKETS = 20
#: Shares of the sites. Random sites have senders on every mode, one receiver and no named periods; real ones differ.
WITH_SILENT_MODES = 0.15
WITH_FEW_SENDERS = 0.1
WITHOUT_HINTS = 0.4
WITH_PERIODS = 0.2
WITH_TWO_RECEIVERS = 0.08
WITH_SLOW_SWITCHES = 0.08
WITH_NEIGHBOUR = 0.03
#: A share of the visited sites.
WITH_STEPPER = 0.4
#: Exchanging reports is slow, so two gateways play only this long.
NEIGHBOUR_HOURS = 0.25
#: The end of each of a user's traces is kept for validation.
VALIDATION_SHARE = 0.25
LEAST_OWN_PACKETS = 200


class Scene(NamedTuple):
    trace: Trace
    rig: Rig
    hints: tuple[Hint, ...] = ()
    #: The packets in range of a second gateway, if there is one.
    neighbour: Trace | None = None


def random_scene(task: str, number: int, validation: bool) -> Scene:
    """Odd seeds validate and even ones train."""
    kind = TASKS[task][number % len(TASKS[task])]
    rng = np.random.default_rng([list(TASKS).index(task), number, validation])
    settled = task == SETTLED_TASK
    while True:
        hours = rng.choice(SETTLED_HOURS if settled else HOURS.get(kind, USUAL_HOURS))
        most = SETTLED_PACKETS if settled else rng.choice(MOST_PACKETS)
        seed = 2 * int(rng.integers(1 << 60)) + validation
        if not validation and rng.random() < WITH_NEIGHBOUR:
            view, other = simulate(_site(seed, kind, NEIGHBOUR_HOURS, 2, rng))
            scene = Scene(view.trace, _rig(view, rng), view.hints, other.trace)
        else:
            view = _varied(simulate(_site(seed, kind, hours, 1, rng))[0], most, rng)
            scene = Scene(view.trace, _rig(view, rng), view.hints)
        packets, modes = scene.trace.packets, scene.trace.modes
        if len(modes) > 1 and len(packets) >= LEAST_PACKETS and packets[-1].start > settled * 1.2 * SETTLED_S:
            return scene


def own_scene(traces: Sequence[Trace], number: int, validation: bool) -> Scene:
    """A stretch that starts at a random packet, so that the scheduler meets the same senders in ever new ways."""
    whole = traces[number % len(traces)]
    split = int(len(whole.packets) * (1 - VALIDATION_SHARE))
    packets = whole.packets[split:] if validation else whole.packets[:split]
    first = np.random.default_rng(number).integers(max(len(packets) - OWN_PACKETS, len(packets) // 2))
    packets = packets[first : first + OWN_PACKETS]
    origin = packets[0].start - 1.0
    trace = Trace((packet._replace(start=packet.start - origin) for packet in packets), whole.modes)
    return Scene(trace, trace.rig())


def _site(seed: int, kind: str, hours: float, gateways: int, rng: np.random.Generator) -> Site:
    if kind != "visited":
        return random_site(seed, kind, hours * HOUR_S, gateways)
    site = random_site(seed, "sparse", hours * HOUR_S, gateways)
    kept = rng.uniform(0.2, 1.0)
    sensors = {
        name: replace(group, count=1 + group.count // 3)
        for name, group in site.senders.items()
        if kind_of(group.modes[0]) != "rfid" and rng.random() < kept
    }
    if rng.random() < WITH_STEPPER:
        sensors["stepper"] = _stepper(rng)
    return replace(site, senders=sensors | _visitors(site, rng), interference=())


def _stepper(rng: np.random.Generator) -> Senders:
    """A sender that goes through spreading factors in turn, and may be all there is on most of them."""
    factors = np.repeat(np.arange(7, 13), rng.choice([0, 1, 1, 1, 2, 4], 6) + (np.arange(6) == 0))
    period_s = np.exp(rng.uniform(3.5, 6))
    return Senders(
        modes=tuple(f"lora-sf{factor}" for factor in factors),
        named=False,
        along_m=(500.0, 900.0),
        period_s=(period_s,),
        wander_s=period_s * np.exp(rng.uniform(-8, -3.5)),
        loss=rng.uniform(0, 0.4),
    )


def _visitors(site: Site, rng: np.random.Generator) -> dict[str, Senders]:
    """Tags that come to a reader during a shift, some all the time and some hardly ever."""
    along_m = next(iter(site.gateways.values())).along_m
    begins = (site.start_hour + rng.uniform(-6, site.duration_s / HOUR_S / 3)) % 24
    tag = Senders(
        modes=("rfid",),
        kind="location",
        named=rng.random() < 0.3,
        along_m=(along_m - 3, along_m + 3),
        events_per_hour=np.exp(rng.uniform(-1, 1.5)),
        event_packets=np.exp(rng.uniform(0.1, 2.5)),
        event_gap_s=np.exp(rng.uniform(-1.5, 2)),
        event_returns=rng.uniform(0, 0.85),
        counter="visit" if rng.random() < 0.3 else "none",
        active_hours=(begins, (begins + rng.uniform(8, 16)) % 24) if rng.random() < 0.7 else None,
    )
    rates = tag.events_per_hour * rng.lognormal(0, 1.2, rng.integers(2, 16))
    return {f"tag-{number}": replace(tag, events_per_hour=min(rate, 30)) for number, rate in enumerate(rates)}


def _rig(view: View, rng: np.random.Generator) -> Rig:
    rig = view.trace.rig(2 if len(view.trace.modes) > 3 and rng.random() < WITH_TWO_RECEIVERS else 1)
    if rng.random() < WITH_SLOW_SWITCHES:
        rig = replace(rig, modes=tuple(replace(mode, switch_s=rng.uniform(0.01, 0.5)) for mode in rig.modes))
    return replace(rig, position_m=view.position_m)


def _varied(view: View, most: int, rng: np.random.Generator) -> View:
    packets, modes = view.trace.packets, view.trace.modes
    if len(modes) < 2:  # there must be a choice to make
        modes = (*modes, "lora-sf7-ch3")
    if rng.random() < WITH_SILENT_MODES:
        busy = set(rng.choice(modes, rng.integers(1, len(modes)), replace=False))
        packets = [packet for packet in packets if packet.mode in busy]
    times: dict[str, list[float]] = {}
    for packet in packets:
        times.setdefault(packet.sender, []).append(packet.start)
    if rng.random() < WITH_FEW_SENDERS:
        times = {sender: starts for sender, starts in times.items() if rng.random() < 0.3}
    gone = {packet.sender for packet in view.trace.packets} - set(times)
    hints = [hint for hint in view.hints if hint.sender not in gone]
    if rng.random() < WITHOUT_HINTS:
        hints = []
    elif rng.random() < WITH_PERIODS:
        hints = [replace(hint, period_s=_typed_period_s(times.get(hint.sender, []))) for hint in hints]
    trace = Trace([packet for packet in packets if packet.sender not in gone][:most], modes)
    return replace(view, trace=trace, hints=tuple(hints))


def _typed_period_s(times: list[float]) -> float | None:
    """What a technician would write. It is wrong for a sender that keeps no time, as it can be in a real file."""
    gaps = [gap for gap in np.diff(times) if gap > 1.0]
    return float(np.rint(np.median(gaps))) if gaps else None
