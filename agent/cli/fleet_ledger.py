"""`modegate fleet ledger`"""

import json
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from datetime import date
from pathlib import Path

from ..service.errors import InputError
from ..service.text import quoted
from .aggregate import add_aggregator_config
from .stored_files import check_export


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add_aggregator_config(parser)
    add("--owner", metavar="NAME", help="only this owner, gateway by gateway")
    add("--since", type=_day, default=date.min, metavar="DAY", help="the first day, in UTC, such as 2027-01-01")
    add("--until", type=_day, default=date.max, metavar="DAY", help="the last day")
    form = parser.add_mutually_exclusive_group()
    form.add_argument("-o", "--output", type=Path, metavar="FILE.csv", help="export a row for each gateway and day")
    form.add_argument("--json", action="store_true", help="print those rows as JSON")


def run(arguments: Namespace) -> None:
    from ..aggregator import ledger
    from ..aggregator.settings import AggregatorSettings
    from ..field import fleet_ledger
    from ..service.yaml_file import load

    if arguments.since > arguments.until:
        raise InputError("--until is before --since. Swap them.")
    settings = load(arguments.config, AggregatorSettings)
    entries = ledger.entries(settings.state_dir, arguments.since, arguments.until)
    if arguments.owner is not None:
        listed = [*settings.contracts.owners] if settings.contracts else []
        entries = fleet_ledger.of_owner(entries, arguments.owner, listed)
    if arguments.output:
        check_export(arguments.output, arguments.config, settings.state_dir)
        with arguments.output.open("w", encoding="utf-8", newline="") as file:
            fleet_ledger.write_csv(entries, file)
        print(f"Exported {len(entries):,} row(s).")
    elif arguments.json:
        print(json.dumps([it._asdict() for it in entries], indent=2))
    else:
        print(fleet_ledger.totals(entries, by_gateway=arguments.owner is not None))


def _day(text: str) -> date:
    try:
        return date.fromisoformat(text.strip())
    except ValueError:
        raise ArgumentTypeError(f"{quoted(text)} is no day. Write 2027-01-31") from None
