import os
import re

import pytest
import yaml

from modegate.agent.field import machine
from modegate.agent.gateway.config import load_config
from modegate.drivers.simulated.emulator import EMULATORS
from modegate.drivers.simulated.terminal import Terminal
from support.gateway import radio_state


@pytest.fixture
def path(tmp_path):
    return tmp_path / "gateway.yaml"


@pytest.fixture
def plug_in(bench, root):
    async def plug_in(driver, name=None, **keywords):
        link = root / "dev/serial/by-id" / f"usb-{name or driver}-if00"
        return await bench.enter_async_context(EMULATORS.load(driver)(bench.air, link, **keywords))

    return plug_in


async def test_every_module_is_found_unaltered_and_the_yaml_runs(bench, plug_in, modegate, path):
    drivers = ("m100", "pn532", "rak3172", "rn2483", "rylr", "xbee")
    modules = [await plug_in(driver) for driver in drivers]
    factory, lorawan = await plug_in("xbee", "y", factory=True), await plug_in("rak3172", "z")
    lorawan.work_mode, lorawan.baud = 1, 9600
    await bench.add_radio("beacons", "bluetooth")
    flash = dict(factory.stack.flash)

    outcome = await modegate("init", "-c", path, typed="回风 3\n127.0.0.1:1884\n" + "y\n" * 8 + "mars\nEU\n")
    assert outcome.code == 0, outcome
    config = load_config(path)
    assert [radio.driver_name for radio in config.radios.values()] == [*drivers, "xbee", "rak3172", "bluetooth"]
    assert all("/dev/serial/by-id/" in radio.port for radio in config.radios.values() if radio.port)
    assert (config.name, config.settings.mqtt.address) == ("回风 3", ("127.0.0.1", 1884))
    assert (config.radios["tags"].settings.region, config.radios["lora4"].settings.baud) == ("eu", 9600)
    assert [it.flash_writes for it in (*modules, factory, lorawan)] == [0] * 8
    assert (factory.stack.flash, factory.stack.applied["AP"], lorawan.work_mode) == (flash, 0, 1)
    assert not any(module.sent for module in modules)
    assert path.read_text().count("At its first start") == 2

    working = {name: radio for name, radio in config.radios.items() if name != "mesh2" and radio.port}
    written = yaml.safe_load(path.read_text())["radios"]
    bench.settings["radios"] = {name: written[name] for name in working}
    async with bench.gateway() as gateway:
        for name in working:
            await radio_state(gateway, name, "listening")


async def test_the_commented_examples_are_valid_once_uncommented(plug_in, modegate, path):
    await plug_in("rak3172")
    previous = os.umask(0o077)
    try:
        assert (await modegate("init", "-c", path, "--yes")).code == 0
    finally:
        os.umask(previous)
    assert path.stat().st_mode & 0o777 == 0o644
    path.write_text(re.sub(r"(?m)^( *)# (?=[a-z_]+:|  )", r"\1", path.read_text()))
    config = load_config(path)
    assert (list(config.modes), list(config.sensors)) == (["lora-near", "lora-far"], ["my-sensor"])


@pytest.mark.parametrize("case", ["declined", "unanswered", "console", "busy"])
async def test_a_port_is_not_written_to(root, modegate, hold, path, case):
    written, link = [], root / "dev/ttyUSB0"
    terminal = Terminal(link, written.append)
    if case == "console":
        (root / "proc/cmdline").write_text("console=ttyUSB0,115200 quiet")
    if case == "busy":
        hold(link, "plc-poller")
    options = [] if case in ("declined", "unanswered") else ["--yes"]
    outcome = await modegate("init", "-c", path, *options, typed="\n\nn\n" if case == "declined" else "")
    os.close(terminal.unplug())
    assert (outcome.code, written, path.exists()) == (1, [], False)
    assert str(link) in outcome.out


async def test_a_readers_region_has_no_default(plug_in, modegate, path):
    reader = await plug_in("m100")
    outcome = await modegate("init", "-c", path, "--yes", "--port", reader.path.resolve())
    assert (outcome.code, "--region" in outcome.err, path.exists()) == (2, True, False)
    assert f"{reader.path}: m100" in outcome.out


async def test_it_overwrites_nothing_and_repeats_no_password(modegate, path):
    outcome = await modegate("init", "-c", path, "--yes", "--broker", "me:hunter2@127.0.0.1")
    assert (outcome.code, "hunter2" in outcome.out + outcome.err) == (2, False)
    path.write_text("mine")
    assert ((await modegate("init", "-c", path, "--yes")).code, path.read_text()) == (2, "mine")


def test_twin_adapters_are_named_by_their_socket(root):
    (root / "dev/serial/by-path").mkdir()
    for number in (0, 1):
        (device := root / f"dev/ttyUSB{number}").touch()
        (root / f"dev/serial/by-path/usb-0:{number}").symlink_to(device)
        (port := root / f"sys/devices/1-{number}/interface/ttyUSB{number}").mkdir(parents=True)
        (port.parents[1] / "idVendor").write_text("1a86")
        (tty := root / f"sys/class/tty/ttyUSB{number}").mkdir(parents=True)
        (tty / "device").symlink_to(port)
    (root / "dev/serial/by-id/usb-1a86").symlink_to(device)
    assert [port.rpartition("serial/")[2] for port in machine.serial_ports()] == ["by-path/usb-0:0", "by-path/usb-0:1"]
    (port.parents[1] / "serial").write_text("A1")
    assert machine.stable_name(str(device)).endswith("by-id/usb-1a86")
