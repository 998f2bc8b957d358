"""Flash wear and switching time of each UART driver that switches, on its emulator."""

import argparse
import asyncio
import statistics
import sys
import tempfile
import time
from pathlib import Path

from report import Report

from modegate.drivers.simulated.bench import Bench

DRIVERS = ("rak3172", "rylr", "rn2483", "m100", "pn532")
TIMED_SWITCHES = 200
#: What a replay allows for a change of mode.
SWITCH_MS = 50


async def switch(bench: Bench, turn: int) -> float:
    """Go to the next mode, by way of a rest every third time or if there is only one, and time the way in."""
    index = turn % (len(bench.modes) or 1)
    if turn % 3 == 0 or not bench.modes:
        await bench.radio.rest()
    began = time.perf_counter()
    await bench.listen(index)
    took_ms = 1000 * (time.perf_counter() - began)
    if bench.emulator.channel != bench.emulator.channel_for(bench.mode_keys[index] if bench.modes else {}):
        raise SystemExit(f"switch {turn} left the module on {bench.emulator.channel}")
    return took_ms


async def measure(report: Report, driver: str, folder: Path, switches: int) -> None:
    async with Bench(driver, folder) as bench:
        await bench.open()
        times_ms = [await switch(bench, turn) for turn in range(TIMED_SWITCHES)]
        report.note(f"{driver}: median switch, replies after 2 ms", statistics.median(times_ms), "ms")
        report.at_most(f"{driver}: 95th percentile", statistics.quantiles(times_ms, n=20)[-1], SWITCH_MS, "ms")
        bench.emulator.reply_delay_s = 0
        for turn in range(switches):
            await switch(bench, turn)
        report.at_most(f"{driver}: flash writes in {switches} more switches", bench.emulator.flash_writes, 0)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--switches", type=int, default=10_000)
    switches = parser.parse_args().switches
    report = Report("radios")
    for driver in DRIVERS:
        with tempfile.TemporaryDirectory() as folder:
            asyncio.run(measure(report, driver, Path(folder), switches))
    return report.finish()


if __name__ == "__main__":
    sys.exit(main())
