"""Caps the processor's clock through cpufreq, for the length of a job."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

log = logging.getLogger(__name__)


class Clock:
    """`policy` is a cpufreq folder. Its cap is lifted at once, in case a crash left one."""

    def __init__(self, policy: Path | None) -> None:
        self._policy = policy
        self._set(1.0)

    @contextmanager
    def slowed_to(self, speed: float) -> Iterator[float]:
        """Gives the clock as a share of its top: the slowest that reaches `speed`, or 1 if it cannot be set."""
        try:
            yield self._set(speed)
        finally:
            self._set(1.0)

    def _set(self, speed: float) -> float:
        if not (policy := self._policy):
            return 1.0
        try:
            least, top = (int((policy / name).read_text()) for name in ("scaling_min_freq", "cpuinfo_max_freq"))
            wanted, listed = max(round(speed * top), least), policy / "scaling_available_frequencies"
            offered = map(int, listed.read_text().split()) if listed.exists() else [wanted]
            cap = min([top, *(khz for khz in offered if khz >= wanted)])
            (policy / "scaling_max_freq").write_text(str(cap))
        except (OSError, ValueError) as error:
            log.warning("the clock cannot be set, so the trainer rests between slices instead: %s", error)
            self._policy = None
            return 1.0
        return cap / top
