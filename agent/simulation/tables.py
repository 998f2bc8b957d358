"""Replay's results for a terminal."""

from collections.abc import Mapping
from datetime import timedelta

from rich import box
from rich.console import Console
from rich.table import Column, Table

from ..scheduling.replay import Replay
from ..scheduling.trace import Trace
from ..service.text import printable
from .comparison import summary

MOST_SENDERS_LISTED = 40


def print_tables(trace: Trace, results: Mapping[str, Replay]) -> None:
    """The policies side by side, then the senders that the first policy covers least."""
    senders = next(iter(results.values())).coverage.senders
    console = Console(markup=False, emoji=False, highlight=False)
    console.print(
        f"{sum(sender.sent for sender in senders.values()):,} readings from {len(senders):,} senders "
        f"in {len(trace.modes)} modes, over {timedelta(seconds=round(trace.packets[-1].start))}\n"
    )
    policies = _table("", "policy", "coverage", "heard", "missed", "switches")
    for policy, result in results.items():
        totals = summary(result)
        counts = totals["heard"], totals["readings"] - totals["heard"], totals["switches"]
        policies.add_row(policy, f"{totals['coverage']:.1%}", *(f"{count:,}" for count in counts))
    console.print(policies)

    worst = sorted(senders, key=lambda name: (senders[name].heard / senders[name].sent, name))[:MOST_SENDERS_LISTED]
    by_sender = _table("Coverage by sender, least first", "sender", "priority", "readings", *results)
    for name in worst:
        shares = (f"{result.coverage.senders[name].heard / senders[name].sent:.1%}" for result in results.values())
        by_sender.add_row(printable(name), f"{senders[name].priority:.3g}", f"{senders[name].sent:,}", *shares)
    console.print(by_sender)
    if len(senders) > len(worst):
        console.print(f"and {len(senders) - len(worst):,} more; --json lists them all")


def _table(title: str, first: str, *numbers: str) -> Table:
    columns = [Column(first, overflow="fold"), *(Column(name, justify="right") for name in numbers)]
    return Table(*columns, title=title, title_justify="left", box=box.SIMPLE_HEAD, pad_edge=False)
