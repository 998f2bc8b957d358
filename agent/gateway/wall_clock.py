"""The time that readings carry. Boards boot in 1970 or where they last stopped, and are set later, or never."""

import ctypes
import logging
import os
import time
from collections.abc import Callable
from pathlib import Path

log = logging.getLogger(__name__)

EARLIEST_PLAUSIBLE_S = 1_735_689_600  # 2025
JUMP_S = 2.0
REVIEW_EVERY_S = 5.0
_TIME_ERROR = 5
_TIMEX_BYTES = 512


def is_synchronised() -> bool:
    """Whether NTP or the like disciplines the kernel's clock. Setting the clock by hand ends that."""
    return bool(0 <= ctypes.CDLL(None).adjtimex(ctypes.create_string_buffer(_TIMEX_BYTES)) < _TIME_ERROR)


def has_battery_clock() -> bool:
    """Every PC has one, even where a container hides it. Most boards do not."""
    return os.uname().machine == "x86_64" or Path("/sys/class/rtc/rtc0").exists()


class WallClock:
    """Counts from the best origin that it has seen, and follows a jump unless that is known to be wrong.

    `on_change(shift_ms, uncertain)` says how the times given so far must be corrected.
    """

    def __init__(self, on_change: Callable[[int, bool], None]) -> None:
        self._on_change = on_change
        self._origin = self._system_origin = _origin()
        self._verified = is_synchronised()
        self._reviewed_at = time.monotonic()
        self.uncertain = not _plausible(self._origin) or not (self._verified or has_battery_clock())

    def time_ms(self, at: float) -> int:
        """The time of the monotonic moment `at`."""
        now, since_boot_s = time.monotonic(), _since_boot_s()
        if now - self._reviewed_at > REVIEW_EVERY_S or abs(time.time() - since_boot_s - self._system_origin) > JUMP_S:
            self.review()
        return int((self._origin + since_boot_s - (now - at)) * 1000)

    def review(self) -> None:
        self._reviewed_at, self._system_origin = time.monotonic(), _origin()
        origin, was_plausible = self._system_origin, _plausible(self._origin)
        jumped = abs(origin - self._origin) > JUMP_S
        if _plausible(origin) and is_synchronised():
            self._verified, uncertain = True, False
        elif not jumped:
            uncertain = self.uncertain
        elif self._verified or (was_plausible and not _plausible(origin)):
            return
        else:  # set by hand: good if there was no time at all before, and otherwise either one may be right
            uncertain = was_plausible or not _plausible(origin)
        shift_ms, self._origin = round((origin - self._origin) * 1000), origin
        if jumped or uncertain != self.uncertain:
            self.uncertain = uncertain
            log.info("the clock moved by %.0f s and is %s", shift_ms / 1000, "uncertain" if uncertain else "trusted")
            self._on_change(shift_ms, uncertain)


def _since_boot_s() -> float:
    return time.clock_gettime(time.CLOCK_BOOTTIME)


def _origin() -> float:
    return time.time() - _since_boot_s()


def _plausible(origin: float) -> bool:
    return origin + _since_boot_s() >= EARLIEST_PLAUSIBLE_S
