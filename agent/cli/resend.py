import sys
from argparse import ArgumentParser, Namespace

from .options import add_config
from .stored_files import add_selection, selection


def add_arguments(parser: ArgumentParser) -> None:
    add_config(parser)
    add_selection(parser, since_required=True)


def run(arguments: Namespace) -> int:
    from ..field.state_dir import find_state_dir
    from ..service.control_client import ask

    sent = 0
    for progress in ask(find_state_dir(arguments.config), "resend", timeout_s=None, **selection(arguments)):
        sent = progress["sent"]
        if sys.stderr.isatty():
            print(f"{sent:,}", end="\r", file=sys.stderr)
    print(f"Resent {sent:,} reading(s)." if sent else "The history holds no such readings.")
    return 0
