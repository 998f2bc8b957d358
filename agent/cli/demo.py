"""`modegate demo`"""

import argparse
from importlib.util import find_spec

from ..service.errors import InputError, UserError
from .argument_checks import at_least

LONGEST_S = 3600


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--seconds", type=at_least(1.0), default=90, metavar="N", help="how long to run (default: 90)")


def run(arguments: argparse.Namespace) -> int:
    if arguments.seconds > LONGEST_S:
        raise InputError(f"--seconds: the demo runs for at most {LONGEST_S}. For longer, use `modegate simulate`.")
    if not find_spec("amqtt"):
        raise UserError("The demo needs its broker. Install it with: pip install 'modegate[demo]'")
    from ..demo.show import Show
    from ..simulation.lifetime import run_until_stopped

    run_until_stopped(Show(arguments.seconds).run)
    return 0
