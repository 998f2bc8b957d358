import json

from modegate.agent.gateway import neighbours
from support.gateway import Bench, gas, radio_state
from support.waiting import eventually


async def test_only_listed_gateways_are_listened_to(lora, broker, subscriber, tmp_path, monkeypatch):
    monkeypatch.setattr(neighbours, "REPORT_EVERY_S", 0.1)
    monkeypatch.setattr(neighbours, "LEAST_GAP_S", 0.0)
    lora.use_broker(broker)
    lora.settings["neighbours"] = ["face-3", "face-4"]
    async with Bench(tmp_path / "other") as other:
        await other.add_radio("lora", "rak3172", payload="gas-node")
        other.settings = lora.settings | {"gateway": "face-4", "radios": other.settings["radios"]}
        async with lora.gateway() as gateway, other.gateway() as neighbour:
            scheduler, told = gateway.context.director.scheduler, []
            accept = scheduler.neighbour_said
            scheduler.neighbour_said = lambda name, report, now: (
                accept(name, report, now),
                told.append((name, report)),
            )
            await radio_state(neighbour, "lora", "listening")
            subscriber.client.publish("modegate/face-5/neighbours", json.dumps(scheduler.report(0)), qos=1)
            subscriber.client.publish("modegate/face-4/neighbours", b'{"senders": "\xff', qos=1)
            other.transmit("lora", gas(1))
            await eventually(lambda: told and "ch4-return" in json.dumps(told[-1]))
            await eventually(lambda: gateway.status()["dropped"].get("neighbour_report_refused") == 1)
    assert {name for name, _ in told} == {"face-4"}
