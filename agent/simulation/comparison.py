"""Runs policies on a trace, and writes down what they did."""

from pathlib import Path
from typing import Any

from ..scheduling.replay import Replay, replay
from ..scheduling.rig import Hint, Rig
from ..scheduling.rows import Appraiser
from ..scheduling.scheduler import Scheduler
from ..scheduling.trace import Trace
from ..service.errors import InputError, UserError
from ..service.text import printable, spreadsheet_text, suggest
from .trace_file import MAX_NAMES, write_csv


def new_scheduler(
    rig: Rig, policy: str, seed: int, hints: tuple[Hint, ...] = (), model: Path | None = None, name: str = ""
) -> Scheduler:
    """Unlike the daemon it never falls back to the tracker, since the figures would then bear the wrong name."""
    scheduler = Scheduler(rig, policy, hints=hints, seed=seed, name=name, appraiser=_appraiser(model, rig, hints))
    if scheduler.policy != policy:
        raise UserError(f"The shipped model does not load ({scheduler.fallback_reason}). Use --policy tracker.")
    return scheduler


def run_policy(trace: Trace, policy: str, seed: int, receivers: int = 1, model: Path | None = None) -> Replay:
    return replay(trace, new_scheduler(trace.rig(receivers), policy, seed, model=model if policy == "pnn" else None))


def _appraiser(model: Path | None, rig: Rig, hints: tuple[Hint, ...]) -> Appraiser | None:
    if model is None:
        return None
    from ...models.errors import ModelError
    from ..scheduling.network_policy import NetworkAppraiser, load_network

    try:
        return NetworkAppraiser(load_network(model), rig, hints)
    except ModelError as error:
        raise InputError(str(error)) from None


def with_modes(trace: Trace, modes: list[str]) -> Trace:
    """Tell the scheduler of these modes only. Packets in any other are missed."""
    spellings = {mode.casefold(): mode for mode in trace.modes}
    modes = [spellings.get(mode.casefold(), mode) for mode in modes]
    if not set(modes) & set(trace.modes):
        raise InputError(f"--modes: the trace has none of these. {suggest(modes[0], map(printable, trace.modes))}")
    if len(modes) > MAX_NAMES["mode"]:
        raise InputError(f"--modes: more than {MAX_NAMES['mode']} modes. List only those that senders may use.")
    return Trace(trace.packets, set(modes))


def write_schedule(path: Path, result: Replay) -> None:
    """With several receivers, `+` joins the modes that are on together."""
    rows = ((time, spreadsheet_text("+".join(modes))) for time, modes in result.schedule)
    write_csv(path, ("time_s", "mode"), rows)


def summary(result: Replay) -> dict[str, Any]:
    senders = result.coverage.senders
    return {
        "coverage": result.coverage.overall,
        "readings": sum(sender.sent for sender in senders.values()),
        "heard": sum(sender.heard for sender in senders.values()),
        "switches": max(len(result.schedule) - 1, 0),
        "senders": {name: senders[name]._asdict() for name in sorted(senders)},
    }
