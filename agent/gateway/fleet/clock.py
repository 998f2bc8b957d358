"""Caps the processor's clock through cpufreq, for the length of a job."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ...service.files import read_state, write_state

log = logging.getLogger(__name__)

FORMAT = 1
CAP = "scaling_max_freq"


class Clock:
    """`policy` is a cpufreq folder. The usual cap is noted in `state_dir`, so that a crash does not leave ours."""

    def __init__(self, policy: Path | None, state_dir: Path) -> None:
        self._policy = policy
        self._note = state_dir / "clock.json"
        self._restore()

    @contextmanager
    def slowed_to(self, speed: float) -> Iterator[float]:
        """Gives the clock as a share of its usual top: the slowest that reaches `speed`, or 1 if it cannot be set."""
        try:
            yield self._cap(self._policy, speed) if self._policy and speed < 1 else 1.0
        finally:
            self._restore()

    def _cap(self, policy: Path, speed: float) -> float:
        try:
            top, listed = int((policy / CAP).read_text()), policy / "scaling_available_frequencies"
            wanted = max(round(speed * top), int((policy / "scaling_min_freq").read_text()))
            offered = map(int, listed.read_text().split()) if listed.exists() else [wanted]
            cap = min([top, *(khz for khz in offered if khz >= wanted)])
            write_state(self._note, FORMAT, {"policy": str(policy), "top": top})
            (policy / CAP).write_text(str(cap))
        except (OSError, ValueError) as error:
            log.warning("the clock cannot be set, so the trainer rests between slices instead: %s", error)
            self._note.unlink(missing_ok=True)
            self._policy = None
            return 1.0
        return cap / top

    def _restore(self) -> None:
        if note := read_state(self._note, FORMAT):
            try:
                (Path(note["policy"]) / CAP).write_text(str(note["top"]))
            except (OSError, KeyError, TypeError) as error:
                log.warning("the clock's usual cap cannot be put back: %s", error)
            self._note.unlink()
