"""A seeded campaign of faults on a real daemon and Mosquitto, at 100 readings a second from two emulated modules."""

import argparse
import asyncio
import os
import random
import sys
import tempfile
import time
from bisect import bisect
from collections import Counter
from pathlib import Path

from report import Report

from support import faults
from support.fault_rig import FaultRig

CRASH_WINDOW_S = 0.05


async def campaign(folder, seed, count):
    dice, injected = random.Random(seed), Counter()
    report = Report("faults")
    async with FaultRig(folder) as rig:
        ledger, unreported, history = rig.ledger, 0, []
        while injected.total() < count:
            outage = dice.choice([None, None, *faults.OUTAGES])
            fault = dice.choice([*faults.OTHERS, faults.kill, faults.kill, None if outage else faults.kill])
            injected.update(it.__name__ for it in (outage, fault) if it)
            history.append((time.time(), " with ".join(it.__name__ for it in (outage, fault) if it)))
            reports = rig.bench.log.read_text().count("was damaged")
            await (outage(rig, dice, fault) if outage else fault(rig, dice))
            if fault is faults.database_damaged:  # a file is read to its end only once the broker is back
                await rig.until(lambda status: status["broker"]["connected"] and status["outbox"]["backlog"] < 10)
                unreported += rig.bench.log.read_text().count("was damaged") == reports
        readings = await faults.settle(rig)

    for index, lost in Counter(
        bisect(history, (ledger.handed[raw],)) for raw in ledger.lost(readings, CRASH_WINDOW_S)
    ).items():
        print(f"{lost} lost during {history[index - 1][1]}, which followed {history[index - 2][1]}")
    for name, times in sorted(injected.items()):
        report.note(name.replace("_", " "), times)
    missing = ledger.missing(readings)
    in_crashes = [ledger.before_a_kill_s(raw) for raw in missing - ledger.in_damaged_files]
    report.note("faults, each recovered from unaided", injected.total())
    report.note("readings handed over", len(ledger.handed))
    report.note("redeliveries", len(readings) - len({reading["id"] for reading in readings}))
    report.note("lost in damaged files", len(missing & ledger.in_damaged_files))
    report.note("lost within 50 ms of a kill", sum(gap_s <= CRASH_WINDOW_S for gap_s in in_crashes))
    report.note("oldest reading that a kill cost", max(in_crashes, default=0) * 1000, "ms")
    report.at_most("lost otherwise", len(ledger.lost(readings, CRASH_WINDOW_S)), 0)
    report.at_most("damaged files not reported", unreported, 0)
    report.at_most("altered", len(ledger.altered(readings)), 0)
    report.at_most("wrong time, not marked", len(ledger.mistimed(readings)), 0)
    report.at_most("redelivered under another id", len(ledger.renamed(readings)), 0)
    report.at_most("tracebacks", rig.bench.log.read_text().count("Traceback"), 0)
    report.note("load average", os.getloadavg()[1])
    return report.finish()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--faults", type=int, default=210)
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="leave the logs and the state here")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(asyncio.run(campaign(arguments.keep or Path(scratch), arguments.seed, arguments.faults)))
