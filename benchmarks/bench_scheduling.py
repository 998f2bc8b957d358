"""How well and how fast the scheduler decides where to listen. Everything here is replayed or simulated."""

import argparse
import os
import subprocess
import sys
import time
from multiprocessing import get_context
from pathlib import Path

from report import Report

PROCESSES = 2


def network(report, options, pool):
    status = subprocess.run([sys.executable, Path(__file__).with_name("bench_network.py")], check=False).returncode
    report.at_most("the network's own benchmark, exit status", abs(status), 0)


def main():
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # before numpy is imported
    from scheduling_cost import guard, speed
    from scheduling_coverage import cooperation, sites, traces
    from scheduling_mining import mining

    sections = {section.__name__: section for section in (traces, sites, mining, cooperation, speed, guard, network)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=sections, default=list(sections), help="the sections to run")
    parser.add_argument("--traces", type=Path, metavar="FOLDER", help="holds synthetic/*.csv and recorded/*.csv")
    parser.add_argument("--scorer", type=Path, help="an outside program to check our coverage with (see scorer.py)")
    parser.add_argument("--seeds", type=int, default=10, help="runs of each policy on each trace")
    parser.add_argument("--sites", type=int, default=50, help="held-out sites, and mining gateways a starting mode")
    parser.add_argument("--site-seeds", type=int, default=2, help="runs of each policy on each site")
    options = parser.parse_args()
    report = Report("scheduling")
    with get_context("spawn").Pool(PROCESSES) as pool:
        for name in options.only:
            print(f"\n{name}", flush=True)
            began = time.monotonic()
            sections[name](report, options, pool)
            print(f"({time.monotonic() - began:.0f} s)", flush=True)
    return report.finish()


if __name__ == "__main__":
    sys.exit(main())
