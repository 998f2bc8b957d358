"""`modegate fleet`"""

import json
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ..field import fleet_tables as tables
from . import fleet_keys, fleet_ledger, fleet_simulate
from .aggregate import add_aggregator_config


def add_arguments(parser: ArgumentParser) -> None:
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def command(name: str, summary: str, action: Callable[[Namespace], None]) -> ArgumentParser:
        added = commands.add_parser(name, help=summary, description=summary)
        added.set_defaults(action=action)
        return added

    fleet_keys.add_commands(command)
    fleet_simulate.add_command(command)
    status = command("status", "show the round, the model and each gateway's entropy", _status)
    rounds = command("rounds", "list rounds and who was chosen, or show one in full", _rounds)
    rounds.add_argument("number", type=_number, nargs="?", metavar="ROUND")
    models = command("models", "list the fleet's models", _models)
    pin = command("pin", "hold the fleet on a model, and stop training", _restore)
    pin.add_argument("version", type=_version, nargs="?", metavar="MODEL", help="a number or `base` (default: current)")
    pin.set_defaults(pin=True)
    unpin = command("unpin", "let the fleet train again", _unpin)
    back = command("rollback", "go back to an earlier model, and train on from there", _restore)
    back.add_argument(
        "version", type=_version, nargs="?", metavar="MODEL", help="a number or `base` (default: previous)"
    )
    back.set_defaults(pin=False)
    fleet_ledger.add_arguments(command("ledger", "show or export what each owner has earned", fleet_ledger.run))
    for listing in (rounds, models):
        listing.add_argument("--last", type=_number, default=20, metavar="N", help="how many (default: %(default)s)")
    for showing in (status, rounds, models):
        showing.add_argument("--json", action="store_true", help="print JSON")
    for asking in (status, rounds, models, pin, unpin, back):
        add_aggregator_config(asking)


def run(arguments: Namespace) -> int:
    arguments.action(arguments)
    return 0


def _number(text: str) -> int:
    if not (text.isdecimal() and len(text) < 16 and int(text)):
        raise ArgumentTypeError("use a whole number from 1")
    return int(text)


def _version(text: str) -> int | str:
    return "base" if text.lower() == "base" else _number(text)


def _ask(config: Path, command: str, **arguments: Any) -> list[dict[str, Any]]:
    from ..aggregator.settings import AggregatorSettings
    from ..service.control_client import ask
    from ..service.yaml_file import load

    return list(ask(load(config, AggregatorSettings).state_dir, command, **arguments))


def _show(arguments: Namespace, answer: Any, table: Callable[[Any], str]) -> None:
    print(json.dumps(answer, indent=2) if arguments.json else table(answer))


def _status(arguments: Namespace) -> None:
    _show(arguments, _ask(arguments.config, "status")[0], tables.status)


def _rounds(arguments: Namespace) -> None:
    if arguments.number:
        _show(arguments, _ask(arguments.config, "round", number=arguments.number)[0], tables.one_round)
    else:
        _show(arguments, _ask(arguments.config, "rounds", count=arguments.last), tables.rounds)


def _models(arguments: Namespace) -> None:
    _show(arguments, _ask(arguments.config, "models", count=arguments.last), tables.models)


def _restore(arguments: Namespace) -> None:
    (answer,) = _ask(arguments.config, "restore", version=arguments.version, pin=arguments.pin)
    then = "Nothing trains until `modegate fleet unpin`." if arguments.pin else "Rounds go on from it."
    print(f"Sent {answer['from']} to the fleet as model {answer['version']}. {then}")


def _unpin(arguments: Namespace) -> None:
    (answer,) = _ask(arguments.config, "unpin")
    print("The fleet trains again from the next round." if answer["was_pinned"] else "No model was pinned.")
