"""Keeps one radio in the mode that is wanted, and brings it back after any failure."""

import asyncio
import logging
import math
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn, Protocol, TypeVar

from ...drivers.packet import Packet
from ...drivers.radio import Radio, RadioError, RefusedError
from .radio_config import ModeConfig, RadioConfig
from .supply import Supply
from .wiring import Wiring

log = logging.getLogger(__name__)

T = TypeVar("T")

FIRST_RETRY_S = 0.2
LAST_RETRY_S = 5.0
#: For a module that refused its settings, and for one whose every try takes listening time from others.
LAST_SLOW_RETRY_S = 30.0
HEALTHY_AFTER_S = 30.0
PROBE_AFTER_S = 15.0
#: Drivers have their own, shorter timeouts. This one is for a driver that hangs.
CALL_TIMEOUT_S = 45.0
RESET_PULSE_S = 0.15
MAX_DROP_REASONS = 64


class Watcher(Protocol):
    def heard(self, supervisor: "Supervisor", packet: Packet, mode: ModeConfig) -> None: ...

    def listening(self, mode: ModeConfig, switch_s: float | None) -> None: ...

    def deaf(self, mode: ModeConfig) -> None: ...

    def availability_changed(self, supervisor: "Supervisor") -> None: ...


@dataclass(frozen=True)
class _Job:
    mode: ModeConfig
    power_mw: float
    work: Callable[[Radio[Any, Any]], Awaitable[Any]]
    result: asyncio.Future[Any]


