"""How well and how fast the scheduler decides where to listen. Everything here is replayed or simulated."""

import argparse
import os
import sys
import time
from multiprocessing import get_context
from pathlib import Path

from report import Report

POLICIES = ("tracker", "pnn")


def main():
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # before numpy is imported
    from scheduling_cooperation import cooperation
    from scheduling_cost import guard, speed
    from scheduling_coverage import sites, traces
    from scheduling_mining import mining

    sections = {section.__name__: section for section in (traces, sites, mining, cooperation, speed, guard)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=sections, default=list(sections), help="the sections to run")
    parser.add_argument("--traces", type=Path, metavar="FOLDER", help="holds synthetic/*.csv and recorded/*.csv")
    parser.add_argument("--scorer", type=Path, help="an outside program to check our coverage with (see scorer.py)")
    parser.add_argument("--seeds", type=int, default=10, help="runs of each policy on each trace")
    parser.add_argument("--sites", type=int, default=50, help="held-out sites, and mining gateways a starting mode")
    parser.add_argument("--site-seeds", type=int, default=1, help="runs of each policy on each site")
    parser.add_argument(
        "--policies", nargs="+", choices=POLICIES, default=POLICIES, help="mining and cooperation take the last"
    )
    parser.add_argument("--hints", action="store_true", help="on the sites, tell the scheduler of the named sensors")
    parser.add_argument("--processes", type=int, default=2)
    options = parser.parse_args()
    report = Report("scheduling")
    with get_context("spawn").Pool(options.processes) as pool:
        for name in options.only:
            print(f"\n{name}", flush=True)
            began = time.monotonic()
            sections[name](report, options, pool)
            print(f"({time.monotonic() - began:.0f} s)", flush=True)
    return report.finish()


if __name__ == "__main__":
    sys.exit(main())
