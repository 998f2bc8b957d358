"""Commands that break and mend emulated modules: `unplug lora`, `clear lora`."""

from collections.abc import Mapping
from typing import NamedTuple

from ...drivers.settings import KeyPath, SettingError
from ...drivers.simulated.emulator import Emulator
from ..service.text import quoted, suggest

CLEAR = "clear"


class Command(NamedTuple):
    action: str
    radio: str
    emulator: Emulator

    async def carry_out(self) -> None:
        if self.action != CLEAR:
            await self.emulator.inject(self.action)
            return
        for fault in sorted(self.emulator.active_faults):
            await self.emulator.clear(fault)


def parse_command(text: str, emulators: Mapping[str, Emulator], key: KeyPath = ()) -> Command:
    words = text.lower().split()
    if len(words) != 2:
        radio, emulator = next(iter(emulators.items()))
        advice = f"Write a fault and a radio, as in `{emulator.faults[0]} {radio}`, or `{CLEAR} {radio}`."
        raise SettingError(key, f"{quoted(text.strip())} is not a command", advice)
    action, radio = words[0].replace("-", "_"), words[1]
    if radio not in emulators:
        raise SettingError(key, f"there is no radio {quoted(radio)}", suggest(radio, emulators))
    actions = (*emulators[radio].faults, CLEAR)
    if action not in actions:
        raise SettingError(key, f"{radio} has no fault {quoted(action)}", suggest(action, actions))
    return Command(action, radio, emulators[radio])
