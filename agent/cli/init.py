from argparse import ArgumentParser, Namespace

from ...drivers.m100 import REGIONS
from .options import add_config


def add_arguments(parser: ArgumentParser) -> None:
    add_config(parser)
    add = parser.add_argument
    add("--port", action="append", default=[], help="probe this port, unasked, and no other; may be repeated")
    add("-y", "--yes", action="store_true", help="probe every free port, and ask for nothing but a reader's region")
    add("--name", help="the gateway's name (default: the host's)")
    add("--broker", metavar="HOST[:PORT]", help="the MQTT broker (default: none)")
    add("--region", type=str.lower, choices=REGIONS, help="where an RFID reader transmits")


def run(arguments: Namespace) -> int:
    from ..field.init import write_first_yaml

    answers = {key: getattr(arguments, key) for key in ("yes", "name", "broker", "region")}
    write_first_yaml(arguments.config, arguments.port, **answers)
    return 0
