"""modegate beside ThingsBoard IoT Gateway, from a pseudo-terminal to a QoS 1 subscriber."""

import argparse
import asyncio
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from environments import ENVIRONMENTS
from gateway_contenders import Modegate, Peer, install_both
from gateway_track import Track
from report import Report

FLOOD = range(60_000)
STEADY = range(3_000)
RATE = 100


async def flooded(track):
    await track.start_broker()
    track.start()
    start_s = await track.until_delivering()
    await asyncio.sleep(2)
    cpu_s = track.cpu_s()
    await track.feed(FLOOD)
    arrived = len(FLOOD) - await track.missing(FLOOD)
    took_s = max(track.arrivals().get(counter, 0) for counter in FLOOD) - track.sent_at[0]
    return {"start": start_s, "rate": arrived / took_s, "flood_cpu": (track.cpu_s() - cpu_s) / arrived * 1e6}


async def steady(track):
    await track.start_broker()
    track.start()
    await track.until_delivering()
    await asyncio.sleep(3)
    idle_from_s = track.cpu_s()
    await asyncio.sleep(10)
    memory_mib, disk_bytes, cpu_s = track.memory_mib(), track.disk_bytes(), track.cpu_s()
    await track.feed(STEADY, RATE)
    assert not await track.missing(STEADY)
    busy_s = track.cpu_s() - cpu_s
    percentiles = statistics.quantiles([track.arrivals()[it] - track.sent_at[it] for it in STEADY], n=100)
    return {
        "memory": memory_mib,
        "idle_cpu": (cpu_s - idle_from_s) * 10,
        "steady_cpu": busy_s / len(STEADY) * 1e6,
        "p50": percentiles[49] * 1000,
        "p99": percentiles[98] * 1000,
        "disk": (await track.stop() - disk_bytes) / len(STEADY),
    }


async def _lost_in_a_kill(track, counters, pause_s, online):
    if online:
        await track.start_broker()
    track.start()
    await (track.until_delivering() if online else asyncio.sleep(4))
    await track.feed(counters, RATE)
    await asyncio.sleep(pause_s)
    track.kill()
    if not online:
        await track.start_broker()
    track.start()
    await track.until_delivering()
    return await track.missing(counters)


async def killed(track):
    return {"lost_up": await _lost_in_a_kill(track, range(300), 0, online=True)}


async def killed_offline(track):
    return {"lost_down": await _lost_in_a_kill(track, range(300), 0, online=False)}


async def killed_later(track):
    return {"lost_later": await _lost_in_a_kill(track, range(1000), 3, online=False)}


TRIALS = {trial.__name__: trial for trial in (flooded, steady, killed, killed_offline, killed_later)}

#: The name, the unit, and the target: the peer's figure over ours (ours over the peer's for a rate), or our own count.
RATIOS = {
    "rate": ("readings a second, flooded", "/s", 2),
    "flood_cpu": ("CPU a reading, flooded", "us", 2),
    "steady_cpu": ("CPU a reading at 100/s", "us", 3),
    "p50": ("latency p50 at 100/s", "ms", None),
    "p99": ("latency p99 at 100/s", "ms", 10),
    "disk": ("disk bytes a reading at 100/s", "B", 4),
    "memory": ("idle memory", "MiB", 1),
    "idle_cpu": ("idle CPU", "%", 1),
    "start": ("start to first delivery", "s", 2),
}
COUNTS = {
    "lost_up": ("lost in a kill -9 at 100/s, broker up", 5),
    "lost_down": ("lost in a kill -9 at 100/s, broker never up", 5),
    "lost_later": ("lost of 1,000 offline, killed 3 s later", 0),
}


async def measure(contender, trial):
    # Beside the environments, because /tmp may be memory, where writes are not counted.
    with tempfile.TemporaryDirectory(dir=ENVIRONMENTS) as folder:
        async with Track(contender, Path(folder)) as track:
            return await trial(track)


def compare(report, ours, theirs):
    for key, value in ours.items():
        name, *rest = RATIOS.get(key) or COUNTS[key]
        if key in COUNTS:
            report.note(f"{name}: peer", theirs[key])
            report.at_most(name, value, rest[0])
            continue
        unit, target = rest
        report.note(f"{name}: modegate", value, unit)
        report.note(f"{name}: peer", theirs[key], unit)
        if target:
            report.at_least(name, value / theirs[key] if key == "rate" else theirs[key] / value, target, "x")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=TRIALS, default=list(TRIALS))
    parser.add_argument("--isolated", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if not arguments.isolated:
        install_both()
        # The peer calls outside hosts by default, so everything runs where there is only loopback.
        os.execvp("unshare", ["unshare", "--map-root-user", "--net", sys.executable, *sys.argv, "--isolated"])
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    report = Report("gateway")
    for name in arguments.only:
        compare(report, *(asyncio.run(measure(contender, TRIALS[name])) for contender in (Modegate, Peer)))
    report.note("load average", os.getloadavg()[1])
    return report.finish()


if __name__ == "__main__":
    sys.exit(main())
