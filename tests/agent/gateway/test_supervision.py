"""Radios take turns within the budget, and a failing one stops no other."""

import csv
import random
import time

import pytest

from modegate.agent.gateway.config import load_config
from modegate.agent.scheduling.scheduler import Decision
from modegate.agent.service.errors import InputError, UserError
from modegate.drivers.simulated.wiring import wire
from support.gateway import delivered, gas, radio_state
from support.waiting import eventually

MODES = {
    "near": {"frequency_mhz": 868.1, "spreading_factor": 7},
    "far": {"frequency_mhz": 868.1, "spreading_factor": 9},
}


def impose(gateway, *modes):
    """Stand in for the policy, to say exactly which switch comes next."""
    gateway.context.director.scheduler.decide = lambda now: Decision(modes, float("inf"))
    gateway.context.director.decide()


async def settled(gateway, *modes):
    impose(gateway, *modes)
    supervisors = gateway.context.director.supervisors.values()
    await eventually(
        lambda: (
            {it.mode.label for it in supervisors if it.mode} == set(modes)
            and all(it.state in ("listening", "off") for it in supervisors)
        )
    )


def record_tuning(emulators, measure):
    """`measure()` after every change in what any module is really doing."""
    record = []
    for emulator in emulators:

        def tune(channel, tune=emulator.tune):
            tune(channel)
            record.append(measure())

        emulator.tune = tune
    return record


async def test_four_kinds_of_radio_deliver_decoded_readings(lora, broker, subscriber):
    await lora.add_radio("mesh", "xbee")
    await lora.add_radio("tags", "m100", region="eu")
    await lora.add_radio("beacons", "bluetooth")
    lora.use_broker(broker)
    async with lora.gateway() as gateway:
        for radio in lora.emulators:
            await radio_state(gateway, radio, "listening")
        lora.transmit("lora", gas(1))
        lora.transmit("mesh", bytes.fromhex("18010a000029ca09"), address="0013A20040522BAA", content="zcl:0402")
        lora.transmit("tags", bytes.fromhex("30751feb705c5904e3d50d70"))
        lora.transmit("beacons", bytes.fromhex("4003bf13"), address="A4:C1:38:00:00:01", content="service:fcd2")
        readings = await delivered(subscriber, 4)
        assert all(radio["switches"] == 1 for radio in gateway.status()["radios"].values()), "never switch without need"
    assert {reading["sensor"]: list(reading["values"].values()) for reading in readings} == {
        "ch4-return": [0.42],
        "mesh-0013A20040522BAA": [25.06],
        "tags-30751FEB705C5904E3D50D70": ["30751FEB705C5904E3D50D70"],
        "beacons-A4:C1:38:00:00:01": [50.55],
    }


@pytest.mark.parametrize("fault", ["unplug", "reboot"])
async def test_a_failed_radio_stops_no_other_and_returns_by_itself(lora, fault):
    flaky = await lora.add_radio("flaky", "rak3172", payload="gas-node", modes={"far": MODES["far"]})
    lora.settings["radios"]["absent"] = {"driver": "m100", "port": str(lora.folder / "absent"), "region": "eu"}
    async with lora.gateway() as gateway:
        await radio_state(gateway, "flaky", "listening")
        await radio_state(gateway, "lora", "listening")
        await flaky.inject(fault)
        await eventually(lambda: gateway.status()["radios"]["flaky"]["failures"])
        lora.transmit("lora", gas(1))
        await eventually(lambda: gateway.heard)
        await flaky.clear(fault)
        await radio_state(gateway, "flaky", "listening")
        lora.transmit("flaky", gas(2), "far")
        await eventually(lambda: len(gateway.heard) == 2)
        assert "absent" in gateway.status()["radios"]["absent"]["error"]
    assert [heard.mode.label for heard in gateway.heard] == ["lora", "flaky-far"]


async def test_the_power_budget_holds_at_every_instant(bench):
    lora = await bench.add_radio("lora", "rak3172", modes=MODES, power_mw=100)
    tags = await bench.add_radio(
        "tags", "m100", region="eu", modes={"low": {"power_dbm": 20}, "high": {"power_dbm": 26}}
    )
    bench.settings["schedule"] = {"power_budget_mw": 1900}
    lora.reply_delay_s = tags.reply_delay_s = 0.003
    lineups = [("tags-high",), ("lora-near", "tags-low"), ("lora-far", "tags-low"), ("lora-far",)]

    def drawn_mw():
        return (100 if lora.channel else 0) + ({20: 900, 26: 1900}[tags.channel.power_dbm] if tags.channel else 0)

    async with bench.gateway() as gateway:
        await settled(gateway)
        record = record_tuning([lora, tags], drawn_mw)
        for lineup in random.Random(1).choices(lineups, k=40):
            await settled(gateway, *lineup)
        status = gateway.status()["radios"]["lora"]
    assert max(record) == 1900
    assert status["wake_ms"] > 3
    assert status["retune_ms"] > 3
    assert tags.channel is None, "a reader must not go on transmitting after the daemon"


