"""The demo as a live picture for a terminal, and as plain lines for anything else."""

from typing import Any

from rich.console import Group
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from ..service.text import printable
from .scoreboard import RECENT_S, Score, Scoreboard

CELL_S = 0.25
_LABEL_WIDTH = 14
#: Lines of the picture that are not lanes or readings.
_OTHER_LINES = 13


def describe(reading: dict[str, Any]) -> str:
    units = reading.get("units", {})
    values = ", ".join(f"{name} {value} {units.get(name, '')}".strip() for name, value in reading["values"].items())
    return printable(f"{reading['time'][11:21]}  {reading['sensor']:<9} {reading['radio']:<7}{values}")


def progress_line(board: Scoreboard) -> str:
    on = board.mode_on() or "none"
    return f"{board.now_s:.0f} s, mode {on}. Coverage of the last {RECENT_S} s: {_versus(board.recent_score())}"


def summary(board: Scoreboard) -> str:
    return (
        f"{board.delivered} readings arrived over MQTT in {board.now_s:.0f} s, with one emulated radio on at a time.\n"
        f"Coverage from a cold start: {_versus(board.score())}.\n"
        f"Coverage of the last {RECENT_S} s: {_versus(board.recent_score())}."
    )


def _versus(score: Score) -> str:
    return f"modegate {score.modegate:.0%}, rotation {score.rotation:.0%}"


def picture(board: Scoreboard, port: int, width: int, height: int) -> Group:
    room = max(height - _OTHER_LINES - len(board.site.trace.modes), 1)
    lines = [
        Text.assemble(("modegate", "bold"), f"  four emulated radios, one on at a time  {board.now_s:4.0f} s"),
        Text("It knows each sensor's period, and has to find out when it speaks. Ctrl-C stops.", "dim"),
        Text(),
        *_lanes(board, max(width - _LABEL_WIDTH - 1, 10)),
        Text.assemble(" " * _LABEL_WIDTH, (" ", "on blue"), " listening  ", _HEARD, " heard  ", _MISSED, " missed"),
        Text(),
    ]
    readings = [
        Text(),
        Text.assemble((f"{board.delivered} readings over MQTT", "bold"), (f"  127.0.0.1:{port}  modegate/#", "dim")),
        *(Text(describe(reading)) for reading in list(board.readings)[-room:]),
    ]
    for line in (*lines, *readings):
        line.truncate(width, overflow="ellipsis")
    return Group(*lines, _bars(board), *readings)


_HEARD, _MISSED = ("●", "bold bright_green"), ("x", "bold bright_red")


def _lanes(board: Scoreboard, cells: int) -> list[Text]:
    first = int(board.now_s / CELL_S) - cells + 1
    listened = {
        (mode, cell)
        for begin, end, mode in board.stays(max(first * CELL_S, 0))
        for cell in range(int(begin / CELL_S), int(end / CELL_S) + 1)
    }
    marks = {
        (packet.mode, int(packet.start / CELL_S)): _HEARD if heard else _MISSED
        for packet, heard in sorted(board.outcomes(first * CELL_S), key=lambda outcome: not outcome[1])
    }
    on = board.mode_on()
    lanes = []
    for mode in board.site.trace.modes:
        lane = Text()
        lane.append(f"{'ON' if mode == on else '':<3}{mode}".ljust(_LABEL_WIDTH), "bold" if mode == on else "dim")
        for cell in range(first, first + cells):
            mark, style = marks.get((mode, cell), ("·", "bright_black"))
            if (mode, cell) in listened:
                mark, style = mark.replace("·", "─"), f"{style} on blue"
            lane.append(mark, style)
        lanes.append(lane)
    return lanes


def _bars(board: Scoreboard) -> Table:
    table = Table(box=None, pad_edge=False, expand=True)
    table.add_column("Coverage", width=18, no_wrap=True)
    for title in (f"last {RECENT_S} s", "from the start"):
        table.add_column(title, ratio=1)
        table.add_column(justify="right", width=4)
    names = f"modegate ({board.policy})", "best rotation"
    for name, colour, *shares in zip(names, ("green", "yellow"), board.recent_score(), board.score(), strict=True):
        bars = [ProgressBar(1, share, complete_style=colour, finished_style=colour) for share in shares]
        table.add_row(name, bars[0], f"{shares[0]:.0%}", bars[1], f"{shares[1]:.0%}")
    return table
