import asyncio
import json
import urllib.error
import urllib.request

import pytest

from modegate.agent.cli import main
from support.mosquitto import free_port
from support.waiting import eventually


async def fleet_command(fleet, capsys, *words):
    code = await asyncio.to_thread(main, ["fleet", *words, "--config", str(fleet.config)])
    printed = capsys.readouterr()
    return code, printed.out + printed.err


async def test_an_operator_sees_rounds_and_pins_and_rolls_back(fleet, capsys):
    held = fleet.gateways[0].participant
    async with fleet.aggregator():
        await fleet.until(lambda status: status["round"]["number"])
        assert "no earlier model" in (await fleet_command(fleet, capsys, "rollback"))[1]
        await fleet.meet_new_task(fleet.gateways)
        assert "averaged, new task" in (await fleet_command(fleet, capsys, "rounds", "--last", "999"))[1]
        assert "矿-1" in (await fleet_command(fleet, capsys, "status"))[1]
        rounds = json.loads((await fleet_command(fleet, capsys, "rounds", "--json"))[1])
        number = next(it["number"] for it in rounds if it["accepted"])
        assert "accepted" in (await fleet_command(fleet, capsys, "rounds", str(number)))[1]

        assert (await fleet_command(fleet, capsys, "pin", "base"))[0] == 0
        await eventually(lambda: held.model and not held.model.trainable)
        assert (await fleet_command(fleet, capsys, "models"))[1].rstrip().endswith("pinned")
        code, said = await fleet_command(fleet, capsys, "pin", "99999")
        assert (code, "not on record" in said) == (1, True)
    pinned = held.model.version
    async with fleet.aggregator():
        assert (await fleet.until(bool))["model"]["pinned"]
        assert (await fleet_command(fleet, capsys, "rollback", "3"))[0] == 0
        await eventually(lambda: held.model and held.model.version > pinned + 2)
        assert held.call.forced_version == pinned + 1
    assert "No daemon is running" in (await fleet_command(fleet, capsys, "status"))[1]


async def test_a_round_resumes_after_the_aggregator_or_the_broker_is_killed_in_any_phase(fleet):
    slow = fleet.gateways[0]
    async with fleet.aggregator():
        await fleet.meet_new_task(fleet.gateways)
    fleet.settings["rounds"]["report_s"] = 60
    async with fleet.aggregator() as aggregator:
        for phase in ("reporting", "training"):
            for victim in (aggregator, fleet):
                held = await fleet.hold_up(slow, phase)
                await (aggregator.kill() if victim is aggregator else fleet.kill_broker())
                await (aggregator.start() if victim is aggregator else fleet.start_broker())
                slow.hold_up(None)
                await fleet.until(lambda status, held=held: status["round"]["number"] > held)
                (record,) = await fleet.ask("round", number=held)
                assert len(record["accepted"]) == 3
    assert fleet.counted_once()
    for gateway in fleet.gateways:
        assert len(set(gateway.learner.orders)) == len(gateway.learner.orders)


async def test_the_page_metrics_and_health_check(fleet):
    port = free_port()
    fleet.settings["page"] = {"port": port}

    async def get(path):
        with await asyncio.to_thread(urllib.request.urlopen, f"http://127.0.0.1:{port}{path}") as response:
            return response.read().decode()

    async with fleet.aggregator():
        await fleet.meet_new_task(fleet.gateways)
        assert await get("/healthz") == "ok\n"
        assert 'modegate_fleet_entropy{gateway="face 3"} 5.1' in await get("/metrics")
        assert "fleet.js" in await get("/")
        assert json.loads(await get("/status.json"))["rounds"][-1]["outcome"] == "averaged"
        fleet.broker.stop()
        await fleet.until(lambda status: status["problems"])
        with pytest.raises(urllib.error.HTTPError, match="503"):
            await get("/healthz")
