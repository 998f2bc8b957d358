"""Whether memory, descriptors, threads and disk stay flat: over 30 simulated days, and 20 real minutes under load."""

import argparse
import asyncio
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from report import Report
from soak_samples import sample

from modegate.agent.service.control_client import ask
from support.field import gas_site, get
from support.gateway import Bench, gas, status_until
from support.mosquitto import Mosquitto

PER_S = 200
ROUND_S = 30
#: The unit, and how far the last quarter's peak may pass the third's. The first half fills the bounded tables,
#: and a sample can catch a connection or a thread on its way out.
MOST_GROWTH = {"memory": ("MiB", 2), "descriptors": ("", 1), "threads": ("", 1), "disk": ("MiB", 1)}


def month(folder, options, _report):
    command = [sys.executable, Path(__file__).with_name("soak_month.py"), folder, str(options.days)]
    lines = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout.splitlines()
    return list(map(json.loads, lines))


async def load(bench, ending):
    """Every other packet is from one of 200 named sensors, and the rest are from senders never heard before."""
    began, number = time.monotonic(), 0
    while not ending.is_set():
        await asyncio.sleep(began + number / PER_S - time.monotonic())
        bench.transmit("lora", gas(number // 400, 12 + number // 2 % 200))
        bench.transmit("lora", b'{"id": "tag-%d", "level": %d}' % (number, number % 97))
        number += 2
    return number


async def under_load(folder, minutes, report):
    """Each round also has a broker outage, a reload and a look at the pages."""
    async with Bench(folder / "bench") as bench:
        await gas_site(bench, **{f"ch4-{number}": {"period_s": 2} for number in range(200)})
        broker = bench.enter_context(Mosquitto(folder / "broker"))
        bench.use_broker(broker)
        bench.settings |= {"schedule": {"policy": "pnn"}, "history_mib": 1}  # so that the history gets full
        samples = []
        async with bench.process() as process:
            await status_until(bench, lambda status: status["radios"]["lora"]["mode"])
            loading = asyncio.create_task(load(bench, ending := asyncio.Event()))
            for _ in range(minutes * 60 // ROUND_S):
                ends_at = time.monotonic() + ROUND_S
                await asyncio.to_thread(broker.stop)
                await asyncio.sleep(3)
                await asyncio.to_thread(broker.start)
                await asyncio.to_thread(list, ask(bench.state_dir, "reload"))
                for url in ("/status.json", "/senders.json", "/metrics"):
                    await get(bench.settings["page"]["port"], url)
                await asyncio.sleep(ends_at - time.monotonic())
                samples.append(sample(process.pid, bench.state_dir, await status_until(bench, bool)))
            ending.set()
            sent = await loading
            await asyncio.sleep(2)
            report.at_most("real_time: sent but not read", sent - (await status_until(bench, bool))["readings"], 0)
        assert "Traceback" not in bench.log.read_text()
    return samples


def real_time(folder, options, report):
    return asyncio.run(under_load(folder, options.minutes, report))


def judge(report, name, samples):
    quarter = len(samples) // 4
    report.note(f"{name}: readings", samples[-1]["readings"])
    report.at_most(f"{name}: neither delivered nor waiting", samples[-1]["unaccounted"], 0)
    for key, (unit, most) in MOST_GROWTH.items():
        peaks = [max(it[key] for it in samples[part * quarter : (part + 1) * quarter]) for part in range(4)]
        print(f"{name}: peak {key} by quarter: {', '.join(f'{peak:.4g}' for peak in peaks)} {unit}")
        report.at_most(f"{name}: growth of {key}", peaks[3] - peaks[2], most, unit)


def main():
    soaks = {soak.__name__: soak for soak in (month, real_time)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=soaks, default=list(soaks))
    parser.add_argument("--days", type=int, default=30)
    parser.add_argument("--minutes", type=int, default=20)
    options, report = parser.parse_args(), Report("soak")
    for name in options.only:
        with tempfile.TemporaryDirectory() as folder:
            judge(report, name, soaks[name](Path(folder), options, report))
    return report.finish()


if __name__ == "__main__":
    sys.exit(main())
