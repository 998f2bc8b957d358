import json
from argparse import ArgumentParser, Namespace

from .options import add_config


def add_arguments(parser: ArgumentParser) -> None:
    add_config(parser)
    parser.add_argument("--json", action="store_true", help="print one object")


def run(arguments: Namespace) -> int:
    from ..field.state_dir import find_state_dir
    from ..field.status import describe_status, fetch_status

    status = fetch_status(find_state_dir(arguments.config))
    print(json.dumps(status) if arguments.json else describe_status(status))
    return 0
