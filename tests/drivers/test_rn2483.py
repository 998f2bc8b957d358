import pytest

from modegate.drivers import rn2483
from modegate.drivers.radio import RefusedError


async def test_firmware_with_no_rxstop_is_retuned_through_a_reset(start_bench):
    bench = await start_bench("rn2483", emulator={"version": "1.0.4", "boot_s": 0.01}, sync_word="private")
    await bench.open()
    for index in (0, 1, 0):
        await bench.listen(index)
        packet = await bench.hear(index)
        assert (packet.mode, packet.rssi_dbm, packet.snr_db) == (bench.modes[index], None, 8)
        await bench.receiving()
    assert not bench.host.failures


async def test_the_other_models_band_is_refused(start_bench):
    bench = await start_bench("rn2483", [{"frequency_mhz": 915, "spreading_factor": 7}])
    await bench.open()
    with pytest.raises(RefusedError, match="RN2483 refuses freq 915000000"):
        await bench.listen()


async def test_the_pause_of_the_lorawan_stack_is_renewed(start_bench, monkeypatch):
    bench = await start_bench("rn2483")
    await bench.open()
    await bench.listen()
    bench.emulator.paused = False
    monkeypatch.setattr(rn2483, "RENEW_PAUSE_S", 0)
    await bench.radio.probe()
    assert (await bench.hear()).mode is bench.modes[0]


async def test_a_probe_that_crosses_a_packet_is_no_failure(start_bench):
    bench = await start_bench("rn2483")
    await bench.open()
    await bench.listen()
    sent = bench.transmit()
    await bench.radio.probe()
    await bench.arrival(sent)
    await bench.hear()
    assert not bench.host.failures
