from argparse import ArgumentParser, Namespace

from .options import add_config


def add_arguments(parser: ArgumentParser) -> None:
    add_config(parser)


def run(arguments: Namespace) -> int:
    from ..field.state_dir import find_state_dir
    from ..service.control_client import NotRunningError, ask

    try:
        (answer,) = ask(find_state_dir(arguments.config), "reload")
    except NotRunningError as error:
        raise NotRunningError(f"{error} After a change of `state_dir`, restart it.") from None
    print(f"The gateway now runs on {answer['path']}, sha256 {answer['sha256'][:12]}.")
    return 0
