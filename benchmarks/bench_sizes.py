"""Commands, pages and drivers at a usual size and at ten times it. None may take more than its share longer."""

import argparse
import asyncio
import json
import sys
import tempfile
import time
from asyncio.subprocess import DEVNULL, PIPE
from contextlib import closing, contextmanager
from pathlib import Path

from report import Report

from modegate.agent.gateway.reading import Reading, iso_time, to_json
from modegate.agent.gateway.settings import StorageSettings
from modegate.agent.gateway.store import Store
from modegate.drivers.registry import DRIVERS
from modegate.drivers.simulated.bench import Bench as DriverBench
from support.budgets import Hireling
from support.field import gas_site, get
from support.fleet import Fleet
from support.gateway import Bench, gas, status_until
from support.mosquitto import Mosquitto, Subscriber, free_port

#: Ten times the work, and a fifth for noise.
MOST_GROWTH = 12
LIVE_WITHIN_MS = 1000
PAGE_RUNS = 10
PAGES = ("/", "/status.json", "/metrics", "/healthz")


class Times(dict):
    """Milliseconds, by what took them."""

    @contextmanager
    def of(self, name, runs=1):
        began = time.perf_counter()
        yield
        self[name] = 1000 * (time.perf_counter() - began) / runs

    async def command(self, name, *words):
        with self.of(name):
            command = (sys.executable, "-m", "modegate", *map(str, words))
            child = await asyncio.create_subprocess_exec(*command, stdout=DEVNULL, stderr=PIPE)
            _, complaint = await child.communicate()
        assert child.returncode == 0, complaint.decode()

    async def pages(self, port, *urls, of="page"):
        for url in urls:
            with self.of(f"{of} {url}", runs=PAGE_RUNS):
                for _ in range(PAGE_RUNS):
                    assert (await get(port, url))[0] == 200


def is_listening(status):
    return status["radios"]["lora"]["mode"]


async def site(folder, scale, _report):
    """200 sensors in the YAML, and 500 senders on the air"""
    times = Times()
    async with Bench(folder) as bench:
        await gas_site(bench, **{f"ch4-{number}": {"period_s": 60, "kind": "gas"} for number in range(200 * scale)})
        del bench.settings["schedule"]
        config = ("--config", bench.write())
        await times.command("check", "check", *config)
        async with bench.process() as process:
            with times.of("run, until it listens"):
                await status_until(bench, is_listening)
            with times.of("hearing each sender three times"):
                for sent, packet in enumerate((gas(n, 12 + it) for n in range(3) for it in range(500 * scale)), 1):
                    bench.transmit("lora", packet)
                    if sent % 100 == 0:  # or the emulated UART overflows
                        await status_until(bench, lambda status, sent=sent: status["readings"] == sent, poll_s=0)
            for words in ("status", "status --json", "doctor", "listen --seconds 1", "reload"):
                await times.command(words, *words.split(), *config)
            await times.pages(bench.settings["page"]["port"], *PAGES, "/senders.json")
            with times.of("stopping"):
                process.terminate()
                await process.wait()
    return times


