"""Plays a trace to emulated modules in real time, and writes the gateway YAML that matches them."""

import asyncio
import time
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from contextlib import AsyncExitStack
from datetime import datetime
from pathlib import Path
from typing import Any, Self

import yaml

from ...drivers.radio import RadioError
from ...drivers.simulated.air import Air, Channel, Transmission
from ...drivers.simulated.emulator import EMULATORS, Emulator
from ..scheduling.rig import Hint
from ..scheduling.trace import Packet, Trace
from ..service.errors import UserError
from .modules import Module, plan_modules
from .sensor_bytes import DIALECTS, MEASURES, Sample

#: Packets are handed to the air this far ahead, so that a late timer does not move them.
LEAD_S = 0.25
#: How far a reading's time may lie before its packet's start: it is rounded, and comes from another clock.
CLOCK_SLACK_S = 0.02


class EmulatedSite:
    """Use with `async with`. The senders in `hints` are named in the YAML; without hints, all are."""

    def __init__(
        self, trace: Trace, folder: Path, hints: Iterable[Hint] | None = None, drivers: Mapping[str, str] | None = None
    ) -> None:
        self.trace = trace
        self.modules = plan_modules(trace.modes, drivers or {})
        self.emulators: dict[str, Emulator] = {}
        #: `time.monotonic()` at the trace's time zero, once it plays.
        self.origin = 0.0
        self._folder = folder
        self._module_of = {mode: module for module in self.modules for mode in module.modes}
        first_packets = {packet.sender: packet for packet in reversed(trace.packets)}
        if hints is None:
            hints = (Hint(name, (packet.mode,), priority=packet.priority) for name, packet in first_packets.items())
        self._hints = {hint.sender: hint for hint in hints}
        self._numbers = {name: number for number, name in enumerate(sorted({*first_packets, *self._hints}), 1)}
        self._kinds = {name: hint.kind for name, hint in self._hints.items() if hint.kind and hint.kind in MEASURES}
        self._channels: dict[str, Channel] = {}
        self._played: dict[str, list[int]] = defaultdict(list)
        self._readings_sent: Counter[str] = Counter()
        self._latest: dict[str, Sample] = {}
        self._stack = AsyncExitStack()

    async def __aenter__(self) -> Self:
        async with AsyncExitStack() as stack:
            for module in self.modules:
                # Each has its own air, since two ZigBee networks must not hear each other's sensors.
                emulator_type = EMULATORS.load(module.driver)
                assert emulator_type
                try:
                    emulator = await stack.enter_async_context(emulator_type(Air(), self._folder / module.radio))
                except RadioError as error:
                    raise UserError(f"{module.radio}: {error}") from None
                self.emulators[module.radio] = emulator
                for mode, (_, keys) in module.modes.items():
                    self._channels[mode] = emulator.channel_for({**emulator.settings, **keys})
            self._stack = stack.pop_all()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._stack.aclose()

    @property
    def environment(self) -> dict[str, str]:
        """What the gateway's process needs to find the emulated Bluetooth adapter."""
        return {name: value for emulator in self.emulators.values() for name, value in emulator.environment.items()}

    @property
    def labels(self) -> dict[str, str]:
        """The gateway's name for each mode of the trace."""
        return {mode: module.label(mode) for mode, module in self._module_of.items()}

    def gateway_yaml(self, name: str, **more: Any) -> str:
        """`more` adds top-level keys, and under `radios` each radio's. With a `schedule`, ZigBee takes turns too."""
        payloads: dict[str, Any] = {}
        extra = more.pop("radios", {})
        radios = {module.radio: self._radio(module, payloads) | extra.get(module.radio, {}) for module in self.modules}
        for module in self.modules:
            if module.driver == "xbee" and "schedule" in more:
                radios[module.radio]["always_on"] = False
        sensors = {sender: self._sensor(self._hints[sender]) for sender in self._numbers if sender in self._hints}
        document = {"gateway": name, "state_dir": str(self._folder / "state"), **more}
        document |= {"radios": radios, "payloads": payloads, "sensors": sensors}
        document = {key: value for key, value in document.items() if value}
        return yaml.safe_dump(document, sort_keys=False, allow_unicode=True, default_flow_style=None, width=120)

    async def play(self) -> None:
        """Returns when the last packet has ended."""
        self.origin = time.monotonic()
        end = self.origin
        for index, packet in enumerate(self.trace.packets):
            start = self.origin + packet.start
            await asyncio.sleep(start - LEAD_S - time.monotonic())
            self.emulators[self._module_of[packet.mode].radio].air.transmit(self._transmission(index, packet), start)
            self._played[packet.sender].append(index)
            end = max(end, start + packet.airtime_s)
        await asyncio.sleep(end - time.monotonic())

    def packet_of(self, reading: Mapping[str, Any]) -> int | None:
        """The index of the packet behind a named sensor's reading, as the gateway published it."""
        heard = datetime.fromisoformat(reading["time"]).timestamp() - time.time() + time.monotonic() - self.origin
        played = self._played.get(reading["sensor"], [])
        before = bisect_right(played, heard + CLOCK_SLACK_S, key=lambda index: self.trace.packets[index].start)
        return played[before - 1] if before else None

    def _kind(self, sender: str) -> str:
        return self._kinds.get(sender, "gas")

    def _radio(self, module: Module, payloads: dict[str, Any]) -> dict[str, Any]:
        keys: dict[str, Any] = {"driver": module.driver, **self.emulators[module.radio].settings}
        if layout := DIALECTS[module.driver].layout:
            senders = {packet.sender for packet in self.trace.packets if packet.mode in module.modes}
            layouts = {f"{kind}-node": layout(kind) for kind in sorted(set(map(self._kind, senders)) or {"gas"})}
            payloads |= layouts
            keys["payload"] = list(layouts)
        if modes := {name: tuning for name, tuning in module.modes.values() if name}:
            keys["modes"] = modes
        return keys

    def _sensor(self, hint: Hint) -> dict[str, Any]:
        module = self._module_of[hint.modes[0]]
        keys = {
            "radio": module.radio,
            "address": DIALECTS[module.driver].address(self._numbers[hint.sender]),
            "period_s": hint.period_s,
            "priority": hint.priority if hint.priority != 1 else None,
            "kind": hint.kind,
            "position_m": hint.position_m and [round(metres, 1) for metres in hint.position_m],
        }
        return {key: value for key, value in keys.items() if value is not None}

    def _transmission(self, index: int, packet: Packet) -> Transmission:
        name, driver = packet.sender, self._module_of[packet.mode].driver
        if self.trace.readings[index] == index:
            self._readings_sent[name] += 1
            counter = self._readings_sent[name] if packet.counter is None else packet.counter
            self._latest[name] = Sample(self._numbers[name], self._kind(name), counter, packet.start)
        data, content = DIALECTS[driver].encode(self._latest[name])
        address = DIALECTS[driver].address(self._numbers[name])
        rssi_dbm = -70 if packet.rssi_dbm is None else packet.rssi_dbm
        return Transmission(self._channels[packet.mode], data, address, content, rssi_dbm, airtime_s=packet.airtime_s)
