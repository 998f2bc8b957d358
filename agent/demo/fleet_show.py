"""The fleet's demo: real gateways and a real aggregator meet a new kind of traffic."""

import asyncio
import secrets
from contextlib import AsyncExitStack, aclosing, suppress
from pathlib import Path
from typing import Any

import yaml

from ...models.errors import ModelError
from ..federation.key_files import KEY_BYTES, key_text
from ..federation.signing import Signer
from ..scheduling.network_policy import load_network
from ..service.errors import UserError
from ..simulation.child_process import ChildProcess
from ..simulation.fleet_gateways import POLL_S, FleetGateway, an_hour_a_round, fleet_gateways
from ..simulation.fleet_sites import OLD_HOURS, heard_with, trial_scenes
from . import fleet_screens as screens
from .broker import HOST, embedded_broker
from .race import first_of

TRAINED_ROUNDS, MOST_ROUNDS = 3, 20


class FleetShow:
    def __init__(self, count: int, seconds: float) -> None:
        self._count = count
        self._seconds = seconds

    async def run(self, folder: Path) -> None:
        print(f"Starting a broker, an aggregator and {self._count} gateways...", flush=True)
        gateways = await fleet_gateways(folder, self._count)
        signer = Signer(secret := secrets.token_bytes(KEY_BYTES))
        (folder / "signing.key").write_text(key_text("secret", secret))
        (folder / "aggregator.pub").write_text(key_text("public", signer.public_key))
        async with AsyncExitStack() as stack:
            mqtt = {"host": HOST, "port": await stack.enter_async_context(embedded_broker()), "version": "3.1.1"}
            keys = {"mqtt": mqtt, "federation": {"aggregator_key": str(folder / "aggregator.pub")}}
            processes: list[ChildProcess] = [await stack.enter_async_context(it.running(keys)) for it in gateways]
            processes.append(await stack.enter_async_context(self._aggregator(folder, mqtt)))
            await first_of(self._tell(gateways, folder), asyncio.sleep(self._seconds), *(it.wait() for it in processes))
            for process in processes:
                if not process.is_running:
                    raise UserError(f"A daemon did not keep running. Its log:\n{process.log()}")
            await _conclude(gateways[-1])

    def _aggregator(self, folder: Path, mqtt: dict[str, Any]) -> ChildProcess:
        rounds = {"every_s": 1.5 * self._count, "report_s": 2 * self._count}
        settings = {"mqtt": mqtt, "signing_key": "signing.key", "state_dir": ".", "rounds": rounds}
        config = folder / "aggregator.yaml"
        config.write_text(yaml.safe_dump(settings | {"page": {"enabled": False}}))
        return ChildProcess(("aggregate", "--config", config), folder / "aggregator.log")

    async def _tell(self, gateways: list[FleetGateway], aggregator_dir: Path) -> None:
        print(screens.OPENING, flush=True)
        trained, version = 0, 0
        async with aclosing(an_hour_a_round(gateways, aggregator_dir)) as rounds:
            async for record in rounds:
                statuses = {gateway.name: await gateway.status() for gateway in gateways}
                print(screens.round_lines(record, statuses), flush=True)
                if gateways[0].hours == OLD_HOURS:
                    print(screens.arrival(gateways[-1].name), flush=True)
                trained, version = trained + bool(record["accepted"]), record["version"]
                if trained == TRAINED_ROUNDS or record["number"] >= MOST_ROUNDS:
                    break
        await gateways[-1].judged(version)


async def _conclude(gateway: FleetGateway) -> None:
    status, learned = {}, None
    while not learned:
        status = await gateway.status()
        if (status.get("model") or {}).get("name", "shipped") == "shipped":
            print(f"\n{gateway.name} still runs the shipped model: the demo ended before the fleet had learned.")
            return
        with suppress(ModelError):  # a newer one has just taken its place
            learned = gateway.network(status)
        await asyncio.sleep(POLL_S)
    scenes = trial_scenes()
    before, after = [(await asyncio.to_thread(heard_with, it, scenes)).new for it in (load_network(), learned)]
    print(screens.conclusion(gateway.name, status["model"]["name"], before, after))
