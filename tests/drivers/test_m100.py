import pytest

from modegate.drivers import m100
from modegate.drivers.m100 import M100
from support.waiting import eventually

EU = b"\x03"


async def test_an_r200_is_recognised_by_its_framing(start_bench):
    bench = await start_bench("m100", emulator={"framing": b"\xaa\xdd"})
    await bench.open()
    await bench.listen()
    assert (await bench.hear()).address == "E2007EBBDDAA000000000001"


async def test_it_never_transmits_outside_its_region_even_after_a_reboot(start_bench, monkeypatch):
    monkeypatch.setattr(M100, "renew_s", 0.2)
    bench = await start_bench("m100")
    regions, tune = [], bench.emulator.tune

    def note_region(channel):
        if channel:
            regions.append(bench.emulator.region)
        tune(channel)

    bench.emulator.tune = note_region
    await bench.open()
    await bench.listen()
    await bench.emulator.inject("reboot")
    await bench.hear()
    assert len(regions) >= 2
    assert set(regions) == {EU}


async def test_polling_is_renewed_when_its_rounds_run_out(start_bench, monkeypatch):
    monkeypatch.setattr(m100, "MOST_ROUNDS", b"\x22\x00\x02")
    monkeypatch.setattr(M100, "renew_s", 0.2)
    bench = await start_bench("m100")
    await bench.open()
    await bench.listen()
    await eventually(lambda: not bench.emulator.channel)
    await bench.hear()


async def test_a_long_rest_is_spent_asleep_and_it_wakes_again(start_bench, monkeypatch):
    monkeypatch.setattr(M100, "sleep_after_s", 0.01)
    bench = await start_bench("m100")
    await bench.open()
    await eventually(lambda: bench.emulator.asleep)
    await bench.listen()
    await bench.hear()


async def test_closing_stops_the_carrier(start_bench):
    bench = await start_bench("m100")
    await bench.open()
    await bench.listen()
    await bench.radio.close()
    await eventually(lambda: not bench.emulator.channel)


@pytest.mark.parametrize("text", ["e63ae5d5", "E6:3A:e5:d5", " E6 3A E5 D5 ", "e6-3a-e5-d5", "0xE63AE5D5"])
def test_an_id_may_be_typed_in_any_usual_way(text):
    assert M100.parse_address(text) == "E63AE5D5"


@pytest.mark.parametrize("text", ["", "E63", "tag 7"])
def test_what_is_no_id_is_refused(text):
    with pytest.raises(ValueError, match="hex digits"):
        M100.parse_address(text)
