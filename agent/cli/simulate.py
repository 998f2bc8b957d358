"""`modegate simulate`"""

import argparse
from pathlib import Path

from .argument_checks import check_output

EXAMPLE = Path(__file__).parents[1] / "simulation" / "example.yaml"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("site", type=Path, nargs="?", default=EXAMPLE, metavar="SITE.yaml", help="default: the example site")
    add("--trace", type=Path, metavar="OUT.csv", help="write the site's packets for `modegate replay`, and stop")
    add("--gateway", metavar="NAME", help="whose view of the site to take (default: the first gateway's)")
    add("--example", action="store_true", help="print the example site, to start your own from")


def run(arguments: argparse.Namespace) -> int:
    if arguments.example:
        print(EXAMPLE.read_text(encoding="utf-8"), end="")
        return 0
    from ..simulation.lifetime import run_until_stopped
    from ..simulation.serving import SiteFile
    from ..simulation.trace_file import write_trace

    site = SiteFile(arguments.site, arguments.gateway)
    if arguments.trace:
        check_output(arguments.trace, arguments.site)
        write_trace(arguments.trace, site.view.trace)
        print(f"Wrote {len(site.view.trace.packets):,} packets to {arguments.trace}")
    else:
        run_until_stopped(site.serve)
    return 0
