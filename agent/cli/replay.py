"""`modegate replay`"""

import argparse
import json
from pathlib import Path

from ..scheduling.scheduler import POLICIES
from ..service.errors import InputError
from .argument_checks import at_least, check_output
from .plot_check import check_plot


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("trace", type=Path, metavar="TRACE.csv", help="time_s,node,mode,airtime_ms,rssi_dbm,priority,seq")
    add("--policy", type=str.lower, choices=POLICIES, help="default: pnn, beside the others in the table")
    add("--seed", type=int, default=0, metavar="N", help="the same seed gives the same schedule (default: 0)")
    add("--schedule", type=Path, metavar="OUT.csv", help="write time_s,mode, a row a change")
    add("--json", action="store_true", help="print one object, with `coverage`")
    add("--plot", type=Path, metavar="FILE", help="draw listening, heard and missed (.png, .svg or .pdf)")
    add("--plot-from", type=at_least(0.0), metavar="SECONDS", help="where the plot's close-up starts")
    add("--modes", type=_names, metavar="A,B", help="the modes to choose from (default: those in the trace)")
    add("--receivers", type=at_least(1), default=1, metavar="N", help="how many modes can be on at once (default: 1)")
    add("--model", type=Path, metavar="PATH", help="a model from `modegate train`, in place of the shipped one")


def run(arguments: argparse.Namespace) -> int:
    from ..simulation.comparison import run_policy, summary, with_modes, write_schedule
    from ..simulation.trace_file import read_trace

    policy = arguments.policy or "pnn"
    _check(arguments, policy)
    trace = read_trace(arguments.trace)
    if arguments.modes:
        trace = with_modes(trace, arguments.modes)
    compares = not (arguments.policy or arguments.json or arguments.schedule)
    results = {
        name: run_policy(trace, name, arguments.seed, arguments.receivers, arguments.model)
        for name in (POLICIES if compares else (policy,))
    }
    result = results[policy]
    if arguments.schedule:
        write_schedule(arguments.schedule, result)
    if arguments.plot:
        from ..simulation.timeline import draw

        title = f"{arguments.trace.name}: {policy} covers {result.coverage.overall:.1%}"
        draw(arguments.plot, trace, result, title, arguments.plot_from)
    if arguments.json:
        print(json.dumps({"policy": policy, "seed": arguments.seed, **summary(result)}))
    else:
        from ..simulation.tables import print_tables

        print_tables(trace, results)
    return 0


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def _check(arguments: argparse.Namespace, policy: str) -> None:
    if arguments.model and policy != "pnn":
        raise InputError(f"--model: the {policy} policy uses no model. Leave out one of --model and --policy.")
    if arguments.schedule:
        check_output(arguments.schedule, arguments.trace)
    if arguments.plot:
        check_plot(arguments.plot, arguments.trace)
