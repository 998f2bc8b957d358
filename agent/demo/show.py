"""Runs the demo: the real daemon between four emulated radios and an embedded broker."""

import asyncio
import sys
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.live import Live

from ..service.errors import UserError
from ..simulation.emulated_site import EmulatedSite
from ..simulation.gateway_process import GatewayProcess
from .broker import HOST, embedded_broker, subscription
from .mine import GATEWAY, RADIO_KEYS, demo_view
from .race import first_of
from .scoreboard import Scoreboard
from .screens import describe, picture, progress_line, summary

START_PATIENCE_S = 60.0
FRAME_S, PROGRESS_S = 0.25, 5.0


class Show:
    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._console = Console()
        self._is_live = sys.stdout.isatty() and not self._console.is_dumb_terminal

    async def run(self, folder: Path) -> None:
        print("Starting four emulated radios, a broker and the gateway...", flush=True)
        view = demo_view(max(self._seconds, 60))
        async with EmulatedSite(view.trace, folder, view.hints) as site, embedded_broker() as port:
            mqtt = {"host": HOST, "port": port, "version": "3.1.1"}
            daemon = GatewayProcess(site, folder, GATEWAY, mqtt=mqtt, radios=RADIO_KEYS, schedule={"max_radios_on": 1})
            board, online = Scoreboard(site, daemon), asyncio.Event()

            def receive(topic: str, message: dict[str, Any]) -> None:
                if not topic.endswith("/status"):
                    board.receive(message)
                elif message["online"]:
                    board.policy = message["policy"]
                    online.set()

            with subscription(port, [f"modegate/{GATEWAY}/status", f"modegate/{GATEWAY}/readings/+"], receive):
                async with daemon:
                    await first_of(online.wait(), daemon.wait(), asyncio.sleep(START_PATIENCE_S))
                    if online.is_set():
                        await self._perform(board, port)
                    if not (daemon.is_running and online.is_set()):
                        raise UserError(f"The gateway did not keep running. Its log:\n{daemon.log()}")

    async def _perform(self, board: Scoreboard, port: int) -> None:
        playing = asyncio.create_task(board.site.play())
        screen = self._draw(board, port) if self._is_live else _narrate(board)
        try:
            await first_of(asyncio.sleep(self._seconds), board.daemon.wait(), screen)
        finally:
            playing.cancel()
            print(f"\n{summary(board)}", flush=True)

    async def _draw(self, board: Scoreboard, port: int) -> None:
        with Live(console=self._console, auto_refresh=False) as live:
            while True:
                live.update(picture(board, port, *self._console.size), refresh=True)
                await asyncio.sleep(FRAME_S)


async def _narrate(board: Scoreboard) -> None:
    told, progress_due_s = 0, PROGRESS_S
    while True:
        await asyncio.sleep(FRAME_S)
        if news := board.delivered - told:
            print("\n".join(map(describe, list(board.readings)[-news:])), flush=True)
            told += news
        if board.now_s >= progress_due_s:
            print(progress_line(board), flush=True)
            progress_due_s += PROGRESS_S
