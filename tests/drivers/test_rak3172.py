import pytest

from modegate.drivers.radio import RefusedError

ONE_MODE = [{"frequency_mhz": 868.5, "spreading_factor": 8}]


async def test_firmware_that_cannot_retune_in_ram_is_refused_several_modes(start_bench):
    bench = await start_bench("rak3172", emulator={"version": "4.0.1"})
    with pytest.raises(RefusedError, match=r"4\.0\.1.*flash.*4\.0\.4"):
        await bench.open()
    assert bench.emulator.flash_writes == 0


async def test_that_firmware_stores_a_single_mode_once(start_bench):
    bench = await start_bench("rak3172", ONE_MODE, emulator={"version": "4.0.1"})
    for _ in range(2):
        await bench.open()
        await bench.listen()
        await bench.hear()
        await bench.radio.close()
        assert bench.emulator.flash_writes == 2  # the frequency and the spreading factor


async def test_with_no_modes_it_keeps_the_stored_settings(start_bench):
    bench = await start_bench("rak3172", [], emulator={"stored": (915_200_000, 11, 1, 2, 10, 20), "echo": True})
    await bench.open()
    await bench.listen()
    await bench.hear()
    assert bench.emulator.fields[:5] == (915_200_000, 11, 1, 2, 10)


async def test_a_module_left_receiving_is_taken_over(start_bench):
    bench = await start_bench("rak3172")
    await bench.open()
    await bench.listen(0)
    await bench.radio.close()
    await bench.open()
    assert bench.emulator.channel is None


async def test_the_other_band_is_refused_with_the_reason(start_bench):
    bench = await start_bench("rak3172", [{"frequency_mhz": 433.5, "spreading_factor": 7}])
    await bench.open()
    with pytest.raises(RefusedError, match=r"433\.5 MHz"):
        await bench.listen()
