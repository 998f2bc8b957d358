"""Whether training costs a live gateway readings. The daemon and its trainer share one core.

Rounds follow each other without rest, so the gateway is always scoring, training, judging or swapping. In every second
block of time its trainer is held stopped. Each period divides a block, so all blocks have the same traffic.
"""

import asyncio
import json
import os
import signal
import time
from contextlib import suppress
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

from federation_processes import gateway_keys, trainers_of

from modegate.agent.gateway.learn.store import HistoryStore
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


async def run_live(trace, folder):
    """The packets that reached the control room, and how many models the fleet made meanwhile."""
    readings, rounds = [], {"every_s": 0, "report_s": 30, "quorum": 1, "witnesses": 1, "steps": 500}
    HistoryStore(folder / "state").add(surprising_episode())
    async with Fleet(folder, ["live"], **rounds) as fleet, EmulatedSite(trace, folder) as site:
        room = await fleet.session(fleet.keys / "control-room")
        room.subscribe("modegate/+/readings/+", lambda message: readings.append(json.loads(message.payload)))
        async with GatewayProcess(site, folder, "live", **gateway_keys(fleet, "live")) as daemon:
            os.sched_setaffinity(daemon.pid, {min(os.sched_getaffinity(0))})
            await eventually((folder / "schedule.csv").exists, 120)
            async with fleet.aggregator():
                holding = asyncio.create_task(hold_in_odd_blocks(site, daemon))
                await site.play()
                await stop([holding])
                status = await first_answer(fleet.state_dir, "status")
        return {site.packet_of(reading) for reading in readings}, status["model"]["version"]


def live(report):
    trace = live_trace()
    with TemporaryDirectory() as scratch:
        heard, models = asyncio.run(run_live(trace, Path(scratch)))
    blocks = {index: block_at(packet.start) for index, packet in enumerate(trace.packets) if packet.start >= WARM_S}
    training, held = (100 * fmean(it in heard for it, block in blocks.items() if block % 2 == odd) for odd in (0, 1))
    report.at_least("live: models that the gateway trained meanwhile", models, BLOCKS / 2)
    report.note(f"live: of {len(blocks)} readings, heard while the trainer is held", held, "%")
    report.note("live: ... while it works", training, "%")
    report.at_most("live: coverage lost to training", held - training, 1, "points")
