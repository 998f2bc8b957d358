"""Runs a site: what is sent, and what of it reaches each gateway."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..scheduling.rig import Hint, Position
from ..scheduling.trace import Trace
from .behaviour import Group
from .columns import NO_COUNTER, Columns, Floats, Integers
from .modes import kind_of, link_of
from .site import Senders, Site
from .tunnels import Routes, Tunnel

#: A packet survives an overlap if it is this much stronger than the other.
CAPTURE_DB = 6.0
VISIT_GAP_S = 5.0
#: The signal goes to a passive tag and back.
BACKSCATTER_EXPONENT = 4.0
READINGS_A_SENDER = 1 << 32


@dataclass(frozen=True, eq=False)
class View:
    """The packets that one gateway would hear with a receiver for every mode, and what its YAML would say."""

    gateway: str
    position_m: Position
    trace: Trace
    hints: tuple[Hint, ...]
    #: For each packet, a number for its reading that is the same in every gateway's view.
    reading_ids: Integers


class _Packets(NamedTuple):
    start: Floats
    sender: Integers
    mode: Integers
    airtime_s: Floats
    priority: Floats
    counter: Integers
    reading_id: Integers
    #: A row a gateway, before fading.
    signal_dbm: Floats


def simulate(site: Site) -> list[View]:
    """One view a gateway. Each lists all the site's modes, heard or not."""
    return _Run(site).views()


class _Run:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._modes = site.modes
        self._tunnels = {name: Tunnel(points) for name, points in site.tunnels.items()}
        self._routes = [
            Routes(self._tunnels, site.tunnel_named(place.tunnel), place.along_m) for place in site.gateways.values()
        ]
        links = [link_of(mode) for mode in self._modes]
        self._airtime_s = np.array([link.airtime_s for link in links])
        self._near_dbm = np.array([link.near_dbm for link in links])
        self._sensitivity_dbm = np.array([link.sensitivity_dbm for link in links])
        self._collides = np.array([link.collides for link in links])
        # Fading has its own stream, so that adding a gateway leaves what is sent unchanged.
        self._sending, self._fading = (np.random.default_rng([site.seed, stream]) for stream in range(2))
        self._senders: list[str] = []
        self._hints: list[Hint] = []

    def views(self) -> list[View]:
        each = []
        for name, settings in self._site.senders.items():
            tunnel = self._site.tunnel_named(settings.tunnel)
            group = Group(settings, self._site, self._tunnels[tunnel].length_m, self._sending)
            names = [name] if settings.count == 1 else [f"{name}-{n + 1}" for n in range(settings.count)]
            each += [self._sender(sender, group, tunnel) for sender in names]
        joined = [np.concatenate(column, axis=-1) for column in zip(*each, strict=True)]
        order = np.argsort(joined[0], kind="stable")
        packets = _Packets(*(column[..., order] for column in joined))
        return [self._view(index, name, packets) for index, name in enumerate(self._site.gateways)]

    def _sender(self, name: str, group: Group, tunnel: str) -> _Packets:
        settings, sent = group.settings, group.send()
        along_m = group.place(sent.start)
        if settings.named and not settings.address_life_s:
            position = None if settings.speed_m_s else self._tunnels[tunnel].position(along_m[0])
            modes = tuple(mode for mode in self._modes if kind_of(mode) == kind_of(settings.modes[0]))
            self._hints.append(Hint(name, modes, None, settings.priority, settings.kind, position))

        mode = np.array([self._modes.index(mode) for mode in settings.all_modes])[sent.mode]
        signal_dbm = self._near_dbm[mode] - self._path_loss_db(settings, tunnel, along_m)
        near = signal_dbm.max(axis=0) > self._sensitivity_dbm[mode] - 3 * self._site.propagation.fading_db
        start, mode, reading, counter = (
            np.round(sent.start[near], 3),
            mode[near],
            sent.reading[near],
            sent.counter[near],
        )
        if settings.counter == "visit":
            reading = counter = np.cumsum(np.diff(start, prepend=-np.inf) > VISIT_GAP_S)
        elif settings.counter == "none":
            reading, counter = np.flatnonzero(near), np.full(len(start), NO_COUNTER)
        airtime_s = (
            self._airtime_s[mode] if settings.airtime_ms is None else np.full(len(start), settings.airtime_ms / 1000)
        )
        sender = self._addresses(name, start, settings.address_life_s)
        priority = np.full(len(start), float(settings.priority))
        reading_id = sender * READINGS_A_SENDER + reading
        return _Packets(start, sender, mode, airtime_s, priority, counter, reading_id, signal_dbm[:, near])

    def _addresses(self, name: str, start: Floats, life_s: float | None) -> Integers:
        first = len(self._senders)
        if life_s is None:
            self._senders.append(name)
            return np.full(len(start), first)
        lives, address = np.unique((start / life_s + self._sending.random()).astype(int), return_inverse=True)
        self._senders += [f"{name}-as-{life}" for life in lives]
        return np.asarray(first + address, dtype=np.int64)

    def _path_loss_db(self, settings: Senders, tunnel: str, along_m: Floats) -> Floats:
        air = self._site.propagation
        exponents = {"lora": air.lora_exponent, "rfid": BACKSCATTER_EXPONENT}
        exponent = exponents.get(kind_of(settings.modes[0]), air.microwave_exponent)
        metres, turns = np.array([routes.to(tunnel, along_m) for routes in self._routes]).swapaxes(0, 1)
        spreading = 10 * exponent * np.log10(np.maximum(metres, 1.0))
        shadow = self._fading.normal(0, air.shadowing_db, (len(self._routes), 1))
        loss: Floats = spreading + air.loss_db_per_100m * metres / 100 + air.corner_loss_db * turns + shadow
        return loss

    def _view(self, index: int, gateway: str, packets: _Packets) -> View:
        start, mode = packets.start, packets.mode
        rssi_dbm = packets.signal_dbm[index] + self._fading.normal(0, self._site.propagation.fading_db, len(start))
        needed_dbm = self._sensitivity_dbm[mode]
        for spell in self._site.interference:
            hit = np.isin(mode, [self._modes.index(name) for name in spell.modes])
            needed_dbm += spell.noise_db * (hit & (start >= spell.during_s[0]) & (start < spell.during_s[1]))
        arrives = rssi_dbm >= needed_dbm
        for shared in np.flatnonzero(self._collides):
            rows = np.flatnonzero(mode == shared)
            arrives[rows] &= ~_collided(start[rows], start[rows] + packets.airtime_s[rows], rssi_dbm[rows])
        columns = Columns(
            start, packets.sender, mode, packets.airtime_s, np.round(rssi_dbm), packets.priority, packets.counter
        )
        trace = columns.to_trace(np.flatnonzero(arrives), self._senders, self._modes)
        return View(gateway, self._routes[index].position, trace, tuple(self._hints), packets.reading_id[arrives])


def _collided(start: Floats, end: Floats, rssi_dbm: Floats) -> NDArray[np.bool_]:
    lost = np.zeros(len(start), dtype=bool)
    earlier, ahead = np.arange(len(start)), 1
    while len(earlier):
        earlier = earlier[earlier + ahead < len(start)]
        earlier = earlier[start[earlier + ahead] < end[earlier]]
        lead_db = rssi_dbm[earlier] - rssi_dbm[earlier + ahead]
        lost[earlier] |= lead_db < CAPTURE_DB
        lost[earlier + ahead] |= -lead_db < CAPTURE_DB
        ahead += 1
    return lost
