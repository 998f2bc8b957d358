import json
import re

import pytest

from modegate.agent.gateway.config import load_config
from modegate.agent.gateway.watch import home_assistant
from modegate.agent.service.errors import InputError
from support.field import HOSTILE, gas_site, hear
from support.gateway import gas
from support.waiting import eventually

#: The topics that Home Assistant's discovery accepts.
DISCOVERY = re.compile(r"homeassistant/(\w+)/[a-zA-Z0-9_-]+/[a-zA-Z0-9_-]+/config")


async def test_sensors_are_announced_fed_and_withdrawn(bench, broker, subscriber, monkeypatch):
    monkeypatch.setattr(home_assistant, "EVERY_S", 0.01)
    subscriber.client.subscribe("homeassistant/#", qos=1)
    await gas_site(bench, **{HOSTILE: {"period_s": 30}, "door": {}})
    bench.use_broker(broker)
    bench.settings["home_assistant"] = True

    def entities():
        latest = {topic: body for topic, body, _ in list(subscriber.messages) if topic.startswith("homeassistant")}
        return {DISCOVERY.fullmatch(topic)[1]: json.loads(body) for topic, body in latest.items() if body}

    def states(component):
        return [body for topic, body, _ in list(subscriber.messages) if topic == entities()[component]["state_topic"]]

    async with bench.gateway() as gateway:
        await eventually(lambda: subscriber.json("modegate/face-3/status"))
        await hear(bench, gateway, 1, {"id": 13, "open": True}, gas(1, 99))
        await eventually(lambda: len(entities()) == 2 and states("binary_sensor") == [b"ON"])
        await hear(bench, gateway, gas(2, hundredths=65535))
        await eventually(lambda: states("sensor") == [b"0.42", b"None"])
        ch4 = entities()["sensor"]
        assert (ch4["name"], ch4["unit_of_measurement"], ch4["expire_after"]) == ("ch4_percent", "%", 76)
        assert len(ch4["state_topic"].split("/")) == 5

        del bench.settings["sensors"]["door"]
        await gateway.reload(load_config(bench.write()))
        await eventually(lambda: list(entities()) == ["sensor"])


async def test_it_needs_a_broker(bench):
    await gas_site(bench)
    bench.settings["home_assistant"] = True
    with pytest.raises(InputError, match=r"gateway.yaml:\d+: home_assistant: no broker"):
        load_config(bench.write())
