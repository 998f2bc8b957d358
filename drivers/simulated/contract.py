"""What the gateway relies on from every driver, as tests. Subclass `DriverContract` and set `driver`."""

import time
from collections.abc import AsyncIterator
from pathlib import Path
from typing import ClassVar

import pytest
import pytest_asyncio

from ..radio import RadioError, RefusedError
from .bench import Bench


@pytest.mark.asyncio
class DriverContract:
    #: The name under which both the driver and its emulator are registered.
    driver: ClassVar[str]

    @pytest_asyncio.fixture
    async def bench(self, tmp_path: Path) -> AsyncIterator[Bench]:
        async with Bench(self.driver, tmp_path) as bench:
            yield bench

    @pytest_asyncio.fixture
    async def listening(self, bench: Bench) -> Bench:
        await bench.open()
        await bench.listen()
        return bench

    async def test_reports_its_firmware_and_its_draw(self, bench: Bench) -> None:
        assert (await bench.open()).strip()
        assert bench.driver.power_mw(bench.radio.settings, bench.mode(0)) > 0

    async def test_hears_in_each_mode_as_soon_as_listen_returns(self, bench: Bench) -> None:
        await bench.open()
        for index in range(len(bench.modes) or 1):
            await bench.listen(index)
            before = time.monotonic()
            sent = bench.transmit(index)
            packet = await bench.arrival(sent)
            assert (packet.address, packet.content) == (sent.address, sent.content)
            assert packet.mode is bench.mode(index)
            assert before <= packet.at <= time.monotonic()
            assert packet.address is None or bench.driver.parse_address(packet.address) == packet.address
        assert not bench.host.failures

    async def test_hears_with_no_modes(self, tmp_path: Path) -> None:
        async with Bench(self.driver, tmp_path, modes=[]) as bench:
            await bench.open()
            await bench.listen()
            assert (await bench.hear()).mode is None

    async def test_is_deaf_to_the_mode_that_it_left(self, listening: Bench) -> None:
        _need_two_modes(listening)
        await listening.listen(1)
        await listening.listen(0)
        listening.transmit(1)
        heard = await listening.hear(0)
        assert listening.host.packets == [heard]

    async def test_hands_over_nothing_while_at_rest(self, listening: Bench) -> None:
        if listening.driver.always_on:
            pytest.skip("it keeps its network up")
        await listening.radio.rest()
        await listening.radio.rest()
        listening.transmit()
        await listening.listen()
        heard = await listening.hear()
        assert listening.host.packets == [heard]

    async def test_a_packet_read_during_a_switch_keeps_its_mode(self, listening: Bench) -> None:
        _need_two_modes(listening)
        await _inject(listening, "merge")
        for old, new in ((0, 1), (1, 0)):
            sent = listening.transmit(old)
            await listening.listen(new)
            assert (await listening.arrival(sent)).mode is listening.mode(old)
        assert (await listening.hear(0)).mode is listening.mode(0)

    async def test_switching_writes_no_flash(self, listening: Bench) -> None:
        before = listening.emulator.flash_writes
        for turn in range(12):
            if turn % 3 == 0:
                await listening.radio.rest()
            await listening.listen(turn % (len(listening.modes) or 1))
        assert listening.emulator.flash_writes == before

    async def test_opening_again_writes_no_flash(self, listening: Bench) -> None:
        before = listening.emulator.flash_writes
        await _start_over(listening)
        assert listening.emulator.flash_writes == before

    async def test_a_probe_leaves_it_listening(self, listening: Bench) -> None:
        await listening.radio.probe()
        await listening.arrival(listening.transmit())

    async def test_sends_and_listens_again(self, listening: Bench) -> None:
        try:
            await listening.radio.prepare_send(3)
        except RefusedError:
            pytest.skip("it cannot send")
        await listening.radio.send(b"\x00\r\n", (await listening.hear()).address)
        assert listening.emulator.sent[-1].data == b"\x00\r\n"
        await listening.hear()
        with pytest.raises(RefusedError):
            await listening.radio.prepare_send(100_000)

    @pytest.mark.parametrize("fault", ["split", "merge", "noise"])
    async def test_hears_through_a_bad_wire(self, listening: Bench, fault: str) -> None:
        await _inject(listening, fault)
        heard = [await listening.hear() for _ in range(3)]
        assert listening.host.packets == heard
        assert not listening.host.failures

    async def test_counts_a_damaged_packet_and_carries_on(self, listening: Bench) -> None:
        await _inject(listening, "bad_checksum")
        before = listening.host.drops.total()
        listening.transmit()
        await listening.host.until(lambda: listening.host.drops.total() > before)
        await listening.emulator.clear("bad_checksum")
        heard = await listening.hear()
        assert listening.host.packets == [heard]

    @pytest.mark.parametrize("fault", ["silence", "unplug"])
    async def test_notices_a_lost_module_and_a_new_instance_finds_it(self, listening: Bench, fault: str) -> None:
        await _inject(listening, fault)
        with pytest.raises(RadioError) as raised:
            await listening.radio.probe()
        assert not isinstance(raised.value, RefusedError)
        await listening.emulator.clear(fault)
        await _start_over(listening)

    async def test_after_a_reboot_it_fails_or_listens_again(self, listening: Bench) -> None:
        await _inject(listening, "reboot")
        try:
            await listening.radio.probe()
        except RadioError:
            await _start_over(listening)
        else:
            await listening.hear()

    async def test_close_is_safe_at_any_time(self, bench: Bench) -> None:
        await bench.new_radio().close()
        await _inject(bench, "unplug")
        with pytest.raises(RadioError):
            await bench.open()
        await bench.radio.close()
        await bench.radio.close()


def _need_two_modes(bench: Bench) -> None:
    if len(bench.modes) < 2:
        pytest.skip("it has one mode")


async def _inject(bench: Bench, fault: str) -> None:
    if fault not in bench.emulator.faults:
        pytest.skip(f"its emulator has no fault {fault}")
    await bench.emulator.inject(fault)


async def _start_over(bench: Bench) -> None:
    await bench.radio.close()
    await bench.open()
    await bench.listen()
    await bench.hear()
