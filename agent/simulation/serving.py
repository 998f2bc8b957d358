"""Serves a site file's emulated modules to any program, with faults from the file or the keyboard."""

import asyncio
import shlex
import signal
import sys
import time
from concurrent.futures import CancelledError
from contextlib import suppress
from pathlib import Path
from threading import Thread

from ...drivers.settings import SettingError
from ..service.errors import InputError
from ..service.text import printable, quoted, suggest
from ..service.yaml_file import open_document
from .emulated_site import EmulatedSite
from .faults import CLEAR, Command, parse_command
from .site import Site
from .traffic import View, simulate

LONGEST_COMMAND = 200


class SiteFile:
    def __init__(self, path: Path, gateway: str | None) -> None:
        self._document = open_document(path)
        self._site = self._document.read(Site)
        names = list(self._site.gateways)
        if gateway and gateway not in names:
            raise InputError(f"--gateway: the site has no gateway {quoted(gateway)}. {suggest(gateway, names)}")
        self.view: View = simulate(self._site)[names.index(gateway) if gateway else 0]
        if not self.view.trace.packets:
            with self._document.blamed():
                cause = f"no packet reaches the gateway {quoted(self.view.gateway)}"
                advice = "Move them nearer, in tunnels that share a point with the gateway's, or lengthen duration_s."
                raise SettingError("senders", cause, advice)

    async def serve(self, folder: Path) -> None:
        """The gateway's YAML goes to standard output, and everything else to standard error."""
        view = self.view
        with self._document.blamed():
            async with EmulatedSite(view.trace, folder, view.hints, self._site.drivers) as site:
                planned = [
                    (fault.at_s, parse_command(fault.do, site.emulators, ("faults", index, "do")))
                    for index, fault in enumerate(self._site.faults)
                ]
                _announce(site, view)
                chores = [asyncio.create_task(chore) for chore in (_follow(planned), _obey_keyboard(site))]
                try:
                    await asyncio.gather(site.play(), asyncio.sleep(self._site.duration_s))
                finally:
                    for chore in chores:
                        chore.cancel()
        _say("The site's duration_s has passed.")


def _say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def _announce(site: EmulatedSite, view: View) -> None:
    variables = "".join(f"{name}={shlex.quote(value)} " for name, value in site.environment.items())
    command = f"{variables}modegate run --config gateway.yaml"
    position_m = [round(metres, 1) for metres in view.position_m]
    print(f"# Save this as gateway.yaml and, while the simulator runs:\n#   {command}")
    print("# To publish, add `mqtt: {host: 127.0.0.1, port: 1883}`.")
    print(site.gateway_yaml(view.gateway, position_m=position_m), end="", flush=True)
    _say(f"\nServing {len(site.modules)} emulated modules until Ctrl-C. Start a gateway with\n  {command}")
    _say(f"Type a fault and a radio, or `{CLEAR}` and a radio:")
    for radio, emulator in site.emulators.items():
        _say(f"  {radio}: {' '.join(emulator.faults)}")


async def _carry_out(command: Command) -> None:
    await command.carry_out()
    _say(f"{command.radio}: {command.action}")


async def _follow(planned: list[tuple[float, Command]]) -> None:
    origin = time.monotonic()
    for at_s, command in sorted(planned, key=lambda step: step[0]):
        await asyncio.sleep(origin + at_s - time.monotonic())
        await _carry_out(command)


async def _obey_keyboard(site: EmulatedSite) -> None:
    loop = asyncio.get_running_loop()
    lines: asyncio.Queue[bytes] = asyncio.Queue(1)

    def read() -> None:
        # Unbuffered, since a thread that holds sys.stdin's lock would make the interpreter abort on exit.
        with suppress(OSError, RuntimeError, CancelledError), open(0, "rb", buffering=0, closefd=False) as keyboard:
            while line := keyboard.readline(LONGEST_COMMAND):
                asyncio.run_coroutine_threadsafe(lines.put(line), loop).result()

    signal.signal(signal.SIGTTIN, signal.SIG_IGN)  # in a shell's background, reading fails instead of stopping us
    Thread(target=read, daemon=True).start()
    while True:
        if line := (await lines.get()).decode(errors="replace").strip():
            try:
                await _carry_out(parse_command(line, site.emulators))
            except SettingError as error:
                _say(printable(f"{error.cause}. {error.suggestion}"))
