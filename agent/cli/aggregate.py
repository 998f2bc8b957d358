"""`modegate aggregate`"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from .options import add_config

DEFAULT_CONFIG = Path("/etc/modegate/aggregator.yaml")


def add_aggregator_config(parser: ArgumentParser) -> None:
    add_config(parser)
    parser.set_defaults(config=DEFAULT_CONFIG)


def add_arguments(parser: ArgumentParser) -> None:
    add_aggregator_config(parser)
    parser.add_argument("--check", action="store_true", help="check the YAML and the files that it names, and stop")
    parser.add_argument("-v", "--verbose", action="store_true", help="log more")


def run(arguments: Namespace) -> int:
    from ..aggregator.config import load_config, summarise

    config = load_config(arguments.config)
    if arguments.check:
        print(summarise(config))
        return 0
    from ..aggregator.process import run_aggregator
    from ..service.logs import start_logging

    start_logging(arguments.verbose)
    run_aggregator(config)
    return 0
