"""Joins the scheduler to the radios: tells it what happened, and carries out what it decides."""

import asyncio
import logging
import math
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from ...drivers.packet import Packet
from ...drivers.radio import Radio, RefusedError
from ..scheduling.rig import Sighting
from ..scheduling.scheduler import Scheduler
from ..scheduling.turns import within_limits
from ..service.tasks import keep_running, stop
from .config import Config
from .intake import Heard
from .radio_config import ModeConfig, RadioConfig
from .supervisor import CALL_TIMEOUT_S, Supervisor
from .supply import Supply, load
from .wiring import Wiring

log = logging.getLogger(__name__)

T = TypeVar("T")

#: A flood of packets must not become a flood of decisions.
LEAST_GAP_S = 0.005
#: How late a decision, or the end of a driver's call, is before that counts as a hang.
OVERDUE_S = 5.0


class Director:
    """The scheduler's clock is `time.monotonic()`."""

    def __init__(
        self,
        config: Config,
        scheduler: Scheduler,
        take: Callable[[Packet, RadioConfig, ModeConfig, float], Heard | None],
        on_health: Callable[[], None],
    ) -> None:
        self.scheduler = scheduler
        self.supervisors: dict[str, Supervisor] = {}
        #: The labels of the modes that are meant to be on.
        self.wanted: tuple[str, ...] = ()
        #: Called with the time whenever `wanted` changes.
        self.on_change: list[Callable[[float], None]] = []
        self._config = config
        self._take, self._on_health = take, on_health
        self._loop = asyncio.get_running_loop()
        self._supply = Supply(config.rig, self._nudge_all)
        self._wiring = Wiring(config.settings.lines)
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self._timer: asyncio.TimerHandle | None = None
        self._decided_at = -math.inf
        self._decision_due_at = math.inf
        self._paused = True
        self._borrowed: ModeConfig | None = None
        self._borrowing = asyncio.Lock()

    async def configure(self, config: Config, successor: Callable[[Scheduler], Scheduler]) -> None:
        """Start the radios of `config`. One whose module is set up as before keeps listening throughout."""
        self._paused, self._decision_due_at = True, time.monotonic() + CALL_TIMEOUT_S
        await self._retire([name for name in self.supervisors if not _same_hardware(name, self._config, config)])
        self._config, self._supply.rig, self.scheduler = config, config.rig, successor(self.scheduler)
        self._wiring.configure(config.settings.lines)
        for name, radio in config.radios.items():
            if supervisor := self.supervisors.get(name):
                supervisor.configure(radio)
            else:
                folder = config.settings.state_dir / "radios" / name
                supervisor = self.supervisors[name] = Supervisor(radio, folder, self._supply, self._wiring, self)
                self._tasks[name] = keep_running(f"radio {name}", supervisor.run)
            self.scheduler.set_available(name, supervisor.available)
            if supervisor.mode:
                self.listening(supervisor.mode, None)
        self._paused = False
        self.decide()

    async def close(self) -> None:
        self._paused = True
        await self._retire(list(self.supervisors))
        self._wiring.configure({})
        self._carry_out([])

    async def borrow(self, mode: ModeConfig, power_mw: float, work: Callable[[Radio[Any, Any]], Awaitable[T]]) -> T:
        """Put a radio in `mode` for as long as `work` takes, with room in the budget for `power_mw`."""
        async with self._borrowing:
            reserved = [it for it in self._config.modes.values() if it.label in self.wanted and self._always_on(it)]
            loaded = replace(mode, power_mw=power_mw)
            if not self._fit([loaded, *(other for other in reserved if other.radio != mode.radio)]):
                raise RefusedError(f"that draws {power_mw:g} mW, which `power_budget_mw` does not leave")
            self._borrowed = loaded
            try:
                self.decide()
                return await self.supervisors[mode.radio].use(mode, power_mw, work)
            finally:
                self._borrowed = None
                self.decide()

    def decide(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None
        if self._paused:
            return
        now = self._decided_at = time.monotonic()
        self._decision_due_at = min(self._decision_due_at, now)  # it stays due if the scheduler fails
        decision = self.scheduler.decide(now)
        self._decision_due_at = decision.until
        if decision.until < math.inf:
            self._timer = self._loop.call_at(decision.until, self.decide)
        modes = [self._config.modes[label] for label in decision.modes]
        self._carry_out(self._around(self._borrowed, modes) if self._borrowed else modes)

    def decide_soon(self) -> None:
        due = max(time.monotonic(), self._decided_at + LEAST_GAP_S)
        if self._timer is None or self._timer.when() > due:
            if self._timer:
                self._timer.cancel()
            self._timer = self._loop.call_at(due, self.decide)

    def stuck(self) -> str | None:
        """What only a restart can mend. A module or a broker that is merely missing is not that."""
        long_ago = time.monotonic() - OVERDUE_S
        for name, supervisor in self.supervisors.items():
            if supervisor.call_due_at < long_ago:
                return f"the driver of the radio {name} hangs and cannot be cancelled"
        return "the scheduler's next decision is overdue" if self._decision_due_at < long_ago else None

    def heard(self, supervisor: Supervisor, packet: Packet, mode: ModeConfig) -> None:
        heard = self._take(packet, supervisor.config, mode, supervisor.listened_s(packet.at))
        if heard and self.scheduler.heard(_sighting(heard)):
            self.decide_soon()

    def listening(self, mode: ModeConfig, switch_s: float | None) -> None:
        self.scheduler.listening(mode.label, time.monotonic())
        if switch_s is not None:
            self.scheduler.set_switch_s(mode.label, switch_s)

    def deaf(self, mode: ModeConfig) -> None:
        self.scheduler.deaf(mode.label, time.monotonic())

    def availability_changed(self, supervisor: Supervisor) -> None:
        self.scheduler.set_available(supervisor.config.name, supervisor.available)
        self.decide_soon()
        self._on_health()

    def _carry_out(self, modes: Sequence[ModeConfig]) -> None:
        by_radio = {mode.radio: self._config.modes[mode.label] for mode in modes}
        for name, supervisor in self.supervisors.items():
            supervisor.want(by_radio.get(name))
        wanted = tuple(sorted(mode.label for mode in modes))
        if wanted != self.wanted:
            self.wanted, now = wanted, time.monotonic()
            for callback in self.on_change:
                callback(now)

    def _around(self, borrowed: ModeConfig, modes: list[ModeConfig]) -> list[ModeConfig]:
        """The borrowed mode, and as much of the decision as fits beside it."""
        kept = [borrowed]
        for mode in sorted(modes, key=lambda mode: not self._always_on(mode)):
            if self._fit([*kept, mode]):
                kept.append(mode)
        return kept

    def _fit(self, modes: list[ModeConfig]) -> bool:
        return within_limits(self._config.rig, [load(mode.radio, mode.power_mw) for mode in modes])

    def _always_on(self, mode: ModeConfig) -> bool:
        return self._config.radios[mode.radio].always_on

    def _nudge_all(self) -> None:
        for supervisor in self.supervisors.values():
            supervisor.nudge()

    async def _retire(self, names: list[str]) -> None:
        await stop([self._tasks.pop(name) for name in names])
        for name in names:
            del self.supervisors[name]


def _sighting(heard: Heard) -> Sighting:
    packet, found, label = heard.packet, heard.found, heard.mode.label
    # Packets that do not say who sent them are at least known to differ from those of another mode.
    sender = found.sender if found.sensor or found.address is not None else f"{label}-unknown"
    start = packet.at - packet.airtime_s
    return Sighting(
        sender, label, start, packet.airtime_s, packet.rssi_dbm, heard.counter, heard.priority, heard.reading is None
    )


def _same_hardware(name: str, old: Config, new: Config) -> bool:
    def hardware(config: Config) -> object:
        if (radio := config.radios.get(name)) is None:
            return None
        lines = [config.settings.lines.get(line or "") for line in (radio.power_line, radio.reset_line, *radio.select)]
        modes = tuple(replace(mode, payloads=()) for mode in radio.modes)
        return replace(radio, modes=modes, retry_window_s=0, always_on=False), lines

    return hardware(old) == hardware(new)
