"""Learning in the field, alone and in a fleet. All of it takes about a quarter of an hour on two cores."""

import argparse
import os
import sys
from importlib import import_module

from report import Report

#: Each part is a function of that name, in one of these modules.
PARTS = {
    "processes": "federation_processes",
    "live": "federation_live",
    "flower": "federation_peers",
    "digits": "federation_digits",
    "detection": "federation_detection",
    "alone": "federation_alone",
    "fleet": "federation_fleet",
    "liars": "federation_fleet",
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)} (default: all)")
    parts = parser.parse_args().parts or PARTS
    if unknown := set(parts) - set(PARTS):
        parser.error(f"there is no part {unknown.pop()}")
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    report = Report("federation")
    for part in parts:
        getattr(import_module(PARTS[part]), part)(report)
    return report.finish()


if __name__ == "__main__":
    sys.exit(main())
