from argparse import ArgumentParser, Namespace
from pathlib import Path

from .options import add_config


def add_arguments(parser: ArgumentParser) -> None:
    add_config(parser)
    parser.add_argument("--schedule", type=Path, metavar="OUT.csv", help="write each change of mode to this file")
    parser.add_argument("-v", "--verbose", action="store_true", help="log more")


def run(arguments: Namespace) -> int:
    from ..gateway.process import run_gateway
    from ..service.logs import start_logging

    start_logging(arguments.verbose)
    run_gateway(arguments.config, arguments.schedule)
    return 0
