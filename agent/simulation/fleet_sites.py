"""The sites of a simulated fleet, the new traffic that comes to some of them, and what a gateway learns there."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...models.export import export_int8
from ...models.interpreter import Int8Network
from ...models.progressive import ProgressiveNetwork
from ..learning.base import Base
from ..learning.columns import calibrated
from ..learning.history import EPISODE_S, Episode
from ..learning.labelling import Labeller
from ..scheduling.network_policy import Network, NetworkAppraiser
from ..scheduling.replay import Receiver, replay
from ..scheduling.scheduler import Scheduler
from ..scheduling.state_vectors import LAYOUT
from ..scheduling.trace import Coverage
from .site import Senders, Site
from .traffic import simulate
from .training_sites import Scene

NEW = "geophone"
MODES = ("lora-sf7", "lora-sf9", "zigbee", "ble")
NEARBY_M = (0.0, 40.0)
#: The new traffic comes to a fleet after this many hours.
OLD_HOURS = 3
#: Models are tried on sites from this one on, which no gateway has.
FIRST_TRIAL_SITE = 10**9


def fleet_site(seed: int, hours: float, new_from_hour: float | None = None) -> Site:
    """Periodic sensors on four modes, and door and level switches that speak at random on one of them.

    The new traffic is an array of geophones. Each is silent until the rock moves, and then uploads a waveform in a few
    seconds of packets. By the time a gateway that was elsewhere comes round, it is over."""
    rng = np.random.default_rng(seed)
    senders = {
        f"sensor-{mode}": Senders(
            modes=(mode,),
            count=int(rng.integers(1, 4)),
            period_s=(float(rng.choice((60, 120, 300))),),
            jitter_s=rng.uniform(0.005, 0.05),
            loss=rng.uniform(0.01, 0.1),
        )
        for mode in MODES
    }
    new_mode = str(rng.choice([mode for mode in MODES if mode != "lora-sf9"]))
    other_mode = str(rng.choice([mode for mode in MODES if mode != new_mode]))
    senders["switch"] = Senders(modes=(other_mode,), count=int(rng.integers(2, 5)), events_per_hour=rng.uniform(15, 40))
    if new_from_hour is not None:
        senders[NEW] = Senders(
            modes=(new_mode,),
            count=int(rng.integers(6, 10)),
            events_per_hour=rng.uniform(8, 12),
            event_packets=rng.uniform(15, 25),
            event_gap_s=rng.uniform(0.08, 0.12),
            loss=0.02,
            appear_s=(new_from_hour * 3600,) * 2,
        )
    # Unnamed, since a name in the YAML would announce the geophones before they are installed.
    placed = {name: replace(it, along_m=NEARBY_M, named=name != NEW) for name, it in senders.items()}
    return Site(senders=placed, seed=seed, duration_s=hours * 3600)


def scene_of(site: Site) -> Scene:
    view = simulate(site)[0]
    return Scene(view.trace, replace(view.trace.rig(), position_m=view.position_m), view.hints)


def trial_scenes(count: int = 3, hours: float = 2, new_from_hour: float = 0) -> list[Scene]:
    """Sites with the new traffic on which nobody trained."""
    return [scene_of(fleet_site(FIRST_TRIAL_SITE + number, hours, new_from_hour)) for number in range(count)]


def as_int8(network: ProgressiveNetwork, base: Base) -> Int8Network:
    """What a gateway would run."""
    return Int8Network(export_int8(calibrated(network, base.anchors), LAYOUT))


class SimulatedGateway:
    """The daemon's scheduler and labeller, on a site in replay."""

    def __init__(self, site: Site, network: Network) -> None:
        scene = scene_of(site)
        self.now = 0.0
        self.labeller = Labeller(network, scene.rig, scene.hints, self.now, site.seed)
        scheduler = Scheduler(scene.rig, hints=scene.hints, seed=site.seed, appraiser=self.labeller)
        self.receiver = Receiver(scene.trace, scheduler)

    def listen(self, duration_s: float) -> None:
        self.now += duration_s
        self.receiver.run_until(self.now)

    def episode(self) -> Episode:
        self.listen(EPISODE_S)
        return self.labeller.end_episode(self.now)


def gather(site: Site, network: Network) -> tuple[Episode, ...]:
    """A gateway's experience of a site, an episode an hour."""
    gateway = SimulatedGateway(site, network)
    return tuple(gateway.episode() for _ in range(round(site.duration_s / EPISODE_S)))


class Heard(NamedTuple):
    #: The coverage of whole sites, and of the new traffic alone.
    site: float
    new: float


def heard_with(network: Network | None, scenes: list[Scene]) -> Heard:
    """Means over the scenes. Without a network, the tracker decides."""
    coverages = []
    for seed, scene in enumerate(scenes):
        appraiser = NetworkAppraiser(network, scene.rig, scene.hints) if network else None
        scheduler = Scheduler(scene.rig, "tracker", hints=scene.hints, seed=seed, appraiser=appraiser)
        coverages.append(replay(scene.trace, scheduler).coverage)
    return mean_heard(coverages)


def mean_heard(coverages: list[Coverage]) -> Heard:
    return Heard(*np.mean([(it.overall, _new_share(it)) for it in coverages], axis=0).tolist())


def _new_share(coverage: Coverage) -> float:
    new = [sender for name, sender in coverage.senders.items() if name.startswith(NEW)]
    return sum(sender.heard for sender in new) / (sum(sender.sent for sender in new) or 1)
