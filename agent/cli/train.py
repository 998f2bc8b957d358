"""`modegate train`: build a model from nothing, or add a column for a site's own traces."""

import argparse
from pathlib import Path

from ..service.errors import InputError

LEAST_EFFORT, MOST_EFFORT = 0.001, 20
MOST_WORKERS = 64


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "traces",
        nargs="*",
        type=Path,
        metavar="TRACE.csv",
        help="add a column for these traces to the shipped model; with none, rebuild that model from nothing",
    )
    parser.add_argument(
        "--out",
        type=Path,
        default=Path("model"),
        metavar="FOLDER",
        help="where the model goes; an interrupted run resumes from there (default: %(default)s)",
    )
    parser.add_argument(
        "--model", type=Path, metavar="FOLDER", help="add the column to this model, in place of the shipped one"
    )
    parser.add_argument(
        "--effort", type=float, default=1.0, metavar="X", help="play X times as many sites (default: 1)"
    )
    parser.add_argument("--workers", type=int, default=2, metavar="N", help="worker processes (default: %(default)s)")


def run(arguments: argparse.Namespace) -> int:
    if not LEAST_EFFORT <= arguments.effort <= MOST_EFFORT:
        raise InputError(f"--effort must be between {LEAST_EFFORT} and {MOST_EFFORT}, not {arguments.effort:g}")
    if not 1 <= arguments.workers <= MOST_WORKERS:
        raise InputError(f"--workers must be between 1 and {MOST_WORKERS}, not {arguments.workers}")
    if arguments.model and not arguments.traces:
        raise InputError("--model names a model to add a column to. Give the traces for that column too.")
    from ..simulation.training import train

    train(arguments.out, arguments.traces, arguments.model, arguments.effort, arguments.workers)
    return 0