def fill_outbox(state_dir, count):
    first_ms = int(time.time() * 1000) - 100 * count

    def reading(number):
        sensor, time_ms = f"ch4-{number % 50}", first_ms + 100 * number
        fields = {"id": f"face-3-0badcafe-{number}", "time": iso_time(time_ms), "gateway": "face-3", "sensor": sensor}
        fields |= {"radio": "lora", "mode": "default", "rssi_dbm": -87, "counter": number // 50}
        fields |= {"values": {"ch4_percent": number % 97 / 100}, "units": {"ch4_percent": "%"}}
        return Reading(sensor, time_ms, 1, to_json(fields | {"raw": gas(number).hex()}))

    with closing(Store(state_dir, StorageSettings())) as store:
        for first in range(1, count, 50_000):
            store.write({number: reading(number) for number in range(first, first + 50_000)}, ())


async def live_delays_ms(bench, subscriber, counters):
    sent_at = {}
    for counter in counters:
        sent_at[counter] = time.monotonic()
        bench.transmit("lora", gas(counter))
        await asyncio.sleep(0.05)

    def arrivals():
        return {json.loads(body)["counter"]: at for _, body, at in subscriber.messages}

    await asyncio.to_thread(subscriber.wait, lambda: arrivals().keys() >= sent_at.keys())
    return [1000 * (at - sent_at[counter]) for counter, at in arrivals().items() if counter in sent_at]


async def backlog(folder, scale, report):
    """a backlog of 100,000 readings"""
    times, count = Times(), 100_000 * scale
    async with Bench(folder) as bench:
        await gas_site(bench, live={})
        fill_outbox(bench.state_dir, count)
        config = ("--config", bench.write())
        for form in ("jsonl", "csv"):
            await times.command(f"export as {form}", "export", *config, "--format", form)
        broker = bench.enter_context(Mosquitto(folder / "broker"))
        subscriber = bench.enter_context(Subscriber(broker.port, "modegate/+/readings/live"))

        async def time_live_readings(pace, counters):
            await status_until(bench, lambda status: is_listening(status) and status["outbox"]["delivered"])
            slowest_ms = max(await live_delays_ms(bench, subscriber, counters))
            report.at_most(f"slowest live reading, {count:,} draining {pace}", slowest_ms, LIVE_WITHIN_MS, "ms")

        bench.use_broker(broker)
        async with bench.process():
            await time_live_readings("by default", range(100))
        bench.use_broker(broker, drain_per_s=1_000_000)
        async with bench.process():
            with times.of("draining flat out"):
                await time_live_readings("flat out", range(100, 200))
                await status_until(bench, lambda status: status["outbox"]["backlog"] == 0, patience_s=600)
            await times.command("resend of one sensor", "resend", *config, "--since", "7d", "--sensor", "ch4-7")
    return times


async def trace(folder, scale, _report):
    """a tenth of a week's trace of 20 senders"""
    times, site_file, trace_file = Times(), folder / "site.yaml", folder / "trace.csv"
    modes = ("lora-sf7", "lora-sf10", "zigbee", "ble")
    senders = {mode: {"modes": mode, "count": 5, "period_s": 45 * number} for number, mode in enumerate(modes, 1)}
    site_file.write_text(json.dumps({"duration_s": 60_480 * scale, "senders": senders}))
    await times.command("simulate --trace", "simulate", site_file, "--trace", trace_file)
    await times.command("replay", "replay", trace_file, "--json")
    return times


async def drivers(folder, scale, _report):
    """100 packets through each driver and its emulator"""
    times = Times()
    for name in DRIVERS.built_in:
        async with DriverBench(name, folder / name) as bench:
            bench.emulator.reply_delay_s = 0
            await bench.open()
            await bench.listen()
            took_s = []
            for _ in range(100 * scale):
                await bench.receiving()
                began = time.process_time()
                await bench.hear()
                took_s.append(time.process_time() - began)
                bench.host.packets.clear()
            times[f"{name}, processor time"] = 1000 * sum(took_s)
    return times


async def fleet(folder, scale, _report):
    """a fleet of 50 gateways, under contracts"""
    times, names, port = Times(), [f"g{number}" for number in range(50 * scale)], free_port()
    keys = folder / "written"
    await times.command("fleet init", "fleet", "init", keys, *names, "--broker", "127.0.0.1")
    await times.command("fleet add", "fleet", "add", keys, "late")
    await times.command("fleet revoke", "fleet", "revoke", keys, "late")
    costs = "--gateways", len(names), "--step-ms", 15, "--start-ms", 3000
    await times.command("plan", "plan", "--time-s", 20_000, "--energy-j", 5000, "--rewards", 50, *costs)
    async with Fleet(folder, names, every_s=2, report_s=5) as site:
        site.settings |= {"page": {"port": port}, "contracts": {"rewards_per_round": 1000}}
        gateways = [await site.stand_in(name, Hireling()) for name in names]
        for gateway in gateways:
            gateway.learner.entropy += 5
        async with site.aggregator():
            with times.of("aggregate, until it answers"):
                await site.until(bool)
            await site.until(lambda status: status["model"]["version"] > 3, 120)
            for gateway in gateways:  # they share this loop with the stopwatch
                gateway.hold_up("reporting")
            await site.until(lambda status: status["round"]["state"] == "reporting")
            await times.pages(port, *PAGES, of="fleet page")
            for words in ("status", "rounds", "models", "ledger", "pin 2", "unpin", "rollback 2"):
                await times.command(f"fleet {words}", "fleet", *words.split(), "--config", site.config)
    return times


async def setup(folder, scale, _report):
    """one module to find; the other commands have no size"""
    times = Times()
    await times.command("schema", "schema")
    async with Bench(folder) as bench:
        for number in range(scale):
            await bench.add_radio(f"lora{number}", "rak3172")
        ports = [word for radio in bench.settings["radios"].values() for word in ("--port", radio["port"])]
        await times.command("init", "init", "--config", folder / "found.yaml", "--yes", *ports)
        bench.settings["radios"].clear()
        await bench.add_radio("mesh", "xbee")
        async with bench.process():
            await status_until(bench, lambda status: status["radios"]["mesh"]["mode"])
            await times.command("join", "join", "--config", bench.write(), "--seconds", 1)
    return times


SECTIONS = {section.__name__: section for section in (site, backlog, trace, drivers, fleet, setup)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=SECTIONS, default=list(SECTIONS))
    report = Report("sizes")
    for section in map(SECTIONS.get, parser.parse_args().only):
        print(f"\nUsual: {section.__doc__}", flush=True)
        with tempfile.TemporaryDirectory() as small, tempfile.TemporaryDirectory() as large:
            usual, tenfold = (asyncio.run(section(Path(it), scale, report)) for it, scale in ((small, 1), (large, 10)))
        for name, usual_ms in usual.items():
            print(f"{name}: {usual_ms:,.0f} ms, and {tenfold[name]:,.0f} ms at ten times the size")
            report.at_most(f"{name}, growth", tenfold[name] / usual_ms, MOST_GROWTH, "x")
    return report.finish()


if __name__ == "__main__":
    sys.exit(main())
