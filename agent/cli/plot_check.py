"""Whether a command's `--plot` can be drawn."""

from importlib.util import find_spec
from pathlib import Path

from ..service.errors import InputError, UserError
from .argument_checks import check_output

PLOT_TYPES = (".png", ".svg", ".pdf")


def check_plot(plot: Path, source: Path | None) -> None:
    check_output(plot, source)
    if plot.suffix.lower() not in PLOT_TYPES:
        raise InputError(f"{plot}: not a kind of picture. End the name with {', '.join(PLOT_TYPES)}.")
    if not find_spec("matplotlib"):
        raise UserError("--plot needs matplotlib. Install it with: pip install 'modegate[plot]'")
