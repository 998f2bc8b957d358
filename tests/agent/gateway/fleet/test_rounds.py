"""A real gateway and its trainer, in a fleet whose other members are stand-ins."""

import pytest

from modegate.agent.federation import topics
from modegate.agent.gateway.config import load_config
from modegate.agent.service.errors import InputError
from modegate.agent.service.mqtt_connection import Message
from support.fleet import Fleet
from support.fleet_learners import Nudger
from support.gateway import gas
from support.waiting import eventually

# The trainer yields to every other process, so on a busy machine it is slow.
PATIENCE_S = 240


@pytest.fixture
async def fleet(tmp_path, bench):
    async with Fleet(tmp_path / "fleet", ["face-3", "a", "b"], every_s=0.05, report_s=0.5, witnesses=2) as fleet:
        await bench.add_radio("lora", "rak3172", payload="gas-node")
        fleet.enrol(bench, "face-3")
        bench.settings["page"] = {"enabled": False}
        yield fleet


@pytest.mark.timeout(2 * PATIENCE_S)
async def test_a_gateway_takes_the_pinned_model_refuses_a_replay_and_outlives_the_aggregator(fleet, bench):
    calls, readings = [], []
    stand_ins = [await fleet.stand_in(name, Nudger()) for name in "ab"]
    stand_ins[0].session.subscribe(f"{topics.AGGREGATOR}/+", lambda message: calls.append(message.payload))
    (await fleet.session(fleet.keys / "control-room")).subscribe("modegate/+/readings/+", readings.append)
    async with fleet.aggregator():
        await fleet.meet_new_task(stand_ins)
        (pinned,) = await fleet.ask("restore", version=None, pin=True)
        async with bench.gateway() as gateway:
            name = f"fleet-{pinned['version']}"
            await eventually(lambda: (gateway.status().get("model") or {}).get("name") == name, PATIENCE_S)
            assert gateway.status()["round"]["model_version"] == pinned["version"]

    # As a broker that is restored from a backup would.
    (await fleet.session(fleet.keys / "aggregator")).notify(Message(topics.CALL, calls[0], retained=True))
    async with bench.gateway() as gateway:
        await eventually(lambda: gateway.status()["dropped"].get("fleet_replayed"))
        assert gateway.status()["model"]["name"] == name
        await bench.listening()
        bench.transmit("lora", gas(1))
        await eventually(lambda: readings)


@pytest.mark.parametrize(
    ("changes", "advice"),
    [
        ({"mqtt": None}, "Add `mqtt:`"),
        ({"schedule": {"policy": "tracker"}}, "only the `pnn` policy learns"),
        ({"federation": {"aggregator_key": "gateway.key"}}, "not the aggregator's public key"),
        ({"federation": {"aggregator_key": "missing.pub"}}, "No such file"),
        ({"federation": {"aggregator_key": "k", "limits": {"cpu_share": [0.9, 0.5]}}}, r"Write \[0.5, 0.9\]"),
        ({"federation": {"aggregator_key": "k", "limits": {"transmit_command": ["iw dev"]}}}, "List its words"),
    ],
)
async def test_a_federation_that_cannot_work_is_a_configuration_error(fleet, bench, changes, advice):
    bench.settings |= changes
    with pytest.raises(InputError, match=advice):
        load_config(bench.write())


async def test_federation_is_off_until_configured(fleet, bench):
    del bench.settings["federation"]
    async with bench.gateway() as gateway:
        await eventually(lambda: gateway.status()["broker"]["connected"])
        assert "round" not in gateway.status()
