"""Real gateway daemons and an aggregator, on Mosquitto with TLS and the fleet's ACL: a new task, then `kill -9`."""

import asyncio
import os
from collections import Counter
from contextlib import aclosing, suppress
from itertools import product
from pathlib import Path
from statistics import fmean, stdev
from tempfile import TemporaryDirectory

import yaml

from modegate.agent.scheduling.network_policy import load_network
from modegate.agent.service.tasks import stop
from modegate.agent.simulation.fleet_gateways import an_hour_a_round, fleet_gateways, names
from modegate.agent.simulation.fleet_sites import OLD_HOURS, heard_with, scene_of, trial_scenes
from modegate.agent.simulation.random_sites import HELD_OUT_SEEDS, held_out_site
from support.fleet import Fleet, memory_mib
from support.waiting import eventually

GATEWAYS = 4
TRAINED_ROUNDS, MOST_ROUNDS = 4, 14
#: Sites on which nobody trained.
NEW_SITES, NEW_HOURS, OLD_SITES = 6, 2, 25
PATIENCE_S = 600
HOLDER = "holder"
PHASES = ("reporting", "training", "resting")


class Decliner:
    """It keeps a round in a phase for as long as the kill takes, and adds nothing to the model."""

    def assess(self, _model):
        return 0, 0, 0, 1

    def train(self, _model, _order):
        return None


def gateway_keys(fleet, name):
    part = fleet.part(name)
    keys = yaml.safe_load((part / "fleet.yaml").read_text())
    for paths in (keys["mqtt"]["tls"], keys["federation"]):
        paths |= {key: str(part / file) for key, file in paths.items()}
    del keys["gateway"]
    return keys


def trainers_of(pid):
    with suppress(OSError):  # a child has just ended
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        return [int(child) for child in children if b"jobs" in Path(f"/proc/{child}/cmdline").read_bytes()]
    return []


async def note_peaks(daemons, peaks):
    while True:
        for process in daemons:
            with suppress(OSError, TypeError):  # it has just ended
                peaks["daemon"] = max(peaks["daemon"], memory_mib(process.pid))
                peaks["trainer"] = max([peaks["trainer"], *map(memory_mib, trainers_of(process.pid))])
        await asyncio.sleep(0.02)


async def learn_new_task(report, fleet, gateways):
    """Returns the model that the gateway which never met the traffic then runs."""
    records, teachers = [], [it.name for it in gateways if it.meets_new_traffic]
    async with asyncio.timeout(PATIENCE_S), aclosing(an_hour_a_round(gateways, fleet.state_dir)) as rounds:
        async for record in rounds:
            records.append(record | {"hours": gateways[0].hours})
            if sum(bool(it["accepted"]) for it in records) == TRAINED_ROUNDS or len(records) == MOST_ROUNDS:
                break
    report.at_least("processes: columns added", sum(it["new_task"] for it in records), 1)
    report.at_most(
        "processes: ... before the traffic came", sum(it["new_task"] for it in records if it["hours"] <= OLD_HOURS), 0
    )
    before = [it for it in records if it["hours"] <= OLD_HOURS][-1]
    after = next((it for it in records if it["new_task"]), records[-1])
    for score in ("entropy", "cross_entropy", "surprise"):
        for when, record in (("before", before), ("at detection", after)):
            mean = fmean(scores[score] for name, scores in record["gateways"].items() if name in teachers)
            report.note(f"processes: {score} where it came, {when}", mean)
    report.note("processes: hours of new traffic until detection", after["hours"] - OLD_HOURS)
    async with asyncio.timeout(PATIENCE_S):
        await gateways[-1].judged(records[-1]["version"])
    status = await gateways[-1].status()
    print(f"{gateways[-1].name} runs {status['model']['name']}; {status['round']['verdict']}")
    return gateways[-1].network(status)


