from argparse import ArgumentParser, Namespace
from contextlib import suppress
from pathlib import Path

from .argument_checks import at_least
from .options import add_config
from .stored_files import check_export


def add_arguments(parser: ArgumentParser) -> None:
    add_config(parser)
    parser.add_argument("--trace", type=Path, metavar="FILE", help="also record a CSV for `modegate replay`")
    parser.add_argument("--seconds", type=at_least(0.0), metavar="N", help="stop after this long (default: at Ctrl-C)")
    parser.add_argument("--json", action="store_true", help="print an object a line")


def run(arguments: Namespace) -> int:
    from ..field.listen import listen
    from ..field.state_dir import find_state_dir

    state_dir = find_state_dir(arguments.config)
    if arguments.trace:
        check_export(arguments.trace, arguments.config, state_dir)
    with suppress(KeyboardInterrupt):
        listen(state_dir, arguments.seconds, arguments.json, arguments.trace)
    return 0
