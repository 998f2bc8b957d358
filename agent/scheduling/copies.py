"""How a sender repeats each reading: retries, a train of advertisements, or a tag that stays near the reader."""

from dataclasses import dataclass

MOST_CHANCES = 4


@dataclass(slots=True)
class Copies:
    gap_s: float = 0.0
    #: From the first copy to the last.
    span_s: float = 0.0
    #: Recent readings after which we went on listening, and those of them that were repeated.
    watched: float = 0.0
    repeated: float = 0.0

    @property
    def dependable(self) -> bool:
        return self.repeated > 0.6 * self.watched

    def saw_gap(self, gap_s: float) -> None:
        # A lost copy doubles a gap, so long gaps count for little.
        if not self.gap_s or gap_s < 0.6 * self.gap_s:
            self.gap_s = gap_s
        else:
            self.gap_s += (0.2 if gap_s < 1.5 * self.gap_s else 0.01) * (gap_s - self.gap_s)

    def saw_reading(self, span_s: float, whole: bool) -> None:
        """`whole`: we listened before the first copy heard and after the last, so there were no more."""
        if whole or span_s:
            self.watched = 0.9 * self.watched + 1.0
            self.repeated = 0.9 * self.repeated + (span_s > 0.0)
        if span_s > self.span_s:
            self.span_s += (0.5 if self.span_s else 1.0) * (span_s - self.span_s)
        elif whole and span_s:
            self.span_s += 0.3 * (span_s - self.span_s)

    def delays_s(self) -> tuple[float, ...]:
        """When the further chances to hear a reading come, after its first copy."""
        if not self.dependable:
            return ()
        count = round(self.span_s / self.gap_s)
        chances = min(count, MOST_CHANCES)
        return tuple(round(chance * count / chances) * self.gap_s for chance in range(1, chances + 1))