async def kill_in_each_phase(report, fleet, gateway):
    """Rounds open only when the aggregator starts, so that each trial has one of its own."""
    fleet.settings["rounds"] |= {"every_s": 86_400, "report_s": PATIENCE_S}
    holder, survived = await fleet.stand_in(HOLDER, Decliner()), 0

    async def next_round(after, phase):
        found = await fleet.until(
            lambda it: it["round"]["state"] == phase and it["round"]["number"] > after, PATIENCE_S
        )
        return found["round"]["number"]

    number, record = 0, {"gateways": ()}
    while HOLDER not in record["gateways"]:  # makes the holder one of those to wait for
        async with fleet.aggregator():
            number = await next_round(number, "resting")
            (record,) = await fleet.ask("round", number=number)
    for phase, victim in product(PHASES, ("aggregator", "gateway", "broker")):
        holder.hold_up(phase)
        async with fleet.aggregator() as aggregator:
            number = await next_round(number, phase)
            kill, start = {
                "aggregator": (aggregator.kill, aggregator.start),
                "gateway": (gateway.kill, gateway.start),
                "broker": (fleet.kill_broker, fleet.start_broker),
            }[victim]
            await kill()
            await start()
            holder.hold_up(None)
            await next_round(number - 1, "resting")
            (record,) = await fleet.ask("round", number=number)
        answers = len(record["accepted"] + record["declined"])
        print(f"kill -9 of the {victim}, {phase}: {record['outcome']}, {answers} answers, refused {record['refused']}")
        survived += record["outcome"] == "averaged" and answers == GATEWAYS + 1
    async with fleet.aggregator():
        await next_round(number, "resting")
        (last,) = await fleet.ask("rounds", count=1)
    report.at_least("kill -9: rounds that every gateway still answered", survived, 3 * len(PHASES))
    report.at_least("kill -9: updates in the round after them all", len(last["accepted"]), 2)
    report.at_least("kill -9: every update counted once", fleet.counted_once(), True)


async def run_fleet(report, folder):
    gateways, peaks, readings = await fleet_gateways(folder, GATEWAYS), Counter(), Counter()
    rounds = {"every_s": 8, "report_s": 20, "deadline_s": PATIENCE_S}
    async with Fleet(folder, [*names(GATEWAYS), HOLDER], **rounds) as fleet:
        room = await fleet.session(fleet.keys / "control-room")
        room.subscribe("modegate/+/readings/+", lambda message: readings.update([message.topic.split("/")[1]]))
        daemons = [await fleet.enter_async_context(it.running(gateway_keys(fleet, it.name))) for it in gateways]
        await eventually(lambda: len(readings) == GATEWAYS, PATIENCE_S)  # with no aggregator yet
        fleet.push_async_callback(stop, [asyncio.create_task(note_peaks(daemons, peaks))])
        async with fleet.aggregator() as aggregator:
            network = await learn_new_task(report, fleet, gateways)
            report.at_most("processes: aggregator's peak memory", memory_mib(aggregator.child.pid), 60, "MiB")
        await kill_in_each_phase(report, fleet, daemons[0])
    report.note("processes: a daemon's peak memory", peaks["daemon"], "MiB")
    report.at_most("processes: daemon's and trainer's peak memory", peaks.total(), 126, "MiB")
    report.note("processes: live readings at the control room", readings.total())
    report.note("processes: load", os.getloadavg()[0])
    return network


def processes(report):
    with TemporaryDirectory() as scratch:
        learned = asyncio.run(run_fleet(report, Path(scratch)))
    new = trial_scenes(NEW_SITES, NEW_HOURS)
    old = [scene_of(held_out_site(seed)) for seed in list(HELD_OUT_SEEDS)[:OLD_SITES]]
    before, after = (heard_with(network, new).new for network in (load_network(), learned))
    report.note("processes: new traffic heard with the shipped model", 100 * before, "%")
    report.note("processes: ... with the model of a gateway that never met it", 100 * after, "%")
    report.at_least("processes: fewer of its readings missed", 100 * (after - before) / (1 - before), 30, "%")
    lost = [100 * (heard_with(load_network(), [it]).site - heard_with(learned, [it]).site) for it in old]
    report.at_most(
        f"processes: lost on the old tasks (s.e. {stdev(lost) / len(lost) ** 0.5:.1f})", fmean(lost), 0.5, "points"
    )
