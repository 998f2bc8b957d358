"""`modegate fleet simulate`"""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from itertools import islice
from pathlib import Path

from ..service.errors import InputError
from .argument_checks import at_least
from .plot_check import check_plot

MOST_GATEWAYS, MOST_ROUNDS = 500, 1000
_HEADING = """\
              entropy        surprise                    coverage
round     new  others     new  others   updates      new   sites"""


def add_command(command: Callable[[str, str, Callable[[Namespace], None]], ArgumentParser]) -> None:
    add = command("simulate", "watch a simulated fleet learn new traffic, faster than real time", _run).add_argument
    add("--gateways", type=at_least(2), default=10, metavar="N", help="how many (default: %(default)s)")
    add("--new-at", type=at_least(1), metavar="N", help="how many of them meet the new traffic (default: a third)")
    add("--rounds", type=at_least(1), default=10, metavar="N", help="how many (default: %(default)s)")
    add("--selection", choices=("gated", "entropy", "random"), help="how gateways are chosen (default: gated)")
    add("--seed", type=at_least(0), default=0, metavar="N", help="another seed gives other sites (default: 0)")
    add("--plot", type=Path, metavar="OUT.png", help="draw coverage and entropy by round")


def _run(arguments: Namespace) -> None:
    count, new_at = arguments.gateways, arguments.new_at or -(-arguments.gateways // 3)
    for option, value, most in (("gateways", count, MOST_GATEWAYS), ("rounds", arguments.rounds, MOST_ROUNDS)):
        if value > most:
            raise InputError(f"--{option}: use at most {most}.")
    if new_at >= count:
        raise InputError(f"--new-at: one gateway must never meet the traffic. Use at most {count - 1}.")
    if arguments.plot:
        check_plot(arguments.plot, None)
    from ..federation.rules import Rules
    from ..learning.base import load_base
    from ..simulation.fleet_course import course
    from ..simulation.fleet_sites import OLD_HOURS
    from ..simulation.fleet_stations import recorded_stations

    print(f"Replaying the sites of {count} gateways...", file=sys.stderr, flush=True)
    base, rules, steps = load_base(), Rules(selection=arguments.selection or Rules.selection), []
    stations = recorded_stations(count, new_at, base, arguments.seed)
    print(f"Geophones come to {new_at} of {count} gateways after round {OLD_HOURS}.\n\n{_HEADING}")
    for step in islice(course(stations, rules, base, arguments.seed), arguments.rounds):
        record, new, others, heard = step
        print(
            f"{record.number:>5}{new.entropy:8.3f}{others.entropy:8.3f}{new.surprise:8.3f}{others.surprise:8.3f}"
            f"{len(record.accepted):>10}{heard.new:9.1%}{heard.site:8.1%}{'   new column' * record.grew}",
            flush=True,
        )
        steps.append(step)
    print("\nCoverage is of other sites that have geophones, with the model of a gateway that never met one.")
    if arguments.plot:
        from ..simulation.fleet_plot import plot_course

        plot_course(steps, arguments.plot)
        print(f"Wrote {arguments.plot}")
