"""Endless random sites to train on, and fifty that training never sees.

Published figures rest on the held-out sites. A change to what this file generates makes them incomparable.
"""

import math
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from ..scheduling.rig import Position
from .modes import kind_of
from .site import Interference, Place, Propagation, Senders, Site, Span

T = TypeVar("T")

PURE_KINDS = ("steady", "sloppy", "sparse", "bursty")
TRAFFIC_KINDS = (*PURE_KINDS, "mixed")
HELD_OUT_SEEDS = tuple(range(50))
#: The stream is part of the generator's seed, so no training seed gives a held-out site.
_TRAINING_STREAM, _HELD_OUT_STREAM = 1, 2

_MEASURES = ("gas", "temperature", "airflow", "dust", "pressure", "vibration", "water", "strain")
_ROUND_PERIODS_S = (2, 5, 10, 15, 20, 30, 45, 60, 90, 120, 180, 300, 600, 900, 1200, 1800, 3600)
_REACH_M = {"lora": 700.0, "zigbee": 200.0, "ble": 100.0, "rfid": 3.0}
_MAIN_M = 1600.0


def random_site(seed: int, kind: str = "mixed", duration_s: float = 3600.0, gateways: int = 1) -> Site:
    """A site of two to nine modes, with one of `TRAFFIC_KINDS`."""
    rng = np.random.default_rng([_TRAINING_STREAM, TRAFFIC_KINDS.index(kind), seed])
    return _Draw(rng, duration_s, least_modes=2).site(kind, gateways)


def held_out_site(seed: int, gateways: int = 1) -> Site:
    """A site of four or more modes and one or two hours. The kinds of traffic take turns."""
    rng = np.random.default_rng([_HELD_OUT_STREAM, 0, seed])
    kind = held_out_kind(seed)
    hours = 2 if kind == "sparse" else 1 + seed // len(TRAFFIC_KINDS) % 2
    return _Draw(rng, hours * 3600.0, least_modes=4).site(kind, gateways)


def held_out_kind(seed: int) -> str:
    return TRAFFIC_KINDS[seed % len(TRAFFIC_KINDS)]


