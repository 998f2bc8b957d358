from dataclasses import replace

import pytest

from modegate.drivers.radio import RefusedError
from modegate.drivers.rylr import Rylr
from support.waiting import eventually


async def test_old_firmware_is_refused_several_frequencies_but_not_several_factors(start_bench):
    bench = await start_bench("rylr", emulator={"version": "1.1.9"})
    with pytest.raises(RefusedError, match="flash"):
        await bench.open()
    modes = [{"frequency_mhz": 915, "spreading_factor": factor} for factor in (7, 8)]
    bench = await start_bench("rylr", modes, emulator={"version": "1.1.9"})
    await bench.open()
    for index in (0, 1, 0):
        await bench.listen(index)
    assert bench.emulator.flash_writes == 0


async def test_network_and_address_are_stored_once(start_bench):
    bench = await start_bench("rylr", network_id=6, address=120)
    for _ in range(2):
        await bench.open()
        await bench.listen()
        await bench.hear()
        await bench.radio.close()
    assert (bench.emulator.network_id, bench.emulator.address, bench.emulator.flash_writes) == (6, 120, 2)


async def test_a_packet_caught_halfway_through_a_retune_is_in_no_mode(start_bench):
    bench = await start_bench("rylr")
    await bench.open()
    await bench.listen(0)
    tune = bench.emulator.tune

    def tune_and_hear(channel):
        tune(channel)
        if (channel.frequency_hz, channel.spreading_factor) == (868_300_000, 7):
            bench.air.transmit(replace(bench.emulator.example({}, 0), channel=channel))

    bench.emulator.tune = tune_and_hear
    await bench.listen(1)
    bench.emulator.tune = tune
    await eventually(lambda: bench.host.drops["unknown_mode"])
    assert not bench.host.packets


async def test_a_downlink_goes_to_its_address_at_the_set_power(start_bench):
    bench = await start_bench("rylr")
    await bench.open()
    await bench.listen()
    await bench.radio.send(b"ON", "50")
    assert (bench.emulator.sent[0].address, bench.emulator.power_dbm) == ("50", 14)


def test_addresses_are_decimal():
    assert Rylr.parse_address("0012") == "12"
    for text in ("65536", "-1", "0x10", ""):
        with pytest.raises(ValueError, match="0 to 65535"):
            Rylr.parse_address(text)
