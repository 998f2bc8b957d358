"""How soon the commands answer, and what watching the senders costs a packet. Runs on an emulated module."""

import asyncio
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

from report import Report

from modegate.agent.gateway.watch.senders import Senders
from modegate.agent.gateway.watch.timeline import Timeline
from modegate.drivers.packet import Packet
from support.field import finish, gas_site, get
from support.gateway import Bench, gas, radio_state

ANSWER_MS = 300
MINE = Path(__file__).parents[1] / "systemd/examples/mine.yaml"
RUNS = 9
READINGS_A_SENSOR = 5


async def median_ms(action) -> float:
    took_ms = []
    for _ in range(RUNS):
        began = time.perf_counter()
        await action()
        took_ms.append(1000 * (time.perf_counter() - began))
    return statistics.median(took_ms)


async def command_ms(*words: object) -> float:
    async def once() -> None:
        program, pipe = Path(sys.executable).with_name("modegate"), asyncio.subprocess.PIPE
        outcome = await finish(await asyncio.create_subprocess_exec(program, *words, stdout=pipe, stderr=pipe))
        assert outcome.code == 0, outcome.err

    return await median_ms(once)


async def measure(report: Report, folder: Path, sensors: int) -> None:
    async with Bench(folder) as bench:
        await gas_site(bench, **{f"ch4-{number}": {"period_s": 60, "kind": "gas"} for number in range(sensors)})
        path = bench.write()
        report.at_most(f"check, {sensors} sensors", await command_ms("check", "-c", path), ANSWER_MS, "ms")
        async with bench.gateway() as gateway:
            await radio_state(gateway, "lora", "listening")
            for counter in range(READINGS_A_SENSOR):
                for number in range(sensors):
                    packet = Packet(gas(counter, 12 + number), rssi_dbm=-80, at=time.monotonic())
                    gateway.context.director.supervisors["lora"].heard(packet)
                await asyncio.sleep(0.2)
            for words in (["status"], ["status", "--json"]):
                took_ms = await command_ms(*words, "-c", path)
                report.at_most(f"{' '.join(words)}, {sensors} sensors", took_ms, ANSWER_MS, "ms")
            for url in ("/senders.json", "/metrics"):
                took_ms = await median_ms(lambda url=url: get(bench.settings["page"]["port"], url))
                report.note(f"{url}, {sensors} sensors", took_ms, "ms")
            report.note(f"watching a packet, {sensors} sensors", await watching_us(gateway), "us")


async def watching_us(gateway) -> float:
    watchers = [it for it in gateway.context.observers if isinstance(getattr(it, "__self__", None), Senders | Timeline)]
    packets = gateway.heard * (10_000 // len(gateway.heard))

    async def once() -> None:
        for heard in packets:
            for watcher in watchers:
                watcher(heard)

    assert watchers
    return 1000 * await median_ms(once) / len(packets)


async def main() -> int:
    report = Report("commands")
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed copy has its bytecode
    report.at_most("--help", await command_ms("--help"), ANSWER_MS, "ms")
    report.at_most("check, four radios", await command_ms("check", "-c", MINE), ANSWER_MS, "ms")
    for sensors in (20, 2000):
        with tempfile.TemporaryDirectory() as folder:
            await measure(report, Path(folder), sensors)
    return report.finish()


if __name__ == "__main__":
    sys.exit(asyncio.run(main()))
