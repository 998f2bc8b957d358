"""Stores a sample of each format in a folder named for this release. Run it once a release, and never edit the result.

PYTHONPATH=tests python tests/stored_formats/write.py
"""

import asyncio
import json
import shutil
import tempfile
import time
from contextlib import closing
from pathlib import Path

from modegate import __version__
from modegate.agent.aggregator.store import Store
from modegate.agent.federation.coordinator import Effects, Version
from modegate.agent.federation.economy.settings import BudgetSettings, ContractSettings
from modegate.agent.federation.local import LocalFleet
from modegate.agent.federation.rules import Rules
from modegate.agent.gateway.learn.learner import Learner
from modegate.agent.gateway.learn.store import HistoryStore
from modegate.drivers.packet import Packet
from modegate.models.files import EXEMPLARS_NAME, INT8_NAME, SHIPPED, WEIGHTS_NAME
from support.budgets import Bowl, metered
from support.fleet_learners import flat_model
from support.gateway import Bench, gas, radio_state
from support.histories import learned, surprising_episode
from support.mosquitto import Mosquitto
from support.stored import heads_of, set_up_gateway
from support.waiting import eventually

PERIOD_S = 30


async def hear(gateway, counters):
    await radio_state(gateway, "lora", "listening")
    for counter in counters:
        at = time.monotonic() - PERIOD_S * (counters[-1] - counter)
        gateway.context.director.supervisors["lora"].heard(Packet(gas(counter), rssi_dbm=-80, at=at))
    return [json.loads(heard.reading.body) for heard in gateway.heard]


async def write_gateway(release, scratch):
    async with Bench(scratch) as bench:
        await set_up_gateway(bench, release)
        with Mosquitto(scratch / "broker") as broker:
            bench.use_broker(broker)
            async with bench.gateway() as gateway:
                delivered = await hear(gateway, range(5))
                await eventually(lambda: gateway.status()["outbox"]["delivered"] == len(delivered))
        (bench.state_dir / "tracker.json").unlink()
        HistoryStore(bench.state_dir).add(surprising_episode())
        async with bench.gateway() as gateway:
            waiting = await hear(gateway, range(5, 15))
            await gateway.context.shared(Learner).offer(learned(), "fleet-2", force=True)
            digest = gateway.status()["model"]["sha256"]
    shutil.copytree(bench.state_dir, release / "gateway", ignore=shutil.ignore_patterns("lock"))
    rows = sum(len(episode.rows) for episode in HistoryStore(bench.state_dir).load().episodes)
    return {"delivered": delivered, "waiting": waiting, "learned": digest, "rows": rows, "period_s": PERIOD_S}


def write_aggregator(release):
    fleet = LocalFleet(
        Rules(every_s=0.001, report_s=1),
        flat_model(),
        {f"face-{number}": metered(Bowl(1 + number / 100)) for number in range(5)},
        budget=BudgetSettings(time_s=1000, energy_j=1000),
        contracts=ContractSettings(rewards_per_round=5, bonus_per_round=1),
    )
    (release / "aggregator").mkdir()
    records, models = [], {}
    for _ in range(3):
        records.append(fleet.round())
        models[fleet.model.version] = fleet.model
    versions = [Version(model, "averaged", False) for model in models.values()]
    with closing(Store(release / "aggregator", 10, 10)) as store:
        store.save(fleet.coordinator.state, Effects(versions=versions, rounds=records, credits=fleet.credits))
    return {
        "models": {version: model.digests for version, model in models.items()},
        "accepted": {record.number: record.accepted for record in records},
        "members": list(fleet.coordinator.state.members),
        "spent_j": fleet.coordinator.state.accounts.spent_j,
        "paid": sum(credit.reward + credit.bonus for credit in fleet.credits),
    }


def main():
    release = Path(__file__).with_name(__version__)
    (release / "model").mkdir(parents=True)
    for name in (INT8_NAME, WEIGHTS_NAME, EXEMPLARS_NAME):
        shutil.copy(SHIPPED / name, release / "model")
    with tempfile.TemporaryDirectory() as scratch:
        expected = asyncio.run(write_gateway(release, Path(scratch)))
    expected |= write_aggregator(release) | {"heads": heads_of(release / "model")}
    (release / "expected.json").write_text(json.dumps(expected, indent=1) + "\n")


if __name__ == "__main__":
    main()
