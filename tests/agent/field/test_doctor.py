import fcntl
import os

import pytest

from modegate.agent.field import doctor, probes
from modegate.agent.field.machine import Account
from support.certificates import Authority
from support.field import gas_site, hear
from support.gateway import radio_state
from support.mosquitto import Mosquitto, free_port
from support.waiting import eventually


@pytest.fixture
def faults(bench, modegate):
    """The faults that doctor finds, each with its cure."""

    async def faults(path=None):
        outcome = await modegate("doctor", "-c", path or bench.write())
        lines = outcome.out.replace("\n       ", " ").splitlines()
        found = "\n".join(line for line in lines if line.startswith("FAULT"))
        assert (outcome.code, outcome.err) == (1 if found else 0, ""), outcome
        return found

    return faults


async def test_a_sound_gateway_stopped_and_running(bench, broker, faults):
    await gas_site(bench, ch4={})
    await bench.add_radio("beacons", "bluetooth")
    bench.use_broker(broker, client_id="fixed")
    assert await faults() == ""
    async with bench.gateway() as gateway:
        await hear(bench, gateway, 1)
        connection = await eventually(lambda: gateway.context.session.connection)
        assert await faults() == ""
        assert gateway.context.session.connection is connection
        assert gateway.status()["radios"]["lora"]["failures"] == 0


async def test_a_wrong_baud_rate_while_the_gateway_keeps_trying_the_port(bench, faults):
    (await bench.add_radio("lora", "rn2483")).baud = 115200
    async with bench.gateway() as gateway:
        await radio_state(gateway, "lora", "failed")
        assert "answers at 115200, not 57600. Set `baud: 115200`" in await faults()


async def test_a_wrong_driver(bench, faults):
    emulator = await bench.add_radio("lora", "rylr")
    bench.settings["radios"]["lora"]["driver"] = "rak3172"
    assert "Set `driver: rylr`" in await faults()
    assert emulator.flash_writes == 0


async def test_a_mute_module_and_a_missing_one(bench, faults, monkeypatch):
    monkeypatch.setattr(probes, "PROBES", probes.PROBES[:1])
    monkeypatch.setattr(probes, "BAUDS", ())
    await (await bench.add_radio("mute", "rak3172")).inject("silence")
    await (await bench.add_radio("gone", "rak3172")).inject("unplug")
    mute, gone = (await faults()).splitlines()
    assert "Check its power" in mute
    assert "does not exist. Plug the module in" in gone


async def test_no_permission_is_judged_for_the_services_user(bench, faults):
    port = (await bench.add_radio("lora", "rak3172")).path
    bench.state_dir.mkdir()
    if os.geteuid() == 0:
        os.chown(bench.state_dir, 4321, 4321)
    port.chmod(0o060)
    assert "has no permission to open" in await faults()


async def test_a_key_file_that_only_root_may_read(bench, faults, monkeypatch):
    await gas_site(bench)
    (bench.folder / "keys").write_text(f"26011BDA {'ab' * 16} {'cd' * 16}\n")
    bench.settings["payloads"]["wan"] = {"format": "lorawan", "keys": "keys"}
    monkeypatch.setattr(Account, "may", lambda self, access, path: path.name != "keys")
    assert f"chmod 640 {bench.folder}/keys" in await faults()
    monkeypatch.setattr(Account, "may", lambda self, access, path: path != bench.folder)
    assert "keys, as its folder is closed. Move it" in await faults()


@pytest.mark.parametrize(
    ("program", "cure"), [("ModemManager", "disable --now ModemManager"), ("agetty", "mask --now serial-getty@")]
)
async def test_a_port_that_another_program_holds(bench, faults, hold, program, cure):
    hold((await bench.add_radio("lora", "rak3172")).path, program)
    assert cure in await faults()


async def test_the_far_end_of_a_pseudo_terminal_is_no_rival(bench, root, faults, hold):
    port = (await bench.add_radio("lora", "rak3172")).path
    hold(port, "socat")
    (root / "proc/4000001/fdinfo").mkdir()
    (root / "proc/4000001/fdinfo/4").write_text(f"pos:\t0\ntty-index:\t{port.resolve().name}\n")
    assert await faults() == ""


async def test_a_port_locked_by_a_program_that_cannot_be_seen(bench, faults):
    descriptor = os.open((await bench.add_radio("lora", "rak3172")).path, os.O_RDWR | os.O_NOCTTY)
    bench.callback(os.close, descriptor)
    fcntl.flock(descriptor, fcntl.LOCK_EX)
    assert "is in use. Stop the program" in await faults()


async def test_the_kernels_console(bench, root, faults):
    (root / "dev/serial0").symlink_to((await bench.add_radio("lora", "rak3172")).path)
    (root / "proc/cmdline").write_text("console=serial0,115200 console=tty1")
    assert "taken by a login console" in await faults()


async def test_bluetooth_blocked_or_absent(bench, root, faults):
    bench.settings["radios"]["beacons"] = {"driver": "bluetooth"}
    assert "start dbus and bluez" in await faults()
    (switch := root / "sys/class/rfkill/rfkill0").mkdir()
    for name, text in {"type": "bluetooth", "name": "hci0", "soft": "1", "hard": "0"}.items():
        (switch / name).write_text(f"{text}\n")
    assert "rfkill unblock bluetooth" in await faults()


async def test_a_broker_that_is_unreachable_or_refuses(bench, tmp_path, faults):
    await gas_site(bench)
    bench.settings["mqtt"] = {"host": "127.0.0.1", "port": free_port()}
    assert "nothing listens on that port" in await faults()
    (bench.folder / "password").write_text("hunter2")
    (tmp_path / "nothing").touch()
    with Mosquitto(tmp_path / "accounts", f"password_file {tmp_path}/nothing") as broker:
        bench.use_broker(broker, username="face-3", password_file="password")
        found = await faults()
        assert ("Check `username` and `password_file`" in found, "hunter2" in found) == (True, False)
    with Mosquitto(tmp_path / "acl", f"acl_file {tmp_path}/nothing") as broker:
        bench.use_broker(broker)
        assert "topic readwrite modegate/face-3/#" in await faults()


@pytest.mark.parametrize(
    ("valid_from_days", "keys", "expected"),
    [
        (400, "trusted", "the clock is behind"),
        (-400, "trusted", "has expired (it runs from"),
        (-1, {"tls": {}}, "Set `tls.ca_file`"),
        (-1, {}, "add `tls:`"),
    ],
)
async def test_certificates(bench, tmp_path, faults, valid_from_days, keys, expected):
    await gas_site(bench)
    authority = Authority(tmp_path / "authority")
    certificate, key = authority.issue("broker", valid_from_days)
    with Mosquitto(tmp_path / "broker", f"certfile {certificate}", f"keyfile {key}") as broker:
        bench.use_broker(broker, **({"tls": {"ca_file": str(authority.file)}} if keys == "trusted" else keys))
        assert expected in await faults()


async def test_a_full_disk(bench, faults, monkeypatch):
    await gas_site(bench)
    monkeypatch.setattr(doctor, "LEAST_FREE_BYTES", 2**60)
    assert "is full" in await faults()


async def test_a_broken_yaml_does_not_hide_what_the_running_gateway_knows(bench, faults):
    await gas_site(bench)
    await bench.emulators["lora"].inject("unplug")
    async with bench.gateway() as gateway:
        await radio_state(gateway, "lora", "failed")
        path = bench.write()
        path.write_text(f"{path.read_text()}mqt: 1\n")
        mistake, radio = (await faults(path)).splitlines()
    assert "Did you mean 'mqtt'" in mistake
    assert "Plug the module in" in radio
