from modegate.agent.gateway.config import load_config
from modegate.agent.gateway.watch import senders
from modegate.agent.gateway.watch.senders import Senders
from support.field import gas_site, hear
from support.gateway import gas


def table(gateway):
    everyone = gateway.context.shared(Senders).everyone()
    return {sender.name: sender.describe(sender.at, recent=True) for sender in everyone}


async def test_values_from_separate_packets_are_merged(bench):
    await gas_site(bench, room={})
    async with bench.gateway() as gateway:
        await hear(
            bench, gateway, {"id": 12, "t": 20}, {"id": 12, "rh": 55}, {"id": 12, "t": 0}, {"id": 12, "rh": None}
        )
        values = table(gateway)["room"]["values"]
    assert {name: (it["value"], it["recent"]) for name, it in values.items()} == {"t": (0, [20, 0]), "rh": (None, [55])}


async def test_coverage_ignores_repeats_and_a_counter_that_restarts(bench):
    await gas_site(bench, ch4={})
    async with bench.gateway() as gateway:
        await hear(bench, gateway, 65_530, 65_530, 65_533, 0, 1)
        assert (table(gateway)["ch4"]["readings"], table(gateway)["ch4"]["coverage"]) == (4, 0.5)


async def test_strangers_and_values_are_bounded_and_push_out_no_named_sensor(bench, monkeypatch):
    monkeypatch.setattr(senders, "MAX_STRANGERS", 3)
    monkeypatch.setattr(senders, "MAX_VALUES", 2)
    await gas_site(bench, ch4={})
    async with bench.gateway() as gateway:
        await hear(bench, gateway, *({"id": 12, name: 1} for name in "abc"), *(gas(1, n) for n in range(100, 105)))
        assert list(table(gateway)) == ["ch4", "lora-104", "lora-103", "lora-102"]
        assert list(table(gateway)["ch4"]["values"]) == ["b", "c"]
        assert gateway.status()["dropped"] == {"stranger_unlisted": 2, "value_unlisted": 1}


async def test_a_reload_keeps_values_unless_the_name_moves_to_another_device(bench):
    await gas_site(bench, kept={}, moved={})
    async with bench.gateway() as gateway:
        await hear(bench, gateway, 1, gas(1, 13), gas(1, 99))
        bench.settings["sensors"]["moved"]["address"] = 99
        await gateway.reload(load_config(bench.write()))
        assert {name: it["state"] for name, it in table(gateway).items()} == {"kept": "ok", "moved": "waiting"}