class _Draw:
    def __init__(self, rng: np.random.Generator, duration_s: float, least_modes: int) -> None:
        self._rng = rng
        self._duration_s = duration_s
        self._modes = self._draw_modes(max(least_modes, self._pick((2, 3, 4, 4, 4, 5, 5, 5, 6, 6, 7, 7, 8, 9))))
        self._gateway_m = rng.uniform(500, 900)
        self._start_hour = rng.uniform(0, 24)
        self._named_share = self._pick((0.0, 0.5, 1.0))
        self._ranked = self._chance(0.6)
        self._crowding = 1.0

    def site(self, kind: str, gateways: int) -> Site:
        rng = self._rng
        if kind in ("sloppy", "mixed") and self._chance(0.35):
            self._crowding = rng.uniform(2, 4)
        makers = {"steady": self._steady, "sloppy": self._sloppy, "sparse": self._sparse, "bursty": self._bursty}
        groups = []
        for index, mode in enumerate([*self._modes, *(self._pick(self._modes) for _ in range(rng.integers(1, 5)))]):
            if kind == "mixed":
                style = self._pick(("steady", *PURE_KINDS))
            else:  # most senders of any real site are periodic
                style = "steady" if kind == "bursty" and self._chance(0.4) else kind
            group = self._tags(mode) if kind_of(mode) == "rfid" else makers[style](mode)
            groups.append(self._with_changes(group) if index >= len(self._modes) else group)
        if "ble" in self._modes and kind in ("bursty", "mixed") and self._chance(0.25):
            groups.append(self._passers_by())
        site = Site(
            senders={f"{kind_of(group.modes[0])}-{chr(ord('a') + n)}": group for n, group in enumerate(groups)},
            seed=int(rng.integers(1 << 62)),
            duration_s=self._duration_s,
            start_hour=self._start_hour,
            tunnels=self._tunnels(),
            propagation=Propagation(
                lora_exponent=rng.uniform(1.25, 2.6),
                microwave_exponent=rng.uniform(1.5, 2.0),
                loss_db_per_100m=rng.uniform(0.5, 3),
                corner_loss_db=rng.uniform(6, 15),
                fading_db=rng.uniform(1.5, 5),
            ),
            interference=tuple(self._interference() for _ in range(rng.poisson(0.4))),
        )
        spacing_m = rng.uniform(20, 80)
        places = {f"gateway-{n + 1}": Place(along_m=self._gateway_m + n * spacing_m) for n in range(gateways)}
        return replace(site, gateways=places)

    def _chance(self, share: float) -> bool:
        return self._rng.random() < share

    def _pick(self, choices: tuple[T, ...]) -> T:
        return choices[self._rng.integers(len(choices))]

    def _scale(self, low: float, high: float) -> float:
        """As likely in one decade as in another."""
        return math.exp(self._rng.uniform(math.log(low), math.log(high)))

    def _sometimes(self, share: float, low: float, high: float) -> float:
        return self._scale(low, high) if self._chance(share) else 0.0

    def _count(self, low: int, high: int) -> int:
        return int(self._scale(low, high + 1) * self._crowding)

    def _period(self, low: float, high: float) -> float:
        """People set round periods, and firmware adds its own working time to them."""
        if self._chance(0.25):
            return self._scale(low, high)
        period = self._pick(tuple(period for period in _ROUND_PERIODS_S if low <= period <= high))
        return period * (1 + self._sometimes(0.35, 0.001, 0.06))

    def _usual_period(self, mode: str) -> float:
        return self._period(30, 300) if kind_of(mode) == "lora" else self._period(self._pick((5, 15, 15)), 120)

    def _draw_modes(self, count: int) -> tuple[str, ...]:
        odds = {"lora-sf7": 6, "lora-sf8": 1, "lora-sf9": 3, "lora-sf10": 2, "lora-sf11": 0.7, "lora-sf12": 1.5}
        odds |= {"lora-sf7-ch1": 0.6, "lora-sf7-ch2": 0.3, "zigbee": 6, "zigbee-ch20": 0.5, "ble": 6, "rfid": 3}
        shares = np.array(list(odds.values()))
        return tuple(map(str, self._rng.choice(list(odds), count, replace=False, p=shares / shares.sum())))

    def _tunnels(self) -> dict[str, tuple[Position, ...]]:
        """A sloping roadway with a bend at its far end, and a crosscut near the gateway."""
        rng = self._rng
        depth, slope, bend = -rng.uniform(50, 900), rng.uniform(-0.1, 0.1), rng.uniform(-1, 1)
        junction_m = self._gateway_m + rng.uniform(-60, 60)
        junction, corner = (junction_m, 0.0, depth + slope * junction_m), (1200.0, 0.0, depth + slope * 1200)
        end = (1200 + 450 * math.cos(bend), 450 * math.sin(bend), corner[2])
        crosscut_end = (junction_m + rng.uniform(-200, 200), self._pick((-400.0, 400.0)), junction[2])
        return {"main": ((0.0, 0.0, depth), junction, corner, end), "crosscut": (junction, crosscut_end)}

    def _group(self, mode: str, **behaviour: Any) -> Senders:
        kind, reach_m = kind_of(mode), _REACH_M[kind_of(mode)]
        usual: dict[str, Any] = {
            "modes": (mode,),
            "kind": self._pick(_MEASURES),
            "priority": self._pick((1.0, 1.0, 1.0, 2.0, 3.0, 5.0)) if self._ranked else 1.0,
            "named": self._chance(self._named_share),
            "along_m": self._around_gateway(reach_m),
            "clock_error": self._scale(2e-5, 5e-3),
            "drift_ppm": self._sometimes(0.5, 2, 100),
            "loss": self._scale(0.002, 0.06),
            "counter": "reading" if self._chance({"lora": 0.9, "zigbee": 0.5}.get(kind, 0.7)) else "none",
            "counter_bits": 16 if kind == "lora" else self._pick((8, 16)),
        }
        if kind != "rfid" and self._chance(0.25):
            usual |= {"tunnel": "crosscut", "along_m": (0.0, reach_m / 3)}
        if kind == "ble" and usual["counter"] == "reading":
            usual |= {"copies": self._pick((1, 2, 3, 3, 5)), "copy_gap_s": self._scale(0.03, 0.4)}
        return Senders(**usual | behaviour)

    def _around_gateway(self, reach_m: float) -> Span:
        return max(0.0, self._gateway_m - reach_m), min(_MAIN_M, self._gateway_m + reach_m)

    def _most(self, mode: str, usual: int) -> int:
        """Slow LoRa fills its channel with few senders."""
        return min(usual, 3) if mode in ("lora-sf11", "lora-sf12") else usual

    def _steady(self, mode: str) -> Senders:
        return self._group(
            mode,
            count=self._count(2, self._most(mode, 10)),
            period_s=(self._usual_period(mode),),
            jitter_s=self._scale(0.002, 0.06),
            wander_s=self._sometimes(0.4, 0.001, 0.03),
            restarts_per_hour=self._sometimes(0.2, 0.02, 0.3),
        )

    def _sloppy(self, mode: str) -> Senders:
        period_s = self._usual_period(mode)
        spread_s = min(self._scale(0.05, 1.5), period_s / 20)
        adds_up = self._chance(0.5)
        group = self._group(
            mode,
            count=self._count(2, self._most(mode, 10)),
            period_s=(period_s,),
            clock_error=self._scale(1e-3, 0.02),
            drift_ppm=self._sometimes(0.5, 20, 1000),
            jitter_s=0.01 if adds_up else spread_s,
            wander_s=spread_s if adds_up else 0.0,
            loss=self._scale(0.01, 0.5),
            events_per_hour=self._sometimes(0.25, 0.02, 0.3) * 3600 / period_s,
            restarts_per_hour=self._sometimes(0.3, 0.05, 1),
        )
        if group.counter == "none" or kind_of(mode) == "ble":
            return group
        if kind_of(mode) == "lora":
            return replace(group, retry_chance=self._sometimes(0.4, 0.03, 0.3), copy_gap_s=self._rng.uniform(2, 6))
        slot_s = self._sometimes(0.4, 0.05, 0.5) or None
        return replace(
            group,
            retry_chance=self._scale(0.03, 0.4),
            copy_gap_s=slot_s or self._scale(0.02, 0.5),
            slot_s=slot_s,
            relay_delay_s=self._sometimes(0.5, 0.02, 0.8),
        )

    def _sparse(self, mode: str) -> Senders:
        period_s = self._period(60, 4000 if self._chance(0.15) else 900)
        group = self._group(
            mode,
            count=int(self._scale(1, 5)),
            period_s=(period_s,),
            jitter_s=period_s * self._scale(1e-5, 1e-3),
            wander_s=period_s * self._sometimes(0.6, 2e-5, 3e-3),
            loss=self._scale(0.01, 0.5),
            events_per_hour=self._sometimes(0.15, 0.2, 3),
        )
        siblings = [other for other in self._modes if kind_of(other) == kind_of(mode) and other != mode]
        if siblings and self._chance(0.35):
            others = [str(other) for other in self._rng.permutation(siblings)[: self._rng.integers(1, 6)]]
            modes = (*[mode] * self._pick((1, 1, 2, 4)), *others)
            order: Any = self._pick(("step", "step", "hop"))
            return replace(group, modes=modes, mode_order=order, period_s=(self._period(30, 300),))
        if self._chance(0.25):
            other_s = period_s * self._pick((0.5, 2, 3, self._rng.uniform(0.9, 1.1)))
            return replace(group, period_s=(period_s, other_s), period_hold=self._scale(2, 30))
        return group

    def _bursty(self, mode: str) -> Senders:
        style = self._pick(("in phase", "in phase", "events", "alarms", "chatter"))
        slow = kind_of(mode) == "lora"
        if style == "in phase":
            group = self._steady(mode)
            return replace(group, count=group.count + 2, in_phase_s=self._scale(3, 15) if slow else self._scale(0.5, 5))
        if style == "chatter" and not slow:
            period_s = self._scale(0.4, 6)
            return self._group(
                mode,
                count=self._count(1, 4) if period_s > 2 else 1,
                period_s=(period_s,),
                copies=1,
                wander_s=period_s * self._scale(0.002, 0.05),
                loss=self._scale(0.02, 0.3),
                events_per_hour=self._sometimes(0.4, 5, 60),
                event_packets=self._scale(3, 40),
                event_gap_s=self._scale(0.3, 1.5),
            )
        return self._group(
            mode,
            count=self._count(1, 5),
            period_s=(self._usual_period(mode),) if style == "alarms" else (),
            events_per_hour=self._scale(1, 8) if style == "alarms" else self._scale(4, 60),
            event_packets=self._scale(1, 10),
            event_gap_s=self._scale(4, 20) if slow else self._scale(0.3, 5),
            event_returns=self._sometimes(0.5, 0.2, 0.7),
            shared_events=self._chance(0.4),
        )

    def _tags(self, mode: str) -> Senders:
        style = self._pick(("carried", "carried", "visits", "visits", "fixed"))
        if style == "fixed":  # sensor tags that wake to be read
            return replace(self._steady(mode), count=self._count(1, 4))
        if style == "carried":
            return self._group(
                mode,
                kind="location",
                count=int(self._scale(2, 8)),
                along_m=self._around_gateway(self._scale(100, 500)),
                speed_m_s=self._scale(0.8, 4),
                crew=self._chance(0.5),
                period_s=(self._scale(0.15, 0.6),),
                counter=self._pick(("visit", "visit", "none")),
            )
        shift_start = (self._start_hour + self._rng.uniform(-8, self._duration_s / 7200)) % 24
        return self._group(
            mode,
            kind="location",
            count=int(self._scale(2, 14)),
            events_per_hour=self._scale(1, 12),
            event_packets=self._scale(1.2, 20),
            event_gap_s=self._scale(0.15, 2),
            event_returns=self._rng.uniform(0, 0.85),
            shared_events=self._chance(0.3),
            counter=self._pick(("visit", "none")),
            active_hours=(shift_start, (shift_start + self._rng.uniform(9, 14)) % 24) if self._chance(0.5) else None,
        )

    def _passers_by(self) -> Senders:
        return self._group(
            "ble",
            kind=None,
            priority=1.0,
            count=int(self._scale(1, 5)),
            tunnel="main",
            along_m=(0.0, _MAIN_M),
            speed_m_s=self._rng.uniform(0.8, 1.5),
            period_s=(self._scale(1, 5),),
            wander_s=0.003,
            copies=1,
            counter="none",
            address_life_s=900.0,
        )

    def _with_changes(self, group: Senders) -> Senders:
        """Sites do not stand still: senders are installed, fail, are retuned and are carried about."""
        begin = self._rng.uniform(0.1, 0.7) * self._duration_s
        span = (begin, begin + self._scale(0.005, 0.2) * self._duration_s)
        mode = group.modes[0]
        change = self._pick(("none", "appear", "appear", "die", "retune", "travel"))
        siblings = tuple(other for other in self._modes if kind_of(other) == kind_of(mode) and other != mode)
        if change == "appear":
            return replace(group, appear_s=span)
        if change == "die":
            return replace(group, die_s=span)
        if change == "retune" and siblings:
            return replace(group, change_mode_s=span, later_mode=self._pick(siblings))
        if change == "travel" and kind_of(mode) != "rfid":
            speed_m_s = self._scale(0.8, 4)
            return replace(group, tunnel="main", along_m=(0.0, _MAIN_M), speed_m_s=speed_m_s, crew=self._chance(0.5))
        return group

    def _interference(self) -> Interference:
        begin = self._rng.uniform(0, self._duration_s)
        during_s = (begin, begin + self._scale(30, 900))
        return Interference(modes=(self._pick(self._modes),), during_s=during_s, noise_db=self._rng.uniform(10, 40))
