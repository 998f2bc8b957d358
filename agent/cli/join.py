from argparse import ArgumentParser, Namespace

from .argument_checks import at_least
from .options import add_config


def add_arguments(parser: ArgumentParser) -> None:
    add_config(parser)
    parser.add_argument("radio", nargs="?", metavar="RADIO", help="needed only if there are several ZigBee radios")
    parser.add_argument(
        "--seconds", type=at_least(0), default=60, metavar="N", help="up to 254; 0 closes (default: 60)"
    )


def run(arguments: Namespace) -> int:
    from ..field.join import open_for_joining
    from ..field.state_dir import find_state_dir

    open_for_joining(find_state_dir(arguments.config), arguments.radio, arguments.seconds)
    return 0
