"""A picture of a replay: what was heard and missed over the whole trace, and the listening up close."""

import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from ..scheduling.replay import Replay
from ..scheduling.trace import Trace
from ..service.text import printable
from .columns import Floats

CLOSE_UP_S = 120.0
MOST_LABELS = 60
#: Blue and vermilion stay apart for colour-blind readers.
_HEARD, _MISSED, _LISTENING = "#0072b2", "#d55e00", "#cfe3f0"


def draw(path: Path, trace: Trace, result: Replay, title: str, close_up_s: float | None) -> None:
    """The close-up starts at `close_up_s`, by default in the middle of the trace."""
    heard_copy = {trace.readings[index]: index for index in reversed(result.heard)}
    readings = sorted(set(trace.readings))
    packets = [trace.packets[heard_copy.get(reading, reading)] for reading in readings]
    heard = np.array([reading in heard_copy for reading in readings])
    times = np.array([packet.start for packet in packets])
    home = {packet.sender: packet.mode for packet in packets}
    senders = sorted(home, key=lambda sender: (home[sender], sender))
    modes = sorted({*trace.modes, *(packet.mode for packet in packets)})
    begin = times[len(times) // 2] if close_up_s is None else close_up_s
    unit, unit_s = ("hours", 3600) if times.max() > 7200 else ("minutes", 60)
    heights = 1.2 + 0.14 * min(len(senders), MOST_LABELS), 1 + 0.3 * len(modes)

    with rc_context({"text.parse_math": False}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure(figsize=(13, sum(heights)), layout="constrained")
        whole, close = figure.subplots(2, height_ratios=heights)
        whole.set(title=printable(title), xlabel=unit)
        whole.axvspan(begin / unit_s, (begin + CLOSE_UP_S) / unit_s, color="0.85", zorder=0)
        _lanes(whole, senders, [packet.sender for packet in packets], times / unit_s, heard, size=2.5)
        close.set(title="The grey stretch, by mode", xlabel="seconds", xlim=(begin, begin + CLOSE_UP_S))
        _lanes(close, modes, [packet.mode for packet in packets], times, heard, size=6)
        for lane, mode in enumerate(modes):
            spans = _listening(result, mode, begin, begin + CLOSE_UP_S)
            close.broken_barh(spans, (lane - 0.4, 0.8), color=_LISTENING, lw=0, label=None if lane else "listening")
        figure.legend(*close.get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False)
        figure.savefig(path, dpi=110)


def _lanes(
    axes: Axes, lanes: Sequence[str], names: Sequence[str], times: Floats, heard: NDArray[np.bool_], size: float
) -> None:
    numbers = {name: lane for lane, name in enumerate(lanes)}
    lane = np.array([numbers[name] for name in names])
    for rows, marker, colour, label in ((heard, ".", _HEARD, "heard"), (~heard, "x", _MISSED, "missed")):
        axes.plot(times[rows], lane[rows], marker, color=colour, ms=size, mew=size / 5, label=label, rasterized=True)
    labelled = range(0, len(lanes), -(-len(lanes) // MOST_LABELS))
    axes.set_yticks(labelled, [printable(lanes[index])[:32] for index in labelled], fontsize=7 + size / 3)
    axes.set_ylim(len(lanes) - 0.4, -0.6)


def _listening(result: Replay, mode: str, begin: float, end: float) -> list[tuple[float, float]]:
    stops = [time for time, _ in result.schedule[1:]] + [end]
    return [
        (time, stop - time)
        for (time, modes), stop in zip(result.schedule, stops, strict=False)
        if mode in modes and stop > begin and time < end
    ]
