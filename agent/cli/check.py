from argparse import ArgumentParser, Namespace

from .options import add_config


def add_arguments(parser: ArgumentParser) -> None:
    add_config(parser)


def run(arguments: Namespace) -> int:
    from ..gateway.config import load_config
    from ..gateway.summary import summarise

    print(summarise(load_config(arguments.config)))
    return 0
