"""A benchmark whose parts can be run alone."""

import argparse
import os
from importlib import import_module

from report import Report


def run_parts(topic, description, modules):
    """Each part is a function of that name in its module, and takes the report. Returns the exit status."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(modules)} (default: all)")
    parts = parser.parse_args().parts or modules
    if unknown := set(parts) - set(modules):
        parser.error(f"there is no part {unknown.pop()}")
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    report = Report(topic)
    for part in parts:
        getattr(import_module(modules[part]), part)(report)
    return report.finish()
