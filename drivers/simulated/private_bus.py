"""A D-Bus daemon of our own, which stands in for the system bus."""

import asyncio
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from ..radio import RadioError

_CONFIGURATION = """<busconfig>
  <listen>{address}</listen>
  <auth>EXTERNAL</auth>
  <policy context="default"><allow own="*"/><allow send_destination="*"/><allow receive_sender="*"/></policy>
</busconfig>
"""


class PrivateBus:
    """Keeps its address from one `start` to the next. Only this user can reach it."""

    def __init__(self) -> None:
        # Not in the emulator's folder: a socket's path has room for only 107 bytes.
        self._folder = Path(tempfile.mkdtemp(prefix="modegate-bus-"))
        self.address = f"unix:path={self._folder}/socket"
        self._daemon: asyncio.subprocess.Process | None = None

    async def start(self) -> None:
        configuration = self._folder / "bus.conf"
        configuration.write_text(_CONFIGURATION.format(address=self.address))
        if not shutil.which("dbus-daemon"):
            raise RadioError("emulating Bluetooth needs dbus-daemon. Run `sudo apt install dbus-daemon`")
        # Ctrl-C must reach only its owner, and it must not outlive an owner that is killed.
        tied = ["setpriv", "--pdeathsig", "TERM"] if shutil.which("setpriv") else []
        self._daemon = await asyncio.create_subprocess_exec(
            *tied,
            *("dbus-daemon", "--nofork", "--print-address", f"--config-file={configuration}"),
            stdin=asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.DEVNULL,
            start_new_session=True,
        )
        if not (self._daemon.stdout and await self._daemon.stdout.readline()):
            raise RadioError(f"dbus-daemon did not start on {self.address}")

    async def stop(self) -> None:
        daemon, self._daemon = self._daemon, None
        if daemon:
            with suppress(ProcessLookupError):
                daemon.terminate()
            await daemon.communicate()

    async def remove(self) -> None:
        await self.stop()
        shutil.rmtree(self._folder, ignore_errors=True)
