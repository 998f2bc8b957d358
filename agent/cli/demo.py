"""`modegate demo`"""

import argparse
from importlib.util import find_spec

from ..service.errors import InputError, UserError
from .argument_checks import at_least

USUAL_S, LONGEST_S = 90, 3600
#: Two must meet the new traffic, and one must not.
LEAST_GATEWAYS, MOST_GATEWAYS = 3, 12


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--gateways", type=at_least(1), default=1, metavar="N", help="from 3, show a fleet that meets new traffic")
    add("--seconds", type=at_least(1.0), metavar="N", help="how long to run (default: 90, or until a fleet learns)")


def run(arguments: argparse.Namespace) -> int:
    count, seconds = arguments.gateways, arguments.seconds
    if count > 1 and not LEAST_GATEWAYS <= count <= MOST_GATEWAYS:
        advice = "Use `modegate fleet simulate`." if count > MOST_GATEWAYS else "Two teach, and one learns."
        raise InputError(f"--gateways: a fleet's demo takes {LEAST_GATEWAYS} to {MOST_GATEWAYS}. {advice}")
    if seconds and seconds > LONGEST_S:
        raise InputError(f"--seconds: the demo runs for at most {LONGEST_S}. For longer, use `modegate simulate`.")
    if not find_spec("amqtt"):
        raise UserError("The demo needs its broker. Install it with: pip install 'modegate[demo]'")
    from ..demo.fleet_show import FleetShow
    from ..demo.show import Show
    from ..simulation.lifetime import run_until_stopped

    show = Show(seconds or USUAL_S) if count == 1 else FleetShow(count, seconds or LONGEST_S)
    run_until_stopped(show.run)
    return 0
