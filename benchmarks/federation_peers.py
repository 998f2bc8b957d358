"""Rounds of ten clients and 20,000 weights with no training, beside Flower's.

Each contender runs in a network namespace with only loopback, which keeps Flower from calling home and makes the
interface's count of bytes that contender's alone.
"""

import asyncio
import json
import os
import sys
import time
from contextlib import AsyncExitStack
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from environments import FLOWER_PYTHON, install_flower
from isolation import in_namespace

from support.fleet import Fleet, Process, memory_mib
from support.mosquitto import is_listening
from support.waiting import eventually

CLIENTS, SIZE = 10, 20_000
WARM_ROUNDS, WINDOWS, WINDOW_S = 10, 5, 1.5
START_S = 300
HERE = Path(__file__).parent


def loopback_bytes():
    line = next(line for line in Path("/proc/net/dev").read_text().splitlines() if line.strip().startswith("lo:"))
    return int(line.partition(":")[2].split()[0])


def cpu_s(pids):
    ticks = (Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13] for pid in pids)
    return sum(int(user) + int(system) for user, system in ticks) / os.sysconf("SC_CLK_TCK")


async def watch(count_rounds, server, clients, *other_pids):
    """The median of several windows, since others' load comes and goes."""
    times, sizes, costs = [], [], []
    pids = [*(process.child.pid for process in (server, *clients)), *other_pids]
    for _ in range(WINDOWS):
        rounds, sent, spent, began = await count_rounds(), loopback_bytes(), cpu_s(pids), time.monotonic()
        await asyncio.sleep(WINDOW_S)
        rounds = await count_rounds() - rounds
        times.append((time.monotonic() - began) / rounds)
        sizes.append((loopback_bytes() - sent) / rounds)
        costs.append((cpu_s(pids) - spent) / rounds)
    return {
        "cpu_ms": 1000 * median(costs),
        "round_ms": 1000 * median(times),
        "kilobytes": median(sizes) / 1000,
        "server_mib": memory_mib(server.child.pid),
        "client_mib": median(memory_mib(client.child.pid) for client in clients),
        "load": os.getloadavg()[0],
    }


async def run_flower(folder):
    def process(role, number):
        arguments = HERE / "federation_flower.py", role, str(number), str(SIZE)
        return Process(folder / f"{role}.log", *arguments, python=FLOWER_PYTHON)

    def ended():
        return sum(line.replace(".", "").isdigit() for line in server.log.read_text().splitlines())

    async with AsyncExitStack() as stack:
        server = await stack.enter_async_context(process("server", CLIENTS))
        await eventually(lambda: is_listening(9092), START_S)
        clients = [await stack.enter_async_context(process("client", number)) for number in range(CLIENTS)]
        await eventually(lambda: ended() > WARM_ROUNDS, START_S)
        figures = await watch(lambda: asyncio.to_thread(ended), server, clients)
        for running in (server, *clients):
            await running.kill()
        return figures


async def run_ours(folder):
    async def ended():
        return (await fleet.until(bool))["model"]["version"]

    roles, names = HERE / "federation_roles.py", [str(number) for number in range(CLIENTS)]
    async with Fleet(folder, names, every_s=0, report_s=1, gateways_per_round=CLIENTS, quorum=CLIENTS) as fleet:
        server = await fleet.enter_async_context(Process(folder / "log", roles, "server", fleet.write(), str(SIZE)))
        clients = [
            await fleet.enter_async_context(
                Process(folder / "log", roles, "client", fleet.part(name), str(SIZE), str(fleet.broker.port))
            )
            for name in names
        ]
        await fleet.until(lambda status: status["model"]["version"] > WARM_ROUNDS, START_S)
        return await watch(ended, server, clients, fleet.broker.process.pid)


def flower(report):
    install_flower()
    ours = in_namespace(__file__, "ours")
    for name, figure in ours.items():
        report.note(f"bare rounds, ours: {name}", figure)
    report.at_most("bare rounds: aggregator's peak memory", ours["server_mib"], 60, "MiB")
    theirs = in_namespace(__file__, "flower", FLWR_LOG_LEVEL="ERROR")
    for name, figure in theirs.items():
        report.note(f"bare rounds, Flower: {name}", figure)
    report.at_most("time of a round, to Flower's", ours["round_ms"] / theirs["round_ms"], 0.5)
    report.at_most("bytes of a round, to Flower's", ours["kilobytes"] / theirs["kilobytes"], 0.25)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        print(json.dumps(asyncio.run({"ours": run_ours, "flower": run_flower}[sys.argv[1]](Path(scratch)))))
