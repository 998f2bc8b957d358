"""The whole gateway in real time, with one radio on at a time: emulated modules, `modegate run`, a real Mosquitto.

It sets the readings that were delivered against those that the daemon's own logged schedule should have heard.
"""

import argparse
import asyncio
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from report import Report
from scorer import AGREEMENT, outside_score

from modegate.agent.cli.simulate import EXAMPLE
from modegate.agent.scheduling.trace import Trace
from modegate.agent.simulation.emulated_site import EmulatedSite
from modegate.agent.simulation.gateway_process import GatewayProcess
from modegate.agent.simulation.modes import kind_of
from modegate.agent.simulation.schedules import Judge
from modegate.agent.simulation.serving import SiteFile
from modegate.agent.simulation.trace_file import read_trace, write_csv, write_trace
from support.mosquitto import Mosquitto, Subscriber
from support.waiting import eventually

SETTLE_S = 1.0


async def run_live(trace, folder):
    """Returns the schedule in the trace's time and names, and each published reading with its packet's index."""
    with Mosquitto(folder / "broker") as broker, Subscriber(broker.port) as subscriber:
        keys = {"mqtt": {"host": "127.0.0.1", "port": broker.port}, "schedule": {"max_radios_on": 1}}
        async with EmulatedSite(trace, folder) as site, GatewayProcess(site, folder, "live", **keys) as daemon:
            await eventually(lambda: _radios_are_ready(subscriber) or not daemon.is_running)
            assert daemon.is_running, daemon.log()
            await site.play()
            await asyncio.sleep(SETTLE_S)
        delivered = [(reading, site.packet_of(reading)) for reading in subscriber.readings()]
    print(daemon.log(), end="")
    rows = daemon.schedule()
    at_start = [(0.0, mode) for time, mode in rows if time <= 0][-1:]
    return at_start + [(time, mode) for time, mode in rows if time > 0], delivered


def _radios_are_ready(subscriber):
    return any(
        status["online"] and all(radio["state"] not in ("opening", "failed") for radio in status["radios"].values())
        for status in subscriber.json("modegate/live/status")
    )


def measure(report, trace, folder, scorer):
    schedule, delivered = asyncio.run(run_live(trace, folder))
    heard = Judge(trace).heard_by(schedule)
    credited = {trace.readings[index] for index in heard}
    decoded = [index for reading, index in delivered if index is not None and reading.get("values")]
    arrived = {trace.readings[index] for index in decoded}
    report.note("readings sent", len(set(trace.readings)))
    report.note("switches", len(schedule) - 1)
    report.note("readings credited to the logged schedule", len(credited))
    report.note("readings delivered", len(delivered))
    report.note("coverage credited", trace.coverage(heard).overall)
    report.note("coverage delivered", trace.coverage(decoded).overall)
    report.note("coverage of the best rotation", trace.coverage(Judge(trace).heard_by_best_rotation()).overall)
    for kind in sorted({kind_of(trace.packets[index].mode) for index in credited}):
        own = {index for index in credited if kind_of(trace.packets[index].mode) == kind}
        report.note(f"{kind}: of {len(own)} credited, delivered", 100 * len(own & arrived) / len(own), "%")
    report.at_least(
        "credited readings delivered, decoded", 100 * len(credited & arrived) / max(len(credited), 1), 95, "%"
    )
    report.at_most("readings undecoded, or from nobody in the trace", len(delivered) - len(decoded), 0)
    report.note("readings delivered twice", len(decoded) - len(arrived))
    if scorer:
        write_trace(folder / "trace.csv", trace)
        write_csv(folder / "aligned.csv", ("time_s", "mode"), schedule)
        outside = outside_score(scorer, folder / "trace.csv", folder / "aligned.csv")["schedule"]
        report.at_most("gap to the outside scorer", abs(outside - trace.coverage(heard).overall), AGREEMENT)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trace", type=Path, help="default: the example site's")
    parser.add_argument("--seconds", type=float, default=600, help="how much of it to play")
    parser.add_argument("--scorer", type=Path, help="an outside program to check our credit with (see scorer.py)")
    options = parser.parse_args()
    whole = read_trace(options.trace) if options.trace else SiteFile(EXAMPLE, None).view.trace
    trace = Trace((packet for packet in whole.packets if packet.start < options.seconds), whole.modes)
    report = Report("live")
    with TemporaryDirectory() as folder:
        measure(report, trace, Path(folder), options.scorer)
    return report.finish()


if __name__ == "__main__":
    sys.exit(main())
