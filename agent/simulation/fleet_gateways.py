"""Real gateway daemons for a fleet.

New traffic takes hours on the air. So each daemon runs live on an emulated radio, while its store of experience is
given hours that the same scheduler and labeller lived through in replay.
"""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any

from ..gateway.learn.promotions import model_folder
from ..gateway.learn.store import HistoryStore
from ..scheduling.network_policy import Network, load_network
from ..service.control_client import ask
from ..service.errors import UserError
from ..service.tasks import stop
from .emulated_site import EmulatedSite
from .fleet_sites import OLD_HOURS, SimulatedGateway, fleet_site
from .gateway_process import GatewayProcess
from .site import Senders, Site
from .traffic import simulate

#: No more hours than this are replayed.
MOST_HOURS = 12
LIVE_S = 3600
POLL_S = 0.25
LIVE_SENDERS = {
    "ch4": Senders(modes=("lora-sf7",), kind="gas", period_s=(3,)),
    "airflow": Senders(modes=("lora-sf9",), kind="airflow", period_s=(5,)),
}


async def first_answer(state_dir: Path, command: str, **arguments: Any) -> dict[str, Any] | None:
    """From either daemon. `None` if it has none, or is not running yet."""
    with suppress(UserError, ConnectionError):
        return await asyncio.to_thread(lambda: next(iter(list(ask(state_dir, command, **arguments))), None))
    return None


class FleetGateway:
    def __init__(self, name: str, folder: Path, seed: int, meets_new_traffic: bool) -> None:
        self.name = name
        self.meets_new_traffic = meets_new_traffic
        self.state_dir = folder / "state"
        self.hours = 0
        self._folder = folder
        self._seed = seed
        site = fleet_site(seed, MOST_HOURS, OLD_HOURS if meets_new_traffic else None)
        self._replayed = SimulatedGateway(site, load_network())

    @asynccontextmanager
    async def running(self, keys: Mapping[str, Any]) -> AsyncIterator[GatewayProcess]:
        """`keys` join its YAML."""
        self._folder.mkdir(parents=True, exist_ok=True)
        (view,) = simulate(Site(senders=LIVE_SENDERS, duration_s=LIVE_S, seed=self._seed))
        async with EmulatedSite(view.trace, self._folder) as site:
            playing = asyncio.create_task(site.play())
            try:
                async with GatewayProcess(site, self._folder, self.name, **keys) as process:
                    yield process
            finally:
                await stop([playing])

    async def status(self) -> dict[str, Any]:
        return await first_answer(self.state_dir, "overview") or {}

    async def judged(self, version: int) -> None:
        """Until its promotion gate has had the fleet's model of that version, or a later one."""
        while (await self.status()).get("round", {}).get("judged_version", 0) < version:
            await asyncio.sleep(POLL_S)

    async def live_through(self, hours: int) -> None:
        def replay_hour() -> None:
            HistoryStore(self.state_dir).add(self._replayed.episode())

        for _ in range(min(hours, MOST_HOURS - self.hours)):
            await asyncio.to_thread(replay_hour)
            self.hours += 1

    def network(self, status: Mapping[str, Any]) -> Network:
        """The very file that the daemon runs, as its status names it. Raises ModelError if it has been replaced."""
        model = status["model"]
        folder = model_folder(HistoryStore(self.state_dir).folder, model["sha256"])
        return load_network(None if model["name"] == "shipped" else folder)


async def fleet_gateways(folder: Path, count: int) -> list[FleetGateway]:
    """All but the last will meet the new traffic. They have an hour to go until then."""
    gateways = [FleetGateway(name, folder / name, seed, seed < count - 1) for seed, name in enumerate(names(count))]
    for gateway in gateways:
        await gateway.live_through(OLD_HOURS - 1)
    return gateways


def names(count: int) -> list[str]:
    return [f"face-{number}" for number in range(1, count)] + ["shaft"]


async def an_hour_a_round(
    gateways: Sequence[FleetGateway], aggregator_dir: Path
) -> AsyncGenerator[dict[str, Any], None]:
    """Gives each round as it ends, and then lets an hour pass for every gateway."""
    number = 1
    while True:
        if not (record := await first_answer(aggregator_dir, "round", number=number)):
            await asyncio.sleep(POLL_S)
            continue
        number += 1
        if record["reports"]:
            yield record
            for gateway in gateways:
                await gateway.live_through(1)
