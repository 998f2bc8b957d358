"""The command line. Each command is a file with `add_arguments(parser)` and `run(arguments) -> int`."""

import argparse
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from io import TextIOWrapper

from ... import __version__
from ..service.errors import InputError, UserError

COMMANDS = {
    "run": "run the gateway",
    "check": "check a gateway's YAML without touching hardware",
    "reload": "make the running gateway read its YAML again",
    "init": "find the attached modules and write a YAML for them",
    "doctor": "name the cause and the cure of what does not work",
    "status": "show the running gateway's radios, sensors and backlog",
    "listen": "show packets as the running gateway hears them",
    "export": "write stored readings as CSV or JSON Lines",
    "resend": "publish stored readings again",
    "join": "open a ZigBee network to new sensors for a while",
    "schema": "print the JSON Schema or the reference of the YAML",
    "demo": "watch the gateway work on four emulated radios",
    "replay": "run scheduling policies on a packet trace",
    "simulate": "serve a simulated site on emulated modules, or write its trace",
    "train": "train the progressive network",
    "aggregate": "run the aggregator of a fleet",
    "fleet": "write a fleet's keys, see its rounds, and pin or roll back its model",
    "plan": "show what a fleet's time, energy and reward budgets buy",
}


def main(argv: Sequence[str] | None = None) -> int:
    # BLAS threads cost memory and make the radio loop's timers late. Set before anything imports numpy.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if isinstance(sys.stdout, TextIOWrapper):  # a serial console may know neither ° nor 东
        sys.stdout.reconfigure(errors="backslashreplace")
    words = list(sys.argv[1:] if argv is None else argv)
    parser = argparse.ArgumentParser(prog="modegate", description="A gateway that learns where to listen.")
    parser.add_argument("--version", action="version", version=f"modegate {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary)
        if words[:1] == [name]:  # import only the command that was asked for
            module = import_module(f".{name}", __name__)
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    arguments = parser.parse_args(words)
    try:
        return int(arguments.run(arguments))
    except UserError as error:
        print(error, file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # as under `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except OSError as error:
        print(f"{error.filename}: {error.strerror}" if error.filename else error, file=sys.stderr)
        return 2
