"""The chance that a sender which speaks now has escaped us so far.

A sender with period P is still unheard only if we were elsewhere P ago, 2P ago and so on."""

import numpy as np
from numpy.typing import NDArray

Numbers = NDArray[np.float64]

CELL_S = 2.0
CELLS = 8192
LOOKS_BACK = 10
#: The chance that a packet arrives, when we listen for it.
DELIVERY = 0.95


class Lookback:
    def __init__(self, modes: int, now: float) -> None:
        self._started = self._updated = now
        #: A ring of each mode's listening total, one cell every `CELL_S`.
        self._history = np.zeros((CELLS, modes))
        self._cell = 0
        self.listened_s: Numbers = np.zeros(modes)

    def aim(self, periods_s: Numbers, widths: Numbers) -> None:
        """Lays out each look back's start and end, in cells from now. `widths` are the periods' relative doubts."""
        self._periods_s = periods_s[:, None]
        lags_s = np.outer(np.arange(1, LOOKS_BACK + 1), periods_s)
        blur_s = np.minimum(lags_s * widths, periods_s / 2)
        self._lags = np.stack([-lags_s - blur_s, -lags_s + blur_s]) / CELL_S
        self._ahead = np.stack([np.zeros_like(lags_s), np.minimum(lags_s / 30.0, 1.0)])

    def record(self, now: float, listened_s: Numbers) -> None:
        last = int((now - self._started) / CELL_S)
        if last > self._cell:
            cells = np.arange(max(self._cell + 1, last - CELLS + 1), last + 1)
            part = (self._started + cells * CELL_S - self._updated) / (now - self._updated)
            self._history[cells % CELLS] = self.listened_s + part[:, None] * (listened_s - self.listened_s)
            self._cell = last
        self.listened_s, self._updated = listened_s, now

    def escaped(self, ahead_s: float) -> tuple[Numbers, Numbers]:
        """By mode and period, for a sender that speaks in the time ahead: the chance that it has always escaped us,
        and how much likelier than usual it is to have escaped the last two times."""
        age = (self._updated - self._started) / CELL_S
        cells = np.rint(self._lags + age + self._ahead * (ahead_s / CELL_S)).astype(np.intp)
        cells[1] = np.maximum(cells[1], cells[0] + 1)
        span_s = (cells[1] - cells[0]) * CELL_S
        totals = self._history[np.clip(cells, max(self._cell - CELLS + 1, 0), self._cell) % CELLS]
        each = np.maximum(1.0 - DELIVERY * (totals[1] - totals[0]) / span_s[:, :, None], 0.0)
        # Listening before the earliest look back counts as if it had been at random times.
        always = each.prod(axis=0) * np.exp(-DELIVERY * totals[0, -1] / self._periods_s)
        usually = 1.0 - DELIVERY * np.minimum((self.listened_s - totals[0, 1]) / (2 * self._periods_s), 1.0)
        lately = np.minimum(each[0] * each[1] / (usually * usually), 2.0)
        return always.T, lately.T
