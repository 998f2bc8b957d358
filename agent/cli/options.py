"""Options that several commands share."""

from argparse import ArgumentParser
from pathlib import Path

DEFAULT_CONFIG = Path("/etc/modegate/gateway.yaml")


def add_config(parser: ArgumentParser) -> None:
    parser.add_argument(
        "-c", "--config", type=Path, default=DEFAULT_CONFIG, metavar="FILE", help="the YAML (default: %(default)s)"
    )
