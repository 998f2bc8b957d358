from dataclasses import replace

import pytest

from modegate.drivers.radio import RadioError
from modegate.drivers.simulated import replay as replaying
from modegate.drivers.simulated.host import RecordingHost
from modegate.drivers.simulated.replay import DivergedError, replay
from modegate.firmware_bridge import capture


async def record(bench, openings=1):
    for _ in range(openings):
        await bench.open()
        for index in range(len(bench.modes) or 1):
            await bench.listen(index)
            await bench.hear(index)
        await bench.radio.probe()
        await bench.radio.rest()
        await bench.radio.close()


def timeless(packets):
    return [replace(packet, at=0) for packet in packets]


@pytest.mark.parametrize("driver", ["rak3172", "rylr", "rn2483", "m100", "pn532"])
async def test_a_capture_replays_to_the_same_packets(start_bench, tmp_path, driver):
    path = tmp_path / "wire.jsonl"
    bench = await start_bench(driver, capture=path)
    await bench.emulator.inject("noise")
    await record(bench, openings=2)
    await bench.emulator.inject("unplug")
    host = RecordingHost(tmp_path)
    await replay(path, bench.driver, bench.radio.settings, bench.modes, host)
    assert len(host.packets) >= 2
    assert timeless(host.packets) == timeless(bench.host.packets)
    assert (host.drops, host.failures) == (bench.host.drops, [])
    assert path.stat().st_mode & 0o077 == 0


async def test_a_driver_that_now_sends_something_else_fails_the_replay(start_bench, tmp_path, monkeypatch):
    path = tmp_path / "wire.jsonl"
    bench = await start_bench("rak3172", capture=path)
    await record(bench)
    monkeypatch.setattr(replaying, "PATIENCE_S", 0.3)
    with pytest.raises(DivergedError):
        await replay(path, bench.driver, bench.radio.settings, bench.modes[::-1], RecordingHost(tmp_path))


async def test_a_full_capture_stops_growing_and_the_radio_goes_on(start_bench, tmp_path, monkeypatch):
    monkeypatch.setattr(capture, "LARGEST_FILE", 600)
    path = tmp_path / "wire.jsonl"
    bench = await start_bench("rak3172", capture=path)
    await record(bench, openings=2)
    assert 400 < path.stat().st_size <= 600
    assert bench.host.drops["capture_ended"]
    assert list(capture.read_capture(path))


async def test_a_capture_that_cannot_be_written_says_so(start_bench, tmp_path):
    bench = await start_bench("rak3172", capture=tmp_path / "missing" / "wire.jsonl")
    with pytest.raises(RadioError, match=r"wire\.jsonl cannot be written"):
        await bench.open()


def test_another_file_is_refused_by_line(tmp_path):
    path = tmp_path / "wire.jsonl"
    path.write_text('{"capture": 1}\n{"t": 0, "rx": "00"}\n{"t": 0.1, "r')
    with pytest.raises(ValueError, match=r"wire\.jsonl:3"):
        list(capture.read_capture(path))
