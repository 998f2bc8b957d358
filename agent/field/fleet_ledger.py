"""The ledger by owner, for a terminal or a spreadsheet."""

import csv
from collections.abc import Callable, Sequence
from itertools import groupby
from typing import TextIO

from ..aggregator.ledger import Entry
from ..service.errors import InputError
from ..service.text import quoted, spreadsheet_text, suggest
from .wording import table


def of_owner(entries: Sequence[Entry], owner: str, known: Sequence[str]) -> list[Entry]:
    """`known` are owners who may have earned nothing."""
    if owner not in (owners := sorted({*known, *(it.owner for it in entries)})):
        raise InputError(f"--owner: the ledger has no {quoted(owner)} on these days. {suggest(owner, owners)}")
    return [it for it in entries if it.owner == owner]


def totals(entries: Sequence[Entry], by_gateway: bool) -> str:
    """`entries` are in the order of owner and gateway."""
    key: Callable[[Entry], str] = (lambda it: it.gateway) if by_gateway else (lambda it: it.owner)
    rows = [_row(name, list(group)) for name, group in groupby(entries, key)]
    headings = "gateway" if by_gateway else "owner", "gateways", "updates", "reward", "bonus", "total"
    return "\n".join(table(headings, [*rows, _row("in all", entries)])) if rows else "Nothing has been earned."


def write_csv(entries: Sequence[Entry], file: TextIO) -> None:
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(Entry._fields)
    writer.writerows((spreadsheet_text(it.owner), spreadsheet_text(it.gateway), *it[2:]) for it in entries)


def _row(name: str, entries: Sequence[Entry]) -> list[str]:
    reward, bonus = sum(it.reward for it in entries), sum(it.bonus for it in entries)
    counts = len({it.gateway for it in entries}), sum(it.updates for it in entries)
    return [name, *(f"{it:,}" for it in counts), *(f"{it:,.3f}" for it in (reward, bonus, reward + bonus))]
