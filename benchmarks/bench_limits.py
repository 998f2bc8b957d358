"""How soon input past each limit is refused, with the product's memory capped at 256 MiB."""

import asyncio
import sys
import tempfile
import time
from pathlib import Path

from report import Report

from support.oversized import FILES, LIVE, capped_gateway, refuse_file

WITHIN_S = 1


async def live(report, folder):
    async with capped_gateway(folder) as bench:
        for send in LIVE:
            began = time.perf_counter()
            await send(bench)
            report.at_most(send.__name__.replace("_", " "), time.perf_counter() - began, WITHIN_S, "s")


def main():
    report = Report("limits")
    with tempfile.TemporaryDirectory() as folder:
        for name in FILES:
            report.at_most(name, refuse_file(name, Path(folder)), WITHIN_S, "s")
        asyncio.run(live(report, Path(folder)))
    return report.finish()


if __name__ == "__main__":
    sys.exit(main())