async def test_off_is_off_with_a_power_line(bench, monkeypatch):
    modules = [await bench.add_radio(name, "rak3172", power_line=name, payload="gas-node") for name in ("a", "b")]
    ports = [module.settings["port"] for module in modules]
    bench.settings["lines"] = {name: {"port": port, "signal": "dtr"} for name, port in zip("ab", ports, strict=True)}
    bench.settings["schedule"] = {"max_radios_on": 1}
    wire(monkeypatch.setattr, {(port, "dtr"): module.power for port, module in zip(ports, modules, strict=True)})
    async with bench.gateway() as gateway:
        await settled(gateway)
        powered = record_tuning(modules, lambda: sum(module.powered for module in modules))
        for counter, name in enumerate("abab"):
            await settled(gateway, name)
            assert [module.powered for module in modules] == [name == "a", name == "b"]
            bench.transmit(name, gas(counter))
            await eventually(lambda counter=counter: len(gateway.heard) > counter)
    assert max(powered) == 1
    assert not any(module.powered for module in modules)


async def test_two_modules_share_one_uart_through_a_multiplexer(bench, monkeypatch):
    modules = [await bench.add_radio("lora", "rak3172", payload="gas-node"), await bench.add_radio("tags", "m100")]
    uart, control = bench.folder / "uart", modules[0].settings["port"]

    def multiplex(level):
        uart.unlink(missing_ok=True)
        uart.symlink_to(modules[level].settings["port"])

    wire(monkeypatch.setattr, {(control, "rts"): multiplex})
    bench.settings["lines"] = {"mux": {"port": control, "signal": "rts"}}
    for level, radio in enumerate(bench.settings["radios"].values()):
        radio |= {"port": str(uart), "select": {"mux": bool(level)}}
    assert load_config(bench.write()).rig.exclusive == ({"lora", "tags"},)
    async with bench.gateway() as gateway:
        for counter, name in enumerate(["lora", "tags"] * 2):
            await settled(gateway, name)
            bench.transmit(name, gas(counter))
            await eventually(lambda counter=counter: len(gateway.heard) > counter)
        assert not any(radio["failures"] for radio in gateway.status()["radios"].values())
    assert [heard.mode.radio for heard in gateway.heard] == ["lora", "tags"] * 2


async def test_a_reset_line_is_pulsed_after_a_failure(lora, monkeypatch):
    module, levels = lora.emulators["lora"], []
    wire(monkeypatch.setattr, {(module.settings["port"], "rts"): levels.append})
    lora.settings["lines"] = {"reset": {"port": module.settings["port"], "signal": "rts"}}
    lora.settings["radios"]["lora"]["reset_line"] = "reset"
    async with lora.gateway() as gateway:
        await radio_state(gateway, "lora", "listening")
        assert True not in levels
        await module.inject("reboot")
        await eventually(lambda: True in levels)
        await radio_state(gateway, "lora", "listening")
    assert levels[-1] is False


async def test_a_reload_leaves_an_unchanged_radio_listening(lora, broker, subscriber):
    async with lora.gateway() as gateway:
        await radio_state(gateway, "lora", "listening")
        lora.transmit("lora", gas(1))
        await eventually(lambda: gateway.heard)
        tunings = record_tuning([lora.emulators["lora"]], lambda: "retuned")
        await lora.add_radio("second", "rak3172", payload="gas-node", modes={"far": MODES["far"]})
        lora.settings["sensors"] = {"renamed": {"radio": "lora", "address": 12}}
        lora.use_broker(broker)
        await gateway.reload(load_config(lora.write()))
        await radio_state(gateway, "second", "listening")
        lora.transmit("lora", gas(2))
        lora.transmit("second", gas(3), "far")
        assert {reading["sensor"] for reading in await delivered(subscriber, 3)} == {
            "ch4-return",
            "renamed",
            "second-12",
        }
        assert tunings == []

        del lora.settings["radios"]["second"]
        await gateway.reload(load_config(lora.write()))
        assert lora.emulators["second"].channel is None
        lora.settings["gateway"] = "face-4"
        with pytest.raises(InputError, match="Restart instead"):
            await gateway.reload(load_config(lora.write()))


async def test_what_the_tracker_knows_survives_a_restart(lora):
    lora.settings["radios"]["lora"]["modes"] = MODES
    async with lora.gateway() as gateway:
        await settled(gateway, "lora-near")
        lora.transmit("lora", gas(1, sender=99), "near")
        await eventually(lambda: gateway.heard)
    async with lora.gateway() as gateway:
        known = gateway.context.director.scheduler.tracker.studied("lora-99", time.monotonic())
    assert [(track.traffic.mode.name, track.readings) for track in known] == [("lora-near", 1)]
    (lora.state_dir / "tracker.json").write_text('{"version": 1, "boot": "", "monotonic": 0, "tracker": 7}')
    async with lora.gateway() as gateway:
        await radio_state(gateway, "lora", "listening")


async def test_a_second_daemon_is_kept_out_of_the_state_folder(lora):
    async with lora.gateway():
        with pytest.raises(UserError, match="another modegate is using"):
            async with lora.gateway():
                pass


async def test_the_process_logs_its_schedule_and_stops_cleanly(lora):
    lora.settings["radios"]["lora"]["modes"] = MODES
    lora.settings["schedule"] = {"policy": "rotation"}
    path = lora.folder / "schedule.csv"
    async with lora.process("--schedule", path) as process:
        await eventually(lambda: path.exists() and path.read_text().count("lora-") >= 2)
    rows = list(csv.DictReader(path.read_text().splitlines()))
    assert process.returncode == 0
    assert "Traceback" not in lora.log.read_text()
    assert {row["mode"] for row in rows[:2]} == {"lora-near", "lora-far"}
    assert rows[-1]["mode"] == ""
