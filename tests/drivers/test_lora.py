import pytest

from modegate.drivers.lora import LoRaMode
from modegate.drivers.rak3172 import Rak3172
from modegate.drivers.rn2483 import Rn2483
from modegate.drivers.rylr import Rylr
from modegate.drivers.settings import SettingError


@pytest.mark.parametrize(
    ("factor", "size", "preamble", "airtime_ms"),
    [(7, 13, 8, 46.336), (9, 20, 8, 185.344), (12, 13, 8, 1155.072), (12, 64, 8, 2793.472), (9, 13, 12, 181.248)],
)
def test_time_on_air(factor, size, preamble, airtime_ms):
    mode = LoRaMode(frequency_mhz=868.1, spreading_factor=factor, preamble=preamble)
    assert mode.airtime_s(size) * 1000 == pytest.approx(airtime_ms)


@pytest.mark.parametrize(
    ("driver", "settings", "keys", "culprit", "advice"),
    [
        (Rak3172, {}, {"frequency_mhz": 1000}, "frequency_mhz", "150 to 960"),
        (Rak3172, {}, {"bandwidth_khz": 200}, "bandwidth_khz", "125, 250, 500"),
        (Rak3172, {}, {"preamble": 4}, "preamble", "5 to 65535"),
        (Rn2483, {}, {"frequency_mhz": 880}, "frequency_mhz", "863 to 870"),
        (Rn2483, {}, {"spreading_factor": 6}, "spreading_factor", "7 to 12"),
        (Rylr, {}, {"spreading_factor": 10}, "spreading_factor", "5 to 9 at 125 kHz"),
        (Rylr, {}, {"spreading_factor": 12, "bandwidth_khz": 500}, "spreading_factor", "5 to 11"),
        (Rylr, {"network_id": 6}, {"preamble": 8}, "preamble", "Use 12"),
        (Rylr, {"network_id": 16}, {}, "network_id", "3 to 15, or 18"),
        (Rylr, {"model": "rylr896"}, {"spreading_factor": 12}, "preamble", "4 to 7"),
    ],
)
def test_check_refuses_what_the_module_cannot_do(driver, settings, keys, culprit, advice):
    mode = driver.mode_type(**{"frequency_mhz": 868.1, "spreading_factor": 7} | keys)
    with pytest.raises(SettingError) as raised:
        driver.check(driver.settings_type(port="/dev/ttyUSB0", **settings), {"far": mode})
    assert raised.value.key in {("modes", "far", culprit), (culprit,)}
    assert advice in raised.value.suggestion


@pytest.mark.parametrize("driver", ["rak3172", "rn2483"])
@pytest.mark.parametrize(("word", "other"), [("public", "private"), ("private", "public")])
async def test_only_the_chosen_sync_word_is_heard(start_bench, driver, word, other):
    bench = await start_bench(driver, sync_word=word)
    await bench.open()
    await bench.listen()
    bench.air.transmit(bench.emulator.example({**bench.mode_keys[0], "sync_word": other}, 0))
    packet = await bench.hear()
    assert bench.host.packets == [packet]


@pytest.mark.parametrize(("driver", "header"), [("rak3172", 0), ("rn2483", 0), ("rylr", 8)])
async def test_packets_carry_signal_and_airtime(start_bench, driver, header):
    bench = await start_bench(driver)
    await bench.open()
    await bench.listen(1)
    packet = await bench.hear(1)
    assert (packet.rssi_dbm, packet.snr_db) == (-70, 8)
    assert packet.airtime_s == bench.modes[1].airtime_s(len(packet.data) + header)
    assert await bench.radio.prepare_send(len(packet.data)) == (868.3, packet.airtime_s)