class Supervisor:
    """It is its driver's `Host`."""

    def __init__(self, config: RadioConfig, state_dir: Path, supply: Supply, wiring: Wiring, watcher: Watcher) -> None:
        self.state_dir = state_dir
        self.state = "opening"
        self.available = False
        #: Where it is listening now.
        self.mode: ModeConfig | None = None
        self.firmware: str | None = None
        self.error: str | None = None
        self.packets = self.switches = self.failures = 0
        self.drops: Counter[str] = Counter()
        #: When the driver's present call must have ended.
        self.call_due_at = math.inf
        self._took_s: dict[str, float] = {}
        self._supply, self._wiring, self._watcher = supply, wiring, watcher
        self._radio: Radio[Any, Any] | None = None
        self._wanted: ModeConfig | None = None
        self._job: _Job | None = None
        self._failure: RadioError | None = None
        self._wake = asyncio.Event()
        self._listened_s = self._listening_since = self._sign_of_life_at = 0.0
        self.configure(config)

    def configure(self, config: RadioConfig) -> None:
        """Take settings that differ only in what the module never sees, such as payloads."""
        self.config = config
        self._modes = {mode.settings: mode for mode in config.modes}
        self.mode = self.mode and self._modes[self.mode.settings]
        self._wanted = self._wanted and self._modes[self._wanted.settings]

    def want(self, mode: ModeConfig | None) -> None:
        if mode is not self._wanted:
            self._wanted = mode
            self._wake.set()

    def nudge(self) -> None:
        self._wake.set()

    async def use(self, mode: ModeConfig, power_mw: float, work: Callable[[Radio[Any, Any]], Awaitable[T]]) -> T:
        """Run `work` between switches, once the radio is in `mode`. One caller at a time, who also wants `mode`."""
        if not self.available:
            raise RadioError(f"the radio {self.config.name} is not working: {self.error or 'it is still starting'}")
        result: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        self._job = _Job(mode, power_mw, work, result)
        self._wake.set()
        try:
            return await result
        finally:
            self._job = None

    def listened_s(self, now: float) -> float:
        return self._listened_s + (now - self._listening_since if self.mode else 0.0)

    def status(self) -> dict[str, Any]:
        return {
            "driver": self.config.driver_name,
            "state": self.state,
            "mode": self.mode and self.mode.name,
            "firmware": self.firmware,
            "error": self.error,
            "packets": self.packets,
            "switches": self.switches,
            "failures": self.failures,
            "dropped": dict(self.drops),
        } | {f"{kind}_ms": round(took_s * 1000, 1) for kind, took_s in self._took_s.items()}

    def heard(self, packet: Packet) -> None:
        self.packets += 1
        self._sign_of_life_at = packet.at
        # A module that was already listening when it was opened may deliver before its first mode is set.
        self._watcher.heard(self, packet, self._modes.get(packet.mode) or self._wanted or self.config.modes[0])

    def dropped(self, reason: str) -> None:
        self.drops[reason if reason in self.drops or len(self.drops) < MAX_DROP_REASONS else "other"] += 1

    def failed(self, error: RadioError) -> None:
        self._failure = self._failure or error
        self._wake.set()

    async def run(self) -> None:
        retry_s = FIRST_RETRY_S
        try:
            while True:
                began = time.monotonic()
                error = await self._serve_until_failure()
                if time.monotonic() - began > HEALTHY_AFTER_S + retry_s:
                    retry_s = FIRST_RETRY_S
                refused = isinstance(error, RefusedError)
                await self._shut(reset=not refused)
                await asyncio.sleep(retry_s)
                retry_s = min(2 * retry_s, LAST_SLOW_RETRY_S if refused or self._gated else LAST_RETRY_S)
        finally:
            self._go_deaf()
            if self._radio and self.state != "off" and not self.config.always_on:  # or a reader would keep transmitting
                with suppress(Exception):
                    async with asyncio.timeout(1):
                        await self._radio.rest()
            await self._shut(reset=False)

    @property
    def _gated(self) -> bool:
        """Whether the module can be reached only during its turn."""
        return self.config.power_line is not None or self.config.shares_port

    async def _serve_until_failure(self) -> Exception:
        try:
            await self._serve()
        except Exception as error:
            expected = isinstance(error, RadioError)
            message = str(error) if expected else f"its driver failed: {error!r}"
            if message != self.error:
                log.warning("radio %s: %s; trying again", self.config.name, message, exc_info=not expected)
            self._go_deaf()
            self.state, self.error, self.available = "failed", message, False
            self.failures += 1
            if self._job and not self._job.result.done():
                self._job.result.set_exception(RadioError(message))
            self._watcher.availability_changed(self)
            return error

    async def _serve(self) -> NoReturn:
        if self.config.power_line:
            self._wiring.set(self.config.power_line, False)
        if self.config.reset_line:
            self._wiring.set(self.config.reset_line, False)
        if not self._gated:
            await self._open()
        self.state, self.available = "off", True
        self._watcher.availability_changed(self)
        while True:
            self._wake.clear()
            if self._failure:
                raise self._failure
            if not await self._step():
                await self._idle()

    async def _step(self) -> bool:
        """Do the next thing that is due, if the budget allows it yet."""
        name, wanted, job = self.config.name, self._wanted, self._job
        if wanted is None and self.mode:
            await self._rest()
        elif wanted and wanted is not self.mode and self._supply.claim(name, wanted.power_mw):
            await self._listen(wanted)
        elif job and job.mode == self.mode and not job.result.done() and self._supply.claim(name, job.power_mw):
            await self._run_job(job)
        else:
            return False
        return True

    async def _idle(self) -> None:
        try:
            async with asyncio.timeout_at(self._sign_of_life_at + PROBE_AFTER_S if self.mode else None):
                await self._wake.wait()
        except TimeoutError:
            if self._radio and time.monotonic() >= self._sign_of_life_at + PROBE_AFTER_S:
                await self._call(self._radio.probe())

    async def _open(self) -> Radio[Any, Any]:
        config = self.config
        self._failure = None
        listed = [mode.settings for mode in config.modes if mode.settings is not None]
        radio = self._radio = config.driver(config.settings, listed, self)
        firmware = await self._call(radio.open())
        if self.error or firmware != self.firmware:
            log.info("radio %s: ready, firmware %s", config.name, firmware)
            self.firmware, self.error = firmware, None
            self._watcher.availability_changed(self)
        return radio

    async def _listen(self, mode: ModeConfig) -> None:
        began, kind = time.monotonic(), "retune" if self.mode else "wake"
        self._go_deaf()
        self.state = "switching"
        for line, level in self.config.select.items():
            self._wiring.set(line, level)
        if self.config.power_line:
            self._wiring.set(self.config.power_line, True)
        radio = self._radio or await self._open()
        await self._call(radio.listen(mode.settings))
        self._supply.lower(self.config.name, mode.power_mw)
        self.mode = mode = self._modes[mode.settings]
        self.state, self._listening_since = "listening", time.monotonic()
        self.switches += 1
        took_s = self._listening_since - began
        self._took_s[kind] = 0.8 * self._took_s.get(kind, took_s) + 0.2 * took_s
        self._watcher.listening(mode, max(self._took_s.values()))

    async def _rest(self) -> None:
        assert self._radio
        self._go_deaf()
        self.state = "switching"
        await self._call(self._radio.rest())
        if self._gated:
            await self._close()
        self._supply.release(self.config.name)
        self.state = "off"

    async def _run_job(self, job: _Job) -> None:
        assert self._radio
        self._watcher.deaf(job.mode)
        try:
            outcome = await self._call(job.work(self._radio))
            if not job.result.done():
                job.result.set_result(outcome)
        except RefusedError as error:
            if not job.result.done():
                job.result.set_exception(error)
        self._supply.lower(self.config.name, job.mode.power_mw)
        self._watcher.listening(job.mode, None)

    async def _call(self, call: Awaitable[T]) -> T:
        self.call_due_at = time.monotonic() + CALL_TIMEOUT_S
        try:
            async with asyncio.timeout(CALL_TIMEOUT_S):
                result = await call
        except TimeoutError:
            raise RadioError(f"its driver did not return in {CALL_TIMEOUT_S:g} s") from None
        finally:
            self.call_due_at = math.inf
        self._sign_of_life_at = time.monotonic()
        return result

    def _go_deaf(self) -> None:
        if mode := self.mode:
            self._listened_s, self.mode = self.listened_s(time.monotonic()), None
            self._watcher.deaf(mode)

    async def _close(self) -> None:
        radio, self._radio = self._radio, None
        if radio:
            with suppress(Exception):  # a faulty driver must still lose its power
                await self._call(radio.close())
        self._failure = None
        if self.config.power_line:
            self._wiring.set(self.config.power_line, False)

    async def _shut(self, *, reset: bool) -> None:
        with suppress(RadioError):  # a line that is still failing is reported by the next try
            await self._close()
            if reset and self.config.reset_line:
                self._wiring.set(self.config.reset_line, True)
                await asyncio.sleep(RESET_PULSE_S)
                self._wiring.set(self.config.reset_line, False)
        self._supply.release(self.config.name)
