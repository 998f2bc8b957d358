"""Whether training costs a live gateway readings. The daemon and its trainer share one core.

Rounds follow each other without rest, so the gateway is always scoring, training, judging or swapping. In every second
block of time its trainer is held stopped. Each period divides a block, so all blocks have the same traffic.
"""

import asyncio
import json
import os
import signal
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

import numpy as np
from federation_processes import gateway_keys, note_peaks, trainers_of

from modegate.agent.gateway.learn.store import HistoryStore
from modegate.agent.learning.history import EPISODE_ROWS, EPISODE_S, MOST_EPISODES, Episode
from modegate.agent.service.tasks import stop
from modegate.agent.simulation.emulated_site import EmulatedSite
from modegate.agent.simulation.fleet_gateways import first_answer
from modegate.agent.simulation.gateway_process import GatewayProcess
from modegate.agent.simulation.site import Senders, Site
from modegate.agent.simulation.traffic import simulate
from support.fleet import Fleet
from support.histories import surprising_episode
from support.waiting import eventually

WARM_S, BLOCK_S, BLOCKS = 60, 12, 16
PERIODS_S = {"lora-sf7": 3, "lora-sf8": 4, "lora-sf9": 6}


def live_trace():
    senders = {
        mode: Senders(modes=(mode,), count=3, period_s=(period_s,), clock_error=0, jitter_s=0.005, along_m=(0, 40))
        for mode, period_s in PERIODS_S.items()
    }
    return simulate(Site(senders=senders, duration_s=WARM_S + BLOCKS * BLOCK_S))[0].trace


def block_at(time_s):
    return int((time_s - WARM_S) // BLOCK_S)


async def hold_in_odd_blocks(site, daemon):
    while True:
        block = block_at(time.monotonic() - site.origin)
        for pid in trainers_of(daemon.pid):
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGSTOP if block > 0 and block % 2 else signal.SIGCONT)
        await asyncio.sleep(0.05)


async def run_live(trace, folder, peaks):
    """The packets that reached the control room, and how many models the fleet made meanwhile."""
    readings, rounds = [], {"every_s": 0, "report_s": 30, "quorum": 1, "witnesses": 1, "steps": 500}
    for hour in range(MOST_EPISODES):  # a full store, for the most memory
        rows = np.resize(surprising_episode(hour).rows, EPISODE_ROWS)
        HistoryStore(folder / "state").add(Episode(rows, EPISODE_S))
    async with Fleet(folder, ["live"], **rounds) as fleet, EmulatedSite(trace, folder) as site:
        room = await fleet.session(fleet.keys / "control-room")
        room.subscribe("modegate/+/readings/+", lambda message: readings.append(json.loads(message.payload)))
        async with GatewayProcess(site, folder, "live", **gateway_keys(fleet, "live")) as daemon:
            os.sched_setaffinity(daemon.pid, {min(os.sched_getaffinity(0))})
            await eventually((folder / "schedule.csv").exists, 120)
            async with fleet.aggregator():
                tasks = list(map(asyncio.create_task, (hold_in_odd_blocks(site, daemon), note_peaks([daemon], peaks))))
                await site.play()
                await stop(tasks)
                status = await first_answer(fleet.state_dir, "status")
        return {site.packet_of(reading) for reading in readings}, status["model"]["version"]


def live(report):
    trace, peaks = live_trace(), Counter()
    with TemporaryDirectory() as scratch:
        heard, models = asyncio.run(run_live(trace, Path(scratch), peaks))
    blocks = {index: block_at(packet.start) for index, packet in enumerate(trace.packets) if packet.start >= WARM_S}
    training, held = (100 * fmean(it in heard for it, block in blocks.items() if block % 2 == odd) for odd in (0, 1))
    report.at_least("live: models that the gateway trained meanwhile", models, BLOCKS / 2)
    report.note(f"live: of {len(blocks)} readings, heard while the trainer is held", held, "%")
    report.note("live: ... while it works", training, "%")
    report.at_most("live: coverage lost to training", held - training, 1, "points")
    report.note("live: the daemon's peak memory", peaks["daemon"], "MiB")
    report.at_most("live: with its trainer's, on a full store", peaks.total(), 126, "MiB")
