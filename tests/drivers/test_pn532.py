import pytest

from modegate.drivers.pn532 import Pn532
from modegate.drivers.simulated.air import Channel, Transmission
from support.waiting import eventually


@pytest.mark.parametrize("size", [4, 7, 10])
async def test_each_size_of_uid_is_read(start_bench, size):
    bench = await start_bench("pn532")
    assert await bench.open() == "PN532 v1.6"
    await bench.listen()
    card = Transmission(Channel("nfc"), bytes(range(250, 250 - size, -1)))
    bench.air.transmit(card)
    assert (await bench.arrival(card)).address == card.data.hex().upper()


async def test_it_rests_powered_down_and_wakes_again(start_bench, monkeypatch):
    monkeypatch.setattr(Pn532, "sleep_after_s", 0.01)
    bench = await start_bench("pn532")
    await bench.open()
    await bench.listen()
    await bench.radio.rest()
    await eventually(lambda: bench.emulator.asleep)
    await bench.listen()
    await bench.hear()
