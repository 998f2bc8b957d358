from argparse import ArgumentParser, Namespace
from pathlib import Path

from .options import add_config


def add_arguments(parser: ArgumentParser) -> None:
    add_config(parser)


def run(arguments: Namespace) -> int:
    import asyncio

    faults = asyncio.run(_print_findings(arguments.config))
    print(f"{faults} fault(s) found." if faults else "No fault found.")
    return 1 if faults else 0


async def _print_findings(config: Path) -> int:
    from ..field.doctor import examine

    faults = 0
    async for finding in examine(config):
        print(finding, flush=True)
        faults += finding.level == "FAULT"
    return faults
