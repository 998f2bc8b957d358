"""An event loop that skips its idle time, with this process's clocks kept in step. Sockets and threads stay real."""

import asyncio
import selectors
import time

_REAL_WAIT_S = 0.002


class SkippingSelector(selectors.DefaultSelector):
    """`busy()` says that a socket, a thread or a child process owes an answer, which must be waited for."""

    def __init__(self):
        super().__init__()
        self.busy = lambda: True
        self.skipped_s = 0.0

    def select(self, timeout=None):
        if (ready := super().select(0)) or timeout == 0:
            return ready
        if timeout is None or self.busy():
            return super().select(min(timeout or _REAL_WAIT_S, _REAL_WAIT_S))
        self.skipped_s += timeout
        return []


def skip_idle_time():
    """Call it before importing anything that keeps a clock function of its own, as paho does."""
    selector = SkippingSelector()

    def ahead(real):
        return lambda *clock: real(*clock) + selector.skipped_s

    time.monotonic, time.time, time.clock_gettime = map(ahead, (time.monotonic, time.time, time.clock_gettime))
    return asyncio.SelectorEventLoop(selector), selector
