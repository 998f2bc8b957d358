"""One of our own commands as a child process."""

import asyncio
import os
import shutil
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

STOP_PATIENCE_S = 10.0


class ChildProcess:
    """Use with `async with`."""

    def __init__(self, arguments: Sequence[str | Path], log: Path, environment: Mapping[str, str] | None = None):
        self._arguments = arguments
        self._log = log
        self._environment = environment or {}

    async def __aenter__(self) -> Self:
        await self.start()
        return self

    async def __aexit__(self, *_: object) -> None:
        with suppress(ProcessLookupError, TimeoutError):
            self._process.terminate()
            async with asyncio.timeout(STOP_PATIENCE_S):
                await self.wait()
        await self.kill()

    async def start(self) -> None:
        # Ctrl-C is for its owner, who stops it in good order. If the owner is killed, the kernel stops it.
        tie = ("setpriv", "--pdeathsig", "TERM") if shutil.which("setpriv") else ()
        with self._log.open("ab") as log:
            self._process = await asyncio.create_subprocess_exec(
                *(*tie, sys.executable, "-P", "-m", "modegate", *self._arguments),
                env={**os.environ, **self._environment},
                stdin=asyncio.subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    async def kill(self) -> None:
        with suppress(ProcessLookupError):
            self._process.kill()
        await self.wait()

    @property
    def pid(self) -> int:
        return self._process.pid

    @property
    def is_running(self) -> bool:
        return self._process.returncode is None

    async def wait(self) -> None:
        await self._process.wait()

    def log(self) -> str:
        return self._log.read_text(errors="replace")
