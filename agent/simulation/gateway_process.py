"""The real daemon, as a child process on a site's emulated modules."""

import asyncio
import os
import shutil
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from .emulated_site import EmulatedSite

STOP_PATIENCE_S = 10.0


class GatewayProcess:
    """Use with `async with`. `keys` join the site's own in the YAML. The page is off: its port may be in use."""

    def __init__(self, site: EmulatedSite, folder: Path, name: str, **keys: Any) -> None:
        self._site = site
        self._config, self._log, self._schedule = (
            folder / "gateway.yaml",
            folder / "gateway.log",
            folder / "schedule.csv",
        )
        self._config.write_text(site.gateway_yaml(name, **{"page": {"enabled": False}} | keys), encoding="utf-8")
        self._changes: list[tuple[float, str]] = []
        self._bytes_read = 0

    async def __aenter__(self) -> Self:
        # Ctrl-C is for its owner, who stops it in good order. If the owner is killed, the kernel stops it.
        tie = ("setpriv", "--pdeathsig", "TERM") if shutil.which("setpriv") else ()
        with self._log.open("wb") as log:
            self._process = await asyncio.create_subprocess_exec(
                *(*tie, sys.executable, "-P", "-m", "modegate"),
                *("run", "--config", self._config, "--schedule", self._schedule),
                env=os.environ | self._site.environment,
                stdin=asyncio.subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        return self

    async def __aexit__(self, *_: object) -> None:
        with suppress(ProcessLookupError):
            self._process.terminate()
            try:
                await asyncio.wait_for(self.wait(), STOP_PATIENCE_S)
            except TimeoutError:
                self._process.kill()
        await self.wait()

    @property
    def is_running(self) -> bool:
        return self._process.returncode is None

    async def wait(self) -> None:
        await self._process.wait()

    def log(self) -> str:
        return self._log.read_text(errors="replace")

    def schedule(self) -> list[tuple[float, str]]:
        """The changes that the daemon has logged, in the trace's time and names. Call once the site plays."""
        modes = {label: mode for mode, label in self._site.labels.items()}
        with self._schedule.open("rb") as file:
            file.seek(self._bytes_read)
            for line in file:
                if not line.endswith(b"\n"):
                    break
                if self._bytes_read:  # past the header
                    _, label, monotonic_s = line.decode().split(",")
                    self._changes.append((float(monotonic_s) - self._site.origin, modes.get(label, "")))
                self._bytes_read += len(line)
        return self._changes
