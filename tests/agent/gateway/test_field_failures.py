"""Failures that users of these modules have reported, each of which the running gateway gets over by itself."""

import asyncio
import itertools

import pytest

from modegate.agent.gateway import supervisor
from modegate.drivers.radio import RadioError
from modegate.drivers.simulated.wiring import wire
from modegate.drivers.tag_reader import TagReader
from support.gateway import radio_state
from support.waiting import eventually

DRIVERS = ("rak3172", "rylr", "rn2483", "m100", "pn532")
ONE_MODE = {"near": {"frequency_mhz": 868.1, "spreading_factor": 7}}
numbers = itertools.count()


@pytest.fixture
def site(bench, monkeypatch):
    monkeypatch.setattr(supervisor, "PROBE_AFTER_S", 0.2)
    monkeypatch.setattr(supervisor, "LAST_RETRY_S", 0.2)
    monkeypatch.setattr(TagReader, "renew_s", 0.2)
    bench.settings["schedule"] = {"policy": "tracker"}
    return bench


@pytest.fixture
async def all_radios(site):
    for driver in DRIVERS:
        emulator = await site.add_radio(driver, driver)
        emulator.boot_s = 0.05
        if emulator.example_modes:
            site.settings["radios"][driver]["modes"] = {"near": dict(emulator.example_modes[0])}
    return site


async def hears(site, gateway, *radios):
    """Until a new packet has come through each of these radios, in its configured mode."""
    for radio in radios:
        keys = site.settings["radios"][radio]
        sent = site.emulators[radio].example(keys.get("modes", {}).get("near", {}), next(numbers))

        def arrived(radio=radio, sent=sent):
            site.air.transmit(sent)
            return any((heard.mode.radio, heard.packet.data) == (radio, sent.data) for heard in gateway.heard)

        await eventually(arrived)


def failures(gateway, radio):
    return gateway.status()["radios"][radio]["failures"]


async def on_all(site, action, fault):
    await asyncio.gather(*(getattr(emulator, action)(fault) for emulator in site.emulators.values()))


@pytest.mark.parametrize(("fault", "hint"), [("console", "login console"), ("wrong_baud", "baud rate")])
async def test_a_uart_that_is_unusable_for_a_while(all_radios, fault, hint):
    async with all_radios.gateway() as gateway:
        await hears(all_radios, gateway, *DRIVERS)
        await on_all(all_radios, "inject", fault)
        for radio in DRIVERS:
            await radio_state(gateway, radio, "failed")
            assert hint in gateway.status()["radios"][radio]["error"]
        await on_all(all_radios, "clear", fault)
        await hears(all_radios, gateway, *DRIVERS)


async def test_usb_adapters_that_keep_coming_back_under_new_names(all_radios):
    async with all_radios.gateway() as gateway:
        for _ in range(3):
            await hears(all_radios, gateway, *DRIVERS)
            await on_all(all_radios, "inject", "unplug")
            await on_all(all_radios, "clear", "unplug")
        await hears(all_radios, gateway, *DRIVERS)
        assert all(failures(gateway, radio) >= 3 for radio in DRIVERS)


async def test_modules_that_reboot_get_their_settings_back(all_radios):
    async with all_radios.gateway() as gateway:
        await hears(all_radios, gateway, *DRIVERS)
        await on_all(all_radios, "inject", "reboot")
        await hears(all_radios, gateway, *DRIVERS)
    assert not any(emulator.flash_writes for emulator in all_radios.emulators.values())


@pytest.mark.parametrize("fault", ["stuck_after_send", "send_never_ends"])
async def test_an_rn2483_that_gets_stuck_when_it_sends(site, fault):
    emulator = await site.add_radio("lora", "rn2483", modes=ONE_MODE)
    async with site.gateway() as gateway:
        await hears(site, gateway, "lora")
        await emulator.inject(fault)
        (mode,) = gateway.context.config.radios["lora"].modes
        with pytest.raises(RadioError):
            await gateway.context.director.borrow(mode, mode.send_power_mw, lambda radio: radio.send(b"ON", None))
        await hears(site, gateway, "lora")
        assert failures(gateway, "lora") >= 1


async def test_a_factory_rak3172_that_is_still_booting_and_resets_when_its_work_mode_changes(site):
    emulator = await site.add_radio("lora", "rak3172", modes=ONE_MODE)
    emulator.work_mode = 1
    await emulator.inject("reboot")
    async with site.gateway() as gateway:
        await hears(site, gateway, "lora")
        assert failures(gateway, "lora") == 0
    assert (emulator.work_mode, emulator.flash_writes) == (0, 1)


async def test_a_pn532_that_stays_mute_until_its_power_is_cut(site, monkeypatch):
    emulator = await site.add_radio("door", "pn532", power_line="door-power")
    port = emulator.settings["port"]
    site.settings["lines"] = {"door-power": {"port": port, "signal": "dtr"}}
    wire(monkeypatch.setattr, {(port, "dtr"): emulator.power})
    async with site.gateway() as gateway:
        await hears(site, gateway, "door")
        await emulator.inject("latch_up")
        await eventually(lambda: failures(gateway, "door"))
        await hears(site, gateway, "door")
