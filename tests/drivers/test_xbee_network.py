import json
import stat

import pytest

from modegate.drivers.radio import RadioError, RefusedError
from modegate.drivers.simulated.xbee_stack import Pan
from support.zigbee import blank, bought_sensor, listening, module


def backup_path(folder):
    return folder / "state" / "zigbee-network.json"


async def formed(folder):
    async with blank(folder) as bench:
        await listening(bench)
        return bench.emulator.stack.pan


async def test_a_module_out_of_its_bag_gets_an_encrypted_closed_network(tmp_path, caplog):
    caplog.set_level("DEBUG")
    async with module(tmp_path, factory=True) as bench:
        bench.emulator.guard_s = 0.3
        radio = await listening(bench)
        await bench.hear()
        network, writes = bench.emulator.stack.pan, bench.emulator.flash_writes
        assert not bench.emulator.pair(bought_sensor())
        backup = json.loads(backup_path(tmp_path).read_text())
        assert (backup["version"], int(backup["network"]["key"], 16)) == (1, network.key)
        assert stat.S_IMODE(backup_path(tmp_path).stat().st_mode) == 0o600
        described = await radio.command("network", {})
        assert described["encrypted"] and described["restorable"] and described["channel"] == network.channel
        assert backup["network"]["key"] not in (json.dumps(described) + caplog.text).lower()

        await radio.close()
        await bench.emulator.inject("reboot")
        await bench.receiving()
        assert not bench.emulator.pair(bought_sensor())
        await listening(bench)
        assert (bench.emulator.stack.pan, bench.emulator.flash_writes) == (network, writes)


async def test_each_network_has_its_own_key(tmp_path):
    assert (await formed(tmp_path / "a")).key != (await formed(tmp_path / "b")).key


async def test_a_replacement_module_gets_the_same_network(tmp_path):
    network = await formed(tmp_path)
    async with blank(tmp_path, address=0x0013A20041000002) as bench:
        await listening(bench)
        assert bench.emulator.stack.pan == network
        await bench.radio.close()
        await bench.emulator.inject("reboot")
        await listening(bench)
        assert bench.emulator.stack.pan == network


async def test_a_modules_own_network_wins_over_the_backup_whose_key_is_kept(tmp_path):
    async with blank(tmp_path) as first:
        await listening(first)
    async with module(tmp_path, {"NJ": 0xFF}) as bench:
        own = bench.emulator.stack.pan
        described = await (await listening(bench)).command("network", {})
        assert (bench.emulator.stack.pan, bench.emulator.flash_writes) == (own, 0)
        assert not described["restorable"]
        assert not bench.emulator.stack.joining_open
    async with first:
        assert (await (await listening(first)).command("network", {}))["restorable"]
    assert int(json.loads(backup_path(tmp_path).read_text())["network"]["key"], 16) == first.emulator.stack.pan.key


async def test_a_member_of_someone_elses_network_stays_in_it(tmp_path):
    async with blank(tmp_path) as bench:
        theirs = bench.emulator.stack.pan = Pan(7, 8, 20, None)
        await bench.emulator.inject("reboot")
        radio = await listening(bench)
        await bench.hear()
        assert (await radio.command("network", {}))["role"] == "member"
        with pytest.raises(RefusedError, match="another coordinator"):
            await radio.command("join", {"seconds": 5})
        assert (bench.emulator.stack.pan, bench.emulator.flash_writes) == (theirs, 0)


async def test_a_module_that_looks_for_a_network_is_not_taken_over(tmp_path):
    async with module(tmp_path, {"AP": 1, "ID": 0x2234}, factory=True) as bench:
        with pytest.raises(RadioError, match="set to join a network"):
            await bench.open()
        assert bench.emulator.flash_writes == 0


@pytest.mark.parametrize(
    "damage", [lambda text: text[:40], lambda text: "[]", lambda text: text.replace('"version": 1', '"version": 2')]
)
async def test_a_backup_that_cannot_be_read_is_never_replaced(tmp_path, damage):
    await formed(tmp_path)
    backup_path(tmp_path).write_text(damaged := damage(backup_path(tmp_path).read_text()))
    async with blank(tmp_path) as bench:
        with pytest.raises(RefusedError, match=r"zigbee-network\.json"):
            await bench.open()
        assert bench.emulator.stack.pan is None
    async with module(tmp_path) as bench:
        await listening(bench)
        await bench.hear()
    assert backup_path(tmp_path).read_text() == damaged
